"""The counters, and connections that stall."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import sortal
from sortal.server import running, stalls
from sortal.server.app import Limits, make_app
from sortal.server.plumbing import read_body
from sortal.server.watching import WatchedModel
from tests.made_up import QUICK, single_label


def test_metrics_count_requests_answers_and_abstentions_behind_the_token(tmp_path):
    sortal.train(*single_label(names=("a", "b", "c")), threshold=0.8, **QUICK).save(tmp_path / "m.sortal")
    client = TestClient(make_app(WatchedModel(str(tmp_path / "m.sortal"), print), Limits(5000, 10), "secret"))
    assert client.get("/metrics").status_code == 401
    client.headers["Authorization"] = "Bearer secret"
    client.post("/predict", json={"texts": ["t1x1 t1x2 t1x3", "t1x1 t1x2 t1x4", ""]})
    client.post("/predict", json={})
    client.get("/made-up")
    families = text_string_to_metric_families(client.get("/metrics").text)
    found = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert found["sortal_requests_total", "/predict", "200"] == found["sortal_requests_total", "/predict", "422"] == 1
    assert found["sortal_requests_total", "other", "404"] == found["sortal_requests_total", "/metrics", "401"] == 1
    assert found["sortal_request_seconds_count", "/predict"] == 2
    assert (found["sortal_rows_total",], found["sortal_answers_total", "b"]) == (3, 2)
    assert found["sortal_abstentions_total", "unsure"] == 1


@pytest.fixture
def connection(monkeypatch):
    """A connection to a server that bears 0.3 s of silence, and takes longer than that to answer."""
    app, servers, make_server = FastAPI(), [], uvicorn.Server

    @app.post("/")
    async def slowly(request: Request):
        await read_body(request, 100)
        await asyncio.sleep(0.7)

    monkeypatch.setattr(stalls, "SECONDS_OF_SILENCE", 0.3)
    monkeypatch.setattr(uvicorn, "Server", lambda config: servers.append(make_server(config)) or servers[0])
    with running.listening("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname(), 60) as own:

        @contextmanager
        def having_sent(content):
            own.sendall(content)  # Before the server starts, so that a slow test is no stall.
            thread = threading.Thread(target=running.run, args=(app, listener, print))
            thread.start()
            try:
                yield own
            finally:
                servers[0].should_exit = True
                thread.join()

        yield having_sent


REQUEST = b"POST / HTTP/1.1\r\nHost: here\r\nContent-Length: 2\r\n\r\n{}"


@pytest.mark.parametrize("sent", [0, 20, -1], ids=["at once", "in the headers", "in the body"])
def test_a_connection_that_stalls_is_closed(connection, sent):
    with connection(REQUEST[:sent]) as own:
        assert own.recv(100) == b""


def test_a_slow_answer_is_no_stall(connection):
    with connection(REQUEST) as own:
        assert own.recv(100).startswith(b"HTTP/1.1 200")
