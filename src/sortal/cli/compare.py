"""sortal compare"""

from typing import Any

import click

from sortal.cli.options import as_keywords, flags, output_options, report_options, role_options
from sortal.errors import InputError
from sortal.options import METHOD_NAMES

_NOT_RELEASABLE = 3


@click.command("compare", short_help="Rank methods, models or predictions, and test their differences.")
@click.argument("data", required=False)
@click.option("--test", metavar="DATA", help="Judge on this file instead of on folds.")
@click.option("--method", multiple=True, metavar="M", help=f"auto, {METHOD_NAMES}.  [default: all that suit]")
@click.option("--model", multiple=True, metavar="MODEL", help="Also judge this saved model.")
@click.option(
    "--baseline", metavar="MODEL", help="A release check: exit with 3 unless --model is shown to be no worse."
)
@click.option("--no-worse-than", type=float, metavar="D", help="How far under the baseline it may be.  [default: 0.01]")
@click.option("--predictions", multiple=True, metavar="NAME=FILE", help="Also judge another system's answers.")
@report_options
@click.option("-v", "--verbose", is_flag=True, help="Also show each system's settings.")
@flags("search", "cluster")
@role_options
@output_options
def command(
    data: str | None, predictions: tuple[str, ...], verbose: bool, as_json: bool, quiet: bool, **options: Any
) -> None:
    """Tune each method on DATA, judge all on the same folds or on --test, and say which differences are real.

    A file of predictions has an id column and a column named predicted, as `sortal predict` writes.
    """
    from sortal.cli.terminal import Report, reporting, show, show_parts
    from sortal.workflows.compare import compare

    files = _named_files(predictions)
    inputs = [data, *map(options.get, ("test", "dev", "encoder", "baseline")), *options["model"], *files.values()]
    report = Report.of(options, *inputs)
    with reporting(quiet) as progress:
        comparison = compare(data, predictions=files, progress=progress, **as_keywords(options))
        report.write(comparison, progress)
    if verbose and not as_json:
        show_parts([*comparison.parts(), *comparison.details()])
    else:
        show(comparison, as_json)
    if comparison.release is not None and not comparison.release.passed:
        raise click.exceptions.Exit(_NOT_RELEASABLE)


def _named_files(given: tuple[str, ...]) -> dict[str, str]:
    files: dict[str, str] = {}
    for pair in given:
        name, _, path = pair.partition("=")
        if not (name and path) or name in files:
            raise InputError(f"--predictions takes NAME=FILE, with a different name each time, not {pair!r}.")
        files[name] = path
    return files
