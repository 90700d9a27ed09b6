"""Lining a file's matrix up with the columns that a model was trained on."""

from dataclasses import replace

from scipy.sparse import csr_array

from sortal.arrays import Sparse, widened
from sortal.data.schema import Schema
from sortal.errors import InputError, counted, listed
from sortal.reading.raw.table import Notify, RawTable


def with_matrix(schema: Schema, table: RawTable) -> tuple[Schema, Sparse]:
    """The training file's matrix, and the schema that remembers its columns."""
    matrix, first = table.matrix, None
    assert matrix is not None
    if not table.matrix_columns:
        if not matrix.nnz:
            raise InputError(f"No row of {table.source} has a feature. Write each as INDEX:VALUE after the label.")
        first = min(int(matrix.indices.min()), 1)
        matrix = matrix[:, first:]
    return replace(schema, matrix_width=matrix.shape[1], matrix_columns=table.matrix_columns, first_index=first), matrix


class MatrixMatch:
    """For later files, a chunk at a time."""

    def __init__(self, schema: Schema, source: str) -> None:
        self._schema, self._source = schema, source
        self._unknown_cells = 0

    def matrix(self, table: RawTable) -> Sparse:
        schema, matrix = self._schema, table.matrix
        assert schema.matrix_width is not None
        if matrix is None:
            raise InputError(
                f"The model was trained on a matrix of {counted(schema.matrix_width, 'column')}, which {table.source} "
                "is not. Give it an svmlight or ARFF file, or from Python an array or a sparse matrix."
            )
        if table.matrix_columns:
            return self._by_name(matrix, table.matrix_columns)
        first = schema.first_index
        if first is None:
            raise InputError(
                f"The model was not trained on an svmlight file, so the indices in {table.source} could count from "
                "0 or from 1. Give it the kind of data that it was trained on."
            )
        if first and len(rows := matrix[:, :1].tocoo().row):
            problem = "there is a feature 0, but those in training counted from 1."
            raise table.fault(rows[0], None, f"{problem} Save both files with the same first index.")
        known = widened(matrix, first + schema.matrix_width)[:, first : first + schema.matrix_width]
        self._unknown_cells += matrix.nnz - known.nnz
        return known

    def report(self, notify: Notify) -> None:
        if self._unknown_cells:
            notify(f"Ignored {counted(self._unknown_cells, 'value')} of features in {self._source} unseen in training.")

    def _by_name(self, matrix: Sparse, names: tuple[str, ...]) -> Sparse:
        wanted = self._schema.matrix_columns
        if not wanted and len(names) != self._schema.matrix_width:
            raise InputError(
                f"{self._source} has {counted(len(names), 'feature')}, but the model was trained on "
                f"{self._schema.matrix_width:,}. Give it the same columns, in the same order."
            )
        if not wanted or names == wanted:
            return matrix
        position = {name: at for at, name in enumerate(names)}
        if missing := [name for name in wanted if name not in position]:
            raise InputError(
                f"{self._source} has no numeric attribute {listed(missing)}, which the model reads.", column=missing[0]
            )
        return csr_array(matrix[:, [position[name] for name in wanted]].sorted_indices())
