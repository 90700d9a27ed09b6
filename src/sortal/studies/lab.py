"""Train and judge systems for a study, all with one seed, one set of threads and one progress bar."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import vstack

from sortal.arrays import Array
from sortal.errors import SortalWarning
from sortal.messages import with_flags
from sortal.metrics.scorecard import Answers
from sortal.metrics.significance import pair_tests
from sortal.model.evaluating import evaluate_data
from sortal.model.model import Model
from sortal.options import TrainOptions
from sortal.output.public import Comparison, Evaluation
from sortal.reading.raw.options import ReadOptions
from sortal.results.comparison import System
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner
from sortal.studies.sources import Rows
from sortal.workflows.compare import Outsiders, run_comparison
from sortal.workflows.recipe import Recipe
from sortal.workflows.train import run_training


class _Named(Progress):
    """A study makes many fits. Each stage bears its fit's name, and notices are kept for the report."""

    def __init__(self, inner: Progress, name: str, notices: list[tuple[str, str]]) -> None:
        self._inner, self._name, self._notices = inner, name, notices

    def start(self, stage: str, steps: int | None = None) -> None:
        self._inner.start(f"{self._name}: {stage}", steps)

    def advance(self, steps: int = 1) -> None:
        self._inner.advance(steps)

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        if all(with_flags(message) != said for _, said in self._notices):
            self._notices.append((self._name, with_flags(message)))


class Lab:
    """Keywords are those of `sortal.train`."""

    def __init__(self, runner: Runner, seed: int, quote_rows: bool = False) -> None:
        self.runner, self.seed, self.quote_rows = runner, seed, quote_rows
        self.notices: list[tuple[str, str]] = []
        self._estimates: dict[str, dict[str, float]] = {}

    def validated(self, name: str, rows: Rows, **keywords: Any) -> System:
        """Judged on folds or on `dev`, with the settings cross-fitted."""
        asked = self._asked(name, **keywords)
        (system,) = run_comparison(rows.inputs, rows.labels, None, Outsiders({}, {}), *asked).results
        return replace(system, method=name)

    def trained(self, name: str, rows: Rows, **keywords: Any) -> Model:
        model = run_training(rows.inputs, rows.labels, *self._asked(name, **keywords))
        assert model.estimate is not None
        self._estimates[name] = model.estimate.metrics
        return model

    def evaluated(self, name: str, model: Model, test: Rows) -> System:
        evaluation = evaluate_data(
            model.pipeline, model.training, test.inputs, test.labels, ReadOptions(), self._runner_for(name)
        )
        return System(name, model.settings, None, evaluation, model.training.candidates)

    def tested(self, name: str, rows: Rows, test: Rows, **keywords: Any) -> System:
        """Tuned on `rows` and judged on `test`."""
        started = time.perf_counter()
        system = self.evaluated(name, self.trained(name, rows, **keywords), test)
        return replace(system, seconds=time.perf_counter() - started)

    def pooled(self, parts: Sequence[System], rows: Sequence[Array], groups: Array) -> System:
        """One system from its answers on several folds or repeats. `rows` says which rows each part answered."""
        first, cards = parts[0].evaluation, [part.evaluation.judged.card for part in parts]
        answered = np.concatenate(rows)
        order, names = np.argsort(answered, kind="stable"), first.judged.names
        truth, answers = vstack([card.truth for card in cards], "csr"), Answers.stacked([c.answers for c in cards])
        card, answered = replace(cards[0], truth=truth[order], answers=answers.take(order)), answered[order]
        evaluation = Evaluation.of(card, names, len(names), first.metric, None, answered, groups[answered], self.seed)
        shared = {k: value for k, value in parts[0].settings.items() if all(p.settings[k] == value for p in parts)}
        seconds = None if parts[0].seconds is None else sum(part.seconds or 0 for part in parts)
        return System(parts[0].method, shared, seconds, evaluation)

    def compared(
        self, systems: Sequence[System], scheme: str, on_test: bool = False, groups: Array | None = None
    ) -> Comparison:
        """Of systems that answered the same rows. If those are `on_test`, the training rows' estimates choose."""
        metric = "macro_f1" if systems[0].multi_label else systems[0].evaluation.metric
        ranked = sorted(systems, key=lambda system: -system.evaluation.metrics[metric])
        rows = ranked[0].evaluation.judged.rows
        assert all(np.array_equal(system.evaluation.judged.rows, rows) for system in ranked)
        cards = {system.method: system.evaluation.judged.card for system in ranked}
        tests = pair_tests(cards, metric, rows if groups is None else groups[rows], self.seed)
        chosen = max(systems, key=lambda one: self._estimates[one.method][metric]) if on_test else ranked[0]
        return Comparison("the study's data", scheme, metric, ranked, tests, chosen.method, {}, {})

    def _asked(self, name: str, dev: Rows | None = None, repeat: int = 0, **keywords: Any) -> tuple[Recipe, Runner]:
        keywords |= {"seed": self.seed + repeat, "dev": None if dev is None else (dev.inputs, dev.labels)}
        keywords |= {"group": "none", "time": "none"} | keywords  # A study's protocol fixes its folds.
        return Recipe.of(TrainOptions.of(**TrainOptions.with_settings(keywords))), self._runner_for(name)

    def _runner_for(self, name: str) -> Runner:
        return replace(self.runner, progress=_Named(self.runner.progress, name, self.notices))
