"""Options that several commands share."""

import csv
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from sortal.errors import InputError
from sortal.methods.registry import METHODS

METHOD_NAMES = ", ".join(METHODS)

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add_all(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add_all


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
threads_option = click.option("--threads", type=int, metavar="N", help="[default: all usable cores]")
cluster_option = click.option(
    "--cluster", metavar="local|ADDRESS", help="Run on Dask: on local processes, or through a scheduler."
)

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N", help="0 takes a free one."
)
weight_option = click.option("--weight", metavar="COL", help="Each row's weight; never a feature.")
threshold_option = click.option(
    "--threshold", type=float, metavar="P", help="The cut on the positive class's probability, or on every label's."
)
favouring_option = click.option("--favouring", is_flag=True, help="List only the reasons that favour the answer.")

encoder_option = click.option(
    "--encoder",
    metavar="auto|NAME|FOLDER",
    help="Also read texts with a pretrained sentence encoder. auto or a Hugging Face NAME is downloaded once.",
)
seed_option = click.option("--seed", type=int, default=0, show_default=True, metavar="N")
search_options = _together(
    click.option(
        "--metric",
        metavar="M",
        help="What to tune for: accuracy (the single-label default), mean-f1 (the multi-label default), "
        "micro-f1, macro-f1, balanced-accuracy, roc-auc or average-precision.",
    ),
    click.option(
        "--features",
        default="auto",
        metavar="F",
        help="auto, or any of words, bigrams, trigrams and chars joined by +.",
    ),
    encoder_option,
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="NAME=V[,V...]",
        help="Fix a setting, or give its grid: lam, positive_weight, threshold_rule and others.",
    ),
    click.option("--folds", type=int, default=5, show_default=True, metavar="N"),
    seed_option,
    threads_option,
    click.option("--memory", metavar="SIZE", help="The most to use, such as 2GB.  [default: the machine's]"),
)

dialect_options = _together(
    click.option("--text", multiple=True, metavar="COL", help="Read this column as text."),
    click.option("--missing", multiple=True, metavar="[COL=]VALUE", help="Another spelling of a missing cell."),
    click.option("--decimal", metavar="point|comma", help="The decimal mark, where 1,234 could be either."),
    click.option("--date-order", metavar="dmy|mdy|ymd", help="Where 01/02/2024 could be either."),
    click.option("--id", metavar="COL", help="Carried through to the output; never a feature."),
    click.option(
        "--input-format",
        metavar="FORMAT",
        help="csv, tsv, json, jsonl, parquet, xlsx, fasttext, label-first, svmlight, arff or lines.",
    ),
    click.option("--delimiter", metavar="CHAR"),
    click.option("--quote", metavar="CHAR", help="The quote character, or none."),
    click.option("--encoding", metavar="NAME"),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option(
        "--sheet",
        metavar="NAME",
        help="A sheet by name or position, or a JSON file's part.  [default: the first sheet]",
    ),
    click.option("--max-document", metavar="SIZE", help="The most characters in a row.  [default: 50M]"),
    click.option("--max-depth", metavar="N", help="The deepest nesting in JSON.  [default: 64]"),
    click.option(
        "--max-unpacked",
        metavar="SIZE",
        help="The most that a file may unpack to.  [default: 200 times its size, or 100MB]",
    ),
    click.option("--max-columns", metavar="N", help="The most columns.  [default: 100,000, or in svmlight 10M]"),
)
label_options = _together(
    click.option(
        "--label",
        multiple=True,
        metavar="COL",
        help="The label's column: a name, a dotted path or a position from 1. Repeated: 0/1 columns, or names.",
    ),
    click.option("--label-separator", metavar="S", help="Split each label cell on this."),
)
task_option = click.option("--task", metavar="TASK", help="single-label or multi-label.")
feature_options = _together(
    click.option("--use", multiple=True, metavar="COL", help="Only these columns are features."),
    click.option("--ignore", multiple=True, metavar="COL", help="All columns but these are features."),
    click.option("--numeric", multiple=True, metavar="COL", help="Read this column as numbers."),
    click.option("--categorical", multiple=True, metavar="COL", help="Read this column as categories."),
    click.option(
        "--date",
        multiple=True,
        metavar="COL",
        help="Learn from its month, weekday and hour, and the days between dates.",
    ),
)
pool_options = _together(
    click.option("--classes", metavar="A,B,...", help="The classes, if you know them. Quote one that holds a comma."),
    click.option("--from", "labelled", multiple=True, metavar="DATA", help="Rows that are labelled already."),
    click.option("--find", metavar="LABEL", help="Look for every row of this rare class, not for the best model."),
    task_option,
    encoder_option,
    seed_option,
    threads_option,
    label_options,
    feature_options,
    dialect_options,
)
role_options = _together(
    label_options,
    click.option("--class-names", is_flag=True, help="Use the names that a Parquet file stores for its class numbers."),
    task_option,
    click.option("--positive", multiple=True, metavar="LABEL", help="The class of interest; makes the task binary."),
    feature_options,
    weight_option,
    click.option(
        "--time", multiple=True, metavar="COL", help="Validate on later rows. Repeated: by one, then the next."
    ),
    click.option("--group", metavar="COL", help="Rows that share a value stay in one fold."),
    dialect_options,
)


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
    from sortal.reading.sources.paths import Paths

    classes, files = next(csv.reader([options["classes"] or ""], skipinitialspace=True)), options["labelled"]
    labelled = Paths(files) if len(files) > 1 else next(iter(files), None)
    return options | {"classes": list(filter(str.strip, classes)), "labelled": labelled}


def server_token() -> str | None:
    token = os.environ.get("SORTAL_TOKEN")
    if token is not None and not token.strip():  # Most likely a secret that failed to load.
        raise InputError("SORTAL_TOKEN is set but empty. Give it a value, or unset it to serve with no token.")
    return token and token.strip()


def name_after(data: str, otherwise: str) -> str:
    """DATA's name, without its folder, its suffixes or a pattern's marks."""
    stem = Path(re.sub(r"\.(gz|zip)$", "", Path(data).name, flags=re.IGNORECASE)).stem
    return re.sub(r"[][*?]", "", stem).strip("-_. ") or otherwise
