"""sortal train"""

import time
from pathlib import Path
from typing import Any

import click

from sortal.cli.options import (
    METHOD_NAMES,
    cluster_option,
    name_after,
    output_options,
    parse_assignments,
    report_options,
    role_options,
    search_options,
    threshold_option,
)


@click.command("train", short_help="Tune a classifier on labelled data, and save it.")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", help="[default: DATA's name with .sortal, in this folder]")
@click.option(
    "--method",
    default="auto",
    metavar="M",
    help=f"auto (the default), {METHOD_NAMES}.",
)
@report_options
@click.option("--dev", metavar="DATA", help="Tune on this file instead of folds. The final fit leaves it out.")
@click.option(
    "--min-accuracy", type=float, metavar="P", help="Abstain on unsure rows, so that answers are this accurate."
)
@click.option("--min-precision", type=float, metavar="P", help="Of the positive class, or over all labels.")
@click.option("--min-recall", type=float, metavar="P", help="Of the positive class, or over all labels.")
@click.option(
    "--confidence", type=float, metavar="P", help="Meet the target with this probability, not just on average."
)
@click.option(
    "--reject-unfamiliar",
    type=float,
    metavar="P",
    help="Abstain on rows unlike any class, and so on the share P of ordinary rows.",
)
@click.option(
    "--cost",
    "costs",
    nargs=3,
    multiple=True,
    metavar="TRUTH ANSWER V",
    help="Answering ANSWER for a row of class TRUTH costs V. Other mistakes cost 1.",
)
@threshold_option
@click.option("--store-rows", is_flag=True, help="Let auto keep training rows in the model, for a little accuracy.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="End the search early, with the best model so far.")
@click.option("--learning-curve", is_flag=True, help="Also say what twice the labelled rows would probably add.")
@click.option("--like", metavar="MODEL", help="Start from the options that this model was trained with.")
@click.option("-v", "--verbose", is_flag=True, help="Also show the settings, the solver and a blend's members.")
@search_options
@cluster_option
@role_options
@output_options
def command(
    data: tuple[str, ...],
    output: str | None,
    report: str | None,
    quote_rows: bool,
    overwrite: bool,
    like: str | None,
    threads: int | None,
    memory: str | None,
    cluster: str | None,
    verbose: bool,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Tune a classifier on DATA by cross-validation, say how good it should be, and save it.

    DATA is a file of rows (CSV, TSV, JSON, Parquet, .xlsx, fastText, svmlight or ARFF), a folder with a folder of
    texts for each class, a quoted pattern of shards, or - for standard input. Several are read as one.
    """
    started = time.perf_counter()
    from sortal.cli.terminal import check_report, reporting, show_json, show_parts
    from sortal.model.file import model_output
    from sortal.reading.sources.paths import Paths
    from sortal.results.access import Sources
    from sortal.runners.memory import readable_size
    from sortal.runners.threads import Runner
    from sortal.workflows.train import train_as_asked

    path = output or f"{name_after(data[0], 'model')}.sortal"
    sources = Sources.of(*data, options["dev"], options["encoder"], like)
    model_output(path, sources, overwrite).check()
    if report is not None:
        check_report(report, [sources], overwrite, model=path)
    with reporting(quiet) as progress:
        source = data[0] if len(data) == 1 else Paths(data)
        model = train_as_asked(source, None, _given(options), like, Runner.of(threads, memory, progress), cluster)
        progress.start("Saving")
        replaced = Path(path).is_file()
        model.training = model.training.made_from(sources)
        model.save(path, overwrite=overwrite)
        if replaced:
            progress.notice(f"Replaced the earlier {path}.")
        if report is not None:
            progress.start("Drawing the report")
            model.training.to_html(report, quote_rows=quote_rows, overwrite=overwrite)
    seconds = time.perf_counter() - started
    if as_json:
        show_json({"model": path, **model.training.to_dict(), "seconds": round(seconds, 3)})
    else:
        size = readable_size(Path(path).stat().st_size)
        show_parts(
            [
                *model.training.parts(),
                *(model.training.details() if verbose else ()),
                f"Saved {path} ({size}) after {seconds:.1f} s.",
            ]
        )


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as `train`'s keywords."""
    source = click.get_current_context().get_parameter_source
    given = {name: value for name, value in options.items() if source(name) != click.core.ParameterSource.DEFAULT}
    if "assignments" in given:
        given["set"] = parse_assignments(given.pop("assignments"))
    if "costs" in given:
        given["cost"] = {(truth, answer): cost for truth, answer, cost in given.pop("costs")}
    return given
