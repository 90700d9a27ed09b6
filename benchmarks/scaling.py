"""Training beyond memory, beside the in-memory fit: python -m benchmarks.scaling [--documents N,N...]"""

import argparse
import json
from pathlib import Path

import numpy as np

import sortal
from benchmarks import processes
from benchmarks.data import TINY, data_file, read

_CHARACTERS = 520
# Excerpts of one text overlap, so they are a group. With trigrams, the fit in memory would need over 20 GB.
_OPTIONS = ("--group", "source", "--features", "words+bigrams", "--json")


def excerpts(name: str, count: int, path: Path) -> Path:
    """Each is cut from a random place in a training text, and takes its label. The file is sorted by class."""
    (texts, labels), random = read(data_file(name)), np.random.default_rng(0)
    rows = sorted(random.integers(len(texts), size=count).tolist(), key=labels.__getitem__)

    def excerpt(row: int, share: float) -> str:
        start = texts[row].find(" ", int(share * len(texts[row]))) + 1
        return " ".join([texts[row]] * (2 + _CHARACTERS // (len(texts[row]) + 1)))[start : start + _CHARACTERS]

    with path.open("w", encoding="utf-8") as lines:
        for row, share in zip(rows, random.random(count).tolist(), strict=True):
            lines.write(json.dumps({"text": excerpt(row, share), "label": labels[row], "source": row}) + "\n")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", default="2000" if TINY else "250000,500000,1000000,2000000")
    parser.add_argument("--memory", default="10MB" if TINY else "2GB")
    parser.add_argument("--peer-memory", default="64GB", help="the limit that keeps each size in memory")
    parser.add_argument("--no-peer", action="store_true", help="leave out the fits in memory")
    arguments, model = parser.parse_args(), processes.scratch() / "model.sortal"
    counts = [int(count) for count in arguments.documents.split(",")]
    print("| Documents | File | `--memory` | Held | Seconds | Peak | Features | Test accuracy |\n" + "|---" * 8 + "|")
    for count in counts:
        data = excerpts("imdb", count, processes.scratch() / "excerpts.jsonl")
        for memory in [arguments.memory] + [arguments.peer_memory] * (not arguments.no_peer):
            ran = processes.sortal("train", data, "-o", model, "--memory", memory, *_OPTIONS)
            held = "in shards" if "in shards" in ran.notices else "in memory"
            accuracy = sortal.load(model).evaluate(data_file("imdb", "test")).accuracy
            print(
                f"| {count:,} | {data.stat().st_size / 1e9:.2f} GB | {memory} | {held} | {ran.seconds:.0f} | "
                f"{ran.peak / 1e9:.2f} GB | {json.loads(ran.out)['features']:,} | {accuracy:.4f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
