"""Exported graphs beside their models, and a read-only install's start: python -m benchmarks.shipping [PART...]"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

import sortal as package
from benchmarks.data import SHARED, TEXT_SETS, TINY, data_file, read, sized
from benchmarks.encoders import ENCODER
from benchmarks.parts import run_parts
from benchmarks.processes import python, scratch, sortal
from benchmarks.timing import timed
from sortal.exporting.inputs import code_points
from sortal.exporting.onnx_file import ExportedGraph
from sortal.reading.raw.options import ReadOptions
from sortal.runners.threads import Runner
from tests.made_up import QUICK, single_label
from tests.read_only import WITHOUT_PRIVILEGE, read_only

HANDLER = Path(__file__).parents[1] / "examples/python/handler.py"


def _agreement(name: str, train, test, **options) -> None:
    model = package.train(train, **options)
    graph = ExportedGraph({"": model.pipeline})
    found = graph.agreement(test, ReadOptions(), Runner())
    print(f"{name}, {len(graph.content) / 1e6:.1f} MB: {found.sentence()}", flush=True)


def texts() -> None:
    for name in TEXT_SETS:
        _agreement(name, data_file(name), data_file(name, "test"))
    reviews, labels = read(data_file("zh-online-shopping", "all"))
    _agreement("zh-online-shopping", {"text": reviews[::5], "label": labels[::5]}, reviews[1::5])


def tables() -> None:
    for test in sorted(SHARED.glob("data/*tables/*/test.csv.gz")):
        _agreement(test.parent.name, test.with_name("train.csv.gz"), test)


def encoders() -> None:
    for name in ("banking77",) if TINY else ("banking77", "de-germeval2018"):
        _agreement(f"{name} with an encoder", data_file(name), data_file(name, "test"), encoder=ENCODER)


def speed() -> None:
    import onnxruntime

    model, graph, new = scratch() / "model.sortal", scratch() / "model.onnx", read(data_file("banking77", "test"))[0]
    sortal("train", data_file("banking77"), "-o", model)
    sortal("export", model, "-o", graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    each = median(timed(lambda text=text: session.run(None, {"text": code_points([text])}))[1] for text in new)
    print(f"One Banking77 text on one thread: {1000 * each:.2f} ms (at most 0.5)")
    row = json.dumps({"text": new[0]})
    rounds = [
        (python(HANDLER, graph, row).seconds, sortal("predict", model, "--string", new[0]).seconds)
        for _ in range(sized(9, 1))
    ]
    ours, usual = map(median, zip(*rounds, strict=True))
    print(f"From starting Python to the first answer: {ours:.2f} s, {usual / ours:.1f} times as fast (at least 2)")
    if not TINY:
        python(
            "-m", "pip", "install", "-q", "--target", scratch() / "client", "-r", HANDLER.with_name("requirements.txt")
        )
        size = sum(path.stat().st_size for path in (graph, *(scratch() / "client").rglob("*")) if path.is_file())
        print(f"All that must be installed, with the model: {size / 1e6:.0f} MB (under 250)")


def locked() -> None:
    model = scratch() / "model.sortal"
    package.train(*single_label(), **QUICK).save(model)
    sortal("prepare")
    ordinary, frozen = scratch() / "ordinary", scratch() / "locked"

    def seconds_to_predict(install: Path) -> float:
        usual = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        own = dict.fromkeys(("PYTHONPATH", "HOME", "XDG_CACHE_HOME"), str(install))
        command = [*WITHOUT_PRIVILEGE, sys.executable, "-m", "sortal", "predict", model, "--string", "a text"]
        return timed(lambda: subprocess.run(command, env=usual | own, capture_output=True, check=True))[1]

    for install in (ordinary, frozen):
        shutil.copytree(Path(package.__file__).parent, install / "sortal")
    with read_only(frozen):
        rounds = [(seconds_to_predict(frozen), seconds_to_predict(ordinary)) for _ in range(sized(9, 1))]
    ours, usual = map(median, zip(*rounds, strict=True))
    print(f"The first prediction, read-only: {ours:.2f} s, which is {ours / usual:.2f} times an ordinary install's")


def main() -> None:
    run_parts(texts, tables, encoders, speed, locked)


if __name__ == "__main__":
    main()
