"""A quick model of the answers so far, which only has to rank the pool. The pool is encoded once."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Matrix, stacked
from sortal.data.dataset import Dataset, Labels
from sortal.encoders.encoder import SentenceEncoder
from sortal.features.fitting import ViewFitter
from sortal.features.view import Representation, View
from sortal.methods.base import Examples, Fold, Method
from sortal.methods.registry import METHODS
from sortal.methods.settings import Settings
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.progress import Progress, Unannounced
from sortal.runners.threads import Runner
from sortal.scorers.base import Scorer
from sortal.tuning.folds import stratify
from sortal.tuning.held_out import score_held_out
from sortal.tuning.traits import LONGEST_MEAN_TEXT_FOR_CHARS

_FOLDS, _FEWEST_ROWS_TO_TUNE = 3, 60
_LANDMARKS = 2000
_LINEAR: Settings = {"positive_weight": 1.0, "balance": 0.0, "nb_weight": 0.0}
_FOR_FINDING: Settings = {"lam": 16.0, "positive_weight": 1.0, "balance": 1.0, "nb_weight": 0.0}


class _Member(NamedTuple):
    view: View
    matrix: Matrix
    method: Method
    candidates: Sequence[Settings]
    """The one in use is first."""


class TrainingSet(NamedTuple):
    """What to fit on."""

    rows: Array
    labels: Labels
    """For the rows, and then for the names."""
    names: Sequence[str] = ()
    """Texts that stand in as examples."""


class Learner:
    def __init__(self, rows: Dataset, encoder: SentenceEncoder | None, finds: bool, seed: int, runner: Runner) -> None:
        self._rows, self._finds, self._seed, self._tuned_on = rows, finds, seed, _FEWEST_ROWS_TO_TUNE // 2
        self._runner = replace(runner, progress=Unannounced(Progress()))
        fitter, self._members = ViewFitter(rows, runner, encoder), list[_Member]()
        runner.progress.start("Finding features")
        if rows.texts and (encoder is None or finds):
            is_short = sum(map(len, rows.documents())) <= LONGEST_MEAN_TEXT_FOR_CHARS * rows.size
            terms: Settings = {"features": "words+bigrams+chars", "idf_power": 0.75, "char_weight": 2.0}
            view, matrix = fitter.fit(terms if is_short else {"features": "words+bigrams"}, Representation.TF_IDF)
            candidates = [_FOR_FINDING] if finds else [_LINEAR | {"lam": lam} for lam in (1.0, 0.3, 3.0)]
            self._members.append(_Member(view, matrix, METHODS["squared-svm"], candidates))
        if encoder is not None or not rows.texts:
            view, matrix = fitter.fit({} if encoder is None else {"layers": 4}, Representation.TF_IDF)
            widths = (1.0, 0.3, 3.0) if encoder is None else (0.5,)
            candidates = [
                {"lam": lam, "gamma": gamma, "landmarks": _LANDMARKS} for gamma in widths for lam in (0.3, 0.1, 1.0)
            ]
            self._members.append(_Member(view, matrix, METHODS["kernel-llsf"], candidates[: 1 if finds else None]))

    def can_read(self, name: str) -> bool:
        """Whether a class's name could stand in for a row of it."""
        return bool(self._rows.texts) and re.search(r"[^\W\d_]{2}", name) is not None

    def fit(self, training: TrainingSet) -> list[Scorer]:
        """A scorer for each member. The settings are tuned again whenever the rows have doubled."""
        is_due = len(training.rows) >= 2 * self._tuned_on and not self._finds
        self._tuned_on = len(training.rows) if is_due else self._tuned_on
        scorers = []
        for place, member in enumerate(self._members):
            examples = self._examples(member, training)
            if is_due:
                member = self._members[place] = member._replace(candidates=self._tuned(member, examples, training))
            scorers.append(member.method.fit(examples, member.candidates[0], self._runner).scorer)
        return scorers

    def scores(self, scorers: Sequence[Scorer], rows: Array) -> Array:
        """[rows, labels], which are about 1 for a row's own labels and −1 for the others."""

        def of_part(part: Array) -> Array:
            pairs = zip(self._members, scorers, strict=True)
            return np.asarray(sum(scorer.scores(member.matrix[part]) for member, scorer in pairs))

        parts = np.array_split(rows, len(rows) // 4096 + 1)
        with one_blas_thread():
            return np.concatenate(list(self._runner.run([partial(of_part, part) for part in parts])))

    def _examples(self, member: _Member, training: TrainingSet) -> Examples:
        matrix = member.matrix[training.rows]
        if training.names:
            matrix = stacked(matrix, member.view.transform(self._as_rows(training.names), self._runner))
        is_binary = len(training.labels.names) == 2 and not training.labels.kind.multi_label
        return Examples(matrix, training.labels, 1 if is_binary else None, self._seed)

    def _as_rows(self, names: Sequence[str]) -> Dataset:
        rows, count = self._rows, len(names)
        texts = {column: [""] * count for column in rows.texts}
        texts[next(iter(texts))] = [name.replace("_", " ") for name in names]
        numbers = {column: np.full(count, np.nan) for column in rows.numbers}
        return Dataset(
            rows.source, count, texts, numbers=numbers, categories=dict.fromkeys(rows.categories, [None] * count)
        )

    def _tuned(self, member: _Member, examples: Examples, training: TrainingSet) -> list[Settings]:
        """The candidates, with first the one that ranks the held-out rows' labels highest."""
        truth, everything = examples.labels.matrix, np.arange(examples.matrix.shape[0])
        parts = stratify(truth[: len(training.rows)], np.arange(len(training.rows)), _FOLDS, self._seed)
        held_out = [np.flatnonzero(parts == part) for part in range(_FOLDS)]
        folds, depth = [Fold(np.setdiff1d(everything, rows), rows) for rows in held_out], min(5, truth.shape[1])
        found = score_held_out(member.method, examples, folds, member.candidates, depth, self._runner, "Tuning")
        wanted = truth[np.concatenate(held_out)].toarray()
        worth = [(np.take_along_axis(wanted, one.shortlist.labels, 1) / np.arange(1, depth + 1)).sum() for one in found]
        return [member.candidates[place] for place in np.argsort(np.negative(worth), kind="stable")]
