"""Counting the features that arrive empty, across chunks."""

from collections.abc import Mapping

from sortal.data.dataset import Dataset
from sortal.data.schema import date_part
from sortal.errors import counted, listed
from sortal.reading.raw.table import Notify


class Blanks:
    def __init__(self, source: str, columns: Mapping[str, str | None]) -> None:
        """`columns` has the data's name for each feature, or None where it is not meant to have one."""
        self._source = source
        self._never_filled = {name: column for name, column in columns.items() if column is not None}
        self.rows = 0
        """Those with no text in any column."""
        self.cells: dict[str, int] = {}
        """How many are missing, in each numeric or categorical column that lacks any."""

    def count(self, dataset: Dataset) -> None:
        blank = [
            {row for row, text in enumerate(texts) if not text or text.isspace()} for texts in dataset.texts.values()
        ]
        self.rows += len(set.intersection(*blank)) if blank else 0
        for name, texts in dataset.texts.items():
            if any(map(str.strip, texts)):
                self._never_filled.pop(name, None)
        for name, count in dataset.missing_cells().items():
            if count:
                self.cells[name] = self.cells.get(name, 0) + count
            if count < dataset.size:
                self._never_filled.pop(name, None)
                self._never_filled.pop(name.removesuffix(date_part("", "month")), None)

    def report(self, notify: Notify, with_cells: bool = True) -> None:
        """A model counts the missing cells of the rows that it answers by itself."""
        if self._never_filled:
            notify(f"Column {listed(self._never_filled.values())} is empty in every row of {self._source}.")
        if self.rows:
            notify(f"The text is empty in {counted(self.rows, 'row')} of {self._source}.")
        if self.cells and with_cells:
            count = counted(sum(self.cells.values()), "missing cell")
            notify(f"Treated as unknown: {count} of {self._source}, in column {listed(self.cells)}.")
