"""Run every benchmark once on small made-up data, so that none rots: python -m benchmarks.tiny"""

import gzip
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.data import write
from benchmarks.processes import python, scratch
from tests.tiny_encoder import write_encoder

_MULTI_LABEL = ("reuters", "goemotions", "cooking", "medline-mesh")
_SINGLE_LABEL = ("20newsgroups", "banking77", "trec", "clinc150", "bbc", "sms-spam", "zh-online-shopping")
_SINGLE_LABEL += ("hwu64", "tweeteval-emotion")
_RANDOM = np.random.default_rng(0)


def _texts(topics: list[list[int]]) -> list[str]:
    def text(row: list[int]) -> str:
        hints = [f"t{topic}x{word}" for topic in row for word in _RANDOM.integers(4, size=8)]
        return " ".join([*hints, *(f"w{word}" for word in _RANDOM.integers(60, size=8))])

    return list(map(text, topics))


def _write_texts(folder: Path) -> None:
    for name in (*_MULTI_LABEL, *_SINGLE_LABEL, "job-titles", "imdb"):
        (folder / name).mkdir(parents=True)
        for part in ("train", "test", "all"):
            if name in _MULTI_LABEL:
                topics = [sorted(set(row)) for row in _RANDOM.integers(12, size=(400, 2)).tolist()]
                labels = [[f"tag{topic}" for topic in row] for row in topics]
            else:
                topics = _RANDOM.integers(2 if name == "imdb" else 3, size=(300, 1)).tolist()
                labels = [f"class{topic}" for (topic,) in topics]
            write(folder / name / f"{part}.jsonl.gz", _texts(topics), labels)


def _write_screening(folder: Path) -> None:
    (folder / "screening").mkdir()
    topics = (_RANDOM.random((200, 1)) < 0.1).astype(int).tolist()
    write(folder / "screening/ace.jsonl.gz", _texts(topics), [("exclude", "include")[topic] for (topic,) in topics])


def _write_tables(folder: Path) -> None:
    def save(name: str, rows: list, between: str = ",") -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = "".join(f"{between.join(map(str, row))}\n" for row in rows).encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    def numbers(columns: int, classes: tuple[str, str]) -> list:
        picks = (_RANDOM.random(200) < 0.3).tolist()
        return [[*_RANDOM.normal(4 * pick, 1, columns).round(3).tolist(), classes[pick]] for pick in picks]

    save("heart-disease/processed.cleveland.data", numbers(13, ("0", "1")))
    save("mammography/mammography.csv", numbers(6, ("'-1'", "'1'")))
    for part in ("train", "test"):
        save(f"tables/telco-churn/{part}.csv.gz", [["a", "b", "label"], *numbers(2, ("No", "Yes"))])
        topics = _RANDOM.integers(20, size=(200, 1)).tolist()
        recalls = [
            [text, f"c{topic % 2}", f"p{topic}", f"k{topic % 2}", f"h{topic % 4}"]
            for text, (topic,) in zip(_texts(topics), topics, strict=True)
        ]
        header = ["title", "product_category", "product", "hazard_category", "hazard"]
        save(f"food-recalls/{part}.csv.gz", [header, *recalls])
    boards = _RANDOM.choice(["b", "o", "x"], (300, 42)).tolist()
    save("connect-4/connect-4.data.gz", [[*board, "win" if "x" in board[:2] else "loss"] for board in boards])
    for part in ("data", "test"):
        save(f"adult/adult.{part}.gz", numbers(14, ("<=50K", ">50K")))
    for part in ("train", "test"):
        tags = [sorted(set(row)) for row in _RANDOM.integers(10, size=(200, 2)).tolist()]
        rows = [[",".join(map(str, row)), *(f"{tag + 1}:1" for tag in row)] for row in tags]
        save(f"delicious/{part}.svm.gz", rows, " ")


def main() -> None:
    _write_texts(scratch() / "data")
    _write_screening(scratch() / "data")
    _write_tables(scratch() / "data")

    own = {"SORTAL_BENCH_ENCODER": str(write_encoder(scratch() / "encoder")), "SORTAL_CACHE": "off"}

    def run(benchmark: list[str]) -> None:
        name, *arguments = benchmark
        ran = python("-m", f"benchmarks.{name}", *arguments, SORTAL_SHARED=str(scratch()), SORTAL_BENCH_TINY="1", **own)
        if not ran.out.strip():
            sys.exit(f"benchmarks.{name} printed nothing.")
        print(f"benchmarks.{name} runs.", flush=True)

    others = [
        [name]
        for name in (
            "speed",
            "limits",
            "edges",
            "trust",
            "serving",
            "scaling",
            "tables",
            "estimates",
            "wide",
            "shipping",
            "shapes",
            "labelling",
            "classes",
            "levels",
        )
    ]
    others.append(["encoders", "few", "whole", "estimates", "--only", "banking77", "--no-script"])
    with ThreadPoolExecutor(2) as pool:  # No time is read, so they may share the machine.
        list(pool.map(run, [*others, ["quality", "--chart", str(scratch() / "chart.svg")]]))


if __name__ == "__main__":
    main()
