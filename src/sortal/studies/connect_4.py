"""With categorical predictors, how much do the kernel and the coding matter?"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.reports.layout import Section
from sortal.reports.ranking import ranking_section
from sortal.results.comparison import System
from sortal.studies.curves import Point, curves_chart, curves_table, doublings
from sortal.studies.findings import Findings, Gain, gains_table
from sortal.studies.lab import Lab
from sortal.studies.sources import Rows, cells_of, required

_CELLS = [f"{column}{height}" for column in "abcdefg" for height in range(1, 7)]
_SIGNS = {"x": 1, "b": 0, "o": -1}
_KERNELS: dict[str, dict[str, Any]] = {
    "linear": {"method": "svm"},
    "quadratic": {"method": "kernel-svm", "kernel": "poly", "degree": 2, "gamma": 1},
    "radial": {"method": "kernel-svm", "kernel": "rbf"},
}
_CODINGS = {"one-hot": "categorical", "signed": "numeric"}
_SMALLEST, _LARGEST_TUNED, _LARGEST, _FOR_TUNING = 500, 4000, 16_000, 3000
_NOTE = (
    "Every fifth row is held out. The signed coding is −1, 0 or +1 for each square, standardised. Settings are "
    f"tuned on separate training rows at each size up to {_LARGEST_TUNED:,}, and then kept."
)


def read(path: Path) -> tuple[Rows]:
    cells = cells_of(path if path.is_file() else required(path, "connect-4.data"), len(_CELLS) + 1)
    if strange := set(cells[:, :-1].flat) - set(_SIGNS):
        raise InputError(f"In {path}, {min(strange)[:40]!r} is none of x, o and b.")
    boards = pl.DataFrame(np.vectorize(_SIGNS.get)(cells[:, :-1]), _CELLS, orient="row")
    return (Rows(boards, cells[:, -1].tolist()).with_at_least(10, path),)


def run(lab: Lab, rows: Rows) -> Findings:
    is_held_out = np.arange(len(rows)) % 5 == 4
    test, rest = rows.take(np.flatnonzero(is_held_out)), rows.take(np.flatnonzero(~is_held_out)).shuffled(lab.seed)
    spare = min(_FOR_TUNING, len(rest) // 4)
    dev, pool = rest.first(spare), rest.take(np.arange(spare, len(rest)))
    sizes = doublings(_SMALLEST, min(_LARGEST, len(pool)))
    points, largest = [], dict[str, System]()
    for coding, role in _CODINGS.items():
        for kernel, settings in _KERNELS.items():
            name = f"{kernel}, {coding}"
            for size in sizes:
                keywords = settings | (largest[name].settings if size > _LARGEST_TUNED else {}) | {role: _CELLS}
                largest[name] = lab.tested(name, pool.first(size), test, dev=dev, **keywords)
                points.append(Point.of(name, size, largest[name]))

    ranking = lab.compared(list(largest.values()), f"every fifth row, after {sizes[-1]:,}", on_test=True)
    kernels = [Gain.between(ranking, f"{k}, {c}", f"linear, {c}") for k in ("radial", "quadratic") for c in _CODINGS]
    codings = [Gain.between(ranking, f"{kernel}, one-hot", f"{kernel}, signed") for kernel in _KERNELS]
    larger = "kernel" if abs(kernels[0].difference) > max(abs(gain.difference) for gain in codings) else "coding"
    answer = (
        f"The {larger} matters more. With {sizes[-1]:,} one-hot rows, a radial kernel changes the linear SVM's "
        f"accuracy by {kernels[0]}, and a quadratic one by {kernels[2]}. One-hot coding, against signed, changes the "
        f"radial SVM's by {codings[2]} and the linear SVM's by {codings[0]}."
    )
    gains, table = gains_table("What each choice adds", kernels + codings), curves_table("Accuracy", points, "rows")
    chart = curves_chart(points, "Training rows", "Learning curves for each kernel and coding.")
    sections = [Section("Kernel and coding", [chart, _NOTE, gains, table]), ranking_section(ranking)]
    record = {**ranking.to_dict(), "curves": [*map(vars, points)], "gains": [*map(vars, kernels + codings)]}
    return Findings("Connect-4: the kernel and the coding", answer, [table, gains], sections, record)
