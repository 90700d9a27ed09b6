"""What a person has said of a pool. A change reaches the disk first, and only then the memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sortal.errors import InputError, counted, listed, unknown_choice
from sortal.labelling.answer_file import Answer, AnswerFile, Notes, Skip, in_turn, turn_of
from sortal.labelling.classes import class_name, renamed, with_keys
from sortal.labelling.given import LabelledRows
from sortal.labelling.pool import Pool
from sortal.labelling.stopping import Reading
from sortal.messages import worded
from sortal.reading.raw.answers import BOOKKEEPING, CHOSEN, DRAW, DRAWS, GIVEN, KEY, ROW, SEARCHED, TURN
from sortal.reading.raw.table import LABEL_COLUMN, Notify


class Ledger:
    """`answers` and `notes` are replaced whole, never changed, so another thread may read them at any time."""

    def __init__(self, pool: Pool, file: AnswerFile | None, notify: Notify) -> None:
        self.pool, self.file, self._notify = pool, file, notify
        self.answers: Sequence[Answer] = ()
        self.by_row: dict[int, Answer] = {}
        """Those that are in the pool, and have their labels."""
        self.notes, self.changes = Notes(), 0
        if file is not None:
            self._resume(file, notify)

    @property
    def skipped(self) -> dict[int, Skip]:
        by_row = self.by_row
        return {row: skip for number, skip in self.notes.skipped.items() if (row := int(number) - 1) not in by_row}

    @property
    def to_return(self) -> list[int]:
        """The skipped rows that a search has yet to offer again."""
        return [row for row, skip in self.skipped.items() if self.notes.find is not None and not skip.is_final]

    @property
    def labelled(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.labels is not None]

    def next_turn(self, answers: Sequence[Answer]) -> int:
        return max([0, *map(turn_of, answers[-1:]), *(skip.turn for skip in self.notes.skipped.values())]) + 1

    def reading(self) -> Reading:
        """What the stopping rule goes by."""
        notes, answers, by_row, skipped = self.notes, self.answers, self.by_row, self.skipped
        offered = [
            (turn_of(one), notes.find in one.labels, False)
            for one in answers[notes.ranked_from :]
            if one.draw == CHOSEN and one.labels is not None
        ]
        offered += [(skip.turn, False, True) for skip in skipped.values() if skip.turn]
        _, hits, are_skipped = np.array(sorted(offered), bool).reshape(-1, 3).T
        found = sum(notes.find in (answer.labels or ()) for answer in by_row.values())
        return Reading(hits, are_skipped, found, len(self.pool) - len(by_row) - len(skipped), len(skipped))

    def _resume(self, file: AnswerFile, notify: Notify) -> None:
        answers, notes = file.read(notify)
        places = self.pool.locate([answer.cells for answer in answers])
        self._hold([replace(answer, row=row) for answer, row in zip(answers, places, strict=True)])
        moved = any(one.cells.get(ROW, "") != ("" if one.row is None else str(one.row + 1)) for one in self.answers)
        if answers and (notes.pool != self.pool.digest if notes.pool else moved):
            gone = sum(answer.row is None and answer.draw != GIVEN for answer in self.answers)
            notify(
                f"{self.pool.table.source} has changed since {file.name} was begun. Every answer is kept"
                + (f", with {gone:,} for rows that are no longer there" if gone else "")
                + ". Rows drawn at random before now stand for the pool as it was."
            )
            notes = _with_new_search(notes, len(answers))
        places = self.pool.locate([{ROW: number, KEY: skip.key} for number, skip in notes.skipped.items()])
        found = zip(places, notes.skipped.values(), strict=True)
        skipped = {str(row + 1): skip._replace(key=self.pool.keys[row]) for row, skip in found if row is not None}
        self.notes = replace(notes, skipped=skipped)

    def begin(self, classes: Iterable[Any], multi_label: bool | None, given: Sequence[LabelledRows], find: Any) -> None:
        """Settle the task and the classes, and take in the given rows that are new."""
        answers, task = reduce(self._with_given, given, list(self.answers)), self.notes.multi_label
        if self.labelled and multi_label not in (None, task):
            assert self.file is not None
            raise InputError(
                f"{self.file.name} is for a {'multi' if task else 'single'}-label task. " + worded("Drop {task}.")
            )
        multi_label = bool(task or any(part.multi_label for part in given)) if multi_label is None else multi_label
        used = [label for answer in answers for label in answer.labels or ()]
        asked, gone = list(map(class_name, classes)), self.notes.renamed
        if left_out := [name for name in asked if name in gone and gone[name] is None]:
            self._notify(f"{listed(left_out)} was removed earlier, and stays so. To have it back, answer with it.")
        names = list(dict.fromkeys([*self.notes.classes, *renamed(asked, gone), *used]))
        find = self.notes.find if find is None else gone.get(name := class_name(find)) or name
        find = None if find == "none" and find not in names else find
        if find is not None and find not in names:
            if len(names) > 1:
                raise InputError(unknown_choice("class to find", find, names).message, option="find")
            names.insert(0, find)
        if find is not None and len(names) == 1 and not multi_label:
            names.append(f"not {find}")
        if find != self.notes.find:
            self.notes = _with_new_search(self.notes, len(self.answers))
        self.notes = replace(self.notes, multi_label=multi_label)
        self._write(answers)
        self._note(
            classes=names,
            pool=self.pool.digest,
            find=find,
            label_columns=sorted({*self.notes.label_columns, *(name for part in given for name in part.label_columns)}),
        )

    def _with_given(self, answers: Sequence[Answer], given: LabelledRows) -> list[Answer]:
        """The answers, and after them the given rows that are not among them."""
        rows, by_row = self.pool.in_own_columns(given.table, given.label_columns), {one.row: one for one in answers}
        held = Counter(self.pool.contents([one.cells for one in answers if one.row is None], like=rows))
        new, disputed = [], []
        for cells, names, row, content in zip(
            rows, given.labels, self.pool.locate(rows), self.pool.contents(rows), strict=True
        ):
            labels = self.relabelled(names, self.notes.renamed)
            held[content] -= row is None
            if held[content] < 0 if row is None else row not in by_row:
                own = cells if row is None else self._cells(row) | {TURN: cells.get(TURN, "")}
                new.append(Answer(row, labels, cells[DRAW] if cells.get(DRAW) in DRAWS else GIVEN, own))
            elif row is not None and by_row[row].labels not in (None, labels):
                disputed.append(row + 1)
        if disputed:
            self._notify(
                f"{given.table.source} disagrees with the labels so far in {counted(len(disputed), 'row')}: "
                f"{listed(disputed)}. The earlier labels stay. To change one, edit the file that holds it."
            )
        numbered = enumerate(in_turn(new), self.next_turn(answers))
        return [*answers, *(replace(one, cells={**one.cells, TURN: str(turn)}) for turn, one in numbered)]

    def put(self, row: int, labels: tuple[str, ...] | None, draw: str, skip: Skip | None = None) -> None:
        """Answer a row, or change its answer. With no labels, take that back, and leave the row skipped or open."""
        if new := [label for label in labels or () if label not in self.notes.classes]:
            self._note(classes=[*self.notes.classes, *new])
        old, earlier = next((answer for answer in self.answers if answer.row == row), None), self.skipped.get(row)
        if labels is None:
            self._set_skip(row, skip)
        if old is not None and (labels is not None or self._must_stay(old)):
            self._write([replace(old, labels=labels) if answer is old else answer for answer in self.answers])
        elif old is not None:
            self._write([answer for answer in self.answers if answer is not old])
        elif labels is not None:
            turn = (earlier and earlier.turn) or self.next_turn(self.answers)
            if earlier is not None and self.notes.find is not None:
                # Where its place in the ranking is not known, it may put the stop off, but not bring it nearer.
                draw = CHOSEN if earlier.turn or self.notes.find in labels else SEARCHED
            answer = Answer(row, labels, draw, self._cells(row) | {TURN: str(turn)})
            self._write(sorted([*self.answers, answer], key=turn_of))
        if labels is not None:
            with suppress(OSError):  # The answer is saved, and an answer outranks a skip.
                self._set_skip(row, None)

    def skip_for(self, row: int, draw: str, is_final: bool) -> Skip:
        """A skip that holds the row's place in the present search, if the ranking offered it."""
        if row in self.skipped:
            return self.skipped[row]._replace(is_final=is_final)
        old, turn = self.by_row.get(row), 0
        if self.notes.find is not None and draw == CHOSEN and old not in self.answers[: self.notes.ranked_from]:
            turn = self.next_turn(self.answers) if old is None else turn_of(old)
        return Skip(self.pool.keys[row], turn, is_final)

    def _set_skip(self, row: int, skip: Skip | None) -> None:
        if skip != self.notes.skipped.get(str(row + 1)):
            others = {number: one for number, one in self.notes.skipped.items() if number != str(row + 1)}
            self._note(skipped=others | ({} if skip is None else {str(row + 1): skip}))

    def add_class(self, name: Any) -> None:
        self._note(classes=list(dict.fromkeys([*self.notes.classes, class_name(name)])))

    def replace_class(self, old: str, new: str | None) -> None:
        """Rename a class in every answer, merge it into another, or with None remove it."""
        notes, change = self.notes, {old: new}
        if old not in notes.classes:
            raise unknown_choice("class", old, notes.classes)
        if new is None and old == notes.find:
            raise InputError(f"{old!r} is the class that is being looked for, so it cannot be removed.")
        self._write(
            [
                replace(one, labels=self.relabelled(one.labels, change)) if one.labels and old in one.labels else one
                for one in self.answers
            ]
        )
        is_merged = new != old and new in notes.classes
        self._note(
            classes=renamed(notes.classes, {old: None} if is_merged else change),
            keys=notes.keys | ({new: notes.keys[old]} if new and old in notes.keys and not is_merged else {}),
            find=new if notes.find == old else notes.find,
            renamed={name: new if now == old else now for name, now in notes.renamed.items()} | change,
        )

    def relabelled(self, labels: Sequence[str], changes: Mapping[str, str | None]) -> tuple[str, ...] | None:
        """None if that leaves a row of a single-label task without its label."""
        left = tuple(sorted(renamed(labels, changes)))
        return left if left or not labels or self.notes.multi_label else None

    def _must_stay(self, answer: Answer) -> bool:
        """Whether its line holds a person's notes, or would be taken in again from the given rows."""
        return answer.draw == GIVEN or bool(
            answer.cells.keys() - {*self.pool.table.columns, *BOOKKEEPING, LABEL_COLUMN}
        )

    def _cells(self, row: int) -> dict[str, str]:
        return self.pool.cells(row) | {KEY: self.pool.keys[row]}

    def _write(self, answers: Sequence[Answer]) -> None:
        if self.file is not None:
            self.file.write(answers, list(self.pool.table.columns), bool(self.notes.multi_label))
        self._hold(answers)

    def _hold(self, answers: Sequence[Answer]) -> None:
        self.by_row = {one.row: one for one in answers if one.row is not None and one.labels is not None}
        self.answers, self.changes = answers, self.changes + 1

    def _note(self, **changes: Any) -> None:
        notes = replace(self.notes, **changes)
        gone = {old: new for old, new in notes.renamed.items() if old not in notes.classes}
        notes = replace(notes, keys=with_keys(notes.classes, notes.keys), renamed=gone)
        if self.file is not None:
            self.file.write_notes(notes)
        self.notes = notes


def _with_new_search(notes: Notes, answers: int) -> Notes:
    """The notes, with the stopping rule starting again after so many answers."""
    return replace(notes, ranked_from=answers, skipped={row: Skip(skip.key) for row, skip in notes.skipped.items()})
