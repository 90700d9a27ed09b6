"""A table's inputs to its own columns, or to scaled and one-hot features."""

import unicodedata
from collections.abc import Collection, Hashable
from decimal import Decimal

import numpy as np

from sortal.exporting.graph import Value
from sortal.exporting.inputs import Inputs
from sortal.exporting.matrices import Blocks, Cells
from sortal.features.categories import Categories
from sortal.features.tables.columns import Columns, TableFeatures
from sortal.features.tables.numbers import LARGEST
from sortal.features.tables.view import FARTHEST, SparseMatrixView, TableView
from sortal.reading.columns.values import category_name, is_spelled
from sortal.reading.raw.cells import encodable

_UNLISTED = -2
_SPACE = r"[\s\pZ]"
_CATEGORIES_A_PATTERN = 200  # RE2 limits the size of each.


def table_matrix(view: TableView, inputs: Inputs) -> Blocks:
    cells = _cells(view.columns, inputs)
    if isinstance(view.features, TableFeatures):
        cells = _features(view.features, cells).to(np.float32)
    return Blocks((Cells(cells, view.width),))


def scaled_matrix(view: SparseMatrixView, inputs: Inputs) -> Blocks:
    cells = (inputs.matrix().clip(-LARGEST, LARGEST) * view.scales).clip(-FARTHEST, FARTHEST)
    return Blocks((Cells(cells.to(np.float32), view.width),))


def _cells(columns: Columns, inputs: Inputs) -> Value:
    if inputs.schema.matrix_width is not None:
        return inputs.matrix().clip(-LARGEST, LARGEST)
    parts = [inputs.number(name) for name in columns.numeric]
    for name, known in columns.categorical.items():
        levels = _levels(known, inputs.category(name), inputs.missing(name))
        parts.append(levels.to(np.float64).where(levels > -1, np.nan))
    cells = inputs.graph.joined([part.column() for part in parts], 1)
    return cells.where(_is_missing(cells), cells.clip(-LARGEST, LARGEST))  # Runtimes differ on the larger of NaN and 1.


def _is_missing(cells: Value) -> Value:
    return cells.then("IsNaN", dtype=bool)


def _levels(known: Categories, cells: Value, missing: Collection[str]) -> Value:
    """Each cell's level, or −1. ONNX cannot fold a string, so the usual spellings are listed, and the rest matched."""
    names = [*known.common, *known.rare, *missing, "", "?", "true", "false", "0", "1"]
    cased = {way(name) for name in names for way in (str, str.lower, str.upper, str.title, str.capitalize)}
    spelled = {form.format(name) for name in cased for form in ("{}", " {}", "{} ", "{}.0")}
    spellings = sorted(one for one in spelled if one.isascii() or one == one.encode(errors="replace").decode())
    read = [
        None if any(is_spelled(one, value) for value in missing) else category_name(one.strip()) for one in spellings
    ]
    levels, other = (
        np.nan_to_num(known.levels(read), nan=-1).astype(int).tolist(),
        len(known.common) if known.pooled else -1,
    )
    listed, matched = cells.mapped(dict(zip(spellings, levels, strict=True)), _UNLISTED), _matched(known, cells)
    return listed.where(listed > _UNLISTED, matched.where(matched > _UNLISTED, other))


def _matched(known: Categories, cells: Value) -> Value:
    """The level of the one category that a cell is in another case, spacing or form, or else `_UNLISTED`.

    A pattern can only say yes or no, so each gives one bit of the answer.
    """
    patterns = {-1: f"(?:\\?{_SPACE}*)?"}
    patterns |= {level: _pattern(value) for value, level in known.by_value.items() if value not in ("", "?")}
    patterns = {level - _UNLISTED: one for level, one in patterns.items()}
    found = cells.graph.filled(cells.size(), _UNLISTED, np.int64)
    for bit in (1 << place for place in range(max(patterns).bit_length())):
        own = [one for code, one in patterns.items() if code & bit]
        for first in range(0, len(own), _CATEGORIES_A_PATTERN):
            pattern = f"(?i){_SPACE}*(?:{'|'.join(own[first : first + _CATEGORIES_A_PATTERN])})"
            found = found + cells.then("RegexFullMatch", dtype=bool, pattern=pattern).to(np.int64) * bit
    return found.at_most(len(known.common) - 1)


def _pattern(value: Hashable) -> str:
    """The spellings of a category's value, in the syntax of RE2."""
    if isinstance(value, Decimal) and abs(value.adjusted()) < 20:
        whole, _, fraction = f"{abs(value):f}".partition(".")
        digits = f"0*{whole.lstrip('0')}\\.{fraction.rstrip('0')}0*" if fraction.strip("0") else f"0*{whole}(?:\\.0*)?"
        return f"{'-' if value < 0 else '[+]?'}{digits},*{_SPACE}*"
    parts = []
    for character in encodable(str(value)):
        forms = {character, unicodedata.normalize("NFD", character)}
        spelled = "|".join("".join(f"\\x{{{ord(one):x}}}" for one in form) for form in sorted(forms))
        parts.append(f"{_SPACE}+" if character == " " else f"(?:{spelled})" if len(forms) > 1 else spelled)
    return f"{''.join(parts)},*{_SPACE}*"


def _features(features: TableFeatures, cells: Value) -> Value:
    count, scaling, parts = len(features.columns.numeric), features.scaling, []
    if count:
        numbers = cells.part(0, count, axis=1)
        scaled = (numbers.clip(scaling.lows, scaling.highs) - scaling.centres) * scaling.scales
        parts.append(scaled.where(~_is_missing(numbers), 0))
    if len(sizes := features.columns.levels[count:]):
        own = cells.take(count + np.repeat(np.arange(len(sizes)), sizes), 1)
        parts.append(own.equals(np.concatenate(list(map(np.arange, sizes)))).to(np.float64))
    if features.flagged.any():
        parts.append(_is_missing(cells.take(np.flatnonzero(features.flagged), 1)).to(np.float64))
    return cells.graph.joined(parts, 1) * features.weight
