"""A Labeller that several tabs share. Fits run beside the requests, so that no row waits for one."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from sortal.errors import InputError, listed, message_of
from sortal.labelling.labeller import Labeller
from sortal.messages import with_flags
from sortal.reading.raw.answers import KEY
from sortal.reading.raw.names import folded

_SECONDS_A_TAB_HOLDS_A_ROW = 300
_MOST_LISTED = 20
_LONGEST_CELL, _LONGEST_EXCERPT = 100_000, 160
_LONGEST_TITLE = 400
SKIPPED, SKIPPED_TWICE = "skipped", "skipped twice"

State: TypeAlias = list[str] | str | None
"""A row's labels, how it was skipped, or None while it is open."""


class ConflictError(InputError):
    """The row is no longer as the tab last saw it."""


class Desk:
    def __init__(
        self, labeller: Labeller, notify: Callable[[str], None], export: Callable[[], Any] | None = None
    ) -> None:
        """`export` is called after each change, to keep a copy of the answers up to date."""
        self._export = export
        self._labeller, self._notify, self._lock = labeller, notify, threading.Lock()
        self._held: dict[str, tuple[int, float]] = {}
        self._work = {labeller.chooser.refit: threading.Event(), labeller.renew_estimate: threading.Event()}

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep the fit and the estimate up to date meanwhile."""
        self._labeller.chooser.refit()
        ended = threading.Event()

        def repeat(work: Callable[[], None], due: threading.Event) -> None:
            while not ended.is_set():
                try:
                    work()
                except Exception as error:  # The answers are safe, and the person can go on with the last fit.
                    self._notify(f"A fit failed, so the last one stays in use: {error}")
                due.wait()
                due.clear()

        for pair in self._work.items():
            threading.Thread(target=repeat, args=pair, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            self._wake()

    def view(self, tab: str, row: int | None = None, key: str = "") -> dict[str, Any]:
        """What a tab shows: this row, or else the next that no other tab is showing."""
        with self._lock:
            now, labeller = time.monotonic(), self._labeller
            self._held = {its: held for its, held in self._held.items() if now < held[1]}
            if row is None:
                own, others = self._held.pop(tab, (None, 0))[0], [held for held, _ in self._held.values()]
                is_open = own is not None and self._state(own) is None
                row = own if is_open else next(iter(labeller.offer(1, others) or labeller.offer(1)), None)
                self._held |= {} if row is None else {tab: (row, now + _SECONDS_A_TAB_HOLDS_A_ROW)}
            else:
                row = self._place(row, key)
            return self._overview() | {"row": None if row is None else self._in_full(row)}

    def listed(self) -> list[dict[str, Any]]:
        """What the list says of each class. It may be long, so a page asks once."""
        listed = self._labeller.listed
        return [] if listed is None else [vars(one) for one in listed.by_label.values()]

    def overview(self) -> dict[str, Any]:
        with self._lock:
            return self._overview()

    def _overview(self) -> dict[str, Any]:
        ledger, status = self._labeller.ledger, self._labeller.last_status()
        return {
            "file": None if ledger.file is None else ledger.file.name,
            "classes": [{"name": name, "key": ledger.notes.keys.get(name, "")} for name in ledger.notes.classes],
            "multi_label": ledger.notes.multi_label,
            "are_papers": not {"title", "abstract"}.isdisjoint(map(folded, ledger.pool.shown)),
            "status": status.to_dict() | {"progress": status.progress(), "verdict": status.verdict()},
            "recent": list(map(self._in_brief, self._labeller.latest(_MOST_LISTED))),
        }

    def search(self, words: str | None, start: int) -> dict[str, Any]:
        """How many rows hold the words, or with None are skipped, and some of them from `start` on."""
        rows = list(self._labeller.ledger.skipped) if words is None else self._labeller.search(words, None)
        return {"count": len(rows), "rows": list(map(self._in_brief, rows[start : start + _MOST_LISTED]))}

    def change(self, row: int, key: str, seen: State, wanted: State) -> State:
        """The row's new state. Refuses unless it is in the state that was `seen`."""
        labeller = self._labeller
        with self._changing():
            row = self._place(row, key)
            if (state := self._state(row)) != seen:
                what = f"labelled {listed(state) or 'with nothing'}" if isinstance(state, list) else state or "cleared"
                raise ConflictError(f"Not saved: this row has been {what} meanwhile, perhaps in another tab.")
            if wanted is None:
                labeller.clear(row)
            elif isinstance(wanted, str):
                labeller.skip(row, wanted == SKIPPED_TWICE)
            elif gone := [name for name in wanted if name not in labeller.classes]:
                raise ConflictError(f"Not saved: {listed(gone)} is no longer a class. Choose again.")
            else:
                labeller.answer(row, wanted)
            return self._state(row)

    def change_class(self, old: str | None, new: str | None) -> None:
        """Rename a class or merge it. With no `old`, add one; with no `new`, remove one."""
        with self._changing():
            if old is None:
                self._labeller.add_class(new)
            elif new is None:
                self._labeller.remove_class(old)
            else:
                self._labeller.rename_class(old, new)

    def ris(self, every_answer: bool) -> str:
        with self._lock:
            return self._labeller.to_ris(every_answer=every_answer)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self._wake()
            try:
                if self._export is not None:
                    self._export()
            except (InputError, OSError) as error:
                self._notify(f"The answer is saved, but the RIS file is out of date. {with_flags(message_of(error))}")

    def _place(self, row: int, key: str) -> int:
        """Where the row with this content is now. The pool may have changed since the tab was shown it."""
        pool = self._labeller.pool
        if 0 <= row < len(pool) and pool.keys[row] == key:
            return row
        if (place := pool.locate([{KEY: key}])[0]) is None:
            raise ConflictError("The pool has changed, and that row is no longer in it. Nothing was saved for it.")
        return place

    def _wake(self) -> None:
        for due in self._work.values():
            due.set()

    def _state(self, row: int) -> State:
        ledger = self._labeller.ledger
        if row in ledger.by_row:
            return list(ledger.by_row[row].labels or ())
        skip = ledger.notes.skipped.get(str(row + 1))
        return None if skip is None else SKIPPED_TWICE if skip.is_final else SKIPPED

    def _named(self, row: int) -> dict[str, Any]:
        return {"row": row, "key": self._labeller.pool.keys[row], "state": self._state(row)}

    def _in_full(self, row: int) -> dict[str, Any]:
        pool = self._labeller.pool
        texts, cells = pool.schema.text_columns, pool.cells(row)
        shown = [
            {"name": name, "value": _cut(cells[name], _LONGEST_CELL), "role": _role(name, texts)} for name in pool.shown
        ]
        if self._labeller.ledger.notes.find is not None and len(texts) == 1:
            shown = [part for cell in shown for part in _with_title_apart(cell)]
        return self._named(row) | {"cells": shown, "likeliest": self._labeller.chooser.likeliest(row)}

    def _in_brief(self, row: int) -> dict[str, Any]:
        schema, cells = self._labeller.pool.schema, self._labeller.pool.cells(row)
        text = " · ".join(cells[name] for name in schema.text_columns or schema.feature_columns)
        return self._named(row) | {"excerpt": _cut(text, _LONGEST_EXCERPT)}


def _role(column: str, texts: tuple[str, ...]) -> str:
    if folded(column) == "title" and texts:
        return "title"
    return "text" if column in texts or folded(column) == "abstract" else "detail"


def _with_title_apart(cell: dict[str, str]) -> list[dict[str, str]]:
    """Collections of papers often hold the title and the abstract in one text, a line each."""
    title, _, rest = cell["value"].partition("\n")
    if cell["role"] != "text" or len(title) > min(_LONGEST_TITLE, len(rest)):
        return [cell]
    return [cell | {"value": title, "role": "title"}, cell | {"value": rest.strip()}]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
