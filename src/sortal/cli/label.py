"""sortal label"""

import shlex
import sys
from contextlib import ExitStack
from typing import Any

import click

from sortal.cli.options import labeller_keywords, name_after, output_options, pool_options, port_option, server_token
from sortal.errors import require_extra

_FOR_TRAINING = ("use", "ignore", "text", "numeric", "categorical", "date", "missing")


@click.command("label", short_help="Label the rows that matter, on a page.")
@click.argument("pool")
@click.option("-o", "--output", metavar="FILE", help=".csv, .tsv or .jsonl.  [default: POOL's name with -labels.csv]")
@port_option
@pool_options
@output_options
def command(pool: str, output: str | None, port: int, as_json: bool, quiet: bool, **options: Any) -> None:
    """Serve a page that offers the rows of POOL that teach most, until stopped. POOL needs no labels.

    Each answer is saved at once, and the same command goes on from where you were. If SORTAL_TOKEN is set, the page
    asks for it.
    """
    require_extra("serve", "The labelling page", "fastapi", "uvicorn", "prometheus_client")
    token, path = server_token(), output or f"{name_after(pool, 'pool')}-labels.csv"

    from sortal.cli.terminal import reporting, show_json, show_parts
    from sortal.labelling.desk import Desk
    from sortal.labelling.labeller import Labeller
    from sortal.server.labelling import make_labelling_app
    from sortal.server.running import listening, run

    def announce(url: str) -> None:
        if as_json:
            show_json({"labels": path, "url": url})
        else:
            show_parts([f"Label at {url} until Ctrl-C. Each answer is saved in {path}."])
        sys.stdout.flush()

    with ExitStack() as stack:
        listener = stack.enter_context(listening("127.0.0.1", port, "--port"))
        with reporting(quiet) as progress:
            labeller = stack.enter_context(Labeller(pool, path=path, progress=progress, **labeller_keywords(options)))
            desk = Desk(labeller, progress.notice)
            stack.enter_context(desk.working())
        try:
            run(make_labelling_app(desk, token), listener, announce)
        finally:
            if not as_json and labeller.ledger.labelled:
                encoder = ["--encoder", options["encoder"]] if options["encoder"] else []
                columns = [part for flag in _FOR_TRAINING for name in options[flag] for part in (f"--{flag}", name)]
                train = shlex.join(["sortal", "train", path, *columns, *encoder])
                show_parts([f"{labeller.last_status().progress()} To make a model: {train}"])
                sys.stdout.flush()
