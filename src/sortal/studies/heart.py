"""Do kernel densities beat Gaussian ones, and how much does the bandwidth matter?"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax
from scipy.stats import norm

from sortal.arrays import Array
from sortal.estimators import KernelDensityClassifier
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.output.public import Evaluation
from sortal.reports.figures import FULL, Chart, drawing, series
from sortal.reports.layout import Section
from sortal.reports.probabilities import probabilities_section
from sortal.reports.ranking import ranking_section
from sortal.results.comparison import System
from sortal.studies.curves import Point, curves_chart
from sortal.studies.findings import Findings, Gain
from sortal.studies.lab import Lab
from sortal.studies.sources import Rows, cells_of, find, required
from sortal.targets.kinds import SINGLE_LABEL
from sortal.wording.display import Table
from sortal.wording.figures import interval_text

_COLUMNS: tuple[str, ...] = ("age", "sex", "chest pain", "blood pressure", "cholesterol", "blood sugar", "resting ECG")
_COLUMNS += ("top heart rate", "angina", "ST depression", "ST slope", "vessels", "thallium")
_CATEGORICAL = (1, 2, 5, 6, 8, 10, 11, 12)
_NUMERIC = tuple(place for place in range(len(_COLUMNS)) if place not in _CATEGORICAL)
_ZERO_IS_MISSING = (3, 4)
_CLASSES = ("disease", "healthy")
_SITES = {"Budapest": "hungarian", "Switzerland": "switzerland", "Long Beach": "va"}
_METHODS = ("svm", "kernel-svm", "covariance-svm", "kde", "lda", "qda", "knn")
_SCALES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16)
_FOLDS, _REPEATS = 10, 5
_SCHEME = f"{_FOLDS}-fold, repeated {_REPEATS} times"
_ROLES: dict[str, Any] = {
    "numeric": [_COLUMNS[place] for place in _NUMERIC],
    "categorical": [_COLUMNS[place] for place in _CATEGORICAL],
    "positive": _CLASSES[0],
}


def read(path: Path) -> tuple[Rows, dict[str, Rows]]:
    cleveland = path if path.is_file() else required(path, "processed.cleveland.data")
    others = {site: find(cleveland.parent, f"processed.{name}.data") for site, name in _SITES.items()}
    return _site(cleveland).with_at_least(_FOLDS, path), {site: _site(file) for site, file in others.items() if file}


def _site(path: Path) -> Rows:
    cells = cells_of(path, len(_COLUMNS) + 1)
    cells = np.where(cells == "?", np.nan, cells).astype(float)
    cells[:, _ZERO_IS_MISSING] = np.where(cells[:, _ZERO_IS_MISSING] == 0, np.nan, cells[:, _ZERO_IS_MISSING])
    return Rows(cells[:, :-1], [_CLASSES[int(grade == 0)] for grade in cells[:, -1]])


def run(lab: Lab, cleveland: Rows, sites: dict[str, Rows]) -> Findings:
    table, systems = _named(cleveland), []
    for method in _METHODS:
        keywords = {"method": method, "folds": _FOLDS, **_ROLES}
        parts = [lab.validated(method, table, repeat=repeat, **keywords) for repeat in range(_REPEATS)]
        systems.append(lab.pooled(parts, [part.evaluation.judged.rows for part in parts], cleveland.groups))
    ranking = lab.compared(systems, _SCHEME)

    lab.runner.progress.start("Varying the bandwidth")
    by_scale = {s: _repeated(lab, f"bandwidth × {s:g}", cleveland, partial(_by_kernels, s)) for s in _SCALES}
    gaussian = _repeated(lab, "Gaussian densities", cleveland, _by_gaussians)
    gain = Gain.between(lab.compared([by_scale[1], gaussian], _SCHEME), by_scale[1].method, gaussian.method)
    points = [Point.of("Kernel densities", scale, system) for scale, system in by_scale.items()]
    worst, best = (pick(points, key=lambda point: point.value) for pick in (min, max))
    points += [Point.of("Gaussian densities", scale, gaussian) for scale in _SCALES]
    elsewhere = _other_sites(lab, table, sites)

    verb = gain.worded("beat", "cannot be told apart from", "are behind")
    answer = (
        f"With Silverman's bandwidth, kernel densities {verb} Gaussian ones: their gain in accuracy is {gain}. "
        f"Across bandwidths from 1/16 to 16 times that, accuracy runs from {worst} at {worst.at:g} times "
        f"to {best} at {best.at:g} times. Of the tuned methods, {ranking.verdict}"
    )
    caption = "Naive Bayes with either kind of density. Both use the same frequencies for the categorical columns."
    sections = [
        Section("Densities", [curves_chart(points, "Bandwidth, over Silverman's", caption), _densities(cleveland)]),
        ranking_section(ranking, "Seven tuned methods"),
        probabilities_section({system.method: system.evaluation for system in ranking.results}),
        Section("Other hospitals", [_SITES_NOTE, elsewhere] if sites else []),
    ]
    record = {**ranking.to_dict(), "gains": [vars(gain)], "curves": [*map(vars, points)]}
    record["other_sites"] = [dict(zip(elsewhere.headers, row, strict=True)) for row in elsewhere.rows if sites]
    tables = [ranking.ranking_table(), *([elsewhere] if sites else [])]
    return Findings("Heart disease: kernel densities against Gaussian ones", answer, tables, sections, record)


_SITES_NOTE = (
    "Each method is tuned on all of Cleveland. The other sites leave many cells empty and have other shares of "
    "disease. A cholesterol or blood pressure of 0 is read as missing."
)


def _named(rows: Rows) -> Rows:
    return Rows({name: rows.inputs[:, place] for place, name in enumerate(_COLUMNS)}, rows.labels)


def _repeated(lab: Lab, name: str, rows: Rows, log_joints: Callable[[Rows, Array], Array]) -> System:
    truth, parts = csr_array(np.array(rows.labels)[:, None] == _CLASSES), []
    for repeat in range(_REPEATS):
        chances = np.zeros(truth.shape)
        for fold in rows.folds(_FOLDS, lab.seed + repeat):
            chances[fold.held_out] = softmax(log_joints(rows.take(fold.training), rows.inputs[fold.held_out]), axis=1)
        answers = Answers(csr_array(chances.argmax(axis=1)[:, None] == (0, 1)), csr_array(chances))
        evaluation = Evaluation.of(Scorecard(truth, answers, SINGLE_LABEL, 0), _CLASSES, 2, "accuracy", seed=lab.seed)
        parts.append(System(name, {}, None, evaluation))
    return lab.pooled(parts, [rows.groups] * _REPEATS, rows.groups)


def _fitted(rows: Rows, scale: float = 1) -> Any:
    return KernelDensityClassifier(bandwidth_scale=scale, categorical=_CATEGORICAL).fit(rows.inputs, rows.labels)


def _by_kernels(scale: float, training: Rows, cells: Array) -> Array:
    return np.asarray(_fitted(training, scale).predict_log_proba(cells))


def _by_gaussians(training: Rows, cells: Array) -> Array:
    """The density classifier with its numeric cells hidden, and a normal density for each of those."""
    logs = _by_kernels(1, training, np.where(np.isin(range(len(_COLUMNS)), _NUMERIC), np.nan, cells))
    for place, label in enumerate(_CLASSES):
        logs[:, place] += np.nansum(norm.logpdf(cells[:, _NUMERIC], *_moments(training, label)), axis=1)
    return logs


def _moments(rows: Rows, label: str) -> tuple[Array, Array]:
    own = rows.inputs[np.array(rows.labels) == label][:, _NUMERIC]
    return np.nanmean(own, axis=0), np.maximum(np.nanstd(own, axis=0, ddof=1), 1e-6)


def _densities(rows: Rows) -> Chart:
    fitted = _fitted(rows)
    with drawing(FULL, 4.6) as figure:
        *panels, spare = figure.subplots(2, 3).ravel()
        for at, (axes, column) in enumerate(zip(panels, _NUMERIC, strict=True)):
            cells = rows.inputs[:, column]
            points = np.linspace(np.nanmin(cells), np.nanmax(cells), 150)
            for place, label in enumerate(_CLASSES):
                colour, (means, spreads) = series(1 - place)["color"], _moments(rows, label)
                axes.plot(points, fitted.class_densities(column, points)[:, place], c=colour, label=f"{label}, kernel")
                normal = norm.pdf(points, means[at], spreads[at])
                axes.plot(points, normal, c=colour, ls=":", label=f"{label}, Gaussian")
            axes.set(title=_COLUMNS[column], yticks=[])
        spare.axis("off")
        spare.legend(*panels[0].get_legend_handles_labels(), loc="center")
        return Chart.of(figure, "Each class's density on the numeric columns, by kernels and as a Gaussian.")


def _other_sites(lab: Lab, cleveland: Rows, sites: dict[str, Rows]) -> Table:
    rows = []
    for method in _METHODS if sites else ():
        model = lab.trained(method, cleveland, method=method, **_ROLES)
        for site, test in sites.items():
            found = lab.evaluated(site, model, _named(test))
            rows.append((site, method, found.accuracy, interval_text(found.intervals["accuracy"]), found.roc_auc))
    headers = ("site", "method", "accuracy", "95% interval", "ROC AUC")
    return Table("Trained on Cleveland, tested elsewhere", headers, sorted(rows, key=lambda row: row[0]))
