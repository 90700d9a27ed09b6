"""A trained classifier."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from sortal.arrays import Array, require
from sortal.model.evaluating import evaluate_data
from sortal.model.explainer import USUAL_TOP, Scope, strongest_terms
from sortal.model.file import damaged, read_model, write_model
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import predict_data
from sortal.reading.raw.options import ReadKeywords, ReadOptions
from sortal.reports.public import Evaluation, Training
from sortal.results.display import parts_html
from sortal.results.estimate import Estimate
from sortal.results.explanation import Explanation
from sortal.results.files import PathLike
from sortal.results.members import MemberReport
from sortal.runners.threads import Runner


class Model:
    """Made by `sortal.train` or `sortal.load`.

    `data` is a path, a pandas or Polars frame, a list of texts or of rows, or a matrix: whatever suits what the
    model was trained on. Keywords such as `encoding` say how to read a file.
    """

    def __init__(self, pipeline: Pipeline, training: Training) -> None:
        self.pipeline = pipeline
        """For Sortal's own commands. Unlike the rest, its parts may change between releases."""
        self.training = training

    @property
    def labels(self) -> list[str]:
        """The labels, sorted. The columns of `predict_proba` follow them."""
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
    def estimate(self) -> Estimate:
        return self.training.estimate

    @property
    def training_loss(self) -> float | None:
        """The loss that the fit minimised with `penalty`, summed over the labels. None if it has no such."""
        return None if self.training.objective is None else self.training.objective.training_loss

    @property
    def penalty(self) -> float | None:
        return None if self.training.objective is None else self.training.objective.penalty

    def predict(
        self, data: Any, /, *, threads: int | None = None, cluster: Any = None, **reading: Unpack[ReadKeywords]
    ) -> list[Any]:
        """A label for each row (None where it abstains), or if multi-label a list of them, most probable first."""
        with Runner.of(threads).joined_to(cluster) as runner:
            chunks = predict_data(self.pipeline, data, ReadOptions.of(**reading), runner)
            rows = [row for chunk in chunks for row in chunk.labels()]
        return rows if self.pipeline.schema.multi_label else [row[0] if row else None for row in rows]

    def predict_proba(
        self, data: Any, /, *, threads: int | None = None, cluster: Any = None, **reading: Unpack[ReadKeywords]
    ) -> Array:
        """The probabilities, as rows by `labels`. With one label a row, each row sums to 1."""
        with Runner.of(threads).joined_to(cluster) as runner:
            chunks = predict_data(self.pipeline, data, ReadOptions.of(**reading), runner)
            return np.concatenate(
                [np.empty((0, len(self.pipeline.labels))), *(chunk.probabilities for chunk in chunks)]
            )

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
        scope = Scope.of(self.pipeline.labels, for_label, top)
        if data is None:
            return strongest_terms(self.pipeline, self.training.typical_terms, scope)
        is_row = isinstance(data, Mapping) and all(np.ndim(cell) == 0 for cell in data.values())
        is_one = is_row or isinstance(data, str)
        chunks = predict_data(
            self.pipeline, [data] if is_one else data, ReadOptions.of(**reading), Runner.of(threads), (), scope
        )
        found: list[Explanation] = [explanation for chunk in chunks for explanation in chunk.explanations or ()]
        return found[0] if is_one else found

    def evaluate(
        self, data: Any, labels: Any = None, /, *, threads: int | None = None, **reading: Unpack[ReadKeywords]
    ) -> Evaluation:
        """The model's scores on labelled data, or on texts and their `labels`."""
        return evaluate_data(self.pipeline, self.training, data, labels, ReadOptions.of(**reading), Runner.of(threads))

    def save(self, path: PathLike) -> None:
        """Write the model. If this fails, whatever was at `path` is untouched."""
        manifest, arrays = self.pipeline.save()
        write_model(path, {"training": self.training.save(), **manifest}, arrays, self.pipeline.format_version)

    def __repr__(self) -> str:
        return repr(self.training)

    def _repr_html_(self) -> str:
        return parts_html(self.training.parts())


def load(path: PathLike) -> Model:
    """The saved model. Nothing in the file is run, and a damaged one raises `InputError`."""
    manifest, arrays = read_model(path)
    try:
        training = Training.restore(manifest["training"])
        pipeline = Pipeline.restore(manifest, arrays, training.method, tuple(training.label_counts))
        require(training.estimate.multi_label == pipeline.schema.multi_label, "its task is in doubt")
    except KeyError as error:
        raise damaged(path, f"it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(path, str(error).rstrip(".")) from None
    if not training.members:  # Older files do not list their one member.
        member = MemberReport(training.method, pipeline.members[0].view.name, 1.0, training.settings)
        training = replace(training, members=[member])
    return Model(pipeline, training)
