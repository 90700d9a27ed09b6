"""How long jobs report to whoever started them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from sortal.data.warnings import DataWarning
from sortal.errors import SortalWarning
from sortal.option_table import refusal

if TYPE_CHECKING:
    from rich.console import Console

Callback: TypeAlias = Callable[[str, int, int], object]
"""It is called with a stage's name, the steps done and the steps in all."""


class Progress:
    """The library's way: no bars, and notices as Python warnings."""

    def start(self, stage: str, steps: int | None = None) -> None:
        """A stage begins, and the one before it is over."""

    def advance(self, steps: int = 1) -> None:
        """Part of the present stage is done."""

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        warnings.warn(kind(message), stacklevel=2)

    def warn(self, warning: DataWarning) -> None:
        """A reason to doubt a score, which the result carries too. Its intervals already show that rows are few."""
        if warning.kind != "few-examples":
            self.notice(warning.message)


class Bars(Progress):
    """A bar for the present stage, while `live` is entered."""

    def __init__(self, console: "Console") -> None:
        from rich import progress as bars

        name = bars.TextColumn("{task.description}", markup=False)
        columns = name, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
        self.live = bars.Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def start(self, stage: str, steps: int | None = None) -> None:
        for finished in self.live.task_ids:
            self.live.remove_task(finished)
        self.live.add_task(stage, total=steps)

    def advance(self, steps: int = 1) -> None:
        for task in self.live.task_ids:
            self.live.advance(task, steps)


class _Cancelled(BaseException):
    """Carries what a callback raised past every handler of failures, such as the one that lets a comparison go on."""


class _Calling(Progress):
    def __init__(self, callback: Callback) -> None:
        self._callback, self._stage, self._done, self._total = callback, "", 0, 1

    def start(self, stage: str, steps: int | None = None) -> None:
        self._stage, self._done, self._total = stage, 0, steps or 1
        self.advance(0)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        try:
            self._callback(self._stage, self._done, max(self._total, self._done))
        except Exception as error:
            raise _Cancelled(error) from None


@contextmanager
def progress_for(asked: bool | Callback | Progress | None) -> Iterator[Progress]:
    """What the keyword `progress` asks for. Whatever a callback raises ends the job, and comes out as it was."""
    if asked is True:
        from rich.console import Console

        # A notebook redraws a line as a terminal does, and Rich's own way there needs widgets.
        bars = Bars(Console(stderr=True, force_terminal=True, force_jupyter=False, force_interactive=True))
        with bars.live:
            yield bars
    elif callable(asked):
        try:
            yield _Calling(asked)
        except _Cancelled as cancelled:
            raise cancelled.args[0] from None
    elif asked is None or asked is False or isinstance(asked, Progress):
        yield asked or Progress()
    else:
        raise refusal("progress", "True or a function of (stage, done, total)", asked)


class OncePerNotice(Progress):
    """For a job that reads the same rows more than once, and would say the same of them each time."""

    def __init__(self, inner: Progress) -> None:
        self._inner, self._said = inner, {""}

    def start(self, stage: str, steps: int | None = None) -> None:
        self._inner.start(stage, steps)

    def advance(self, steps: int = 1) -> None:
        self._inner.advance(steps)

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        if message not in self._said:
            self._said.add(message)
            self._inner.notice(message, kind)

    def warn(self, warning: DataWarning) -> None:
        self._inner.warn(warning)


class Unannounced(OncePerNotice):
    """For a side experiment, whose notices would not be about the user's model."""

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        pass
