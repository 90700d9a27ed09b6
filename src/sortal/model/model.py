"""A trained classifier."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, Unpack

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, prefixed, require, stored, under
from sortal.decisions.decider import DEEP_LIST, Decider
from sortal.decisions.shortlist import Shortlist
from sortal.features.encoding import Encoder
from sortal.methods.base import Scorer
from sortal.methods.evidence import rows_named
from sortal.methods.table import method_named
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.model.explainer import USUAL_TOP, Explainer, Scope
from sortal.model.file import damaged, read_model, write_model
from sortal.model.fingerprints import overlap_notice
from sortal.model.rows import in_columns, slices
from sortal.model.unknowns import Unknowns
from sortal.reading.dataset import Dataset
from sortal.reading.options import Column, ReadKeywords, ReadOptions
from sortal.reading.read import read_inputs, read_test
from sortal.reading.schema import Schema
from sortal.results.evaluation import Evaluation, unknown_labels_notice
from sortal.results.explanation import Explanation
from sortal.results.files import PathLike
from sortal.results.predictions import Predictions
from sortal.results.training import Estimate, Training
from sortal.runners.threads import Runner

_SCORES_A_CHUNK = 1 << 21


class Model:
    """Made by `sortal.train` or `sortal.load`.

    `data` is a path, a pandas or Polars frame, a list of texts or of rows, or a matrix: whatever suits what the
    model was trained on. Keywords such as `encoding` say how to read a file.
    """

    def __init__(
        self,
        schema: Schema,
        encoder: Encoder,
        scorer: Scorer,
        decider: Decider,
        training: Training,
        trained_on: Array,
        fitted_rows: Array | None = None,
    ):
        """`fitted_rows` has the input's number for each row of the final fit, where those are not 1, 2, 3…"""
        self._schema, self._encoder, self._scorer, self._decider = schema, encoder, scorer, decider
        self._names = tuple(training.label_counts)
        self._trained_on, self._fitted_rows = trained_on, fitted_rows
        self.training = training

    @property
    def labels(self) -> list[str]:
        """Sorted. The columns of `predict_proba` follow them."""
        return list(self._names)

    @property
    def task(self) -> str:
        return self.training.task

    @property
    def method(self) -> str:
        return self.training.method

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.training.settings)

    @property
    def estimate(self) -> Estimate:
        return self.training.estimate

    @property
    def training_loss(self) -> float | None:
        """With `penalty`, the two terms that the fit minimised, summed over the labels. None if it has no such."""
        return None if self.training.objective is None else self.training.objective.training_loss

    @property
    def penalty(self) -> float | None:
        return None if self.training.objective is None else self.training.objective.penalty

    def predict(
        self, data: Any, /, *, threads: int | None = None, cluster: Any = None, **reading: Unpack[ReadKeywords]
    ) -> list[Any]:
        """A label for each row (None where it abstains), or if multi-label a list of them, most probable first."""
        with Runner.of(threads).joined_to(cluster) as runner:
            chunks = self._predictions(data, ReadOptions.of(**reading), runner)
            rows = [row for chunk in chunks for row in chunk.labels()]
        return rows if self._schema.multi_label else [row[0] if row else None for row in rows]

    def predict_proba(
        self, data: Any, /, *, threads: int | None = None, cluster: Any = None, **reading: Unpack[ReadKeywords]
    ) -> Array:
        """Rows by `labels`. With one label a row, each row sums to 1."""
        with Runner.of(threads).joined_to(cluster) as runner:
            chunks = self._predictions(data, ReadOptions.of(**reading), runner)
            return np.concatenate([np.empty((0, len(self._names))), *(chunk.probabilities for chunk in chunks)])

    def explain(
        self,
        data: Any = None,
        /,
        *,
        for_label: str | None = None,
        top: int | Literal["all"] = USUAL_TOP,
        threads: int | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Any:
        """For one text, or one row as a dict, an `Explanation` of its labels, or of `for_label`.

        For data as `predict` takes it, a list of them; here a string is a text, so name a file with a `Path`.
        With no data, each label's `StrongestTerms`. `top` is how many words, columns or training rows to list.
        """
        scope = Scope.of(self._names, for_label, top)
        if data is None:
            return self._explainer.strongest(scope)
        is_row = isinstance(data, Mapping) and all(np.ndim(cell) == 0 for cell in data.values())
        is_one = is_row or isinstance(data, str)
        chunks = self._predictions([data] if is_one else data, ReadOptions.of(**reading), Runner.of(threads), (), scope)
        found: list[Explanation] = [explanation for chunk in chunks for explanation in chunk.explanations or ()]
        return found[0] if is_one else found

    def evaluate(
        self, data: Any, labels: Any = None, /, *, threads: int | None = None, **reading: Unpack[ReadKeywords]
    ) -> Evaluation:
        """Score the model on labelled data, or on texts and their `labels`."""
        return self._evaluate(data, labels, ReadOptions.of(**reading), Runner.of(threads))

    def save(self, path: PathLike) -> None:
        """If this fails, whatever was at `path` is untouched."""
        manifest: dict[str, Any] = {"training": self.training.to_dict(), "schema": self._schema.save()}
        arrays = {"trained_on": self._trained_on}
        if self._fitted_rows is not None:
            arrays["fitted_rows"] = self._fitted_rows.astype(np.int64)
        parts: dict[str, Any] = {"features": self._encoder, "scorer": self._scorer, "decider": self._decider}
        for name, part in parts.items():
            manifest[name], its_arrays = part.save()
            arrays |= prefixed(name, its_arrays)
        write_model(path, manifest, arrays)

    def __repr__(self) -> str:
        return repr(self.training)

    def _repr_html_(self) -> str:
        return self.training._repr_html_()

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._names, self._schema.multi_label, self._encoder, self._scorer, self._fitted_rows)

    def _predictions(
        self,
        data: Any,
        options: ReadOptions,
        runner: Runner,
        keep: Sequence[Column] = (),
        explain: Scope | bool = False,
    ) -> Iterator[Predictions]:
        inputs = read_inputs(data, self._schema, options, runner.progress.notice, keep)
        return self._answer(inputs, runner, explain)

    def _answer(
        self, inputs: Iterable[Dataset], runner: Runner, explain: Scope | bool = False
    ) -> Iterator[Predictions]:
        def numbered_parts() -> Iterator[tuple[int, Dataset]]:
            row = 1
            for dataset in inputs:
                for part in slices(dataset, max(1, _SCORES_A_CHUNK // len(self._names))):
                    yield row, part
                    row += part.size

        threads, total = runner.threads if runner.cluster is None else 1, Unknowns()
        for answers, unknowns in runner.map(partial(self._answer_part, threads, explain), numbered_parts()):
            total += unknowns
            yield answers
            runner.progress.advance(answers.inputs.size)
        for notice in total.notices():
            runner.progress.notice(notice)

    def _answer_part(
        self, threads: int, explain: Scope | bool, numbered: tuple[int, Dataset]
    ) -> tuple[Predictions, Unknowns]:
        row, part = numbered
        matrix = self._encoder.transform(part, Runner(threads))
        assigned, chances = self._decider.decide(self._scorer.scores(matrix))
        answers = Predictions(self._names, part, row, assigned, chances, self._schema.multi_label)
        if explain:
            scope = Scope() if explain is True else explain
            answers = replace(answers, explanations=self._explainer.explain(answers, matrix, scope))
        return answers, Unknowns.of(self._encoder, part, matrix)

    def _evaluate(self, data: Any, labels: Any, options: ReadOptions, runner: Runner) -> Evaluation:
        runner.progress.start("Reading")
        dataset = read_test(data, labels, self._schema, options, runner.progress.notice)
        assert dataset.labels is not None
        unknown = sorted(set(dataset.labels.names) - set(self._names))
        if unknown:
            runner.progress.notice(unknown_labels_notice(unknown, self._names))
        if overlap := overlap_notice(self._trained_on, dataset):
            runner.progress.notice(overlap)
        names = [*self._names, *unknown]
        card = self._scorecard(dataset, in_columns(dataset.labels, names), runner)
        return Evaluation.of(card, names, len(self._names), self.estimate.metric, dataset, target=self.training.target)

    def _scorecard(self, dataset: Dataset, truth: Any, runner: Runner) -> Scorecard:
        """The first of `truth`'s columns are the model's labels."""
        runner.progress.start("Predicting", dataset.size)
        parts, count = [], truth.shape[1]
        for chunk in self._answer(iter([dataset]), runner):
            likeliest = Shortlist.of(chunk.probabilities, min(len(self._names), DEEP_LIST))
            chances = np.take_along_axis(chunk.probabilities, likeliest.labels, axis=1)
            assigned = csr_array(chunk.assigned)
            assigned.resize(chunk.inputs.size, count)
            parts.append(Answers(assigned, likeliest.matrix(chances, count)))
        positive = positive_class(self.training.label_counts, self._schema)
        target = None if self.training.target is None else self.training.target.kind
        return Scorecard(truth, Answers.stacked(parts), self._schema.multi_label, positive, target=target)


def positive_class(counts: dict[str, int], schema: Schema) -> int | None:
    """For a binary task, the class that the user named, or else the rarer one."""
    if schema.multi_label or len(counts) != 2:
        return None
    names = list(counts)
    return names.index(schema.positive) if schema.positive in counts else int(counts[names[1]] <= counts[names[0]])


def load(path: PathLike) -> Model:
    """Open a saved model. Nothing in the file is run, and a damaged one raises `InputError`."""
    manifest, arrays = read_model(path)
    try:
        training, schema = Training.restore(manifest["training"]), Schema.restore(manifest["schema"])
        labels = len(training.label_counts)
        require(training.estimate.multi_label == schema.multi_label, "its task is in doubt")
        encoder = Encoder.restore(manifest["features"], under("features", arrays), schema)
        method = method_named(training.method)
        scorer = method.restore(manifest["scorer"], under("scorer", arrays), encoder.width, labels)
        decider = Decider.restore(manifest["decider"], under("decider", arrays), labels, schema.multi_label)
        trained_on = stored(arrays, "trained_on", np.uint64, None)
        fitted_rows = stored(arrays, "fitted_rows", np.int64, None) if "fitted_rows" in arrays else None
        require(fitted_rows is None or len(fitted_rows) >= rows_named(scorer), "a training row has no number")
    except KeyError as error:
        raise damaged(path, f"it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(path, str(error).rstrip(".")) from None
    return Model(schema, encoder, scorer, decider, training, trained_on, fitted_rows)
