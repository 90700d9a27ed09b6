"""Put a method's evidence in the user's terms: words as they were written, columns, and rows of the training data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Sparse
from sortal.errors import InputError, unknown_choice
from sortal.features.encoding import Encoder
from sortal.features.origins import share_among_words
from sortal.features.table import Columns
from sortal.features.text import TextFeatures
from sortal.methods.base import Scorer
from sortal.methods.evidence import Evidence, Question, Witnesses, evidence_for
from sortal.methods.marks import Marks, marks_of
from sortal.reading.dataset import Dataset
from sortal.results.explanation import Contribution, Explanation, Place, Reasons, StrongestTerms, Term, TrainingRow
from sortal.results.predictions import Predictions

USUAL_TOP = 10
_WORDS_A_TRAINING_ROW = 6


@dataclass(frozen=True)
class Scope:
    label: int | None = None
    """None explains the labels that a row was given, or with none, its likeliest."""
    top: int | None = USUAL_TOP

    @classmethod
    def of(cls, names: Sequence[str], for_label: object, top: object) -> "Scope":
        if for_label is not None and str(for_label) not in names:
            raise unknown_choice("label", for_label, names)
        most = None
        if top not in (None, "all"):
            if isinstance(top, bool) or not isinstance(top, int | np.integer) or top < 1:
                raise InputError(f"top takes a whole number of at least 1, or 'all', not {top!r}.")
            most = int(top)
        return cls(None if for_label is None else names.index(str(for_label)), most)


@dataclass(frozen=True)
class Explainer:
    names: Sequence[str]
    multi_label: bool
    encoder: Encoder
    scorer: Scorer
    fitted_rows: Array | None
    """As in `Model`."""

    def strongest(self, scope: Scope) -> StrongestTerms:
        labels = range(len(self.names)) if scope.label is None else [scope.label]
        terms, measure, names = {}, "", self.encoder.feature_names()
        for label in labels:
            marks = marks_of(self.scorer, label)
            terms[self.names[label]], measure = self._ranked(marks, names, scope.top), marks.measure
        return StrongestTerms(terms, measure)

    def explain(self, answers: Predictions, matrix: Sparse, scope: Scope) -> list[Explanation]:
        """`matrix` holds the features of the rows that were answered."""
        explanations = []
        for index, given in enumerate(answers.labels()):
            chances, row = answers.probabilities[index], matrix[index : index + 1]
            assigned = [self.names.index(name) for name in given]
            labels = (assigned or [int(chances.argmax())]) if scope.label is None else [scope.label]
            texts, reasons = {name: cells[index] for name, cells in answers.inputs.texts.items()}, []
            for label in labels:
                others = np.where(np.arange(len(chances)) == label, -1, chances)
                rival = None if self.multi_label else int(others.argmax())
                found = evidence_for(self.scorer, Question(row, label, rival), scope.top)
                parts = self._words(texts, found) + self._columns(answers.inputs, index, found)
                parts = sorted((part for part in parts if part.amount), key=lambda part: -abs(part.amount))[: scope.top]
                against = "the average label" if rival is None else self.names[rival]
                reasons.append(
                    Reasons(
                        label=self.names[label],
                        assigned=label in assigned,
                        probability=float(chances[label]),
                        score=found.score,
                        against=against if found.is_lead else None,
                        intercept=found.intercept,
                        rest=found.score - found.intercept - sum(part.amount for part in parts),
                        approximation=found.approximation,
                        contributions=parts,
                        training_rows=[] if found.witnesses is None else self._training_rows(found.witnesses),
                    )
                )
            explanations.append(Explanation(texts, reasons))
        return explanations

    @cached_property
    def _gram_columns(self) -> range:
        """Character n-grams, which say little one by one. There are none to hide if the model has nothing else."""
        text = self.encoder.features
        if not isinstance(text, TextFeatures) or len(text.blocks) == 1 or text.blocks[-1].kind != "chars":
            return range(0)
        return range(text.width - len(text.blocks[-1].idf), text.width)

    @cached_property
    def _vocabulary(self) -> list[str]:
        """The first kind of term, whose columns come first."""
        text = self.encoder.features
        return text.blocks[0].vocabulary.spellings.strings() if isinstance(text, TextFeatures) else []

    @cached_property
    def _sources(self) -> list[str]:
        """The input column behind each feature that is not a term."""
        if self.encoder.table is not None:
            return [column for _, column in self.encoder.table.described()]
        return [] if self.encoder.text_width else self.encoder.feature_columns()

    @cached_property
    def _matrix_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(dict.fromkeys(self._sources))}

    def _ranked(self, marks: Marks, names: Sequence[str], top: int | None) -> list[Term]:
        """A term can only speak for a label by being there, but a number can by being low."""
        features = np.arange(len(marks.weights)) if marks.features is None else marks.features
        columns = getattr(self.encoder.table, "columns", self.encoder.table)
        numbers = len(columns.numeric) if isinstance(columns, Columns) else 0
        is_number = (features >= self.encoder.text_width) & (features < self.encoder.text_width + numbers)
        strengths = np.where(is_number, np.abs(marks.weights), marks.weights)
        strengths[(features >= self._gram_columns.start) & (features < self._gram_columns.stop)] = 0
        positive, terms = np.flatnonzero(strengths > 0), []
        for place in positive[np.argsort(-strengths[positive], kind="stable")[:top]].tolist():
            name = names[features[place]]
            if marks.levels is not None and marks.levels[place] >= 0:
                assert isinstance(columns, Columns)
                name = f"{name} = {columns.categorical[name].level_names[marks.levels[place]]}"
            terms.append(Term(name, float(marks.weights[place])))
        return terms

    def _words(self, texts: dict[str, str], found: Evidence) -> list[Contribution]:
        text, own = self.encoder.features, found.features < self.encoder.text_width
        if not isinstance(text, TextFeatures) or not own.any():
            return []
        document, columns = "\n".join(texts.values()), list(texts)
        firsts = np.cumsum([0, *(len(cell) + 1 for cell in texts.values())])
        amounts = csr_array((found.amounts[own], found.features[own], [0, own.sum()]), shape=(1, text.width))
        words = share_among_words(text, [document], amounts)
        owners = np.searchsorted(firsts, words.starts, side="right") - 1
        starts, ends = (words.starts - firsts[owners]).tolist(), (words.ends - firsts[owners]).tolist()
        totals: dict[str, float] = defaultdict(float)
        places: dict[str, list[Place]] = defaultdict(list)
        for at, (spelling, amount) in enumerate(zip(words.spellings, words.amounts.tolist(), strict=True)):
            totals[spelling] += amount
            places[spelling].append(Place(columns[owners[at]], starts[at], ends[at]))
        return [
            Contribution(texts[its[0].column][its[0].start : its[0].end], "word", totals[spelling], places=its)
            for spelling, its in places.items()
        ]

    def _columns(self, inputs: Dataset, index: int, found: Evidence) -> list[Contribution]:
        own, totals = found.features >= self.encoder.text_width, defaultdict[str, float](float)
        for feature, amount in zip(found.features[own].tolist(), found.amounts[own].tolist(), strict=True):
            totals[self._sources[feature - self.encoder.text_width]] += amount
        return [Contribution(name, "column", total, self._cell(inputs, index, name)) for name, total in totals.items()]

    def _cell(self, inputs: Dataset, index: int, column: str) -> float | str | None:
        if inputs.matrix is not None:
            matrix = csr_array(inputs.matrix) if issparse(inputs.matrix) else inputs.matrix
            return float(matrix[index, self._matrix_places[column]])
        if column in inputs.categories:
            return inputs.categories[column][index]
        number = float(inputs.numbers[column][index])
        return None if np.isnan(number) else number

    def _training_rows(self, witnesses: Witnesses) -> list[TrainingRow]:
        """A model keeps no texts, so a row is recalled by its heaviest words. Copies from over-sampling are joined."""
        rows = witnesses.rows + 1 if self.fitted_rows is None else self.fitted_rows[witnesses.rows]
        vectors, found = csr_array(witnesses.vectors), dict[int, TrainingRow]()
        for at, (row, influence) in enumerate(zip(rows.tolist(), witnesses.influences.tolist(), strict=True)):
            own = slice(*vectors.indptr[at : at + 2])
            features = vectors.indices[own][np.argsort(-vectors.data[own], kind="stable")]
            features = features if witnesses.columns is None else witnesses.columns[features]
            heaviest = features[features < len(self._vocabulary)][:_WORDS_A_TRAINING_ROW]
            labels = [self.names[label] for label in witnesses.truth[at]]
            influence += found[row].influence if row in found else 0
            found[row] = TrainingRow(row, labels, influence, [self._vocabulary[word] for word in heaviest])
        return sorted(found.values(), key=lambda row: -abs(row.influence))
