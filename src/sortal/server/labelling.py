"""The routes of the labelling page."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response, Security
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sortal.errors import InputError, message_of
from sortal.labelling.desk import ConflictError, Desk
from sortal.messages import with_flags
from sortal.server.plumbing import BearerToken, OwnSiteOnly, add_page, json_reply, read_body

_MOST_BYTES = 1_000_000
_State = list[str] | Literal["skipped", "skipped twice"] | None
_Short = Annotated[str, Query(max_length=500)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Change(_Body):
    row: int
    key: str = Field(description="The row's content, by which it is found if the pool has changed.")
    seen: _State = Field(description="The row's state as the sender last saw it.")
    wanted: _State


class _ClassChange(_Body):
    old: str | None
    new: str | None


_Parsed = TypeVar("_Parsed", bound=_Body)


def make_labelling_app(desk: Desk, token: str | None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(OwnSiteOnly)
    routes = APIRouter(dependencies=[Security(BearerToken(token))] if token else [])

    @routes.get("/view")
    async def view(tab: _Short = "", row: int | None = None, key: _Short = "") -> Response:
        return await _reply(lambda: desk.view(tab, row, key))

    @routes.get("/overview")
    async def overview() -> Response:
        return await _reply(desk.overview)

    @routes.get("/listed")
    async def listed() -> Response:
        return await _reply(desk.listed)

    @routes.get("/search")
    async def search(words: Annotated[str | None, Query(max_length=500)] = None, start: int = 0) -> Response:
        return await _reply(lambda: desk.search(words, start))

    @routes.get("/ris")
    async def ris(every_answer: bool = False) -> Response:
        return await _reply(lambda: desk.ris(every_answer))

    @routes.post("/change")
    async def change(request: Request) -> Response:
        asked = await _from_own_page(request, _Change)
        return await _reply(lambda: desk.change(asked.row, asked.key, asked.seen, asked.wanted))

    @routes.post("/classes")
    async def change_class(request: Request) -> Response:
        asked = await _from_own_page(request, _ClassChange)
        return await _reply(lambda: desk.change_class(asked.old, asked.new))

    app.include_router(routes)
    scripts = ("label.js", "label-row.js", "label-aside.js", "label-server.js", "dom.js", "reach.js")
    add_page(app, "label.html", "label.css", "page.css", *scripts)
    return app


async def _from_own_page(request: Request, kind: type[_Parsed]) -> _Parsed:
    """The body of a write. A browser lets another site send a form, but not JSON."""
    if request.headers.get("content-type") != "application/json":
        raise HTTPException(403, "Only the labelling page itself may write, and only as application/json.")
    try:
        return kind.model_validate_json(await read_body(request, _MOST_BYTES))
    except ValidationError:
        raise HTTPException(422, f"The body must be a JSON object of {', '.join(kind.model_fields)}.") from None


async def _reply(work: Callable[[], Any]) -> Response:
    try:
        reply = json_reply(await run_in_threadpool(work))
    except InputError as error:
        raise HTTPException(409 if isinstance(error, ConflictError) else 422, with_flags(message_of(error))) from None
    except OSError as error:
        cause = f"Not saved: {error.strerror or error}. Your earlier answers are safe. Mend that, and answer again."
        raise HTTPException(507, cause) from None
    reply.headers["Cache-Control"] = "no-store"
    return reply
