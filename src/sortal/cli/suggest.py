"""sortal suggest"""

import sys
from dataclasses import replace
from typing import Any

import click

from sortal.cli.options import labeller_keywords, output_options, overwrite_option, pool_options
from sortal.errors import counted


@click.command("suggest", short_help="Choose rows to label in a spreadsheet or another tool.")
@click.argument("pools", metavar="POOL...", nargs=-1, required=True)
@click.option("-n", "count", type=click.IntRange(1), default=50, show_default=True, metavar="N", help="How many rows.")
@click.option("-o", "--output", metavar="FILE", help="Write .csv, .tsv, .jsonl, .json, .xlsx or .parquet.")
@overwrite_option
@pool_options
@output_options
def command(
    pools: tuple[str, ...], count: int, output: str | None, overwrite: bool, as_json: bool, quiet: bool, **options: Any
) -> None:
    """List the rows of POOL that would teach most, given the labelled rows of --from.

    Fill in the empty column of labels, and give the file back as one more --from, or to `sortal train`.
    """
    from sortal.cli.terminal import reporting
    from sortal.labelling.labeller import Labeller
    from sortal.labelling.suggestions import label_column, save_suggestions, suggestions, write_suggestions
    from sortal.output import kinds
    from sortal.output.access import Sources
    from sortal.output.files import Output
    from sortal.output.writing import format_for
    from sortal.reading.sources.paths import Paths

    pool = Paths(pools) if pools[1:] else pools[0]
    output = None if output == "-" else output
    output_format = format_for(output, as_json)
    sources = Sources.of(pool, options["encoder"], options["classes"], *options["labelled"])
    file = None if output is None else Output(output, kinds.suggestions(), sources, overwrite)
    if file is not None:
        file.check()
    with reporting(quiet) as progress:
        labeller = Labeller(pool, progress=progress, **labeller_keywords(options))
        columns, status = suggestions(labeller, count), labeller.last_status()
        progress.notice(f"{status.progress()} {status.verdict() if status.find else ''}".strip())
        if file is not None:
            save_suggestions(columns, replace(file, kind=kinds.suggestions(columns)), output_format)
            rows, label = counted(len(columns[label_column(labeller)]), "row"), label_column(labeller)
            progress.notice(f"Wrote {rows}. Fill in the column {label!r}, and then add --from {output}.")
    if output is None:
        write_suggestions(columns, sys.stdout, output_format)
