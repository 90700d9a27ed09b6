"""sortal label"""

import shlex
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sortal.cli.options import (
    labeller_keywords,
    name_after,
    output_options,
    overwrite_option,
    pool_options,
    port_option,
    server_token,
)
from sortal.errors import InputError, counted, require_extra

if TYPE_CHECKING:
    from sortal.labelling.labeller import Labeller

_FOR_TRAINING = ("use", "ignore", "text", "numeric", "categorical", "date", "missing")


@click.command("label", short_help="Label the rows that matter, on a page.")
@click.argument("pools", metavar="POOL...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="FILE",
    help="Keep the answers in .csv, .tsv or .jsonl.  [default: POOL's name with -labels.csv]  "
    "A .ris file is kept beside that, with the papers that are found.",
)
@overwrite_option
@click.option("--no-page", is_flag=True, help="Only write the files and print the counts.")
@port_option
@pool_options
@output_options
def command(
    pools: tuple[str, ...],
    outputs: tuple[str, ...],
    overwrite: bool,
    no_page: bool,
    port: int,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Serve a page that offers the rows of POOL that teach most, until stopped. POOL needs no labels.

    Several are read as one, and records of the same paper are merged. Each answer is saved at once, and the same
    command goes on from where you were. If SORTAL_TOKEN is set, the page asks for it.
    """
    require_extra("serve", "The labelling page", "fastapi", "uvicorn", "prometheus_client")
    token, (path, ris) = server_token(), _files(pools, outputs)
    if no_page and not Path(path).exists() and not options["labelled"]:
        raise InputError(f"There are no answers in {path} yet. Drop --no-page, or name their file with -o.")

    from sortal.cli.terminal import reporting, show_json, show_parts
    from sortal.labelling.desk import Desk
    from sortal.labelling.labeller import Labeller
    from sortal.reading.sources.paths import Paths
    from sortal.server.labelling import make_labelling_app
    from sortal.server.running import listening, run

    def announce(url: str) -> None:
        if as_json:
            show_json({"labels": path, "ris": ris, "url": url})
        else:
            copy = "" if ris is None else f" {ris} is kept up to date too."
            show_parts([f"Label at {url} until Ctrl-C. Each answer is saved in {path}.{copy}"])
        sys.stdout.flush()

    with ExitStack() as stack:
        listener = None if no_page else stack.enter_context(listening("127.0.0.1", port, "--port"))
        with reporting(quiet) as progress:
            pool = Paths(pools) if pools[1:] else pools[0]
            labeller = stack.enter_context(Labeller(pool, path=path, progress=progress, **labeller_keywords(options)))
            if ris is not None:
                _begin_ris(labeller, ris, path, overwrite)
            desk = Desk(labeller, progress.notice, None if ris is None else partial(labeller.to_ris, ris))
            if listener is not None:
                stack.enter_context(desk.working())
        try:
            if listener is not None:
                run(make_labelling_app(desk, token), listener, announce)
        finally:
            if no_page and as_json:
                show_json({"labels": path, "ris": ris} | labeller.last_status().to_dict())
            elif not as_json and (no_page or labeller.ledger.labelled):
                _sum_up(labeller, pools[0], path, ris, options)


def _files(pools: tuple[str, ...], outputs: tuple[str, ...]) -> tuple[str, str | None]:
    """The file of labels, and any RIS file."""
    ris = [name for name in outputs if name.lower().endswith(".ris")]
    labels = [name for name in outputs if name not in ris]
    if ris[1:] or labels[1:]:
        raise InputError("-o takes one file of labels, and one .ris file. Drop the others.")
    # The answers are found again though the pools are reordered, or one is added.
    usual = [f"{name_after(pool, 'pool')}-labels.csv" for pool in pools]
    return [*labels, *(name for name in usual if Path(name).exists()), *usual][0], next(iter(ris), None)


def _begin_ris(labeller: "Labeller", ris: str, path: str, overwrite: bool) -> None:
    if not (overwrite or labeller.answers) and Path(ris).is_file() and Path(ris).stat().st_size:
        raise InputError(
            f"{ris} would be emptied, as {path} has no answers. Name the file of your answers with another -o, "
            "or give the RIS file another name."
        )
    labeller.to_ris(ris, overwrite=overwrite)


def _sum_up(labeller: "Labeller", pool: str, path: str, ris: str | None, options: dict[str, Any]) -> None:
    from sortal.cli.terminal import show_parts

    status = labeller.last_status()
    more = ["--encoder", options["encoder"]] if options["encoder"] else []
    if labeller.listed is not None and labeller.pool.dataset.texts:
        more += ["--classes", options["classes"], "--unlabelled", pool]
    elif labeller.pool_teaches:
        more += ["--unlabelled", pool]
    more += ["--order", options["order"]] if options["order"] else []
    columns = [part for flag in _FOR_TRAINING for name in options[flag] for part in (f"--{flag}", name)]
    train = f"To make a model: {shlex.join(['sortal', 'train', path, *columns, *more])}"
    papers = counted(status.answered if status.find is None else len(status.found_at), "paper")
    last = train if ris is None else f"{ris} has {papers}. {train}"
    if status.find is None:
        show_parts([f"{status.progress()} {last}"])
    else:
        show_parts([f"{status.progress()} {status.verdict()}", *status.review_parts(), last])
    sys.stdout.flush()
