"""sortal drift"""

from typing import Any

import click

from sortal.cli.options import dialect_options, output_options, report_options, threads_option


@click.command("drift", short_help="Check, with no labels, whether new rows are like the training data.")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@report_options
@threads_option
@dialect_options
@output_options
def command(model_path: str, data: str, threads: int | None, as_json: bool, quiet: bool, **reading: Any) -> None:
    """Say how good MODEL should be on the rows of DATA, and which columns, words and labels have moved.

    DATA needs no labels.
    """
    from sortal.cli.terminal import Report, reporting, show
    from sortal.model.loading import load
    from sortal.reading.raw.options import ReadOptions
    from sortal.runners.threads import Runner

    report = Report.of(reading, model_path, data)
    with reporting(quiet) as progress:
        drift = load(model_path).drifted(data, ReadOptions.of(**reading), Runner.of(threads, progress=progress))
        report.write(drift, progress)
    show(drift, as_json)
