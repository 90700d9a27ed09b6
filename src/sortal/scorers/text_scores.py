"""A view for trees: a table's own columns, and beside them a linear text model's score for each label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, saved_parts, under
from sortal.data.contributions import Contribution
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.features.categories import Categories
from sortal.features.fitting import restore_view
from sortal.features.tables.view import TableView
from sortal.features.view import View
from sortal.runners.threads import Runner
from sortal.scorers.linear import LinearScorer

_LONGEST_EXCERPT = 40


@dataclass(frozen=True)
class TextScoresView(View):
    table: TableView
    text: View
    scorer: LinearScorer
    name = "text scores+columns"

    @property
    def width(self) -> int:
        return self.table.width + self._scores_kept

    @property
    def levels(self) -> Array:
        return np.pad(self.table.columns.levels, (0, self._scores_kept))

    @property
    def categories(self) -> dict[str, Categories]:
        return self.table.categories

    def transform(self, dataset: Dataset, runner: Runner) -> Array:
        return self.beside(dataset, self.scorer.scores(self.text.transform(dataset, runner)))

    def beside(self, dataset: Dataset, scores: Array) -> Array:
        """The matrix, given the text's scores. For training rows, those must be held-out ones."""
        return np.hstack([self.table.columns.transform(dataset), scores[:, : self._scores_kept]])

    def save(self) -> tuple[Manifest, Arrays]:
        return saved_parts(columns=self.table, text=self.text, text_scorer=self.scorer)

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, schema: Schema, labels: int) -> Self:
        table, text = (restore_view(manifest[name], under(name, arrays), schema) for name in ("columns", "text"))
        if not isinstance(table, TableView):
            raise ValueError("the text's scores have no table beside them")
        return cls(
            table, text, LinearScorer.restore(manifest["text_scorer"], under("text_scorer", arrays), text.width, labels)
        )

    def feature_names(self) -> list[str]:
        return [*self.table.feature_names(), *(f"text score {label + 1}" for label in range(self._scores_kept))]

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        own = features < self.table.width
        text = " ".join(row.documents()[0].split())
        text = text if len(text) <= _LONGEST_EXCERPT else f"{text[:_LONGEST_EXCERPT]}…"
        whole = Contribution(" + ".join(row.texts), "column", float(amounts[~own].sum()), text or None)
        return [*self.table.contributions(row, features[own], amounts[own]), whole]

    @property
    def _scores_kept(self) -> int:
        labels = len(self.scorer.intercepts)
        mirrored = labels == 2 and self.scorer.intercepts.sum() == 0
        return 1 if mirrored else labels
