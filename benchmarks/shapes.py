"""Tables of awkward shapes, for time and memory: python -m benchmarks.shapes [vectors] [long] [memory] [time]"""

import argparse
import json
import re
import time
import warnings
from functools import cache, partial
from pathlib import Path

import pandas as pd

import sortal
from benchmarks import made_up, processes
from benchmarks.data import TINY, data_file, sized
from benchmarks.processes import ONE_THREAD, Ran, python, scratch
from benchmarks.tables import PEER, judged
from benchmarks.timing import HEADER, Contest, race

_SECONDS = 5
_READING = """
import sys
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_training
read_training(sys.argv[1], None, ReadOptions(), print)
"""
_MAKERS = {
    "long": lambda path: made_up.long_table(path, sized(160_000, 400)),
    "wide": lambda path: made_up.wide_table(path, 60, sized(99_999, 200)),  # With the label, as wide as is read.
    "classes": lambda path: made_up.many_classes(path, sized(20_000, 20)),
}


@cache
def _file(shape: str) -> Path:
    return _MAKERS[shape](scratch() / f"{shape}.csv")


def _train(data: Path, *options: object, model: str = "model") -> Ran:
    output = scratch() / f"{model}.sortal"
    return processes.sortal("train", data, "-o", output, "--threads", 1, *options, **ONE_THREAD)


@cache
def _compile() -> None:
    """So that the compiler's time and memory are not counted."""
    if not TINY:
        _train(made_up.long_table(scratch() / "first.csv", 21_000))
        _train(made_up.vectors(scratch() / "first.csv", 60, 200, 2))


def vectors() -> None:
    data, test = (
        made_up.vectors(scratch() / f"vectors{seed}.csv", rows, sized(384, 100), sized(31, 3), seed)
        for seed, rows in enumerate((sized(310, 60), sized(1550, 60)))
    )

    def accuracy(*_: Ran) -> str:
        return f"accuracy {sortal.load(scratch() / 'model.sortal').evaluate(test).accuracy:.3f}"

    peer = partial(_train, data_file("trec"), model="peer")
    peer()
    timing = race(Contest(partial(_train, data), peer, accuracy, slow=TINY), 3)
    print(f"{'':40}{HEADER}\n{'310 × 384, trec (at least 0.5)':40}{timing}")


def long() -> None:
    _compile()
    test = made_up.long_table(scratch() / "test.csv", sized(200_000, 100), seed=1)
    seconds, truth = _train(_file("long")).seconds, pd.read_csv(test)["label"].tolist()
    model = sortal.load(scratch() / "model.sortal")
    _, loss, _ = judged(seconds, model.labels, model.predict_proba(test), truth)
    _, its_loss, its_seconds = judged(
        *json.loads(python("-c", PEER, "CatBoost", _file("long"), test, **ONE_THREAD).out), truth
    )
    print(
        f"160,000 × 13: CatBoost's {its_seconds:.1f} s over {seconds:.1f} s is {its_seconds / seconds:.2f} "
        f"(at least 1); log loss {loss:.4f} (at most {its_loss:.4f})"
    )


def memory() -> None:
    _compile()
    for shape, limit in (("long", "200MB"), ("long", "750MB"), ("wide", "500MB")):
        said = f"{shape}, --memory {limit}:"
        try:
            ran = _train(_file(shape), "--memory", limit)
        except RuntimeError as refusal:
            if not (advice := re.search(r"Raise --memory to (\S+B)", str(refusal))):
                raise
            said, ran = f"{said} refused; with the advised {advice[1]},", _train(_file(shape), "--memory", advice[1])
        print(f"{said} a peak of {ran.peak / 1e6:.0f} MB{' in shards' * ('in shards' in ran.notices)}", flush=True)


def time_limit() -> None:
    _compile()
    for shape in ("long", "wide"):
        reading, ran = python("-c", _READING, _file(shape)).seconds, _train(_file(shape), "--time-limit", _SECONDS)
        most = 2 * _SECONDS + reading
        print(f"{shape}, --time-limit {_SECONDS}: {ran.seconds:.1f} s (at most {most:.1f}, with {reading:.1f} to read)")
    started = time.perf_counter()
    with warnings.catch_warnings():  # The notice ends the run, whose fit would take minutes.
        warnings.filterwarnings("error", "The time limit cannot be kept")
        try:
            sortal.train(_file("classes"), time_limit=_SECONDS, threads=1)
            outcome = "done"
        except sortal.SortalWarning as notice:
            outcome = str(notice)
    print(f"20,000 classes, --time-limit {_SECONDS}, after {time.perf_counter() - started:.1f} s: {outcome}")


PARTS = {"vectors": vectors, "long": long, "memory": memory, "time": time_limit}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    warnings.simplefilter("ignore")
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()
