"""The public data sets that the benchmarks read in place."""

import gzip
import json
import os
import sys
from pathlib import Path

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

SHARED = Path(os.environ.get("SORTAL_SHARED", Path(__file__).parents[2] / "shared"))


def data_file(name: str, part: str = "train") -> Path:
    path = SHARED / "data" / name / f"{part}.jsonl.gz"
    if not path.exists():
        sys.exit(f"{path} is absent. Set SORTAL_SHARED to the folder of public data sets.")
    return path


def read(path: Path) -> tuple[list[str], list[list[str]]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["labels"] if "labels" in row else [row["label"]] for row in rows]


def label_matrix(labels: list[list[str]]) -> np.ndarray:
    """A column for each one-against-the-rest problem, so a binary task has one."""
    matrix = MultiLabelBinarizer().fit_transform(labels)
    return matrix[:, 1:] if matrix.shape[1] == 2 else matrix
