"""Do linear SVM and LDA, and degree-2 SVM and QDA, converge as the classes overlap?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from scipy.stats import multivariate_normal, t

from sortal.arrays import Array
from sortal.estimators import CovarianceSVMClassifier, KernelSVMClassifier, LDAClassifier, QDAClassifier
from sortal.reports.figures import FULL, GREY, PALETTE, Chart, add_legend, drawing
from sortal.reports.layout import Section
from sortal.studies.curves import Point, draw_lines, lines_of
from sortal.studies.findings import Findings
from sortal.studies.lab import Lab
from sortal.wording.display import Table

_ROWS_A_CLASS, _NEW_ROWS_A_CLASS, _REPEATS = 200, 2000, 20
_TILTED, _CROSSED = np.array([[2, 1.1], [1.1, 1]]), np.array([[1.2, 0.2], [0.2, 2.0]])
_DIRECTION = np.array([1.0, 0.0])
_GAPS = (0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6)
_PAIRS = (("linear SVM", "LDA"), ("covariance SVM", "LDA"), ("degree-2 SVM", "QDA"))
_TERMS = (
    "Overlap is the share of rows that even the best possible rule gets wrong: 0% for classes far apart, and 50% for "
    "identical ones. The angle between two rules is the arc cosine of the correlation of their scores: 0° for the "
    "same rule, and 90° for unrelated ones."
)
_NOTE = (
    f"Each point is the mean of {_REPEATS} draws of {_ROWS_A_CLASS} rows a class, judged on new rows, with C = 1. "
    "Shared labels are near 100% wherever few rows lie near a boundary, so the angle is the keener measure. "
    "The linear rules are drawn with equal covariances, and the quadratic ones with unequal."
)


@dataclass(frozen=True)
class _Case:
    """Two Gaussian classes in the plane, with their means `gap` apart."""

    equal: bool
    gap: float

    @property
    def classes(self) -> list[Any]:
        half, other = self.gap / 2 * _DIRECTION, _TILTED if self.equal else _CROSSED
        return [multivariate_normal(-half, _TILTED), multivariate_normal(half, other)]

    def draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Array]:
        return np.vstack([one.rvs(rows, random_state=random) for one in self.classes]), np.repeat([0, 1], rows)

    def overlap(self, random: np.random.Generator) -> float:
        points = self.draw(25 * _NEW_ROWS_A_CLASS, random)[0]
        densities = np.array([one.pdf(points) for one in self.classes])
        return float((densities.min(axis=0) / densities.sum(axis=0)).mean())

    def fit(self, points: Array, classes: Array) -> dict[str, Any]:
        rules: dict[str, Any] = {
            "QDA": QDAClassifier(0),
            "degree-2 SVM": KernelSVMClassifier("poly", gamma=0.25, degree=2, n_jobs=1),
        }
        if self.equal:
            rules = {"LDA": LDAClassifier(0), "linear SVM": KernelSVMClassifier("linear", n_jobs=1)}
            rules["covariance SVM"] = CovarianceSVMClassifier(shrinkage=0)
        return {name: rule.fit(points, classes) for name, rule in rules.items()}


_CASES = {
    "1. Equal, heavy overlap": _Case(True, 1),
    "2. Equal, light overlap": _Case(True, 4.5),
    "3. Unequal, moderate overlap": _Case(False, 2.5),
    "4. Unequal, extreme overlap": _Case(False, 0.25),
    "5. Unequal, light overlap": _Case(False, 5.5),
}


def run(lab: Lab) -> Findings:
    random = np.random.default_rng(lab.seed)
    lab.runner.progress.start("Simulating", 2 * len(_GAPS) + len(_CASES))
    swept = [pair for equal in (True, False) for gap in _GAPS for pair in _likeness(_Case(equal, gap), random, lab)]
    shares, angles = zip(*swept, strict=True)
    rows = [
        (title, share.line, share.at, share.value, f"{angle.value:.1f}°")
        for title, case in _CASES.items()
        for share, angle in _likeness(case, random, lab)
    ]

    sentences = []
    for (pair, line), labels in zip(lines_of(angles).items(), lines_of(shares).values(), strict=True):
        apart, closest, mixed = line[0], min(line, key=lambda point: point.value), line[-1]
        trend = "are closest at a middling overlap" if closest.interval[1] < apart.interval[0] else "do not converge"
        trend = "converge" if mixed.interval[1] < apart.interval[0] else trend
        points = dict.fromkeys((apart, closest, mixed))
        steps = ", ".join(f"{p.value:.1f}° ± {p.interval[1] - p.value:.1f} at {p.at:.0%} overlap" for p in points)
        sentences.append(
            f"The {pair} {trend}. Their angle is {steps}, where they give the same label to "
            f"{labels[-1].value:.1%} of rows."
        )
    table = Table("The five cases", ("case", "rules", "overlap", "same label", "angle"), rows)
    sections = [
        Section("Boundaries", [_boundaries(random), table]),
        Section("Agreement against overlap", [_agreement(shares, angles), _NOTE]),
    ]
    record: dict[str, Any] = {"same_label": [*map(vars, shares)], "angle": [*map(vars, angles)]}
    record["cases"] = [dict(zip(table.headers, row, strict=True)) for row in rows]
    return Findings("How SVMs relate to LDA and QDA", " ".join(sentences), [table], sections, record, terms=_TERMS)


def _likeness(case: _Case, random: np.random.Generator, lab: Lab) -> list[tuple[Point, Point]]:
    """For each pair of rules: the share of new rows that get the same label, and the angle between them."""
    overlap, found = case.overlap(random), dict[str, list[tuple[float, float]]]()
    for _ in range(_REPEATS):
        rules, new = case.fit(*case.draw(_ROWS_A_CLASS, random)), case.draw(_NEW_ROWS_A_CLASS, random)[0]
        scores = {name: rule.decision_function(new) for name, rule in rules.items()}
        for first, second in (pair for pair in _PAIRS if pair[0] in rules):
            ours, theirs = scores[first], scores[second]
            cosine = np.corrcoef(ours, theirs)[0, 1] if ours.std() else 0
            measures = float(np.mean((ours > 0) == (theirs > 0))), float(np.degrees(np.arccos(min(cosine, 1))))
            found.setdefault(f"{first} and {second}", []).append(measures)
    lab.runner.progress.advance()

    def mean(pair: str, values: Array) -> Point:
        half = float(t.isf(0.025, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))
        return Point(pair, overlap, float(values.mean()), (float(values.mean()) - half, float(values.mean()) + half))

    return [(mean(pair, np.array(draws)[:, 0]), mean(pair, np.array(draws)[:, 1])) for pair, draws in found.items()]


def _boundaries(random: np.random.Generator) -> Chart:
    looks = {"LDA": ("black", "-"), "QDA": ("black", "-"), "covariance SVM": (PALETTE[2], ":")}
    looks |= dict.fromkeys(("linear SVM", "degree-2 SVM"), (PALETTE[3], "--"))
    across, up = np.meshgrid(np.linspace(-6.5, 6.5, 120), np.linspace(-4.5, 4.5, 90))
    with drawing(FULL, 4.6) as figure:
        *panels, spare = figure.subplots(2, 3).ravel()
        for axes, (title, case) in zip(panels, _CASES.items(), strict=True):
            points, classes = case.draw(_ROWS_A_CLASS, random)
            for label, marker in enumerate("o^"):
                axes.plot(*points[classes == label].T, marker, color=PALETTE[label], markersize=2, alpha=0.45)
            for name, rule in case.fit(points, classes).items():
                scores = rule.decision_function(np.column_stack([across.ravel(), up.ravel()])).reshape(up.shape)
                axes.contour(across, up, scores, [0], colors=looks[name][0], linestyles=looks[name][1], zorder=3)
            axes.set(title=title, xticks=[], yticks=[], xlim=(-6.5, 6.5), ylim=(-4.5, 4.5))
            axes.spines[:].set(visible=True, color=GREY)
        names = {"LDA": "LDA or QDA", "linear SVM": "Linear or degree-2 SVM", "covariance SVM": "Covariance SVM"}
        spare.legend([Line2D([], [], c=looks[k][0], ls=looks[k][1]) for k in names], names.values(), loc="center")
        spare.axis("off")
        return Chart.of(figure, "One draw of each case, with equal or unequal covariances, and each rule's boundary.")


def _agreement(shares: Sequence[Point], angles: Sequence[Point]) -> Chart:
    with drawing(FULL, 3.8) as figure:
        titles = ("Angle between the rules, in degrees", "Share of new rows with the same label")
        for axes, points, title in zip(figure.subplots(1, 2), (angles, shares), titles, strict=True):
            lines = draw_lines(axes, points)
            axes.set(title=title, xlabel="Overlap")
        add_legend(axes, lines, list(lines_of(shares)), columns=3)
        return Chart.of(figure, "How alike each SVM and its Gaussian counterpart are. Bands are 95% intervals.")
