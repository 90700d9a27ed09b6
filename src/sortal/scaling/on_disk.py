"""A corpus in a temporary folder: first its rows as they were read, and then their matrix, in mapped shards."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.reading.raw.table import RawTable
from sortal.runners.threads import Runner
from sortal.scaling.shards import Result, Shard
from sortal.scaling.sizes import Shares, bytes_to_train


@contextmanager
def on_disk(tables: Iterable[RawTable], runner: Runner) -> Iterator["OnDisk"]:
    """The tables, written to a temporary folder. The folder goes when the block ends, however it ends."""
    with tempfile.TemporaryDirectory(prefix="sortal-shards-", ignore_cleanup_errors=True) as folder:
        try:
            yield OnDisk(Path(folder), tables, runner)
        except OSError as error:
            if error.filename is not None or error.errno is None:
                raise
            advice = "Set TMPDIR to a folder with more room"
            raise OSError(error.errno, f"{error.strerror}. {advice}", f"The shards in {folder}") from None


class OnDisk:
    def __init__(self, folder: Path, tables: Iterable[RawTable], runner: Runner) -> None:
        self._folder, self._shares, self._paths = folder, Shares(runner.memory), list[Path]()
        self._runner = replace(runner.local, threads=min(runner.threads, self._shares.readers))
        self.rows = self.training_bytes = 0
        for number, table in enumerate(tables):
            numbered = replace(table, places=range(self.rows + 1, self.rows + len(table) + 1))
            # Only this process writes to the folder, which only its user can open.
            self._paths.append(folder / f"chunk-{number}")
            self._paths[-1].write_bytes(pickle.dumps(numbered))
            self.rows += len(table)
            self.training_bytes += bytes_to_train(table)

    def each(self, stage: str, function: Callable[[RawTable], Result]) -> Iterator[Result]:
        def apply(path: Path) -> Result:
            return function(pickle.loads(path.read_bytes()))

        return self._runner.stage(stage, [partial(apply, path) for path in self._paths])

    def vectorised(self, function: Callable[[RawTable], Shard]) -> "MappedShards":
        shards = MappedShards(self._folder, min(-(-self.training_bytes // self._shares.shard), self.rows // 2))
        for path, shard in zip(self._paths, self.each("Writing shards", function), strict=True):
            shards.deal(shard)
            path.unlink()
        return shards


class MappedShards:
    """Rows are dealt out like cards, so that each shard is a fair sample even if the file is sorted by class."""

    def __init__(self, folder: Path, count: int) -> None:
        self.folder, self._count, self._dealt = folder, max(count, 1), 0
        self._widths = 0, 0

    def __len__(self) -> int:
        return min(self._count, self._dealt)

    def deal(self, shard: Shard) -> None:
        self._widths = shard.matrix.shape[1], shard.truth.shape[1]
        for first in range(min(self._count, shard.matrix.shape[0])):
            number = (self._dealt + first) % self._count
            self._append(f"matrix-{number}", shard.matrix[first :: self._count], np.float32)
            self._append(f"truth-{number}", shard.truth[first :: self._count], np.bool_)
        self._dealt += shard.matrix.shape[0]

    def __getitem__(self, number: int) -> Shard:
        """Its pages count as this process's memory only for as long as it is held."""
        features, labels = self._widths
        return Shard(
            self._open(f"matrix-{number}", np.float32, features), self._open(f"truth-{number}", np.bool_, labels)
        )

    def each(self, function: Callable[[Shard], Result]) -> Iterator[Result]:
        return (function(self[number]) for number in range(len(self)))

    def _append(self, name: str, matrix: Sparse, kind: type) -> None:
        parts = {"sizes": np.diff(matrix.indptr), "columns": matrix.indices, "values": matrix.data}
        for part, array in parts.items():
            with (self.folder / f"{name}.{part}").open("ab") as file:
                file.write(np.ascontiguousarray(array, kind if part == "values" else np.int32).data)

    def _open(self, name: str, kind: type, width: int) -> Sparse:
        sizes, columns = (_mapped(self.folder / f"{name}.{part}", np.int32) for part in ("sizes", "columns"))
        starts = np.concatenate([[0], np.cumsum(sizes)], dtype=np.int32)
        return csr_array((_mapped(self.folder / f"{name}.values", kind), columns, starts), (len(sizes), width))


def _mapped(path: Path, kind: type) -> Array:
    """Copy-on-write, since Numba would compile every kernel again for a read-only array."""
    return np.asarray(np.memmap(path, kind, "c")) if path.stat().st_size else np.zeros(0, kind)
