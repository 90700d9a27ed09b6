"""sortal predict"""

import sys
from contextlib import ExitStack, nullcontext
from typing import Any

import click

from sortal.cli.options import cluster_option, dialect_options, output_options, threads_option
from sortal.errors import InputError


@click.command("predict", short_help="Label new rows with a model.")
@click.argument("model_path", metavar="MODEL")
@click.argument("data", required=False)
@click.option("--string", "strings", multiple=True, metavar="TEXT", help="A text to label, in place of DATA.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write .csv, .tsv, .jsonl, .json (each may add .gz), .xlsx or .parquet."
)
@click.option("--top", metavar="K|all", help="Also give the K likeliest labels.  [default: 5 in JSON, else 0]")
@click.option("--keep", multiple=True, metavar="COL|all", help="Copy an input column to the output.")
@click.option("--explain", is_flag=True, help="Also give the words or columns that moved each decision.")
@threads_option
@cluster_option
@dialect_options
@output_options
def command(
    model_path: str,
    data: str | None,
    strings: tuple[str, ...],
    output: str | None,
    top: str | None,
    keep: tuple[str, ...],
    explain: bool,
    threads: int | None,
    cluster: str | None,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Label the rows of DATA, or of standard input, with MODEL. Each row in gives one row out."""
    if strings and data is not None:
        raise InputError("Give either DATA or --string, not both.")
    if not strings and data is None and sys.stdin.isatty():
        raise InputError("There is nothing to label. Give a file, or a text with --string.")
    if top not in (None, "all") and not str(top).isdecimal():
        raise InputError(f"--top takes a whole number or 'all', not {top!r}.")

    from sortal.cli.terminal import reporting
    from sortal.model.explainer import Scope
    from sortal.model.model import load
    from sortal.model.predicting import predict_data
    from sortal.reading.raw.options import ReadOptions
    from sortal.results.files import check_writable
    from sortal.results.writing import BINARY_FORMATS, format_for, text_output, write_binary, write_predictions
    from sortal.runners.threads import Runner

    output = None if output == "-" else output
    output_format = format_for(output, as_json)
    if output is not None:
        check_writable(output, inputs=[model_path, None if strings else data or "-"])
    # A bar would be drawn over the rows if both went to the terminal.
    with reporting(quiet, with_bars=output is not None or not sys.stdout.isatty()) as progress, ExitStack() as stack:
        model = load(model_path)
        runner = stack.enter_context(Runner.of(threads, progress=progress).joined_to(cluster))
        progress.start("Predicting")
        chunks = predict_data(
            model.pipeline,
            list(strings) or data or "-",
            ReadOptions.of(**reading),
            runner,
            keep,
            Scope() if explain else None,
        )
        count = None if top is None else len(model.labels) if top == "all" else min(int(top), len(model.labels))
        id_name = next((name for name, role in model.training.columns.items() if role == "id"), "id")
        if output is not None and output_format in BINARY_FORMATS:
            write_binary(chunks, output, output_format, count or 0, id_name, model.task == "multi-label")
            return
        with nullcontext(sys.stdout) if output is None else text_output(output) as stream:
            write_predictions(chunks, stream, output_format, count, id_name)
