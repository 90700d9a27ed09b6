"""Draw the guide's figures, beside this file or in a folder: python docs/guide/draw.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import norm
from sklearn.datasets import make_circles

from sortal.estimators import (
    KernelDensityClassifier,
    KernelSVMClassifier,
    LDAClassifier,
    LinearClassifier,
    QDAClassifier,
)
from sortal.methods.registry import METHODS
from sortal.reports import FULL, GREY, PALETTE, Chart, drawing

_TILTED, _ROUND = [[2, 1.1], [1.1, 1]], [[1.2, 0.2], [0.2, 2]]


def loss_and_penalty(figure, random):
    losses, accuracy = figure.subplots(1, 2)
    margins = np.linspace(-2, 3, 201)
    losses.plot([-2, 0, 0, 3], [1, 1, 0, 0], ":", color="black", label="a mistake")
    for name in ("svm", "squared-svm", "logistic", "llsf", "nnet"):
        losses.plot(margins, METHODS[name].loss.value(margins), "--" if name == "llsf" else "-", label=name)
    losses.set(title="Five losses", xlabel="Margin", ylim=(-0.1, 4))
    losses.legend(loc=(0.4, 0.5))

    y = np.tile([1, -1], 2600)
    X = random.normal(size=(len(y), 200))
    X[:, :10] += 0.6 * y[:, None]
    lams = np.logspace(-1, 4, 16)
    fits = [LinearClassifier("squared", lam).fit(X[:200], y[:200]) for lam in lams]
    for name, rows in (("rows seen in training", slice(200)), ("new rows", slice(200, None))):
        accuracy.plot(lams, [fit.score(X[rows], y[rows]) for fit in fits], label=name)
    accuracy.set(title="Accuracy against the penalty", xlabel="lam", xscale="log")
    accuracy.legend(loc="lower right")


def margins_and_kernels(figure, random):
    straight, radial = figure.subplots(2, 3)
    y = np.tile([0, 1], 25)
    X = random.normal(size=(50, 2)) * 0.8 + np.outer(2 * y - 1, [1.5, 1])
    for axes, title, cost in zip(straight, ("Hard margin", "C = 0.2", "C = 0.02"), (np.inf, 0.2, 0.02), strict=True):
        svm = KernelSVMClassifier("linear", cost).fit(X, y)
        _scatter(axes, X, y, f"{title}: {len(svm.support_)} support vectors")
        axes.plot(*svm.support_vectors_.T, "o", markersize=8, fillstyle="none", color=GREY)
        _boundary(axes, svm, [-1, 0, 1], colors="black", linestyles=[":", "-", ":"])
    X, y = make_circles(200, noise=0.2, factor=0.3, random_state=0)
    for axes, gamma in zip(radial, (1, 30, 300), strict=True):
        _scatter(axes, X, y, f"Radial, gamma = {gamma}")
        _boundary(axes, KernelSVMClassifier("rbf", gamma=gamma).fit(X, y), [0], colors="black")


def densities_and_bandwidth(figure, random):
    points, y = np.linspace(-5, 5, 201), np.tile([0, 1], 100)
    samples = [random.normal(y * random.choice([-2, 2], len(y)), 0.6)[:, None] for _ in range(20)]
    cases = {"high variance": 0.06, "balanced": 0.3, "high bias": 1.5}
    for axes, (name, width) in zip(figure.subplots(1, 3, sharey=True), cases.items(), strict=True):
        for X in samples:
            estimate = KernelDensityClassifier(bandwidth=width).fit(X, y).class_densities(0, points)[:, 1]
            (thin,) = axes.plot(points, estimate, color=PALETTE[0], linewidth=0.6, alpha=0.4)
        (thick,) = axes.plot(points, norm.pdf(points[:, None], [-2, 2], 0.6).mean(axis=1), color="black")
        axes.set(title=f"h = {width}: {name}")
    figure.legend([thin, thick], ["an estimate from 100 rows", "the true density"], loc="outside lower center", ncols=2)


def svm_lda_qda(figure, random):
    from matplotlib.lines import Line2D

    y = np.repeat([0, 1], 150)
    for row, equal in zip(figure.subplots(2, 2), (True, False), strict=True):
        for axes, (overlap, gap) in zip(row, {"little": 6, "much": 1}.items(), strict=True):
            spreads = (_TILTED, _TILTED if equal else _ROUND)
            X = np.vstack([random.multivariate_normal([0, 0], spread, 150) for spread in spreads])
            X[:, 0] += gap * (y - 0.5)
            _scatter(axes, X, y, f"{'Equal' if equal else 'Unequal'} covariances, {overlap} overlap")
            gaussian = LDAClassifier(0) if equal else QDAClassifier(0)
            svm = KernelSVMClassifier("linear" if equal else "poly", gamma=0.25, degree=2)
            _boundary(axes, gaussian.fit(X, y), [0], colors="black")
            _boundary(axes, svm.fit(X, y), [0], colors=PALETTE[2], linestyles="--")
    lines = [Line2D([], [], color="black"), Line2D([], [], color=PALETTE[2], linestyle="--")]
    names = ["LDA above, QDA below", "linear SVM above, degree-2 SVM below"]
    figure.legend(lines, names, loc="outside lower center", ncols=2)


def _scatter(axes, X, y, title):
    for label, marker in enumerate("o^"):
        axes.plot(*X[y == label].T, marker, color=PALETTE[label], markersize=3)
    axes.set(xticks=[], yticks=[], xlim=axes.get_xlim(), ylim=axes.get_ylim())
    axes.set_title(title, fontsize="small")
    axes.spines[:].set(visible=True, color=GREY)


def _boundary(axes, rule, levels, **look):
    across, up = np.meshgrid(np.linspace(*axes.get_xlim(), 120), np.linspace(*axes.get_ylim(), 120))
    scores = rule.decision_function(np.column_stack([across.ravel(), up.ravel()]))
    axes.contour(across, up, scores.reshape(up.shape), levels, linewidths=1.3, zorder=3, **look)


def main(folder):
    heights = {loss_and_penalty: 3.3, margins_and_kernels: 5.2, densities_and_bandwidth: 2.9, svm_lda_qda: 5.2}
    for draw, height in heights.items():
        with drawing(FULL, height) as figure:
            draw(figure, np.random.default_rng(0))
            name = draw.__name__.replace("_", "-")
            (folder / f"{name}.svg").write_text(Chart.of(figure, name).svg, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
