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
def command(
    model_path: str,
    data: str,
    report: str | None,
    quote_rows: bool,
    overwrite: bool,
    threads: int | None,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Say how good MODEL should be on the rows of DATA, and which columns, words and labels have moved.

    DATA needs no labels.
    """
    from sortal.cli.terminal import check_report, reporting, show
    from sortal.model.drift import drift_of
    from sortal.model.model import load
    from sortal.reading.raw.options import ReadOptions
    from sortal.runners.threads import Runner

    if report is not None:
        check_report(report, [model_path, data], overwrite)
    with reporting(quiet) as progress:
        runner, model = Runner.of(threads, progress=progress), load(model_path)
        drift = drift_of(model.pipeline, model.training, data, ReadOptions.of(**reading), runner)
        if report is not None:
            progress.start("Drawing the report")
            drift.made_from(model_path, data).to_html(report, quote_rows=quote_rows, overwrite=overwrite)
    show(drift, as_json)
