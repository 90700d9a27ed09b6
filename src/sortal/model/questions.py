"""A model that answers several questions about each row."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from sortal.arrays import Arrays, Manifest, prefixed
from sortal.errors import InputError, listed, unknown_choice
from sortal.model.drift import DriftMonitor, report_drift
from sortal.model.evaluating import cut_at, evaluate_data
from sortal.model.explainer import USUAL_TOP, Scope
from sortal.model.model import Model
from sortal.model.one_encoder import without_copies
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import as_frame_like, is_one_row, predict_questions, typed_answers
from sortal.option_table import taking
from sortal.output.public import ByQuestion
from sortal.reading.labelled import read_chunks
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.names import named
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.raw.table import RawTable, Request, joined
from sortal.results.predictions import QuestionPredictions
from sortal.runners.progress import OncePerNotice, Progress
from sortal.runners.threads import Runner


class Questions(Model):
    """Made by `sortal.train` with several targets. Each method gives, by question, what that one's model would.

    `model.targets[name]`, or `model[name]`, is that model. It can be used and saved alone.
    """

    def __init__(self, targets: Mapping[str, Model], file: str | None = None) -> None:
        self._file, self.targets = file, dict(targets)
        trainings: Any = ByQuestion({name: own.training for name, own in targets.items()})
        self.training = trainings.made_from(*(own.training.sources for own in targets.values()))

    def __getitem__(self, name: str) -> Model:
        if name not in self.targets:
            raise unknown_choice("question", name, self.targets)
        return self.targets[name]

    @property
    def pipeline(self) -> Pipeline:
        raise InputError(
            f"This works on one question at a time, and the model has {listed(self.targets)}.",
            remedy=f"Save one as a model of its own: sortal.load(FILE)[{next(iter(self.targets))!r}].save(NEW_FILE).",
        )

    def _each(self, function: Callable[[Model], Any]) -> Any:
        return {name: function(own) for name, own in self.targets.items()}

    labels: Any = property(lambda self: self._each(lambda own: own.labels))
    task: Any = property(lambda self: self._each(lambda own: own.task))
    method: Any = property(lambda self: self._each(lambda own: own.method))
    settings: Any = property(lambda self: self._each(lambda own: own.settings))
    estimate: Any = property(lambda self: self._each(lambda own: own.estimate))
    training_loss: Any = property(lambda self: self._each(lambda own: own.training_loss))
    penalty: Any = property(lambda self: self._each(lambda own: own.penalty))

    @taking(ReadOptions)
    def predict(self, data: Any, /, **options: Any) -> list[Any]:
        """For each row, a dict of its answers by question."""
        answers = self._collected(data, options)[0]
        return [dict(zip(answers, row, strict=True)) for row in zip(*answers.values(), strict=True)]

    @taking(ReadOptions)
    def predict_proba(self, data: Any, /, **options: Any) -> Any:
        """By question, the probabilities, as rows by its labels."""
        return self._collected(data, options)[1]

    @taking(ReadOptions)
    def predict_frame(self, data: Any, /, **options: Any) -> Any:
        """A frame with `predicted_NAME` for each question, and `probability_NAME_LABEL` for each of its labels."""
        (answers, chances), columns, types = self._collected(data, options), {}, {}
        for name, own in self.targets.items():
            columns[f"predicted_{name}"] = typed_answers(answers[name], own.pipeline)
            types[f"predicted_{name}"] = own.pipeline.schema.label_type
            columns |= {f"probability_{name}_{label}": chances[name][:, at] for at, label in enumerate(own.labels)}
        return as_frame_like(data, columns, types)

    @taking(ReadOptions)
    def explain(
        self,
        data: Any = None,
        /,
        *,
        for_label: str | None = None,
        top: int | Literal["all"] = USUAL_TOP,
        **options: Any,
    ) -> Any:
        """As `Model.explain`, by question. With `for_label`, only the questions that have it."""
        asked, is_one = self.having(for_label), data is None or is_one_row(data)
        if not is_one:
            data = self.table_of(data, ReadOptions.of(**_reading(options)), Progress(), not options.get("columns"))
        found = {name: own.explain(data, for_label=for_label, top=top, **options) for name, own in asked.items()}
        if is_one or options.get("columns"):
            return ByQuestion(found)
        return [ByQuestion(dict(zip(found, row, strict=True))) for row in zip(*found.values(), strict=True)]

    def having(self, label: str | None) -> dict[str, Model]:
        """The questions that have this label, or with None, all."""
        found = {name: own for name, own in self.targets.items() if label is None or str(label) in own.pipeline.names}
        if not found:
            raise unknown_choice("label", label, [name for own in self.targets.values() for name in own.labels])
        return found

    def evaluated(
        self, data: Any, labels: Any, options: ReadOptions, runner: Runner, by: Column | None, threshold: float | None
    ) -> Any:
        if labels is not None or options.label:
            raise InputError(f"The labels of several questions are read from their columns, {listed(self.targets)}.")
        runner = _saying_once(runner)
        table = self.table_of(data, options, runner.progress)
        asked = {name: own for name, own in self.targets.items() if _has_answers(table, own)}
        if not asked:
            problem = f"{table.source} has no answer to {listed(self.targets)}."
            raise InputError(problem, remedy="Give it the columns of at least one question, named as in training.")
        if left_out := [name for name in self.targets if name not in asked]:
            runner.progress.notice(f"Left out {listed(left_out)}, to which {table.source} has no answers.")
        found = {
            name: evaluate_data(own.pipeline, own.training, table, None, options, runner, by, threshold, self._file)
            for name, own in asked.items()
        }
        return ByQuestion(found).made_from(self.training.sources, data)

    def drifted(self, data: Any, options: ReadOptions, runner: Runner) -> Any:
        monitors = self._each(lambda own: DriftMonitor(own.pipeline, own.training))
        runner.progress.start("Predicting")
        for chunk in predict_questions(self._each(lambda own: own.pipeline), data, options, runner):
            for name, monitor in monitors.items():
                monitor.add(chunk.targets[name])
        found = {name: monitor.result() for name, monitor in monitors.items()}
        for warning in dict.fromkeys(warning for own in found.values() for warning in own.warnings):
            runner.progress.warn(warning)
        return ByQuestion(found).made_from(self.training.sources, data)

    def answers(
        self,
        data: Any,
        options: ReadOptions,
        runner: Runner,
        threshold: float | None = None,
        keep: tuple[Column, ...] = (),
        explain: Scope | None = None,
    ) -> Iterator[QuestionPredictions]:
        """The chunks of answers, and after the last, a notice if their rows have drifted."""
        runner = _saying_once(runner)
        pipelines = self._each(lambda own: cut_at(own.pipeline, own.training, threshold, runner.progress.notice))
        monitors = {name: DriftMonitor(pipelines[name], own.training, False) for name, own in self.targets.items()}
        for chunk in predict_questions(pipelines, data, options, runner, keep, explain):
            yield chunk
            for name, monitor in monitors.items():
                monitor.add(chunk.targets[name])
        for monitor in monitors.values():
            report_drift(monitor, runner.progress)

    def saved(self) -> tuple[Manifest, Arrays]:
        manifests, arrays = [], dict[str, Any]()
        for number, (name, own) in enumerate(self.targets.items()):
            manifest, its_arrays = own.saved()
            manifests.append([name, manifest])
            arrays |= prefixed(f"target{number}", its_arrays)
        copies, distinct = without_copies(arrays)
        return {"targets": manifests, **copies}, distinct

    def _collected(self, data: Any, options: dict[str, Any]) -> tuple[dict[str, list[Any]], dict[str, Any]]:
        """By question, the answers and the probabilities."""
        threshold, threads, cluster = (options.pop(name, None) for name in ("threshold", "threads", "cluster"))
        with Runner.of(threads).joined_to(cluster) as runner:
            chunks = [chunk.targets for chunk in self.answers(data, ReadOptions.of(**options), runner, threshold)]
        answers = {name: [row for chunk in chunks for row in chunk[name].answers()] for name in self.targets}
        return answers, {
            name: np.concatenate([np.empty((0, len(own.labels))), *(chunk[name].probabilities for chunk in chunks)])
            for name, own in self.targets.items()
        }

    def table_of(self, data: Any, options: ReadOptions, progress: Progress, predicting: bool = False) -> RawTable:
        """The rows, read once for all the questions, as standard input cannot be read twice."""
        schema = next(iter(self.targets.values())).pipeline.schema
        return joined(read_chunks(data, Request(options, progress.notice, schema, predicting)))


def models_in(model: Model) -> list[Model]:
    """The model of each question, of which there may be just one."""
    return list(model.targets.values()) if isinstance(model, Questions) else [model]


def _has_answers(table: RawTable, question: Model) -> bool:
    schema = question.pipeline.schema
    columns = [named(name, table.columns) for name in schema.columns("label")]
    cells = (cell for name in columns if name for cell in as_texts(table.cells(name)))
    return schema.naming != "header" or (all(columns) and any(map(str.strip, cells)))


def _reading(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in ReadOptions.specs()}


def _saying_once(runner: Runner) -> Runner:
    return replace(runner, progress=OncePerNotice(runner.progress))
