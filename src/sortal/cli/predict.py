"""sortal predict"""

import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from sortal.cli.options import (
    cluster_option,
    dialect_options,
    favouring_option,
    output_options,
    overwrite_option,
    threads_option,
    threshold_option,
)
from sortal.errors import InputError, unknown_choice

if TYPE_CHECKING:
    from sortal.model.model import Model
    from sortal.results.predictions import Layout


@click.command("predict", short_help="Label new rows with a model.")
@click.argument("model_path", metavar="MODEL")
@click.argument("data", required=False)
@click.option("--string", "strings", multiple=True, metavar="TEXT", help="A text to label, in place of DATA.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write .csv, .tsv, .jsonl, .json (or .gz of these), .xlsx, .parquet or .ris."
)
@click.option("--top", metavar="K|all", help="Also give the K likeliest labels.  [default: 5 in JSON, else 0]")
@click.option("--keep", multiple=True, metavar="COL|all", help="Copy an input column to the output.")
@click.option("--explain", is_flag=True, help="Also give the words or columns that moved each decision.")
@favouring_option
@click.option("--probabilities", is_flag=True, help="Also give each label's probability, in a column of its own.")
@click.option("--rank", metavar="LABEL", help="Sort the rows by this label's probability, highest first.")
@click.option("--abstentions", is_flag=True, help="Also give the reason and the best guess where there is no answer.")
@overwrite_option
@threshold_option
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
    favouring: bool,
    probabilities: bool,
    rank: str | None,
    abstentions: bool,
    overwrite: bool,
    threshold: float | None,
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
    if favouring and not explain:
        raise InputError("--favouring narrows the reasons of --explain. Add that.")
    if explain and str(output).lower().removesuffix(".gz").endswith(".ris"):
        raise InputError("RIS has no place for the reasons of --explain. Drop that, or end the name with .csv.")
    if top not in (None, "all") and not str(top).isdecimal():
        raise InputError(f"--top takes a whole number or 'all', not {top!r}.")

    from sortal.cli.terminal import reporting
    from sortal.data.schema import positive_class
    from sortal.model.drift import watched
    from sortal.model.evaluating import cut_at
    from sortal.model.explainer import Scope
    from sortal.model.loading import load
    from sortal.model.predicting import predict_data
    from sortal.model.questions import Questions, models_in
    from sortal.output import kinds, ris
    from sortal.output.access import Sources
    from sortal.output.files import Output
    from sortal.output.writing import BINARY_FORMATS, format_for, text_output, write_binary, write_predictions
    from sortal.reading.raw.options import ReadOptions
    from sortal.results.predictions import Answered, ranked
    from sortal.runners.threads import Runner

    output = None if output == "-" else output
    output_format = format_for(output, as_json, may_be_ris=True)
    is_ris = output_format == "ris"
    is_record = is_ris or output_format.startswith("json")
    keep = ("all",) if is_ris else keep
    file = None
    if output is not None:
        kind = ris.PREDICTED if is_ris else kinds.answers()
        file = Output(output, kind, Sources.of(model_path, None if strings else data or "-"), overwrite)
        file.check()
    # A bar would be drawn over the rows if both went to the terminal.
    with reporting(quiet, with_bars=output is not None or not sys.stdout.isatty()) as progress, ExitStack() as stack:
        model = load(model_path)
        runner = stack.enter_context(Runner.of(threads, progress=progress).joined_to(cluster))
        progress.start("Predicting")
        source, options = list(strings) or data or "-", ReadOptions.of(**reading)
        each, scope = models_in(model), Scope(favouring=favouring) if explain else None
        if isinstance(model, Questions) and (rank is not None or is_ris):
            raise InputError("--rank and RIS are for one question. Write a table with --probabilities, and sort that.")
        schema = each[0].pipeline.schema
        rank = None if rank is None else schema.class_of(rank)
        layout = _layout(each, top, probabilities, rank)._replace(abstentions=abstentions)
        chunks: Iterator[Answered]
        if isinstance(model, Questions):
            layout = layout._replace(questions=list(model.targets))
            chunks = model.answers(source, options, runner, threshold, keep, scope)
        else:
            pipeline = cut_at(model.pipeline, model.training, threshold, progress.notice)
            if rank is not None and scope is not None:  # The reasons are for the rank.
                scope = replace(scope, label=model.labels.index(rank))
            shows_others = bool(layout.labels or layout.top or explain or abstentions or is_record)
            own = predict_data(pipeline, source, options, runner, keep, scope, listed_only=not shows_others)
            own = watched(own, pipeline, model.training, progress)
            chunks = own if rank is None else ranked(own, rank)
        if file is not None and not is_ris:
            # The first rows show which columns an earlier file of answers could have kept.
            first: list[Answered] = list(islice(chunks, 1))
            labels = {name for one in each for name in one.pipeline.schema.columns("label")}
            known = [name for name in schema.roles if name not in labels]
            known += [name for chunk in first for name in chunk.columns(layout)]
            file, chunks = replace(file, kind=kinds.answers(known)), chain(first, chunks)
        if file is not None and output_format in BINARY_FORMATS:
            write_binary(chunks, file, output_format, layout)
        else:
            with nullcontext(sys.stdout) if file is None else text_output(file) as stream:
                write_predictions(chunks, stream, output_format, layout)
        positive = None if layout.questions else positive_class(model.training.label_counts, schema)
        if positive is not None and not (strings or layout.labels or layout.top or is_record):
            name = shlex.quote(model.labels[positive])
            progress.notice(
                f"The column probability is for the class predicted, so do not sort by it. For the chance of {name}, "
                f"add --probabilities or --rank {name}."
            )


def _layout(models: list["Model"], top: str | None, probabilities: bool, rank: str | None) -> "Layout":
    from sortal.results.predictions import Layout

    schema, labels = models[0].pipeline.schema, [label for model in models for label in model.labels]
    if rank is not None and rank not in labels:
        raise unknown_choice("label", rank, labels)
    count = None if top is None else len(labels) if top == "all" else min(int(top), len(labels))
    wanted = labels if probabilities else [] if rank is None else [rank]
    if clashes := set(wanted) & set(map(str, range(1, (count or 0) + 1))):
        raise InputError(f"probability_{min(clashes)} would be a label's column and one of --top's. Drop --top.")
    return Layout(count, next(iter(schema.columns("id")), "id"), wanted, schema.columns("numeric"))
