"""A trained classifier."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from sortal.arrays import Array, Arrays, Manifest
from sortal.model.drift import drift_of, watched
from sortal.model.evaluating import cut_at, evaluate_data, importance_on
from sortal.model.explainer import USUAL_TOP, Scope, strongest_terms
from sortal.model.file import write_model
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import as_frame_like, is_one_row, predict_data, typed_answers
from sortal.option_table import taking
from sortal.output.files import PathLike
from sortal.output.public import Drift, Evaluation, Training
from sortal.reading.raw.options import Column, ReadOptions
from sortal.results.estimate import Estimate
from sortal.results.explanation import Explanation
from sortal.results.predictions import Predictions
from sortal.runners.threads import Runner
from sortal.wording.display import parts_html


class Model:
    """Made by `sortal.train` or `sortal.load`.

    `data` is a path, a pandas or Polars frame, a list of texts or of rows, or a matrix: whatever suits what the
    model was trained on. Keywords such as `encoding` say how to read a file.
    """

    def __init__(self, pipeline: Pipeline, training: Training, file: str | None = None) -> None:
        self._file, self._pipeline, self.training = file, pipeline, training

    @property
    def pipeline(self) -> Pipeline:
        """For Sortal's own commands, like `evaluated`, `drifted` and `saved`. They may change between releases."""
        return self._pipeline

    @property
    def labels(self) -> list[str]:
        """The labels, sorted, or grades in their order. The columns of `predict_proba` follow them."""
        return list(self.pipeline.labels)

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
    def estimate(self) -> Estimate | None:
        """None if it was trained from a list of classes, with too few labelled rows to judge it."""
        return self.training.estimate

    @property
    def training_loss(self) -> float | None:
        """The loss that the fit minimised with `penalty`, summed over the labels. None if it has no such."""
        return None if self.training.objective is None else self.training.objective.training_loss

    @property
    def penalty(self) -> float | None:
        return None if self.training.objective is None else self.training.objective.penalty

    @taking(ReadOptions)
    def predict(
        self,
        data: Any,
        /,
        *,
        threshold: float | None = None,
        threads: int | None = None,
        cluster: Any = None,
        **reading: Any,
    ) -> list[Any]:
        """A label for each row (None where it abstains), or if multi-label a list of them, most probable first."""
        return [row for chunk in self._chunks(data, threshold, threads, cluster, reading) for row in chunk.answers()]

    @taking(ReadOptions)
    def predict_proba(self, data: Any, /, *, threads: int | None = None, cluster: Any = None, **reading: Any) -> Array:
        """The probabilities, as rows by `labels`. With one label a row, each row sums to 1."""
        return self._probabilities(self._chunks(data, None, threads, cluster, reading))

    @taking(ReadOptions)
    def predict_frame(
        self,
        data: Any,
        /,
        *,
        threshold: float | None = None,
        threads: int | None = None,
        cluster: Any = None,
        **reading: Any,
    ) -> Any:
        """A frame of the kind given, or else a Polars one: `predicted`, and `probability_LABEL` for each label.

        It has the input's index, and `predicted` has the type that the training labels had.
        """
        chunks = list(self._chunks(data, threshold, threads, cluster, reading))
        answers = [row for chunk in chunks for row in chunk.answers()]
        chances = {
            f"probability_{name}": own for name, own in zip(self.labels, self._probabilities(chunks).T, strict=True)
        }
        columns = {"predicted": typed_answers(answers, self.pipeline), **chances}
        return as_frame_like(data, columns, {"predicted": self.pipeline.schema.label_type})

    @taking(ReadOptions)
    def explain(
        self,
        data: Any = None,
        /,
        *,
        for_label: str | None = None,
        top: int | Literal["all"] = USUAL_TOP,
        favouring: bool = False,
        columns: bool = False,
        threads: int | None = None,
        **reading: Any,
    ) -> Any:
        """For one text, or one row as a dict, an `Explanation` of its labels, or of `for_label`.

        For data as `predict` takes it, a list of them; here a string is a text, so name a file with a `Path`.
        With no data, each label's `StrongestTerms`. `top` is how many words, columns or training rows to list,
        and `favouring` lists only those that speak for the label. With `columns`, the `ColumnImportance` of the input
        columns: as training measured it, or on labelled `data`.
        """
        if columns:
            return importance_on(self.pipeline, self.training, data, ReadOptions.of(**reading), Runner.of(threads))
        scope = Scope.of(self.pipeline.names, for_label, top, favouring)
        if data is None:
            return strongest_terms(self.pipeline, self.training.typical_terms, scope)
        is_one = is_one_row(data)
        chunks = predict_data(
            self.pipeline, [data] if is_one else data, ReadOptions.of(**reading), Runner.of(threads), (), scope
        )
        found: list[Explanation] = [explanation for chunk in chunks for explanation in chunk.explanations or ()]
        return found[0] if is_one else found

    @taking(ReadOptions)
    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        /,
        *,
        by: Column | None = None,
        threshold: float | None = None,
        threads: int | None = None,
        **reading: Any,
    ) -> Evaluation:
        """The model's scores on labelled data, or on texts and their `labels`; with `by`, for each value too."""
        return self.evaluated(data, labels, ReadOptions.of(**reading), Runner.of(threads), by, threshold)

    def evaluated(
        self, data: Any, labels: Any, options: ReadOptions, runner: Runner, by: Column | None, threshold: float | None
    ) -> Evaluation:
        found = evaluate_data(self.pipeline, self.training, data, labels, options, runner, by, threshold, self._file)
        return found.made_from(self.training.sources, data)

    @taking(ReadOptions)
    def drift(self, data: Any, /, *, threads: int | None = None, **reading: Any) -> Drift:
        """How good the model should be on `data`, which needs no labels, and what has moved since training."""
        return self.drifted(data, ReadOptions.of(**reading), Runner.of(threads))

    def drifted(self, data: Any, options: ReadOptions, runner: Runner) -> Drift:
        return drift_of(self.pipeline, self.training, data, options, runner).made_from(self.training.sources, data)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model, for those who may read its data. If this fails, whatever was at `path` is untouched.

        A file that is not a model is replaced only with `overwrite`.
        """
        write_model(path, *self.saved(), sources=self.training.sources, overwrite=overwrite)

    @taking(ReadOptions)
    def export(
        self, path: PathLike, to: str = "onnx", *, check: Any = None, overwrite: bool = False, **reading: Any
    ) -> Any:
        """Write an ONNX file, or with "mlflow" a folder. It gives None, or with data to `check`, how far the two agree.

        What has no exact form in ONNX raises `InputError`, and so does a graph that disagrees with the model.
        """
        export = resolve_name("sortal.exporting.export:export")  # Only now, so that predicting loads no exporter.
        return export(self, path, to, check, ReadOptions.of(**reading), overwrite, Runner())[1]

    def saved(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = self.pipeline.save()
        return {"training": self.training.save(), **manifest}, arrays

    def _chunks(
        self, data: Any, threshold: float | None, threads: int | None, cluster: Any, reading: Any
    ) -> Iterator[Predictions]:
        with Runner.of(threads).joined_to(cluster) as runner:
            pipeline = cut_at(self.pipeline, self.training, threshold, runner.progress.notice)
            chunks = predict_data(pipeline, data, ReadOptions.of(**reading), runner)
            yield from watched(chunks, pipeline, self.training, runner.progress)

    def _probabilities(self, chunks: Iterable[Predictions]) -> Array:
        return np.concatenate([np.empty((0, len(self.pipeline.labels))), *(chunk.probabilities for chunk in chunks)])

    def __repr__(self) -> str:
        return repr(self.training)

    def _repr_html_(self) -> str:
        return parts_html(self.training.parts())
