"""How much memory rows will need, and how a limit is shared out."""

from dataclasses import dataclass

from sortal.reading.raw.table import CHUNK_CHARACTERS, RawTable
from sortal.runners.memory import Memory
from sortal.solvers.linear.engine import BlockSolver
from sortal.tuning.traits import LONGEST_MEAN_TEXT_FOR_CHARS

_CELLS_LOOKED_AT = 200
_BYTES_A_CELL, _BYTES_AN_ENTRY = 64, 40
_BYTES_TO_READ_A_CELL, _BYTES_A_COLUMN = 30, 260
_FEWEST_ROWS_IN_A_SAMPLE = 200
_LONGEST_CODE = 12
# A character's share of the tokens, the counts and the matrix. Short texts get character n-grams too.
_BYTES_IN_LONG_TEXT, _BYTES_IN_SHORT_TEXT = 30, 100


def bytes_to_hold(table: RawTable) -> int:
    """The memory that the table takes, just as it was read."""
    return _bytes(table, 1, 1)


def bytes_to_train(table: RawTable) -> int:
    return _bytes(table, _BYTES_IN_LONG_TEXT, _BYTES_IN_SHORT_TEXT)


def bytes_to_read(table: RawTable) -> int:
    """The most that it takes on its way to a data set."""
    return bytes_to_hold(table) + (_BYTES_TO_READ_A_CELL * len(table) + _BYTES_A_COLUMN) * len(table.columns)


def bytes_for_shards(chunk: RawTable) -> int:
    """The least memory to train in shards, on chunks like this one. It must hold a sample that is worth tuning on."""
    a_sample = 5 * bytes_to_train(chunk) * _FEWEST_ROWS_IN_A_SAMPLE // max(len(chunk), 1)
    return max(2 * bytes_to_read(chunk) + bytes_to_train(chunk) // 2, a_sample)


def _bytes(table: RawTable, in_long_text: int, in_short_text: int) -> int:
    a_row = 0.0
    for cells in table.columns.values():
        some = cells[:: len(cells) // _CELLS_LOOKED_AT + 1]
        length = sum(len(cell) for cell in some if isinstance(cell, str)) / max(len(some), 1)
        each = in_long_text if length > LONGEST_MEAN_TEXT_FOR_CHARS else in_short_text if length > _LONGEST_CODE else 1
        a_row += (_BYTES_A_CELL if length != 1 else 16) + each * length  # Python shares strings of one character.
    return int(a_row * len(table)) + (0 if table.matrix is None else _BYTES_AN_ENTRY * table.matrix.nnz)


@dataclass(frozen=True)
class Shares:
    """None depends on the threads, so the model does not."""

    memory: Memory

    @property
    def sample(self) -> int:
        """The most `bytes_to_train` for the rows that choose the settings, and as much again for those withheld."""
        return min(self.memory.limit // 5, 10**9)

    @property
    def terms(self) -> int:
        room = min(self.memory.whole // 2, 3 * self.memory.limit // 5)
        return min(room // BlockSolver.bytes_needed(0, 1), 2_000_000)

    @property
    def shard(self) -> int:
        """The most `bytes_to_train` for the rows of one shard. Their matrix takes about a sixth of that."""
        return min(self.memory.limit // 4, 10**9)

    @property
    def readers(self) -> int:
        """How many chunks can be vectorised at once."""
        return max(1, self.memory.limit // (5 * _BYTES_IN_LONG_TEXT * CHUNK_CHARACTERS))
