"""A Labeller that several tabs share. Fits run beside the requests, so that no row waits for one."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from sortal.errors import InputError, listed
from sortal.labelling.labeller import Labeller
from sortal.reading.raw.answers import GIVEN

_SECONDS_A_TAB_HOLDS_A_ROW = 300
_MOST_LISTED = 20
_LONGEST_CELL, _LONGEST_EXCERPT = 100_000, 160


class ConflictError(InputError):
    """The row is no longer as the tab last saw it."""


class Desk:
    def __init__(self, labeller: Labeller, notify: Callable[[str], None]) -> None:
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

    def view(self, tab: str, row: int | None = None) -> dict[str, Any]:
        """What a tab shows: this row, or else the next that no other tab is showing."""
        with self._lock:
            now = time.monotonic()
            self._held = {its: held for its, held in self._held.items() if now < held[1]}
            if row is None:
                own, others = self._held.pop(tab, (None, 0))[0], [held for held, _ in self._held.values()]
                is_open = own is not None and self._state(own) is None
                row = own if is_open else next(iter(self._labeller.offer(1, others) or self._labeller.offer(1)), None)
                self._held |= {} if row is None else {tab: (row, now + _SECONDS_A_TAB_HOLDS_A_ROW)}
            return self.overview() | {"row": None if row is None else self._in_full(self._labeller.checked(row))}

    def overview(self) -> dict[str, Any]:
        ledger, status = self._labeller.ledger, self._labeller.last_status()
        latest = (one.row for one in reversed(ledger.labelled) if one.row is not None and one.draw != GIVEN)
        return {
            "file": None if ledger.file is None else ledger.file.name,
            "classes": self._labeller.classes,
            "multi_label": ledger.notes.multi_label,
            "status": status.to_dict() | {"progress": status.progress(), "verdict": status.verdict()},
            "recent": list(map(self._in_brief, islice(latest, _MOST_LISTED))),
        }

    def search(self, words: str) -> list[dict[str, Any]]:
        return list(map(self._in_brief, self._labeller.search(words, _MOST_LISTED)))

    def change(
        self, row: int, seen: Sequence[str] | str | None, wanted: Sequence[str] | str | None
    ) -> list[str] | str | None:
        """The row's new state: its labels, "skipped", or None. Refuses unless it is in the state that was `seen`."""
        labeller = self._labeller
        with self._lock:
            state = self._state(labeller.checked(row))
            if state != seen:
                what = f"labelled {listed(state) or 'with nothing'}" if isinstance(state, list) else state or "cleared"
                raise ConflictError(f"This row was {what} in another tab, so your answer was not saved.")
            if wanted is None:
                labeller.clear(row)
            elif isinstance(wanted, str):
                labeller.skip(row)
            else:
                labeller.answer(row, wanted)
            self._wake()
            return self._state(row)

    def add_class(self, name: str) -> None:
        with self._lock:
            self._labeller.add_class(name)
        self._wake()

    def _wake(self) -> None:
        for due in self._work.values():
            due.set()

    def _state(self, row: int) -> list[str] | str | None:
        ledger = self._labeller.ledger
        if row in ledger.by_row:
            return list(ledger.by_row[row].labels or ())
        return "skipped" if row in ledger.skipped else None

    def _in_full(self, row: int) -> dict[str, Any]:
        pool = self._labeller.pool
        cells = [
            {"name": name, "value": _cut(value, _LONGEST_CELL), "is_text": name in pool.schema.text_columns}
            for name, value in pool.cells(row).items()
        ]
        return {
            "row": row,
            "state": self._state(row),
            "cells": cells,
            "likeliest": self._labeller.chooser.likeliest(row),
        }

    def _in_brief(self, row: int) -> dict[str, Any]:
        schema, cells = self._labeller.pool.schema, self._labeller.pool.cells(row)
        text = " · ".join(cells[name] for name in schema.text_columns or schema.feature_columns)
        return {"row": row, "state": self._state(row), "excerpt": _cut(text, _LONGEST_EXCERPT)}


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
