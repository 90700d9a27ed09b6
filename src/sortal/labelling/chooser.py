"""Which rows to offer next. Offering is a look at a queue, and only `refit` fits anything."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.class_list import ClassList
from sortal.data.dataset import Labels, in_columns
from sortal.encoders.encoder import SentenceEncoder
from sortal.labelling.answer_file import Answer
from sortal.labelling.from_list import ANSWERS_A_CLASS, ListRanker
from sortal.labelling.learner import Learner, TrainingSet
from sortal.labelling.ledger import Ledger
from sortal.labelling.selection import most_informative
from sortal.reading.raw.answers import CHOSEN, GIVEN, RANDOM
from sortal.runners.threads import Runner
from sortal.targets.kinds import SINGLE_LABEL, plain_kind
from sortal.tuning.folds import related_rows
from sortal.tuning.guided import most_pool_rows

SHARE_AT_RANDOM = 1 / 7
_MOST_CANDIDATES, _QUEUED = 20_000, 500
_PRESUMED_OTHERS = 200


class _Fit(NamedTuple):
    names: tuple[str, ...]
    scores: Callable[[Array], Array] | None
    queue: list[int]


class Chooser:
    def __init__(
        self,
        ledger: Ledger,
        encoder: SentenceEncoder | None,
        seed: int,
        runner: Runner,
        listed: ClassList | None = None,
    ) -> None:
        pool, self._ledger, self._seed = ledger.pool, ledger, seed
        self._finds = ledger.notes.find is not None
        outside = [answer for answer in ledger.answers if answer.row is None]
        self._outside = range(len(pool), len(pool) + len(outside))
        rows = pool.dataset.concat(pool.features_of([one.cells for one in outside])) if outside else pool.dataset
        self._learner, self._knows_names = (
            Learner(rows, encoder, self._finds, seed, runner),
            encoder is not None,
        )
        self._ranker = ListRanker(rows, listed, encoder, runner) if listed and rows.texts and not self._finds else None
        # Every copy of a row that is looked for must be found too.
        self._copies = np.arange(rows.size) if self._finds else related_rows(rows, 1)
        self._is_filled = pool.dataset.filled_rows()
        # Some rows are set aside for the estimate. Were they open to choice, the hard ones would be gone from them.
        # The stream is its own, since data that was made up with the same seed would follow the plain one.
        turns = np.random.default_rng(seed).spawn(1)[0].random(rows.size)[self._copies[: len(pool)]]
        self._is_aside = (turns < SHARE_AT_RANDOM) & (not self._finds)
        order, self._turns = np.argsort(turns, kind="stable"), turns
        self._aside, self._others = order[self._is_aside[order]].tolist(), order[~self._is_aside[order]].tolist()
        self._fit = _Fit((), None, [])
        self.fitted_at: int | None = None
        """The ledger's count of changes at the last refit."""

    def offer(self, count: int, without: Collection[int] = ()) -> dict[int, str]:
        """Rows that have no answer, each with how it was drawn. Only a search offers a skipped row again."""
        answers, skipped = self._ledger.by_row, self._ledger.skipped
        seen = {int(self._copies[row]) for row in chain(answers, self._outside, without)}
        waiting = [row for row in self._ledger.to_return if row not in without]
        returning = waiting if waiting and self._ledger.reading().is_enough_but_for_skips() else []
        offered = dict.fromkeys(returning[:count], CHOSEN)

        def free(rows: Iterable[int], strictly: bool = True) -> Iterator[int]:
            for row in rows:
                is_open = not (row in answers or row in skipped or row in offered or row in without)
                if is_open and not (strictly and (self._copies[row] in seen or not self._is_filled[row])):
                    yield row

        draws = [answer.draw for answer in answers.values() if answer.draw != GIVEN]
        drawn, total = draws.count(RANDOM), len(draws)
        sources = {RANDOM: free(self._aside), CHOSEN: free(chain(self._fit.queue, self._others))}
        leftovers = free(chain(self._fit.queue, self._others, self._aside), strictly=False)
        leftovers = chain(leftovers, (row for row in waiting if row not in offered))
        while len(offered) < count:
            is_due = drawn + 1 <= SHARE_AT_RANDOM * (total + len(offered) + 1)
            order = [(sources[draw], draw) for draw in ((RANDOM, CHOSEN) if is_due else (CHOSEN, RANDOM))]
            found = next(((row, draw) for rows, draw in (*order, (leftovers, CHOSEN)) for row in rows), None)
            if found is None:
                break
            offered[found[0]], drawn = found[1], drawn + (found[1] == RANDOM)
            seen.add(int(self._copies[found[0]]))
        return offered

    def likeliest(self, row: int) -> list[str]:
        """Every class, the likeliest first."""
        fit, classes = self._fit, self._ledger.notes.classes
        scores = fit.scores(np.array([row]))[0] if fit.scores else ()
        known = dict(zip(fit.names, scores, strict=True))
        return sorted(classes, key=lambda name: -known.get(name, known.get("", -np.inf)))

    def refit(self) -> None:
        changes, find, outside = self._ledger.changes, self._ledger.notes.find, iter(self._outside)
        placed = [replace(one, row=next(outside)) if one.row is None else one for one in self._ledger.answers]
        answers, closed = (
            [one for one in placed if one.labels is not None],
            [*self._ledger.by_row, *self._ledger.skipped],
        )
        random = np.random.default_rng([self._seed, len(answers)])
        is_open = ~self._is_aside & ~np.isin(self._copies[: len(self._is_aside)], self._copies[closed])
        rows = np.flatnonzero(is_open if find else is_open & self._is_filled)
        training = (
            self._training_set(answers) if find is None else self._training_set_for_finding(find, answers, rows, random)
        )
        notes, most = self._ledger.notes, _MOST_CANDIDATES
        if self._ranker is not None and len(notes.classes) > max(len(answers) / ANSWERS_A_CLASS, 1):
            names, score = self._ranker.fit(training, notes)
            most, truth = most_pool_rows(len(names)), in_columns(training.labels, names)
        elif len(training.labels.names) < 2 - training.labels.kind.multi_label:
            self._fit, self.fitted_at = _Fit((), None, []), changes
            return
        else:
            names, truth = training.labels.names, training.labels.matrix
            score = partial(self._learner.scores, self._learner.fit(training))
        if find is None and len(rows) > most:
            rows = np.sort(random.choice(rows, most, replace=False))
        queue = rows = rows[np.argsort(self._turns[rows], kind="stable")]  # Rows that tie must not come in file order.
        if len(rows):
            scores = score(rows)
            if find is None:
                counts = truth[: len(training.rows)].sum(axis=0)
                queue = rows[most_informative(scores, counts, training.labels.kind.multi_label, _QUEUED)]
            else:
                queue = rows[np.argsort(-scores[:, names.index(find)], kind="stable")]
        self._fit, self.fitted_at = _Fit(names, score, queue.tolist()), changes

    def _training_set(self, answers: Sequence[Answer]) -> TrainingSet:
        # A random row that had steered the choice of others would no longer be a fair test.
        answers = [answer for answer in answers if answer.draw != RANDOM]
        notes, used = self._ledger.notes, {label for answer in answers for label in answer.labels or ()}
        names = [
            name for name in notes.classes if self._learner.can_read(name) and (self._knows_names or name not in used)
        ]
        labels = [*(sorted(answer.labels or ()) for answer in answers), *([name] for name in names)]
        return TrainingSet(self._places(answers), Labels.of(labels, plain_kind(bool(notes.multi_label))), names)

    def _training_set_for_finding(
        self, find: str, answers: Sequence[Answer], unread: Array, random: np.random.Generator
    ) -> TrainingSet:
        """The class against the rest. Unread rows are nearly all of the rest, so some are presumed to be."""
        labels = [[find if find in (answer.labels or ()) else ""] for answer in answers]
        names = [find] if [find] not in labels and self._learner.can_read(find) else []
        presumed = random.choice(unread, min(_PRESUMED_OTHERS, len(unread) // 10), replace=False)
        matrix = Labels.of([*labels, *[[""]] * len(presumed), *([name] for name in names)], SINGLE_LABEL)
        return TrainingSet(np.append(self._places(answers), presumed), matrix, names)

    def _places(self, answers: Sequence[Answer]) -> Array:
        return np.array([one.row for one in answers], np.intp)
