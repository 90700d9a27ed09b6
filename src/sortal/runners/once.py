"""Work that several tasks share."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Once(Generic[Value]):
    """Computed by the first thread that asks for it, and let go after `uses` calls, if that is given."""

    def __init__(self, compute: Callable[[], Value], uses: int | None = None) -> None:
        self._compute, self._uses, self._calls = compute, uses, 0
        self._held: list[Value] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """The recipe alone. Another process gets the recipe, and computes the value for itself."""
        return Once, (self._compute, self._uses)

    def __call__(self) -> Value:
        with self._lock:
            if not self._held:
                self._held.append(self._compute())
            self._calls += 1
            return self._held.pop() if self._calls == self._uses else self._held[0]
