"""Counting the texts that arrive empty, across chunks."""

from collections.abc import Mapping

from sortal.errors import counted, listed
from sortal.reading.dataset import Dataset
from sortal.reading.table import Notify


class Blanks:
    def __init__(self, source: str, columns: Mapping[str, str | None]) -> None:
        """`columns` has the data's name for each text column, or None where it is not meant to have one."""
        self._source = source
        self._never_filled = {name: column for name, column in columns.items() if column is not None}
        self.rows = 0
        """Those with no text in any column."""

    def count(self, dataset: Dataset) -> None:
        self.rows += sum(not any(map(str.strip, row)) for row in zip(*dataset.texts.values(), strict=True))
        for name, texts in dataset.texts.items():
            if any(map(str.strip, texts)):
                self._never_filled.pop(name, None)

    def report(self, notify: Notify) -> None:
        if self._never_filled:
            notify(f"Column {listed(self._never_filled.values())} is empty in every row of {self._source}.")
        if self.rows:
            notify(f"The text is empty in {counted(self.rows, 'row')} of {self._source}.")
