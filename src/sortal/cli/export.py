"""sortal export"""

from typing import Any

import click

from sortal.cli.options import dialect_options, name_after, output_options, overwrite_option
from sortal.errors import listed
from sortal.messages import with_flags

_DISAGREE = 3


@click.command("export", short_help="Write a model for ONNX Runtime or MLflow.")
@click.argument("model_path", metavar="MODEL")
@click.option("-o", "--output", metavar="FILE|FOLDER", help="[default: MODEL's name with .onnx or -mlflow]")
@click.option("--to", type=click.Choice(["onnx", "mlflow"]), default="onnx", show_default=True)
@click.option("--check", metavar="DATA", help="Run the graph beside the model on these rows before writing it.")
@overwrite_option
@dialect_options
@output_options
def command(
    model_path: str,
    output: str | None,
    to: str,
    check: str | None,
    overwrite: bool,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Write MODEL as one ONNX file that needs nothing of Sortal's, or as a folder for MLflow."""
    from sortal.cli.terminal import reporting, show_json, show_parts
    from sortal.exporting.export import DisagreementError, export
    from sortal.model.loading import load
    from sortal.reading.raw.options import ReadOptions
    from sortal.runners.threads import Runner

    path = output or name_after(model_path, "model") + (".onnx" if to == "onnx" else "-mlflow")
    try:
        with reporting(quiet) as progress:
            runner = Runner.of(progress=progress)
            files, agreement = export(load(model_path), path, to, check, ReadOptions.of(**reading), overwrite, runner)
    except DisagreementError as error:
        click.echo(f"Error: {with_flags(error.message)}", err=True)
        raise click.exceptions.Exit(_DISAGREE) from None
    if as_json:
        show_json({"files": files, "check": None if agreement is None else agreement._asdict()})
    else:
        show_parts([*([] if agreement is None else [agreement.sentence()]), f"Wrote {listed(files)}."])
