"""The path from rows to answers: each member's view and scorer, the blend of their scores, and the decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, require, saved_parts, stored, under
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.decisions.blend import Blend
from sortal.decisions.decider import Decider
from sortal.features.categories import Categories
from sortal.features.fitting import restore_view
from sortal.features.view import View
from sortal.methods.registry import method_named
from sortal.runners.threads import Runner
from sortal.scorers.base import Scorer


@dataclass(frozen=True)
class Member:
    method: str
    view: View
    scorer: Scorer
    fitted_rows: Array | None = None
    """The input's number for each row of the final fit, where those are not 1, 2, 3…"""

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = saved_parts(features=self.view, scorer=self.scorer)
        return manifest, arrays if self.fitted_rows is None else arrays | {
            "fitted_rows": self.fitted_rows.astype(np.int64)
        }

    @classmethod
    def restore(cls, method: str, manifest: Manifest, arrays: Arrays, schema: Schema, labels: int) -> Self:
        view = restore_view(manifest["features"], under("features", arrays), schema)
        scorer = method_named(method).scorer.restore(manifest["scorer"], under("scorer", arrays), view.width, labels)
        fitted_rows = stored(arrays, "fitted_rows", np.int64, None) if "fitted_rows" in arrays else None
        require(fitted_rows is None or len(fitted_rows) >= scorer.training_rows, "a training row has no number")
        return cls(method, view, scorer, fitted_rows)


@dataclass(frozen=True)
class Pipeline:
    schema: Schema
    labels: tuple[str, ...]
    members: tuple[Member, ...]
    blend: Blend
    decider: Decider
    trained_on: Array
    """The training rows' fingerprints."""

    @property
    def categories(self) -> dict[str, Categories]:
        """The categories that training saw, by column."""
        return {name: known for member in self.members for name, known in member.view.categories.items()}

    def transform(self, dataset: Dataset, runner: Runner) -> list[Matrix]:
        """Each member's matrix."""
        return [member.view.transform(dataset, runner) for member in self.members]

    def decide(self, matrices: Sequence[Matrix]) -> tuple[Sparse, Array]:
        """The labels assigned and every label's probability, from each member's matrix."""
        scores = [member.scorer.scores(matrix) for member, matrix in zip(self.members, matrices, strict=True)]
        return self.decider.decide(self.blend.scores(scores))

    def save(self) -> tuple[Manifest, Arrays]:
        (member,) = self.members
        (manifest, arrays), (decider, its_arrays) = member.save(), saved_parts(decider=self.decider)
        return {"schema": self.schema.save(), **manifest, **decider}, {
            "trained_on": self.trained_on,
            **arrays,
            **its_arrays,
        }

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, method: str, labels: tuple[str, ...]) -> Self:
        schema = Schema.restore(manifest["schema"])
        member = Member.restore(method, manifest, arrays, schema, len(labels))
        decider = Decider.restore(manifest["decider"], under("decider", arrays), len(labels), schema.multi_label)
        return cls(schema, labels, (member,), Blend(), decider, stored(arrays, "trained_on", np.uint64, None))
