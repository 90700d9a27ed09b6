"""sortal prepare"""

import click

from sortal.cli.options import output_options
from sortal.errors import counted


@click.command("prepare", short_help="Compile ahead of time, for an install that will be read-only.")
@click.option("--encoder", metavar="auto|NAME", help="Also fetch this encoder. auto fetches both that it chooses from.")
@output_options
def command(encoder: str | None, as_json: bool, quiet: bool) -> None:
    """Compile every kernel for this processor, so that no later command waits for the compiler."""
    from sortal.cli.terminal import reporting, show_json, show_parts
    from sortal.workflows.prepare import prepare

    with reporting(quiet) as progress:
        prepared = prepare(encoder, progress)
    if as_json:
        show_json(prepared._asdict())
    else:
        kernels = f"{counted(prepared.kernels, 'kernel')} are compiled, under {prepared.folder}."
        show_parts([kernels, *(f"The encoder {name} is ready." for name in prepared.encoders)])
