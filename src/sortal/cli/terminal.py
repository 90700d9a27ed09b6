"""Results to standard output; progress and notices to standard error."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Self

from rich.console import Console
from rich.text import Text

from sortal.compiling import can_keep_code, on_first_compile
from sortal.data.warnings import DataWarning
from sortal.errors import SortalWarning
from sortal.messages import with_flags
from sortal.output.access import Sources
from sortal.output.files import Output
from sortal.output.kinds import REPORT
from sortal.output.public import Reported, write_report
from sortal.output.writing import to_json
from sortal.runners.progress import Bars, Progress
from sortal.wording.display import Displayed, Part, draw, in_flags, printable

_WIDTH_WHEN_PIPED = 200


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with a failure.


class _TerminalProgress(Progress):
    def __init__(self, console: Console | None, bars: Progress) -> None:
        self._console, self._bars = console, bars

    def start(self, stage: str, steps: int | None = None) -> None:
        self._bars.start(stage, steps)

    def advance(self, steps: int = 1) -> None:
        self._bars.advance(steps)

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        if self._console is not None:
            self._console.print(Text.assemble(("Note: ", "yellow"), printable(with_flags(message))), soft_wrap=True)

    def warn(self, warning: DataWarning) -> None:
        # On a terminal, the result shows it beside the score. In a pipe, nobody may see that.
        if not (sys.stdout.isatty() or _streams_are_one()):
            super().warn(warning)


def _streams_are_one() -> bool:
    """Whether notices go where results do, as with 2>&1."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, ValueError):  # A stream need not be a file.
        return False


@contextmanager
def reporting(quiet: bool, with_bars: bool = True) -> Iterator[Progress]:
    console = None if quiet else _Console(stderr=True)
    with ExitStack() as stack:
        bars = Bars(console) if console is not None and with_bars and sys.stderr.isatty() else None
        if bars is not None:
            stack.enter_context(bars.live)
        progress = _TerminalProgress(console, bars or Progress())
        stack.enter_context(on_first_compile(lambda: progress.notice(_why_compiling())))
        yield progress


def _why_compiling() -> str:
    if can_keep_code():
        return "Compiling for this processor, which takes a few seconds. Later runs reuse the result."
    return (
        "Compiling for this processor, which takes a few seconds at every start, as the result cannot be saved. "
        "Set NUMBA_CACHE_DIR to a writable folder, or run `sortal prepare` before the install is made read-only."
    )


class Report(NamedTuple):
    """What `report_options` ask for."""

    path: str | None
    quote_rows: bool
    overwrite: bool

    @classmethod
    def of(cls, options: dict[str, Any], *inputs: Any) -> Self:
        """The report, which is known to be writable. Its options are taken out of `options`."""
        report = cls(*map(options.pop, ("report", "quote_rows", "overwrite")))
        if report.path is not None:
            Output(report.path, REPORT, Sources.of(*inputs), report.overwrite).check()
        return report

    def write(self, result: Reported, progress: Progress) -> None:
        if self.path is not None:
            progress.start("Drawing the report")
            write_report(result, *self, flags=True)


def show(result: Displayed, as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    else:
        show_parts(result.parts())


def show_json(value: Any) -> None:
    sys.stdout.write(f"{to_json(with_flags(value))}\n")


def show_parts(parts: Sequence[Part]) -> None:
    draw(list(map(in_flags, parts)), _Console(width=None if sys.stdout.isatty() else _WIDTH_WHEN_PIPED))
