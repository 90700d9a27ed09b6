"""A linear score, plus a row's cosine with the nearest of each class's listed texts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import (
    Array,
    Arrays,
    Manifest,
    Matrix,
    dense,
    require,
    saved_parts,
    sparse,
    stored,
    stored_offsets,
    under,
)
from sortal.scorers.base import Attribution, FeatureWeights, Query, Scorer
from sortal.scorers.linear import LinearScorer

_COSINES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class ListedTexts:
    """The list's names, synonyms and descriptions as rows of a matrix, class after class."""

    matrix: Matrix
    starts: Array
    """Where each class's rows start, and where the last one's end. Each has at least one."""

    def cosines(self, rows: Matrix) -> Array:
        """[rows, classes]: with the nearest of each class's texts."""
        found = np.empty((rows.shape[0], len(self.starts) - 1), np.float32)
        step = max(1, _COSINES_AT_ONCE // self.matrix.shape[0])
        for first in range(0, len(found), step):
            cosines = dense(rows[first : first + step] @ self._transposed)
            found[first : first + step] = np.maximum.reduceat(cosines, self.starts[:-1], axis=1)
        return found

    def nearest(self, row: Matrix, label: int) -> tuple[int, float]:
        """The place among the class's texts of the one that is nearest to the row, and their cosine."""
        cosines = self.matrix[self.starts[label] : self.starts[label + 1]] @ dense(row).ravel()
        return int(cosines.argmax()), float(cosines.max())

    @cached_property
    def _transposed(self) -> Matrix:
        return self.matrix.T if isinstance(self.matrix, np.ndarray) else sparse(self.matrix.T)

    def save(self) -> tuple[Manifest, Arrays]:
        if isinstance(self.matrix, np.ndarray):
            return {}, {"starts": self.starts, "values": self.matrix.astype(np.float16)}
        places: Arrays = {
            "offsets": self.matrix.indptr.astype(np.int64),
            "columns": self.matrix.indices.astype(np.int32),
        }
        return {}, {"starts": self.starts, "values": self.matrix.data, **places}

    @classmethod
    def restore(cls, arrays: Arrays, features: int, labels: int) -> "ListedTexts":
        matrix: Matrix
        if "offsets" in arrays:
            values = stored(arrays, "values", np.float32, None)
            columns = stored(arrays, "columns", np.int32, len(values))
            require(((columns >= 0) & (columns < features)).all(), "a listed text has an unknown term")
            offsets = stored_offsets(arrays, "offsets", None, len(values)).astype(np.int32)
            matrix = csr_array((values, columns, offsets), shape=(len(offsets) - 1, features))
        else:
            matrix = stored(arrays, "values", np.float16, None, features).astype(np.float32)
        starts = stored_offsets(arrays, "starts", labels, matrix.shape[0])
        require(np.diff(starts).all(), "a class has no text")
        return cls(matrix, starts)


@dataclass(frozen=True)
class ListScorer(Scorer):
    linear: LinearScorer
    texts: ListedTexts
    nearness: float
    """The weight of the cosine with the nearest text."""

    def scores(self, matrix: Matrix) -> Array:
        scores = self.linear.scores(matrix)
        return np.asarray(scores + self.nearness * self.texts.cosines(matrix)) if self.nearness else scores

    def attribute(self, query: Query) -> Attribution:
        own, row = self.linear.attribute(query), sparse(query.row)
        place = self.texts.starts[query.label] + self.texts.nearest(query.row, query.label)[0]
        amounts = own.amounts + self.nearness * row.data * dense(self.texts.matrix[place : place + 1])[0, row.indices]
        return Attribution(own.intercept + float(amounts.sum()), own.intercept, own.features, amounts)

    def feature_weights(self, label: int) -> FeatureWeights:
        return self.linear.feature_weights(label)

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = saved_parts(linear=self.linear, texts=self.texts)
        return manifest | {"nearness": self.nearness}, arrays

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> "ListScorer":
        linear = LinearScorer.restore(manifest["linear"], under("linear", arrays), features, labels)
        require(0 <= manifest["nearness"] <= 1, "the weight of the nearest text is out of range")
        return cls(linear, ListedTexts.restore(under("texts", arrays), features, labels), float(manifest["nearness"]))
