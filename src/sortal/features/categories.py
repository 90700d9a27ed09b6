"""One column's categories, numbered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from sortal.arrays import Array, Manifest, require


@dataclass(frozen=True)
class Categories:
    common: tuple[str, ...]
    """Each has a level of its own, commonest first."""
    rare: tuple[str, ...]
    """These share the last level."""

    @classmethod
    def fit(cls, cells: Sequence[str | None], fewest: int) -> "Categories":
        counts = Counter(cells)
        ordered = sorted((name for name in counts if name is not None), key=lambda name: (-counts[name], name))
        common = sum(counts[name] >= fewest for name in ordered)
        return cls(tuple(ordered[:common]), tuple(ordered[common:]))

    @property
    def level_names(self) -> list[str]:
        """The levels' names: at least one, even for a column that was empty."""
        return [*self.common, "(rare)"] if self.rare or not self.common else list(self.common)

    @cached_property
    def _level_of(self) -> dict[str | None, float]:
        levels: dict[str | None, float] = dict.fromkeys(self.rare, len(self.common))
        levels.update(zip(self.common, range(len(self.common)), strict=True))
        return levels

    def levels(self, cells: Sequence[str | None]) -> Array:
        """Each cell's level, or NaN where a cell is missing or its category is new."""
        return np.fromiter(map(self._level_of.get, cells, repeat(np.nan)), np.float64, len(cells))

    def unseen(self, cells: Sequence[str | None]) -> Counter[str]:
        """How often each new category occurs."""
        return Counter(
            {name: count for name, count in Counter(cells).items() if name is not None and name not in self._level_of}
        )

    def save(self) -> dict[str, Any]:
        return {"common": list(self.common), "rare": list(self.rare)}

    @classmethod
    def restore(cls, manifest: Manifest) -> "Categories":
        lists = manifest["common"], manifest["rare"]
        named = all(isinstance(names, list) and all(isinstance(name, str) for name in names) for names in lists)
        require(named, "categories are not names")
        return cls(*map(tuple, lists))
