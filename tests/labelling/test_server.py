"""`sortal label`, as a process and in a browser."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

import sortal
from tests.labelling.pages import DOWN, ENTER, LEFT, RIGHT
from tests.labelling.test_file import rows_of
from tests.made_up import single_label, write_csv

SCRIPT = "<img src=x onerror=\"document.title='ran'\">"
TEXTS, LABELS = single_label(300)


@pytest.fixture
def pool(tmp_path):
    return write_csv(tmp_path / "pool.csv", id=range(300), body=[f"{text} {SCRIPT}" for text in TEXTS])


def command(pool, *options):
    return [sys.executable, "-m", "sortal", "label", pool, "-o", pool.with_name("labels.csv"), "--port", "0", *options]


@contextmanager
def labelling(pool, *options, **environment):
    with subprocess.Popen(
        command(pool, "--json", *options), stdout=subprocess.PIPE, env=os.environ | environment
    ) as process:
        try:
            with httpx.Client(
                base_url=json.loads(process.stdout.readline())["url"], trust_env=False, timeout=60
            ) as client:
                yield client, process
        finally:
            process.kill()


def saved(pool):
    return {int(row["id"]): row["label"] for row in rows_of(pool.with_name("labels.csv"))}


def answer_next(client, tab="a"):
    shown = client.get("/view", params={"tab": tab}).json()["row"]
    row, key = shown["row"], shown["key"]
    return row, client.post("/change", json={"row": row, "key": key, "seen": None, "wanted": [LABELS[row]]})


def key_of(pool, row):
    return sortal.Labeller(pool).pool.keys[row]


def test_killing_the_server_at_random_moments_loses_no_confirmed_answer(pool):
    confirmed, moments = {}, random.Random(0)
    for _ in range(5):
        with labelling(pool, "--classes", ",".join(set(LABELS))) as (client, process), suppress(httpx.TransportError):
            for count in range(50):
                row, reply = answer_next(client)
                assert reply.status_code == 200
                confirmed[row] = LABELS[row]
                if count == 3:
                    threading.Timer(moments.uniform(0, 0.08), process.kill).start()
        assert saved(pool).items() >= confirmed.items()
    assert len(confirmed) >= 20


def test_writes_are_guarded(pool):
    with labelling(pool, "--classes", "x,y", SORTAL_TOKEN="secret") as (client, process):
        change = {"row": 1, "key": key_of(pool, 1), "seen": None, "wanted": ["x"]}
        paths = ("/view", "/overview", "/search?words=w", "/ris", "/")
        assert [client.get(path).status_code for path in paths] == [401] * 4 + [200]
        assert client.post("/change", json=change).status_code == 401
        client.headers["Authorization"] = "Bearer secret"
        assert client.base_url.host == "127.0.0.1"
        for headers, status in (
            ({"Origin": "http://other.test"}, 403),
            ({"Content-Type": "text/plain"}, 403),
            ({"Host": "other.test"}, 400),
        ):
            assert client.post("/change", json=change, headers=headers).status_code == status
        for bad in ({"row": 1, "seen": None, "wanted": ["x"]}, change | {"wanted": []}, {"row": "x"}):
            assert client.post("/change", json=bad).status_code == 422
        for stale in (change | {"key": "gone"}, change | {"wanted": ["renamed"]}):
            assert client.post("/change", json=stale).status_code == 409
        assert saved(pool) == {}

        one, other = (client.get("/view", params={"tab": tab}).json()["row"]["row"] for tab in "ab")
        assert one != other
        assert client.post("/change", json=change).json() == ["x"]
        late = client.post("/change", json=change | {"wanted": ["y"]})
        assert (late.status_code, saved(pool)) == (409, {1: "x"})

        second = subprocess.run(command(pool), capture_output=True, text=True, timeout=120, check=False)
        assert (second.returncode, "Another process" in second.stderr) == (2, True)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


def test_label_undo_add_a_class_and_resume_by_keyboard(pool, page):
    classes = ",".join(["billing", "cards", "travel", *(f"topic {number}" for number in range(147))])
    with labelling(pool, "--classes", classes) as (client, process):
        page.open(client.base_url)
        assert (SCRIPT in page.text("cells"), page.browser.title != "ran", page.fits()) == (True, True, True)
        first = page.row
        page.press("ic 146", ENTER)
        assert (saved(pool), page.text("progress")) == ({first: "topic 146"}, "1 of 300 rows labelled.")
        page.press(LEFT)
        assert (saved(pool), page.row) == ({}, first)
        page.press(SCRIPT, ENTER)
        second, top = page.row, "cards"
        page.press("2")
        skipped = page.row
        page.press(RIGHT)
        assert saved(pool) == {first: SCRIPT, second: top}

        page.press("/", TEXTS[first])
        page.until(lambda: page.text("listed") == "1 row has those words" and page.text("rows").count("\n") == 1)
        page.press(DOWN, ENTER)
        assert page.text("title") == f"Row {first + 1}, now {SCRIPT}"
        page.press("trav", ENTER)
        assert saved(pool) == {first: "travel", second: top}

        # Past this size the system refuses a write, as it does on a full disk.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (pool.with_name("labels.csv").stat().st_size, -1))
        waiting = page.row
        page.press("1")
        assert (page.text("problem")[:10], page.text("saved"), page.row, len(saved(pool))) == (
            "Not saved:",
            "",
            waiting,
            2,
        )
        process.kill()
        page.press("1")
        assert "Sortal does not answer" in page.text("problem")
    with labelling(pool) as (client, _):
        page.open(client.base_url)
        assert page.text("progress") == "2 of 300 rows labelled, 1 skipped."
        assert page.row not in (first, second, skipped)
        page.press("<img", ENTER)
        assert list(saved(pool).values())[-1] == SCRIPT
        assert page.browser.title != "ran"


def test_several_labels_a_token_and_another_tab(pool, page):
    with labelling(pool, "--classes", "a,b", "--task", "multi-label", SORTAL_TOKEN="sécret") as (client, _):
        page.open(client.base_url)
        assert "SORTAL_TOKEN" in page.text("problem")
        page.press("sécret", ENTER)
        first = page.row
        page.press("1", "2", "1", "new", ENTER, ENTER)
        second = page.row
        page.press(ENTER)
        assert (saved(pool), page.fits()) == ({first: '["b", "new"]', second: "[]"}, True)
        third, token = page.row, {"Authorization": "Bearer sécret".encode()}
        client.post(
            "/change", json={"row": third, "key": key_of(pool, third), "seen": None, "wanted": ["a"]}, headers=token
        )
        page.press("2", ENTER)
        assert ("another tab" in page.text("problem"), saved(pool)[third]) == (True, '["a"]')
