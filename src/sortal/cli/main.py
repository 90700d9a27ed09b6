"""The `sortal` command: its subcommands, and its exit statuses."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from sortal import __version__
from sortal.cli.signals import interrupted_status, stop_as_on_ctrl_c
from sortal.errors import InputError, SortalWarning, TargetError
from sortal.messages import with_flags
from sortal.wording.display import printable

_COMMANDS = (
    "train",
    "predict",
    "evaluate",
    "compare",
    "drift",
    "explain",
    "audit",
    "label",
    "suggest",
    "inspect",
    "serve",
    "export",
    "prepare",
    "study",
    "demo",
)
_FAILED, _BAD_INPUT, _OUT_OF_REACH = 1, 2, 3
_format_warning = warnings.formatwarning


class _Commands(click.Group):
    """Each command is a module, which imports the heavy parts of Sortal only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"sortal.cli.{cmd_name}").command
        return command


@click.group(
    "sortal",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="sortal")
def sortal() -> None:
    """Turn a file of labelled texts into a tuned classifier.

    Start with `sortal demo`, or with `sortal train FILE`.
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        # Not `sortal.main`, which would turn Ctrl-C and a closed pipe into failures.
        with sortal.make_context("sortal", list(arguments)) as context:
            sortal.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as ended:
        return ended.exit_code
    except click.exceptions.NoArgsIsHelpError as bare:
        click.echo(bare.format_message(), err=True)
        return _BAD_INPUT
    except click.UsageError as error:
        called = error.ctx.command_path if error.ctx else "sortal"
        return _fail(f"{error.format_message()} See `{called} --help`.", _BAD_INPUT)
    except TargetError as error:  # It has several lines, and none of the user's text.
        click.echo(f"Error: {with_flags(error.message)}", err=True)
        return _OUT_OF_REACH
    except InputError as error:
        return _fail(with_flags(error.message), _BAD_INPUT)
    except BrokenPipeError:
        # The reader has all that it wants. Without this, Python complains as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(f"{error.filename or 'The output'}: {error.strerror or error}.", _FAILED)
    except MemoryError:
        return _fail("Out of memory. Set --memory to what is free, or use fewer rows.", _FAILED)
    except KeyboardInterrupt:
        with suppress(OSError):  # After a hang-up, there is no terminal.
            click.echo("Interrupted.", err=True)
        return interrupted_status()
    return 0


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace", encoding=stream.encoding if stream.isatty() else "utf-8")
    # Sortal runs its own threads. OpenBLAS's would only spin, taking a core from them, as each copy of it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] != ["study"]:
        # LightGBM would spend a second or two importing scikit-learn, which it can do without.
        sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
    # Imports and rows make millions of objects and few cycles, so the collector's usual pace is a fifth of a run.
    gc.set_threshold(200_000, 30, 100)
    warnings.formatwarning = _as_note
    stop_as_on_ctrl_c()
    status = run(sys.argv[1:])
    if status == interrupted_status():
        os._exit(status)  # A worker thread may be deep in the compiler, and an orderly exit would wait for it.
    gc.freeze()  # Nothing is left that a last collection needs to free.
    sys.exit(status)


def _as_note(message: Warning | str, category: type[Warning], *place: Any, **line: Any) -> str:
    """A warning as it is printed. Sortal's own are for the user, who needs no line of source."""
    if issubclass(category, SortalWarning):
        return f"Note: {printable(with_flags(message.args[0] if isinstance(message, Warning) else message))}\n"
    return _format_warning(message, category, *place, **line)


def _fail(message: str, status: int) -> int:
    click.echo(f"Error: {printable(message)}", err=True)
    return status
