"""Each study, on small made-up data in its publisher's layout. No test names the real address of a download."""

import hashlib
import json
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from sortal.errors import InputError
from sortal.runners.threads import Runner
from sortal.studies import heart, svm_lda_qda
from sortal.studies.catalogue import STUDIES
from sortal.studies.running import run_study
from tests.made_up import multi_label, single_label
from tests.saving import zipped

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def newswire():
    texts, labels = multi_label(160, count=10, noise=0.02)
    names = [f"{'test' if row % 4 == 0 else 'training'}/{row}" for row in range(160)]
    index = "".join(f"{name} {' '.join(tags)}\n" for name, tags in zip(names, labels, strict=True))
    return {"cats.txt": index, **dict(zip(names, texts, strict=True))}


def class_folders(top, names, seed=0):
    texts, labels = single_label(90, names, seed, noise=0.1)
    return {f"{top}/{label}/{row}.txt": text for row, (text, label) in enumerate(zip(texts, labels, strict=True))}


def reviews():
    texts, labels = single_label(150, ("negative", "positive"), noise=0.1)
    marked = [(f"<review_text>\n{text}\n</review_text>\n", label) for text, label in zip(texts, labels, strict=True)]
    return {f"{side}.review": "".join(text for text, label in marked if label == side) for side in set(labels)}


def table(rows, cells, label):
    drawn = np.random.default_rng(0).choice(cells[0], (rows, cells[1])).tolist()
    return "".join(f"{','.join(map(str, row))},{label(row)}\n" for row in drawn)


def patients():
    content = table(60, ([1, 2, 3], 13), lambda row: int(row[0] + row[7] > 4))
    return {"processed.cleveland.data": content, "processed.va.data": content.replace("2,3,", "?,3,")}


FILES = {
    "reuters": newswire,
    "heart": patients,
    "bbc": lambda: class_folders("bbc", ("sport", "tech", "business")),
    "connect-4": lambda: {"connect-4.data": table(200, (list("xob"), 42), lambda row: ["win", "loss"]["o" in row[:2]])},
    "imdb": lambda: class_folders("train", ("neg", "pos")) | class_folders("test", ("neg", "pos"), seed=1),
    "amazon-books": reviews,
    "unbalanced": lambda: {"mammography.csv": table(200, (range(9), 6), lambda row: ["'-1'", "'1'"][row[0] > 7])},
}


@pytest.mark.parametrize("name", FILES)
def test_a_study_learns_its_data_and_writes_both_files(name, tmp_path, monkeypatch):
    monkeypatch.setattr(heart, "_REPEATS", 2)
    for file, content in FILES[name]().items():
        (tmp_path / "data" / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / file).write_text(content)
    findings = run_study(name, str(tmp_path / "data"), str(tmp_path / "out"), Runner())
    record = json.loads((tmp_path / "out/results.json").read_text())
    assert record["results"][0]["micro_f1"] > 0.75
    assert record["chosen"] in [result["method"] for result in record["results"]]
    assert record["answer"] == findings.answer
    assert (tmp_path / "out/report.html").read_text().count("<svg") >= 2


def test_the_simulation_finds_that_a_linear_svm_is_close_to_lda(tmp_path, monkeypatch):
    monkeypatch.setattr(svm_lda_qda, "_REPEATS", 2)
    cases = run_study("svm-lda-qda", None, str(tmp_path), Runner()).record["cases"]
    assert len({case["case"] for case in cases}) == 5
    assert all(case["same label"] > 0.95 for case in cases if case["rules"].endswith("LDA"))


def test_the_simulation_defines_overlap_and_angle_where_it_first_uses_them(tmp_path, monkeypatch):
    monkeypatch.setattr(svm_lda_qda, "_REPEATS", 2)
    findings = run_study("svm-lda-qda", None, str(tmp_path), Runner())
    report = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<h1")[2]
    for shown in (repr(findings).lower(), report.lower()):
        assert shown[shown.index("overlap") :].startswith("overlap is the share of rows")
        assert shown[shown.index("angle") :].startswith("angle between two rules is the arc cosine")


@pytest.mark.parametrize("name", FILES)
def test_the_wrong_folder_or_none_gets_directions(name, tmp_path):
    for data in [str(tmp_path), str(tmp_path / "absent"), *([] if STUDIES[name].sha256 else [None])]:
        with pytest.raises(InputError, match=r"Download it from .* pass --data"):
            run_study(name, data, str(tmp_path / "out"), Runner())
    assert not (tmp_path / "out").exists()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Points the study at a port of this machine, and says what the archive's checksum should be."""
    monkeypatch.setenv("SORTAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    archive = zipped(**{f"reuters/{name}": content for name, content in newswire().items()})
    (tmp_path / "reuters.zip").write_bytes(archive)

    def at(port, content=archive):
        address, sha256 = f"http://127.0.0.1:{port}/reuters.zip", hashlib.sha256(content).hexdigest()
        monkeypatch.setitem(STUDIES, "reuters", STUDIES["reuters"]._replace(address=address, sha256=sha256))

    return at


def test_the_corpus_is_downloaded_once_and_checked(published, tmp_path):
    study = partial(run_study, "reuters", None, str(tmp_path / "out"), Runner())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            published(server.server_port, b"another archive")
            with pytest.raises(InputError, match="does not match its checksum"):
                study()
            published(server.server_port)
            first = study()
        finally:
            server.shutdown()
    assert study().answer == first.answer


def test_offline_the_message_says_how_to_pass_the_data(published, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        published(silent.getsockname()[1])
        with pytest.raises(InputError, match=r"could not be reached.* pass --data with the folder with cats\.txt"):
            run_study("reuters", None, str(tmp_path / "out"), Runner())
