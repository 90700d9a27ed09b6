"""Close a connection on which the client has stopped sending or reading. Uvicorn closes only those between requests."""

import asyncio
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

SECONDS_OF_SILENCE = 30
_CHECKS = 10


class Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Uvicorn's own, with a count of the checks in a row at which it was the client's turn and nothing had moved."""

    def __init__(self, *, app_state: dict[str, Any], **others: Any) -> None:
        super().__init__(app_state={**app_state, "connection": self}, **others)
        self.is_servers_turn = False
        self._silent_checks = self._unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._check(transport)

    def data_received(self, data: bytes) -> None:
        self._silent_checks = 0
        super().data_received(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(error)

    def _check(self, transport: asyncio.Transport) -> None:
        unsent = transport.get_write_buffer_size()
        self._silent_checks = 0 if self.is_servers_turn or unsent != self._unsent else self._silent_checks + 1
        self._unsent = unsent
        self._next_check: asyncio.TimerHandle = asyncio.get_running_loop().call_later(
            SECONDS_OF_SILENCE / _CHECKS, self._check, transport
        )
        if self._silent_checks > _CHECKS:
            transport.abort()  # `close` would wait for the client to read.


class Turns:
    """Tells the connection while the application is at work, which is never a stall."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection: Connection = scope["state"]["connection"]

        async def receive_in_turn() -> Message:
            connection.is_servers_turn = False
            message = await receive()
            connection.is_servers_turn = True
            return message

        async def send_in_turn(message: Message) -> None:
            connection.is_servers_turn = False  # Every reply is whole before any of it is sent.
            await send(message)

        connection.is_servers_turn = True
        await self._app(scope, receive_in_turn, send_in_turn)
