"""What a person has said of a pool. A change reaches the disk first, and only then the memory."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from sortal.errors import InputError, counted, listed, unknown_choice
from sortal.labelling.answer_file import Answer, AnswerFile, Notes, in_turn, turn_of
from sortal.labelling.given import LabelledRows
from sortal.labelling.pool import Pool
from sortal.messages import worded
from sortal.reading.raw.answers import BOOKKEEPING, DRAW, DRAWS, GIVEN, KEY, ROW, TURN
from sortal.reading.raw.cells import LIST_TYPES, as_text, excerpt
from sortal.reading.raw.lists import is_written_list
from sortal.reading.raw.nesting import unpacked
from sortal.reading.raw.table import LABEL_COLUMN, Notify

_LONGEST_CLASS = 200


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
    def skipped(self) -> set[int]:
        return {int(number) - 1 for number in self.notes.skipped}

    @property
    def labelled(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.labels is not None]

    @staticmethod
    def next_turn(answers: Sequence[Answer]) -> int:
        return turn_of(answers[-1]) + 1 if answers else 1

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
            notes = replace(notes, ranked_from=len(answers))
        skipped = self.pool.locate([{ROW: number, KEY: key} for number, key in notes.skipped.items()])
        self.notes = replace(notes, skipped={str(row + 1): self.pool.keys[row] for row in skipped if row is not None})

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
        names = list(dict.fromkeys([*map(class_name, classes), *self.notes.classes, *used]))
        find = None if find is None else class_name(find)
        if find is not None and find not in names:
            if len(names) > 1:
                raise InputError(unknown_choice("class to find", find, names).message, option="find")
            names.insert(0, find)
        if find is not None and len(names) == 1 and not multi_label:
            names.append(f"not {find}")
        ranked_from = self.notes.ranked_from if find == self.notes.find else len(self.answers)
        self.notes = replace(self.notes, multi_label=multi_label)
        self._write(answers)
        self._note(
            classes=names,
            pool=self.pool.digest,
            find=find,
            ranked_from=ranked_from,
            label_columns=sorted({*self.notes.label_columns, *(name for part in given for name in part.label_columns)}),
        )

    def _with_given(self, answers: Sequence[Answer], given: LabelledRows) -> list[Answer]:
        """The answers, and after them the given rows that are not among them."""
        rows, by_row = self.pool.in_own_columns(given.table, given.label_columns), {one.row: one for one in answers}
        held = Counter(self.pool.contents([one.cells for one in answers if one.row is None], like=rows))
        new, disputed = [], []
        for cells, labels, row, content in zip(
            rows, given.labels, self.pool.locate(rows), self.pool.contents(rows), strict=True
        ):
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

    def put(self, row: int, labels: tuple[str, ...] | None, draw: str) -> None:
        """Answer a row, change its answer, or with None take it back."""
        if new := [label for label in labels or () if label not in self.notes.classes]:
            self._note(classes=[*self.notes.classes, *new])
        old = next((answer for answer in self.answers if answer.row == row), None)
        if old is not None and (labels is not None or self._must_stay(old)):
            self._write([replace(old, labels=labels) if answer is old else answer for answer in self.answers])
        else:
            added = (
                []
                if labels is None
                else [Answer(row, labels, draw, self._cells(row) | {TURN: str(self.next_turn(self.answers))})]
            )
            self._write([*(answer for answer in self.answers if answer is not old), *added])

    def set_skipped(self, row: int, is_skipped: bool) -> None:
        others = {number: key for number, key in self.notes.skipped.items() if number != str(row + 1)}
        self._note(skipped=others | ({str(row + 1): self.pool.keys[row]} if is_skipped else {}))

    def add_class(self, name: Any) -> None:
        self._note(classes=list(dict.fromkeys([*self.notes.classes, class_name(name)])))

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
        if self.file is not None:
            self.file.write_notes(notes)
        self.notes = notes


def class_name(label: Any) -> str:
    """A label as the file will give it back."""
    name = as_text(label).strip()
    if not name or len(name) > _LONGEST_CLASS or isinstance(label, (*LIST_TYPES, dict)):
        raise InputError(f"A class is a name of 1 to {_LONGEST_CLASS} characters, not {excerpt(label)}.")
    if is_written_list(name) or unpacked(name) is not name:
        raise InputError(f"The class {name!r} would be read back as a list. Leave out the brackets.")
    return str(name)
