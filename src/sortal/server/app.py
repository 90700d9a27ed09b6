"""The routes."""

import secrets
from dataclasses import asdict, dataclass
from functools import partial
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from sortal import __version__
from sortal.errors import InputError
from sortal.results.writing import to_json
from sortal.server.messages import Health, PredictReply, PredictRequest, Refusal
from sortal.server.watching import WatchedModel

# A thread costs more than so small a request does, and on one they would only queue for the GIL.
_MOST_BYTES_INLINE, _MOST_ROWS_INLINE = 20_000, 4
_PAGE_FILES = {"/": ("index.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
_PAGE_FILES["/page.css"] = ("page.css", "text/css")
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_REFUSALS = {
    401: "The bearer token is missing or wrong.",
    413: "The body or the batch is past its limit.",
    422: "The request is malformed, or its rows do not suit the model.",
}


@dataclass(frozen=True)
class Limits:
    max_body: int
    """In bytes."""
    max_batch: int


def make_app(watched: WatchedModel, limits: Limits, token: str | None = None) -> FastAPI:
    # FastAPI's own documentation pages would load their scripts from another site.
    app = FastAPI(title="Sortal", version=__version__, docs_url=None, redoc_url=None)
    guards = [Security(_BearerToken(token))] if token else []
    refusals: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal, "description": meaning} for status, meaning in _REFUSALS.items()
    }
    body = {"required": True, "content": {"application/json": {"schema": PredictRequest.model_json_schema()}}}

    @app.post(
        "/predict",
        response_model=PredictReply,
        responses=refusals,
        dependencies=guards,
        openapi_extra={"requestBody": body},
    )
    async def predict(request: Request) -> Response:
        """Label texts or rows. Each one in gives one prediction out, in order."""
        content = await _body(request, limits.max_body)
        try:
            asked = PredictRequest.parse(content)
            size = len(asked.texts or asked.rows or ())
            if size > limits.max_batch:
                raise _too_large(f"The batch of {size:,} is", f"{limits.max_batch:,} rows", "--max-batch")
            answer = partial(watched.current.answer, asked.texts, asked.rows, asked.top, asked.explain)
            is_small = len(content) <= _MOST_BYTES_INLINE and size <= _MOST_ROWS_INLINE and not asked.explain
            return _json(answer() if is_small else await run_in_threadpool(answer))
        except InputError as error:
            raise HTTPException(422, str(error)) from None

    @app.get("/health", response_model=Health)
    async def health() -> Response:
        """Needs no token."""
        return _json({"status": "ok", "model": watched.current.description["id"], "stale": watched.is_stale})

    @app.get("/model", response_model=dict[str, Any], responses={401: refusals[401]}, dependencies=guards)
    async def model() -> Response:
        """What `sortal train --json` printed, with the inputs that the model reads and the server's limits."""
        return _json(watched.current.description | {"limits": asdict(limits)})

    for route, (name, kind) in _PAGE_FILES.items():
        # A response is itself an application.
        page = Response((files("sortal.server") / "page" / name).read_bytes(), 200, _PAGE_HEADERS, kind)
        app.router.add_route(route, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]
    return app


class _BearerToken(HTTPBearer):
    def __init__(self, token: str) -> None:
        super().__init__(scheme_name="bearer", auto_error=False)
        self._token = token.encode()

    async def __call__(self, request: Request) -> None:  # type: ignore[override, unused-ignore]
        given = await super().__call__(request)
        # Starlette reads headers as Latin-1, so this gives back the bytes that were sent.
        if given is None or not secrets.compare_digest(given.credentials.encode("latin-1"), self._token):
            advice = "Send the header 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, f"{_REFUSALS[401]} {advice}", {"WWW-Authenticate": "Bearer"})


async def _body(request: Request, most: int) -> bytes:
    """Counted as it comes, since a chunked body declares no length."""
    parts, size = [], 0
    try:
        async for part in request.stream():
            parts.append(part)
            size += len(part)
            if size > most:
                raise _too_large("The body is", f"{most:,} bytes", "--max-body")
    except ClientDisconnect:
        raise HTTPException(400, "The connection closed before the body ended.") from None
    return b"".join(parts)


def _too_large(what: str, limit: str, flag: str) -> HTTPException:
    return HTTPException(413, f"{what} past the limit of {limit}. Send less at a time, or serve with a higher {flag}.")


def _json(value: Any) -> Response:
    return Response(to_json(value), media_type="application/json")
