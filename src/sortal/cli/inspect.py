"""sortal inspect"""

from pathlib import Path
from typing import Any

import click

from sortal.cli.options import output_options, role_options


@click.command("inspect", short_help="Show how a data file is read, or what a model holds.")
@click.argument("path", metavar="DATA|MODEL")
@role_options
@output_options
def command(path: str, as_json: bool, quiet: bool, **reading: Any) -> None:
    """Show how DATA would be read for training, or how MODEL was trained."""
    from sortal.cli.terminal import reporting, show
    from sortal.model.file import looks_like_model
    from sortal.model.holdings import holdings_of
    from sortal.model.loading import load
    from sortal.model.questions import Questions, models_in
    from sortal.output.public import ByQuestion
    from sortal.reading.description import describe
    from sortal.reading.raw.options import ReadOptions
    from sortal.results.inspection import DataInspection, ModelInspection

    if looks_like_model(path):
        model, size = load(path), Path(path).stat().st_size
        each = [ModelInspection(path, size, one.training, holdings_of(one.pipeline)) for one in models_in(model)]
        show(
            ByQuestion(dict(zip(model.targets, each, strict=True))) if isinstance(model, Questions) else each[0],
            as_json,
        )
        return
    with reporting(quiet) as progress:
        progress.start("Reading")
        found = describe(path, ReadOptions.of(**reading), progress.notice)
    show(DataInspection(found), as_json)
