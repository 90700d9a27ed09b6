"""sortal train"""

import time
from pathlib import Path
from typing import Any

import click

from sortal.cli.options import as_keywords, flags, name_after, output_options, report_options, role_options
from sortal.errors import InputError


@click.command("train", short_help="Tune a classifier on labelled data, and save it.")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", help="[default: DATA's name with .sortal, in this folder]")
@report_options
@click.option("-v", "--verbose", is_flag=True, help="Also show the settings, the solver and a blend's members.")
@flags("method", "model", "search", "cluster")
@role_options
@output_options
def command(
    data: tuple[str, ...], output: str | None, verbose: bool, as_json: bool, quiet: bool, **options: Any
) -> None:
    """Tune a classifier on DATA by cross-validation, say how good it should be, and save it.

    DATA is a file of rows (CSV, TSV, JSON, Parquet, .xlsx, fastText, svmlight or ARFF), a folder with a folder of
    texts for each class, a quoted pattern of shards, or - for standard input. Several are read as one.
    """
    started = time.perf_counter()
    from sortal.cli.terminal import Report, reporting, show_json, show_parts
    from sortal.model.file import model_output
    from sortal.output.access import Sources
    from sortal.reading.sources.paths import Paths
    from sortal.runners.memory import readable_size
    from sortal.workflows.train import train

    path = output or f"{name_after(data[0], 'model')}.sortal"
    sources = Sources.of(
        *data, options["dev"], options["encoder"], options["like"], options["classes"], options["unlabelled"]
    )
    model_output(path, sources, options["overwrite"]).check()
    if options["report"] is not None and Path(path).resolve() == Path(options["report"]).resolve():
        raise InputError(f"The model and the report are both named {options['report']}. Give one another name.")
    report = Report.of(options, sources)
    with reporting(quiet) as progress:
        source = data[0] if len(data) == 1 else Paths(data)
        model = train(source, progress=progress, **as_keywords(options))
        progress.start("Saving")
        replaced = Path(path).is_file()
        model.save(path, overwrite=report.overwrite)
        if replaced:
            progress.notice(f"Replaced the earlier {path}.")
        report.write(model.training, progress)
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
