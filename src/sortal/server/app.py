"""The routes."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse

from sortal import __version__
from sortal.errors import InputError
from sortal.server.messages import Health, PredictReply, PredictRequest, Refusal
from sortal.server.metrics import Metrics
from sortal.server.plumbing import NO_TOKEN, BearerToken, add_page, json_reply, read_body, too_large
from sortal.server.refusals import refusal_of
from sortal.server.served import MOST_ROWS_INLINE
from sortal.server.watching import WatchedModel

# A thread costs more than so small a request does, and on one they would only queue for the GIL.
_MOST_BYTES_INLINE = 20_000
_REFUSALS = {
    401: NO_TOKEN,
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
    metrics = Metrics()
    app.add_middleware(metrics.counting_requests)
    guards = [Security(BearerToken(token))] if token else []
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
        content = await read_body(request, limits.max_body)
        try:
            asked = PredictRequest.parse(content)
            size = len(asked.texts or asked.rows or ())
            if size > limits.max_batch:
                raise too_large(f"The batch of {size:,} is", f"{limits.max_batch:,} rows", "--max-batch")
            served = watched.current
            answer = partial(served.answer, asked.texts, asked.rows, asked.top, asked.explain)
            is_small = len(content) <= _MOST_BYTES_INLINE and size <= MOST_ROWS_INLINE and not asked.explain
            reply = answer() if is_small else await run_in_threadpool(answer)
            metrics.count_predictions(reply["predictions"])
            return json_reply(reply, headers={"Sortal-Model": served.description["id"]})
        except InputError as error:
            return json_reply(refusal_of(error), 422)

    @app.get("/health", response_model=Health)
    async def health() -> Response:
        """Needs no token."""
        return json_reply({"status": "ok", "model": watched.current.description["id"], "stale": watched.is_stale})

    @app.get("/model", response_model=dict[str, Any], responses={401: refusals[401]}, dependencies=guards)
    async def model() -> Response:
        """What `sortal train --json` printed, with the model's inputs and its rule, and the server's limits."""
        return json_reply(watched.current.description | {"limits": asdict(limits)})

    as_json = {"model": None, "content": {"application/json": {"schema": Refusal.model_json_schema()}}}

    @app.get(
        "/metrics", response_class=PlainTextResponse, responses={401: refusals[401] | as_json}, dependencies=guards
    )
    async def counts(request: Request) -> Response:
        """For Prometheus: requests, their latency, answers by label, and abstentions."""
        return metrics.reply(request.headers.get("accept", ""))

    scripts = ("page.js", "answer.js", "dom.js", "form.js", "reach.js", "wording.js")
    add_page(app, "index.html", "page.css", "try.css", *scripts)
    return app
