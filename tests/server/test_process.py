import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import sortal
from sortal.cli.main import run


def test_no_request_fails_while_the_model_is_replaced(serving, models, tmp_path):
    path, done = tmp_path / "live.sortal", threading.Event()
    shutil.copy(models / "text.sortal", path)
    give_up = time.monotonic() + 120

    def ask_until_done(url):
        seen = set()
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            while not (done.is_set() and "tag1" in seen) and time.monotonic() < give_up:
                reply = client.post("/predict", json={"texts": ["t1x1 t1x2 t1x3"]}).raise_for_status()
                seen.update(reply.json()["predictions"][0]["labels"])
        return seen

    with serving(path) as url, ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask_until_done, url) for _ in range(4)]
        time.sleep(0.5)
        path.write_bytes(b"damaged")
        time.sleep(0.5)
        sortal.load(models / "tags.sortal").save(path, overwrite=True)
        done.set()
        assert all({"cards", "tag1"} <= asker.result(120) for asker in askers)


@pytest.mark.parametrize("name", ["text", "table", "matrix"])
def test_schemathesis_finds_no_server_error(serving, models, tmp_path, name):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(models / f"{name}.sortal") as url:
        options = ["--checks", checks, "--seed", "1", "--max-examples", "60", "--phases", "examples,coverage,fuzzing"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Tested: 4" in ran.stdout


def test_a_port_in_use_is_named(models, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run(["serve", str(models / "text.sortal"), "--port", str(port)]) == 2
    assert f"port {port}: Address already in use. Choose another" in capsys.readouterr().err


def test_what_would_serve_nothing_or_serve_unguarded_is_refused_at_the_start(models, capsys, monkeypatch):
    assert run(["serve", str(models / "absent.sortal"), "--port", "0"]) == 2
    assert "There is no model at" in capsys.readouterr().err
    monkeypatch.setenv("SORTAL_TOKEN", "")
    assert run(["serve", str(models / "text.sortal"), "--port", "0"]) == 2
    assert "SORTAL_TOKEN is set but empty" in capsys.readouterr().err


def test_a_missing_extra_gives_its_install_command(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert run(["serve", "any.sortal"]) == 2
    assert "pip install '.[serve]'" in capsys.readouterr().err
