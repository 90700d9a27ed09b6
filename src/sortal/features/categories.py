"""One column's categories, numbered."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.arrays import Array
from sortal.data.identifiers import is_identifier
from sortal.reading.labels.matching import value_of


@dataclass(frozen=True)
class Categories:
    common: tuple[str, ...]
    """Each has a level of its own, commonest first."""
    pooled: bool = False
    """Whether all others share the last level, because training had some that were too rare or too private to keep."""
    rare: tuple[str, ...] = ()
    """If not `pooled`, these alone share the last level. Only formats 1 and 2 name them."""

    @classmethod
    def fit(cls, cells: Sequence[str | None], fewest: int = 2) -> "Categories":
        """The categories that at least `fewest` rows have, but for addresses and long numbers."""
        counts = {name: count for name, count in Counter(cells).items() if name is not None}
        kept = (name for name, count in counts.items() if count >= fewest and not is_identifier(name))
        named = cls(tuple(sorted(kept, key=lambda name: (-counts[name], name))))
        return cls(named.common, bool(named.unseen(list(counts))))

    @property
    def level_names(self) -> list[str]:
        """The levels' names: at least one, even for a column that was empty."""
        return [*self.common, "(rare)"] if self.pooled or self.rare or not self.common else list(self.common)

    def levels(self, cells: Sequence[str | None]) -> Array:
        """Each cell's level, or NaN where a cell is missing or has none."""
        other = len(self.common) if self.pooled else np.nan
        levels = {cell: self._level_of.get(self._known(cell), other) for cell in set(cells)} | {None: np.nan}
        return np.fromiter(map(levels.__getitem__, cells), np.float64, len(cells))

    def as_known(self, cells: Sequence[str | None]) -> list[str | None]:
        """The cells, each spelled as the one known category of equal value, if there is one."""
        return list(map({cell: self._known(cell) for cell in set(cells)}.__getitem__, cells))

    def unseen(self, cells: Sequence[str | None]) -> Counter[str]:
        """How often each category occurs that the model does not know."""
        counts = Counter(cells).items()
        return Counter({name: n for name, n in counts if name is not None and self._known(name) not in self._level_of})

    def _known(self, cell: str | None) -> str | None:
        if cell is None or cell in self._level_of or (level := self.by_value.get(_value(cell))) is None:
            return cell
        return self.common[level]

    @cached_property
    def _level_of(self) -> dict[str | None, float]:
        levels: dict[str | None, float] = dict.fromkeys(self.rare, len(self.common))
        levels.update(zip(self.common, range(len(self.common)), strict=True))
        return levels

    @cached_property
    def by_value(self) -> dict[Hashable, int]:
        """The level of each value that just one category has."""
        values = list(map(_value, self.common))
        uses = Counter(values)
        return {value: level for level, value in enumerate(values) if uses[value] == 1}


def _value(name: str) -> Hashable:
    """The same for a category in any case, spacing or Unicode form, and for equal numbers or truth values."""
    return value_of(" ".join(unicodedata.normalize("NFKC", name).casefold().split()))
