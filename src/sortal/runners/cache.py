"""Vectors that were dear to compute, kept for this run and, if the user names a folder, for later ones."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from sortal.arrays import Array
from sortal.runners.memory import Memory
from sortal.runners.progress import Progress

_USUAL_SIZE = "1GB"
_ROWS_A_WRITE, _KEYS_A_QUERY = 1000, 500
_BYTES_BESIDE_A_VECTOR = 1024  # Its key, its indexes and the rest of its page.
_CHECKSUM_BYTES = 4


class VectorCache:
    """An SQLite table that drops the least recently used. If it cannot be used, the work goes on without it."""

    def __init__(self, path: Path | None, size: int, progress: Progress, rough: bool = False) -> None:
        self.rough = rough
        """Whether its vectors may be computed in integers. That suits learning, but answers must be exact."""
        self._path, self._size, self._progress = path, size, progress
        self._held: dict[bytes, bytes] = {}
        self._unwritten: list[bytes] = []

    @classmethod
    def of_user(cls, progress: Progress, rough: bool = False) -> "VectorCache":
        """The cache that `SORTAL_CACHE` and `SORTAL_CACHE_SIZE` describe. With no folder, it is only in memory."""
        folder, size = os.environ.get("SORTAL_CACHE"), Memory.parse(os.environ.get("SORTAL_CACHE_SIZE") or _USUAL_SIZE)
        path = Path(folder, "vectors.sqlite").expanduser() if folder and folder.lower() != "off" else None
        return cls(path, size.limit, progress, rough)

    def fill(self, keys: Sequence[bytes], vectors: Array) -> Array:
        """A mask of the keys that are known, whose rows of `vectors` are filled in."""
        self._with_table(partial(self._read, [key for key in keys if key not in self._held]))
        known = np.array([len(self._held.get(key, b"")) == vectors[0].nbytes for key in keys], bool)
        for place in np.flatnonzero(known).tolist():
            vectors[place] = np.frombuffer(self._held[keys[place]], vectors.dtype).reshape(vectors.shape[1:])
        return known

    def add(self, key: bytes, vector: Array) -> None:
        self._held[key] = vector.tobytes()
        self._unwritten.append(key)
        if len(self._unwritten) >= _ROWS_A_WRITE:  # So that a run that is stopped keeps most of its work.
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            self._with_table(self._write)
            self._unwritten.clear()

    def _read(self, keys: Sequence[bytes], database: sqlite3.Connection) -> None:
        for first in range(0, len(keys), _KEYS_A_QUERY):
            some = keys[first : first + _KEYS_A_QUERY]
            among = f"key IN ({','.join('?' * len(some))})"
            for key, stored in database.execute(f"SELECT key, CAST(vector AS BLOB) FROM vectors WHERE {among}", some):
                if stored and stored == _with_checksum(key, vector := stored[:-_CHECKSUM_BYTES]):
                    self._held[key] = vector
            database.execute(f"UPDATE vectors SET used = ? WHERE {among}", [time.time(), *some])

    def _write(self, database: sqlite3.Connection) -> None:
        rows = [
            (key, time.time(), len(self._held[key]) + _BYTES_BESIDE_A_VECTOR, _with_checksum(key, self._held[key]))
            for key in self._unwritten
        ]
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)
        newest_first = "SELECT rowid, SUM(size) OVER (ORDER BY used DESC, size DESC, rowid DESC) AS total FROM vectors"
        database.execute(
            f"DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM ({newest_first}) WHERE total > ?)", [self._size]
        )

    def _with_table(self, work: Callable[[sqlite3.Connection], None]) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # A vector can give its text away.
            self._path.touch(mode=0o600)
            self._path.chmod(0o600)  # It may be older. SQLite gives its journal the same mode.
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                database.execute("PRAGMA auto_vacuum = FULL")
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, used, size, vector)")
                database.execute("CREATE INDEX IF NOT EXISTS by_use ON vectors (used, size)")
                work(database)
        except (OSError, sqlite3.Error) as error:
            self._progress.notice(
                f"Going on without the cache {self._path}: {getattr(error, 'strerror', error)}. Delete it if it is "
                "damaged, or set SORTAL_CACHE to another folder."
            )
            self._path = None


def _with_checksum(key: bytes, vector: bytes) -> bytes:
    """The vector as it is stored. SQLite itself does not notice a damaged value."""
    return vector + zlib.crc32(key + vector).to_bytes(_CHECKSUM_BYTES)
