"""What the server has done, counted for Prometheus."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import Response
from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.exposition import choose_encoder
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sortal.reading.raw.cells import encodable

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_ROUTES = ("/predict", "/health", "/model", "/metrics")  # Any other path is "other", or clients could add series.


class Metrics:
    def __init__(self) -> None:
        own = self._registry = CollectorRegistry()
        self._requests = Counter("sortal_requests", "Requests answered.", ["route", "status"], registry=own)
        self._seconds = Histogram("sortal_request_seconds", "Latency.", ["route"], buckets=_SECONDS, registry=own)
        self._rows = Counter("sortal_rows", "Rows predicted.", registry=own)
        self._answers = Counter("sortal_answers", "Rows given each label.", ["label"], registry=own)
        self._abstentions = Counter("sortal_abstentions", "Rows left unanswered.", ["reason"], registry=own)
        for reason in ("unsure", "unfamiliar"):  # So that an alert on their rate sees the first one.
            self._abstentions.labels(reason)

    def count_predictions(self, predictions: Iterable[Mapping[str, Any]]) -> None:
        for prediction in predictions:
            self._rows.inc()
            for question, own in prediction.get("targets", {"": prediction}).items():
                for label in own["labels"]:
                    self._answers.labels(encodable(f"{question}: {label}" if question else label)).inc()
                if own["abstained"]:
                    self._abstentions.labels(own["reason"]).inc()

    def counting_requests(self, app: ASGIApp) -> ASGIApp:
        """The application, with each request counted and timed."""

        async def counted(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await app(scope, receive, send)
            route, started, status = scope["path"] if scope["path"] in _ROUTES else "other", time.perf_counter(), 500

            async def send_noting_status(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                return await app(scope, receive, send_noting_status)
            finally:
                self._requests.labels(route, status).inc()
                self._seconds.labels(route).observe(time.perf_counter() - started)

        return counted

    def reply(self, accepted: str) -> Response:
        encode, media_type = choose_encoder(accepted)
        return Response(encode(self._registry), media_type=media_type)
