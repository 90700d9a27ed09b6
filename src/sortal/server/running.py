"""Listen on a port, and serve until stopped."""

import ipaddress
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from sortal.errors import InputError
from sortal.server.app import Limits, make_app
from sortal.server.plumbing import OwnSiteOnly
from sortal.server.stalls import Connection, Turns
from sortal.server.watching import WatchedModel

_SECONDS_TO_FINISH = 5


def serve(
    watched: WatchedModel,
    host: str,
    port: int,
    limits: Limits,
    token: str | None,
    notify: Callable[[str], None],
    announce: Callable[[str], None],
) -> None:
    """`announce` gets the address once the model is ready. Requests that come from then on are answered."""
    with listening(host, port) as listener, watched.following():
        app, address = make_app(watched, limits, token), listener.getsockname()[0]
        if not token and ipaddress.ip_address(address).is_loopback:
            app.add_middleware(OwnSiteOnly, names=(host, address), advice="To allow others, set SORTAL_TOKEN.")
        elif not token:
            notify("Anyone who can reach this address can use the model. Set SORTAL_TOKEN to require a token.")
        run(app, listener, announce)


def run(app: FastAPI, listener: socket.socket, announce: Callable[[str], None]) -> None:
    config = uvicorn.Config(
        Turns(app),
        http=Connection,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    address, port = listener.getsockname()[:2]
    announce(f"http://{f'[{address}]' if ':' in address else address}:{port}")
    uvicorn.Server(config).run([listener])


def listening(host: str, port: int, flags: str = "--host or --port") -> socket.socket:
    """A bound socket. Uvicorn would log a failure to bind and exit, and would not say which port 0 became."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host!r}, port {port}: {cause}. Choose another {flags}.") from None
    # Connections inherit this. Without it, a reply's body would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
