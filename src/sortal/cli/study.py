"""sortal study"""

from typing import Any

import click

from sortal.cli.options import flags, output_options, overwrite_option, quote_rows_option, threads_option
from sortal.studies.catalogue import STUDIES

_LIST = "\b\nStudies:\n" + "\n".join(f"  {name:<13} {study.subject}" for name, study in STUDIES.items())


@click.command("study", short_help="Run an experiment from the papers, and write its report.", epilog=_LIST)
@click.argument("name")
@click.option("--data", metavar="PATH", help="The study's data, unpacked. Only reuters can download its own.")
@click.option("-o", "--output", metavar="FOLDER", help="[default: sortal-study-NAME]")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, metavar="N")
@quote_rows_option
@overwrite_option
@threads_option
@flags("memory")
@output_options
def command(name: str, data: str | None, output: str | None, as_json: bool, quiet: bool, **options: Any) -> None:
    """Run the study NAME, and write FOLDER/results.json and FOLDER/report.html."""
    from sortal.cli.terminal import reporting, show
    from sortal.runners.threads import Runner
    from sortal.studies.running import run_study

    with reporting(quiet) as progress:
        runner = Runner.of(options.pop("threads"), options.pop("memory"), progress)
        findings = run_study(name, data, output, runner, **options)
    show(findings, as_json)
