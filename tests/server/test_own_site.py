"""With no token, the loopback is all that guards a model, and any page in the user's browser can reach that."""

import http.client

import pytest

import sortal
from tests.made_up import QUICK, single_label


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "m.sortal"
    sortal.train(*single_label(60), **QUICK).save(path)
    return path


def status(url, route, headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    body = '{"texts": ["hello"]}' if route == "/predict" else None
    connection.request("POST" if body else "GET", route, body, headers)
    try:
        return connection.getresponse().status
    finally:
        connection.close()


def test_only_its_own_names_and_pages_are_answered(serving, model):
    with serving(model) as url:
        port = url.rpartition(":")[2]
        for headers, expected in [
            ({}, 200),
            ({"Origin": url, "Sec-Fetch-Site": "same-origin"}, 200),
            ({"Host": f"LocalHost:{port}"}, 200),
            ({"Host": f"[::1]:{port}"}, 200),
            ({"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"}, 400),
            ({"Host": "localhost.example"}, 400),
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ]:
            assert {status(url, route, headers) for route in ("/predict", "/model", "/")} == {expected}, headers
        assert status(url, "/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}) == 200


def test_with_a_token_a_proxy_may_use_any_name(serving, model):
    with serving(model, SORTAL_TOKEN="secret") as url:
        headers = {"Host": "models.example", "Origin": "https://models.example"}
        assert status(url, "/predict", headers) == 401
        assert status(url, "/predict", headers | {"Authorization": "Bearer secret"}) == 200
