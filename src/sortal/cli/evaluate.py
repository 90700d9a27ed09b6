"""sortal evaluate"""

from typing import Any

import click

from sortal.cli.options import dialect_options, label_options, output_options, threads_option


@click.command("evaluate", short_help="Score a model on labelled data.")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@threads_option
@label_options
@dialect_options
@output_options
def command(model_path: str, data: str, threads: int | None, as_json: bool, quiet: bool, **reading: Any) -> None:
    """Score MODEL on the labelled rows of DATA, overall and for each label."""
    from sortal.cli.terminal import reporting, show
    from sortal.model.model import load
    from sortal.reading.options import ReadOptions
    from sortal.runners.threads import Runner

    with reporting(quiet) as progress:
        runner = Runner.of(threads, progress=progress)
        evaluation = load(model_path)._evaluate(data, None, ReadOptions.of(**reading), runner)
    show(evaluation, as_json)
