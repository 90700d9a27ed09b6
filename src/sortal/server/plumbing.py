"""What both servers need: the token, a guard against other sites, a bounded body, JSON replies and the page's files."""

import re
import secrets
from collections.abc import Collection
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from sortal.output.writing import to_json

NO_TOKEN = "The bearer token is missing or wrong."
_KINDS = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def add_page(app: FastAPI, html: str, *others: str) -> None:
    """Serve a page at the root, and its other files under their names."""
    for route, name in (("/", html), *((f"/{name}", name) for name in others)):
        content = (files("sortal.server") / "page" / name).read_bytes()
        page = Response(content, 200, _PAGE_HEADERS, _KINDS[name.rpartition(".")[2]])
        # A response is itself an application.
        app.router.add_route(route, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]


class OwnSiteOnly:
    """Keeps a server on the loopback from the pages of other sites, which the user's browser would let reach it."""

    def __init__(self, app: ASGIApp, names: Collection[str] = (), advice: str = "") -> None:
        self._app, self._advice = app, advice
        self._names = {"localhost", "127.0.0.1", "::1", *map(str.lower, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "localhost").lower()  # A browser always names one.
        # Another site could point its own name at this address, and so pass for the same origin.
        if re.sub(r"^\[(.*)\](?::\d*)?$|:\d*$", r"\1", host) not in self._names:
            detail = f"This server answers only under its own names, such as localhost. {self._advice}"
            return json_reply({"detail": detail.strip()}, 400)
        # An image or a script is asked for with no Origin. A link from elsewhere may still open the page.
        is_embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_embedded &= headers.get("sec-fetch-dest") != "document"
        if is_embedded or headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            detail = f"This server takes no request from another site's page. {self._advice}"
            return json_reply({"detail": detail.strip()}, 403)
        return None


class BearerToken(HTTPBearer):
    def __init__(self, token: str) -> None:
        super().__init__(scheme_name="bearer", auto_error=False)
        self._token = token.encode()

    async def __call__(self, request: Request) -> None:  # type: ignore[override, unused-ignore]
        given = await super().__call__(request)
        # Starlette reads headers as Latin-1, so this gives back the bytes that were sent.
        if given is None or not secrets.compare_digest(given.credentials.encode("latin-1"), self._token):
            advice = "Send the header 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, f"{NO_TOKEN} {advice}", {"WWW-Authenticate": "Bearer"})


async def read_body(request: Request, most: int) -> bytes:
    """Counted as it comes, since a chunked body declares no length."""
    parts, size = [], 0
    try:
        async for part in request.stream():
            parts.append(part)
            size += len(part)
            if size > most:
                raise too_large("The body is", f"{most:,} bytes", "--max-body")
    except ClientDisconnect:
        raise HTTPException(400, "The connection closed before the body ended.") from None
    return b"".join(parts)


def json_reply(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(value), status, headers, "application/json")


def too_large(what: str, limit: str, flag: str) -> HTTPException:
    return HTTPException(413, f"{what} past the server's limit of {limit} (its {flag}). Send less at a time.")
