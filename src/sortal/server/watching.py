"""Follow a model file, and swap in each new model once it is known to work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sortal.errors import message_of
from sortal.model.loading import load
from sortal.server.served import Served

SECONDS_BETWEEN_LOOKS = 0.25


class WatchedModel:
    """A request reads `current` once, so it is answered by one model throughout."""

    def __init__(self, path: str, notify: Callable[[str], None], threads: int = 1) -> None:
        self._path, self._notify, self._threads = path, notify, threads
        self._seen = self._stamp()
        self.current = self._open()
        self.is_stale = False
        """Whether the file has since been replaced by one that does not open."""

    def look(self) -> None:
        stamp = self._stamp()
        if stamp == self._seen:
            return
        # Stamped before it is read, so that a file that is still being copied is read again.
        self._seen = stamp
        try:
            self.current = self._open()
        except Exception as error:  # Whatever is wrong with the new file, the old model still works.
            if not self.is_stale:
                self._notify("Still serving the earlier model. " + message_of(error))
            self.is_stale = True
        else:
            self.is_stale = False
            self._notify(f"Now serving the new {self._path}.")

    @contextmanager
    def following(self) -> Iterator[None]:
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(SECONDS_BETWEEN_LOOKS):
                self.look()

        threading.Thread(target=follow, name="sortal-watch", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _open(self) -> Served:
        served = Served(load(self._path), self._threads)
        served.warm_up()
        return served

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            found = Path(self._path).stat()
        except OSError:
            return None
        return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
