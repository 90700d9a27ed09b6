"""sortal compare"""

from typing import Any

import click

from sortal.cli.options import (
    METHOD_NAMES,
    cluster_option,
    output_options,
    parse_assignments,
    report_options,
    role_options,
    search_options,
)
from sortal.errors import InputError

_NOT_RELEASABLE = 3


@click.command("compare", short_help="Rank methods, models or predictions, and test their differences.")
@click.argument("data", required=False)
@click.option("--test", metavar="DATA", help="Judge on this file instead of on folds.")
@click.option(
    "--method", "methods", multiple=True, metavar="M", help=f"auto, {METHOD_NAMES}.  [default: all that suit]"
)
@click.option("--model", "models", multiple=True, metavar="MODEL", help="Also judge this saved model.")
@click.option(
    "--baseline", metavar="MODEL", help="A release check: exit with 3 unless --model is shown to be no worse."
)
@click.option("--no-worse-than", type=float, metavar="D", help="How far under the baseline it may be.  [default: 0.01]")
@click.option("--predictions", multiple=True, metavar="NAME=FILE", help="Also judge another system's answers.")
@report_options
@click.option("--dev", metavar="DATA", help="Tune on this file instead of folds.")
@click.option("-v", "--verbose", is_flag=True, help="Also show each system's settings.")
@search_options
@cluster_option
@role_options
@output_options
def command(
    data: str | None,
    test: str | None,
    dev: str | None,
    methods: tuple[str, ...],
    models: tuple[str, ...],
    baseline: str | None,
    no_worse_than: float | None,
    predictions: tuple[str, ...],
    report: str | None,
    quote_rows: bool,
    overwrite: bool,
    verbose: bool,
    metric: str | None,
    features: str,
    encoder: str | None,
    assignments: tuple[str, ...],
    folds: int,
    seed: int,
    threads: int | None,
    memory: str | None,
    cluster: str | None,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Tune each method on DATA, judge all on the same folds or on --test, and say which differences are real.

    A file of predictions has an id column and a column named predicted, as `sortal predict` writes.
    """
    from sortal.cli.terminal import check_report, reporting, show, show_parts
    from sortal.reading.raw.options import ReadOptions
    from sortal.runners.threads import Runner
    from sortal.workflows.compare import Outsiders, compare_with, named_models
    from sortal.workflows.recipe import Recipe

    files = _named_files(predictions)
    if report is not None:
        check_report(report, [data, test, dev, encoder, baseline, *models, *files.values()], overwrite)
    with reporting(quiet) as progress:
        recipe = Recipe.of(methods, metric, features, parse_assignments(assignments), folds, seed, dev, encoder)
        outsiders = Outsiders(named_models(models), files).against(baseline, no_worse_than)
        options = ReadOptions.of(**reading)
        with Runner.of(threads, memory, progress).joined_to(cluster) as runner:
            comparison = compare_with(data, None, test, outsiders, options, recipe, runner)
        if report is not None:
            progress.start("Drawing the report")
            comparison.to_html(report, quote_rows=quote_rows, overwrite=overwrite)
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
