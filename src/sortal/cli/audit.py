"""sortal audit"""

import sys
from typing import Any

import click

from sortal.cli.options import as_keywords, flags, output_options, overwrite_option, role_options
from sortal.errors import counted


@click.command("audit", short_help="Find the rows most likely to be mislabelled.")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="Write every suspect row: .csv, .tsv, .jsonl or .json.")
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, metavar="K", help="Lines in a table.")
@overwrite_option
@flags("method", "search")
@role_options
@output_options
def command(
    data: str, output: str | None, top: int, overwrite: bool, as_json: bool, quiet: bool, **options: Any
) -> None:
    """List the rows of DATA whose labels a model that did not see them doubts, with the labels that it suggests.

    Also list copies of a text whose labels conflict, and pairs of labels that the data cannot tell apart.
    """
    from sortal.cli.terminal import reporting, show_parts
    from sortal.output.access import Sources
    from sortal.output.files import Output
    from sortal.output.kinds import SUSPECTS
    from sortal.output.writing import text_format_for, text_output
    from sortal.workflows.audit import audit

    output = None if output == "-" else output
    output_format = text_format_for(output, as_json)
    sources = Sources.of(data, options["dev"], options["encoder"])
    file = None if output is None else Output(output, SUSPECTS, sources, overwrite)
    if file is not None:
        file.check()
    with reporting(quiet) as progress:
        found = audit(data, progress=progress, **as_keywords(options))
        if as_json and found.suspects:
            progress.notice(found.advice())
        if as_json and (found.conflicts or found.pairs):
            progress.notice(
                f"Without --json, this also lists {counted(len(found.conflicts), 'conflict')} between copies "
                f"and {counted(len(found.pairs), 'pair')} of labels that cannot be told apart."
            )
    if file is not None:
        with text_output(file) as stream:
            found.write(stream, output_format)
    elif as_json:
        found.write(sys.stdout, output_format)
    if not as_json:
        saved = [] if output is None else [f"Wrote {counted(len(found.suspects), 'row')} to {output}."]
        show_parts([*found.parts(top), *saved])
