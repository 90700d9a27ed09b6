"""A graph's inputs: how each is declared and described, and how rows are put into them."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sortal.arrays import Array, dense
from sortal.data.dataset import Dataset
from sortal.data.schema import EVERY_FEATURE, Schema
from sortal.exporting.graph import Graph, Value
from sortal.reading.raw.cells import NUMBER, encodable

TOKENS, MASK, MATRIX = "input_ids", "attention_mask", "matrix"
_OF_OUTPUTS = ("probabilities", "answers", "path", "mean_grade")


@dataclass(frozen=True)
class Inputs:
    graph: Graph
    schema: Schema
    described: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By each input's name, its `kind`, its `column` and the like."""

    def declare_all(self) -> None:
        """Give every feature an input, so that a caller need not know which the members read."""
        for name in self.schema.text_columns:
            self.text([name])
        for name in self.schema.numeric_features:
            self.number(name)
        for name in self.schema.categorical_features:
            self.category(name)

    def text(self, columns: Sequence[str] | None) -> Value:
        """[rows, length]: these text columns or all, end to end."""
        names = [name for name in self.schema.text_columns if columns is None or name in columns]
        *others, last = (self._declared(name, "text", np.int64, f"length of {name}") for name in names)
        return self.graph.joined([*(one.padded(0, 1, axis=1) for one in others), last], 1)

    def number(self, column: str) -> Value:
        values = self._declared(column, "number", np.float64)
        for spelling in filter(NUMBER.fullmatch, self.missing(column)):
            values = values.where(~values.equals(float(spelling)), np.nan)
        return values

    def category(self, column: str) -> Value:
        return self._declared(column, "category", object)

    def matrix(self) -> Value:
        self.described[MATRIX] = {"kind": "matrix", "columns": list(self.schema.matrix_columns)}
        return self.graph.input(MATRIX, np.float64, self.schema.matrix_width or 0)

    def tokens(self) -> tuple[Value, Value]:
        """An encoder's tokens, and a mask of those that are no padding."""
        about = {"columns": list(self.schema.text_columns), "tokenizer": "tokenizer.json"}
        self.described.update({TOKENS: {"kind": "tokens", **about}, MASK: {"kind": "mask", **about}})
        return self.graph.input(TOKENS, np.int64, "tokens"), self.graph.input(MASK, np.int64, "tokens")

    def missing(self, column: str) -> list[str]:
        """The user's own spellings of a missing cell."""
        is_own = column in self.schema.roles
        return [value for name, value in self.schema.missing if is_own and name in (column, EVERY_FEATURE)]

    def _declared(self, column: str, kind: str, dtype: type, *shape: str) -> Value:
        name = encodable(column)
        if (
            not name
            or name in (TOKENS, MASK, *_OF_OUTPUTS)
            or name.startswith(("§", "input ", *(f"{one}_" for one in _OF_OUTPUTS)))
        ):
            name = f"input {name}"
        missing = {"missing": own} if (own := self.missing(column)) else {}
        self.described[name] = {"kind": kind, "column": column, **missing}
        return self.graph.input(name, dtype, *shape)


def feeds_of(rows: Sequence[Dataset], described: Mapping[str, Mapping[str, Any]], tokenizer: Any) -> dict[str, Array]:
    """The arrays for a graph's inputs. `rows` are the same rows as each of its questions reads them."""
    texts = {name: cells for one in rows for name, cells in one.texts.items()}
    numbers = {name: cells for one in rows for name, cells in one.numbers.items()}
    categories, feeds = {name: cells for one in rows for name, cells in one.categories.items()}, {}
    for name, about in described.items():
        match about["kind"]:
            case "text":
                feeds[name] = code_points(texts[about["column"]])
            case "number":
                feeds[name] = numbers[about["column"]]
            case "category":
                feeds[name] = np.array([encodable(cell or "") for cell in categories[about["column"]]], object)
            case "matrix":
                assert rows[0].matrix is not None
                feeds[name] = dense(rows[0].matrix).astype(np.float64)
            case "tokens":
                joined = ("\n".join(parts) for parts in zip(*(texts[one] for one in about["columns"]), strict=True))
                found = tokenizer.encode_batch(list(map(encodable, joined)))
                feeds[name] = np.array([one.ids for one in found], np.int64)
                feeds[MASK] = np.array([one.attention_mask for one in found], np.int64)
    return feeds


def code_points(texts: Sequence[str]) -> Array:
    normal = np.array([unicodedata.normalize("NFKC", text) for text in texts], str)
    return normal.view(np.uint32).reshape(len(texts), -1).astype(np.int64)
