"""A corpus whose files are read by a cluster's workers, and stay there."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sortal.errors import InputError
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable, Request, joined
from sortal.reading.sources.paths import as_shard, read_path, refuse_unlike
from sortal.runners.threads import Runner
from sortal.scaling.shards import Result, Shard
from sortal.scaling.sizes import bytes_to_train

if TYPE_CHECKING:
    from sortal.runners.cluster import Cluster, Future


class _File(NamedTuple):
    table: RawTable
    notices: list[str]


class OnCluster:
    def __init__(self, paths: Sequence[Path], source: str, options: ReadOptions, runner: Runner) -> None:
        assert runner.cluster is not None
        self._cluster, self._progress = runner.cluster, runner.progress
        self.rows = self.training_bytes = 0
        self._progress.start("Reading", len(paths))
        files = list(self._cluster.start(partial(_read, options), [str(path.absolute()) for path in paths]))
        self._tables, first = [], None
        summaries = self._cluster.results(self._cluster.start(_summary, files))
        for file, (head, rows, needed) in zip(files, summaries, strict=True):
            first = head.table if first is None else first
            refuse_unlike(first, head.table)
            for notice in head.notices:
                self._progress.notice(notice)
            self._tables.append(self._cluster.submit(_numbered, file, source, len(paths), self.rows))
            self.rows, self.training_bytes = self.rows + rows, self.training_bytes + needed
            self._progress.advance()

    def each(self, stage: str, function: Callable[[RawTable], Result]) -> Iterator[Result]:
        self._progress.start(stage, len(self._tables))
        for result in self._cluster.results(self._cluster.start(function, self._tables)):
            self._progress.advance()
            yield result

    def vectorised(self, function: Callable[[RawTable], Shard]) -> "WorkerShards":
        self._progress.start("Vectorising")
        shards, self._tables = list(self._cluster.start(function, self._tables)), []
        return WorkerShards(self._cluster, shards)


class WorkerShards(NamedTuple):
    """If a worker dies, Dask makes its shards again from their files."""

    cluster: "Cluster"
    futures: list["Future"]

    def each(self, function: Callable[[Shard], Result]) -> Iterator[Result]:
        return self.cluster.results(self.cluster.start(function, self.futures))


def _read(options: ReadOptions, path: str) -> _File:
    if not Path(path).is_file():
        raise InputError(f"A worker cannot find {path}. Put the files where every worker sees them by that path.")
    notices: list[str] = []
    return _File(joined(read_path(path, Request(options, notices.append))), notices)


def _summary(file: _File) -> tuple[_File, int, int]:
    return _File(file.table.only([]), file.notices), len(file.table), bytes_to_train(file.table)


def _numbered(file: _File, source: str, files: int, before: int) -> RawTable:
    table = as_shard(file.table, source, files)
    return replace(table, places=range(before + 1, before + len(table) + 1))
