"""Downloads, from a stand-in for the hub on the loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.made_up import single_label, write_csv

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        files, path = self.server.files, self.path.partition("?")[0]
        self.server.asked.append(path)
        self.server.agents.add(self.headers["User-Agent"])
        body = files.get(path.partition(f"/{COMMIT}/")[2])
        if path.startswith("/api/models/own/tiny"):
            tree = [
                {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
                for name, content in files.items()
            ]
            info = {"id": "own/tiny", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            body = json.dumps(tree if "/tree/" in path else info).encode()
        self.send_response(404 if body is None else 200)
        body = body or b""
        headers = {"Content-Length": len(body), "ETag": f'"{hashlib.sha1(body).hexdigest()}"', "X-Repo-Commit": COMMIT}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(b"" if self.server.cuts_short and path.endswith(".safetensors") else body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        files = {path.relative_to(tiny).as_posix(): path.read_bytes() for path in Path(tiny).rglob("*.*")}
        server.files, server.asked, server.cuts_short = files | {"modeling.py": b"raise SystemExit"}, [], False
        server.agents = set()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def environment(hub, tmp_path):
    own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "home"), "NO_PROXY": "*"}
    return {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | own


@pytest.fixture
def train(environment, tmp_path):
    texts, labels = single_label(30)
    write_csv(tmp_path / "rows.csv", text=texts, label=labels)

    def run(*options, **more):
        command = [sys.executable, "-m", "sortal", "train", "rows.csv", "--method", "llsf", *options]
        return subprocess.run(command, cwd=tmp_path, env=environment | more, capture_output=True, text=True)

    return run


def test_a_download_cut_short_loses_nothing_and_a_whole_one_is_made_once(hub, train, tmp_path):
    assert (train().returncode, hub.asked) == (0, [])
    earlier, hub.cuts_short = (tmp_path / "rows.sortal").read_bytes(), True
    cut = train("--encoder", "own/tiny")
    assert (cut.returncode, (tmp_path / "rows.sortal").read_bytes()) == (2, earlier)
    assert [line[:32] for line in cut.stderr.splitlines()] == [
        "Note: Downloading own/tiny (its ",
        "Error: Cannot fetch the encoder ",
    ]

    hub.cuts_short = False
    assert train("--encoder", "own/tiny").returncode == 0
    assert not any(path.endswith(".py") for path in hub.asked)
    assert not any("agent/" in agent or "torch/" in agent for agent in hub.agents)
    hub.asked.clear()
    assert (train("--encoder", "own/tiny").returncode, hub.asked) == (0, [])


HALF_FILLED = """
import os, pathlib, sys
from huggingface_hub import constants
from sortal import InputError
from sortal.encoders.hub import load_encoder
from sortal.runners.progress import Progress

whole = load_encoder("own/tiny", [], Progress()).checkpoint.digest
for file in sys.argv[1:]:
    next(pathlib.Path(os.environ["HF_HOME"]).glob(f"hub/*/snapshots/*/{file}")).unlink()
    constants.HF_HUB_OFFLINE = True
    try:
        load_encoder("own/tiny", [], Progress())
    except InputError as error:
        print(error)
    constants.HF_HUB_OFFLINE = False
    assert load_encoder("own/tiny", [], Progress()).checkpoint.digest == whole
"""


def test_a_half_filled_cache_names_the_missing_file_and_is_mended_online(hub, environment):
    files = sorted(set(hub.files) - {"modeling.py"})
    ran = subprocess.run([sys.executable, "-c", HALF_FILLED, *files], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert [line.split("'")[1] for line in ran.stdout.splitlines()] == files


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("own/absent", {}, "Check the name"),
        ("auto", {"HF_HUB_OFFLINE": "1"}, "Check the connection"),
        ("./absent", {}, "no folder"),
    ],
)
def test_an_encoder_that_cannot_be_had_gets_one_line(train, name, more, message):
    ran = train("--encoder", name, **more)
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert message in ran.stderr
