"""Made-up tables of awkward shapes, each written as a CSV file with a `label` column."""

from pathlib import Path

import numpy as np


def write_table(path: Path, columns: dict) -> Path:
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True)
    path.write_text("".join(f"{','.join(map(str, row))}\n" for row in (columns, *rows)), encoding="utf-8")
    return path


def _numbers(path: Path, matrix: np.ndarray, classes: np.ndarray) -> Path:
    columns = {f"x{place}": cells for place, cells in enumerate(matrix.T.round(4))}
    return write_table(path, columns | {"label": [f"c{one}" for one in classes]})


def vectors(path: Path, rows: int, width: int = 384, count: int = 31, seed: int = 0) -> Path:
    """Like sentence embeddings: of unit length, with most of their spread in a few directions."""
    world, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    mixing = world.normal(size=(width, width)) / np.sqrt(np.arange(1, width + 1))[:, None]
    classes = np.arange(rows) % count
    matrix = (0.4 * world.normal(size=(count, width))[classes] + random.normal(size=(rows, width))) @ mixing
    return _numbers(path, matrix / np.linalg.norm(matrix, axis=1, keepdims=True), classes)


def long_table(path: Path, rows: int, seed: int = 0) -> Path:
    """Nine numbers and four categories, whose effects on two classes bend and interact."""
    world, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    x, sizes = random.normal(size=(9, rows)), (3, 8, 25, 120)
    codes = [(size * random.random(rows) ** 2).astype(int) for size in sizes]
    own = [world.normal(size=size)[code] for size, code in zip(sizes, codes, strict=True)]
    odds = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + (x[4] > 0.5) * x[5] + own[0] * x[6] + 0.5 * own[1] * own[2]
    labels = np.where(odds + 0.5 * own[3] + random.logistic(size=rows) > 0.5, "yes", "no")
    x[5], x[8] = np.exp(x[5]), (40 + 12 * x[8]).round()
    columns = {f"x{place}": cells for place, cells in enumerate(x.round(3))}
    columns |= {f"kind{place}": [f"k{one}" for one in code] for place, code in enumerate(codes)}
    return write_table(path, columns | {"label": labels})


def wide_table(path: Path, rows: int, width: int) -> Path:
    """Like gene expression: two classes, which differ in one column of a hundred."""
    classes, matrix = np.arange(rows) % 2, np.random.default_rng(0).normal(size=(rows, width))
    matrix[:, ::100] += classes[:, None]
    return _numbers(path, matrix, classes)


def many_classes(path: Path, count: int, rows_each: int = 3) -> Path:
    random, classes = np.random.default_rng(0), np.arange(count * rows_each) % count
    return _numbers(path, random.normal(size=(count, 13))[classes] + random.normal(0, 0.3, (len(classes), 13)), classes)
