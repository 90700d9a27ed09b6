"""sortal serve"""

import click

from sortal.cli.options import output_options, port_option, server_token, threads_option
from sortal.errors import require_extra


@click.command("serve", short_help="Answer predictions over HTTP, and on a page.")
@click.argument("model_path", metavar="MODEL")
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS")
@port_option
@click.option("--max-body", default="10MB", show_default=True, metavar="SIZE", help="The largest request.")
@click.option("--max-batch", default="1000", show_default=True, metavar="N", help="The most rows in a request.")
@threads_option
@output_options
def command(
    model_path: str,
    host: str,
    port: int,
    max_body: str,
    max_batch: str,
    threads: int | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Serve MODEL until stopped. Replace the file, and the new model takes over.

    If SORTAL_TOKEN is set, /predict, /model and /metrics need it as a bearer token.
    """
    require_extra("serve", "Serving", "fastapi", "uvicorn", "prometheus_client")
    token = server_token()

    from sortal.cli.terminal import reporting, show_json
    from sortal.reading.raw.limits import parse_limit
    from sortal.runners.threads import Runner
    from sortal.server.app import Limits
    from sortal.server.running import serve
    from sortal.server.watching import WatchedModel
    from sortal.wording.display import printable

    def announce(url: str) -> None:
        if as_json:
            show_json({"model": model_path, "url": url})
        click.echo("" if as_json else f"Serving {printable(model_path)} at {url} until Ctrl-C.\n", nl=False)

    limits = Limits(parse_limit("max_body", max_body), parse_limit("max_batch", max_batch))
    with reporting(quiet, with_bars=False) as progress:
        watched = WatchedModel(model_path, progress.notice, Runner.of(threads).threads)
        serve(watched, host, port, limits, token, progress.notice, announce)
