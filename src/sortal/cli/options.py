"""Options that several commands share."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from sortal.errors import InputError
from sortal.messages import option
from sortal.option_table import Spec
from sortal.options import TrainOptions
from sortal.reading.raw.options import READING

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add_all(command: Command) -> Command:
        for add in reversed(options):
            command = add(command)
        return command

    return add_all


def flags(*wanted: str) -> Callable[[Command], Command]:
    """The flags of these groups or names of `TrainOptions`. One that is not typed gives None or nothing."""

    def flag(name: str, spec: Spec) -> Callable[[Any], Any]:
        spelled = option(name).flags
        if spec.metavar is None and getattr(TrainOptions, name) is None:  # It is inferred unless it is said either way.
            spelled += f"/{option(name, False).flags}"
        kind = {"is_flag": True, "default": None} if spec.metavar is None else {"metavar": spec.metavar}
        return click.option(spelled, help=spec.help, **kind, **spec.flag)

    return _together(*(flag(name, spec) for name, spec in TrainOptions.specs(*wanted).items()))


output_options = _together(
    click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables."),
    click.option("-q", "--quiet", is_flag=True, help="Print no progress and no notices."),
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a file that is not an earlier output of the same kind."
)
quote_rows_option = click.option("--quote-rows", is_flag=True, help="Let the report quote rows, such as its mistakes.")
report_options = _together(
    click.option("--report", metavar="FILE.html", help="Also write a self-contained report."),
    quote_rows_option,
    overwrite_option,
)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N", help="0 takes a free one."
)
favouring_option = click.option("--favouring", is_flag=True, help="List only the reasons that favour the answer.")

threads_option, cluster_option, weight_option = flags("threads"), flags("cluster"), flags("weight")
threshold_option, label_options, dialect_options = flags("threshold"), flags("labels"), flags("dialect")
role_options = flags(*READING)
pool_options = _together(
    click.option(
        "--classes", metavar="LIST", help="A,B,C, quoting a name that holds a comma; or a file that lists them."
    ),
    click.option("--from", "labelled", multiple=True, metavar="DATA", help="Rows that are labelled already."),
    click.option("--find", metavar="LABEL", help="Look for every row of this rare class, not for the best model."),
    flags("task", "order", "target", "encoder", "seed", "threads", "labels", "columns", "dialect"),
)


def as_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The values of `flags`, as `train` takes them."""
    return {**options, "set": parse_assignments(options["set"])}


def parse_assignments(assignments: Iterable[str]) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, values = assignment.partition("=")
        if not (name and equals and values):
            raise InputError(f"--set takes NAME=VALUE or NAME=VALUE,VALUE, not {assignment!r}.")
        settings.setdefault(name.strip(), []).extend(value.strip() for value in values.split(","))
    return settings


def labeller_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """`pool_options` as a Labeller takes them."""
    from sortal.reading.lists.class_list import names_a_file
    from sortal.reading.sources.paths import Paths

    classes, files = next(csv.reader([options["classes"] or ""], skipinitialspace=True)), options["labelled"]
    labelled = Paths(files) if len(files) > 1 else next(iter(files), None)
    listed = options["classes"] if names_a_file(options["classes"]) else list(filter(str.strip, classes))
    return options | {"classes": listed, "labelled": labelled}


def server_token() -> str | None:
    token = os.environ.get("SORTAL_TOKEN")
    if token is not None and not token.strip():  # Most likely a secret that failed to load.
        raise InputError("SORTAL_TOKEN is set but empty. Give it a value, or unset it to serve with no token.")
    return token and token.strip()


def name_after(data: str, otherwise: str) -> str:
    """DATA's name, without its folder, its suffixes or a pattern's marks."""
    stem = Path(re.sub(r"\.(gz|zip)$", "", Path(data).name, flags=re.IGNORECASE)).stem
    return re.sub(r"[][*?]", "", stem).strip("-_. ") or otherwise
