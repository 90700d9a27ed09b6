"""sortal evaluate"""

from typing import Any

import click

from sortal.cli.options import (
    dialect_options,
    label_options,
    output_options,
    report_options,
    threads_option,
    threshold_option,
    weight_option,
)


@click.command("evaluate", short_help="Score a model on labelled data.")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@report_options
@click.option("--by", metavar="COL", help="Also score the rows of each value of this column.")
@threshold_option
@weight_option
@threads_option
@label_options
@dialect_options
@output_options
def command(
    model_path: str,
    data: str,
    by: str | None,
    threshold: float | None,
    threads: int | None,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Score MODEL on the labelled rows of DATA, overall and for each label."""
    from sortal.cli.terminal import Report, reporting, show
    from sortal.model.loading import load
    from sortal.reading.raw.options import ReadOptions
    from sortal.runners.threads import Runner

    report = Report.of(reading, model_path, data)
    with reporting(quiet) as progress:
        runner = Runner.of(threads, progress=progress)
        evaluation = load(model_path).evaluated(data, None, ReadOptions.of(**reading), runner, by, threshold)
        report.write(evaluation, progress)
    show(evaluation, as_json)
