"""The public data sets that the benchmarks read in place."""

import gzip
import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

SHARED = Path(os.environ.get("SORTAL_SHARED", Path(__file__).parents[2] / "shared"))
TINY = bool(os.environ.get("SORTAL_BENCH_TINY"))
"""Set by `benchmarks.tiny`, which only checks that each benchmark still runs."""

_ALL_SETS = ("reuters", "ohsumed", "goemotions", "cooking", "20newsgroups", "imdb", "banking77", "trec")
TEXT_SETS = ("reuters", "imdb") if TINY else (*_ALL_SETS, "de-germeval2018")


def sized(full: int, tiny: int) -> int:
    return tiny if TINY else full


def shared_file(name: str) -> Path:
    path = SHARED / "data" / name
    if not path.exists():
        sys.exit(f"{path} is absent. Set SORTAL_SHARED to the folder of public data sets.")
    return path


def data_file(name: str, part: str = "train") -> Path:
    return shared_file(f"{name}/{part}.jsonl.gz")


def read(path: Path) -> tuple[list[str], list]:
    """The texts, and for each a label, or a list of them if the set is multi-label."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row.get("labels", row.get("label")) for row in rows]


def first_of_each(texts, labels, seed, most=10):
    """The texts and labels of the first `most` rows of each class, after a shuffle."""
    rows, seen, kept = list(zip(texts, labels, strict=True)), Counter(), []
    random.Random(seed).shuffle(rows)
    for row in rows:
        seen[row[1]] += 1
        kept += [row] * (seen[row[1]] <= most)
    return [text for text, _ in kept], [label for _, label in kept]


def write(path: Path, texts, labels) -> Path:
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as lines:
        for text, label in zip(texts, labels, strict=True):
            lines.write(json.dumps({"text": text, "labels" if isinstance(label, list) else "label": label}) + "\n")
    return path


def cells(name: str) -> list[list[str]]:
    """Of a comma-separated table with no header."""
    path = shared_file(name)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="ascii") as lines:
        return [[cell.strip() for cell in line.split(",")] for line in lines if "," in line]


def as_lists(labels: list) -> list[list[str]]:
    return [label if isinstance(label, list) else [label] for label in labels]
