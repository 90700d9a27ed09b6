"""Draw the guide's figures, beside this file or in a folder: python docs/guide/draw.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import norm
from sklearn.datasets import make_circles
from sklearn.metrics import log_loss

from sortal.estimators import (
    KernelDensityClassifier,
    KernelSVMClassifier,
    LDAClassifier,
    LinearClassifier,
    QDAClassifier,
    TextVectorizer,
    TreesClassifier,
)
from sortal.methods.registry import METHODS
from sortal.reports.figures import FULL, GREY, PALETTE, Chart, drawing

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


def text_features_and_encoders(figure, random):
    plane, accuracy = figure.subplots(1, 2)
    topics = np.repeat([0, 1], 100)
    vectors = random.normal(size=(200, 2)) + np.outer(topics - 0.5, [1.6, 0.8])

    def draw(count):
        y = np.arange(count) % 2
        words = random.integers(100, size=(count, 4)) + 100 * y[:, None]
        return words, [" ".join(f"w{word}" for word in row) for row in words], y

    seen = np.isin(np.arange(200), draw(10)[0])
    for topic, marker in enumerate("o^"):
        own, colour = topics == topic, PALETTE[topic]
        plane.plot(*vectors[own & ~seen].T, marker, color=colour, markersize=2.5, alpha=0.4)
        plane.plot(*vectors[own & seen].T, marker, color=colour, markersize=6)
    plane.set(title="The words of two topics", xlabel="Large marks: the words that ten texts use", xticks=[], yticks=[])
    plane.spines[:].set(visible=True, color=GREY)

    new_words, new_texts, new_y = draw(1000)

    def accuracies(count):
        words, texts, y = draw(count)
        terms = TextVectorizer().fit(texts)
        on_terms = LinearClassifier().fit(terms.transform(texts), y)
        on_vectors = LinearClassifier().fit(vectors[words].mean(axis=1), y)
        return on_terms.score(terms.transform(new_texts), new_y), on_vectors.score(
            vectors[new_words].mean(axis=1), new_y
        )

    counts = (4, 10, 20, 40, 100, 200, 400)
    means = np.array([np.mean([accuracies(count) for _ in range(10)], axis=0) for count in counts])
    accuracy.plot(counts, means[:, 0], "o-", color="black", label="words")
    accuracy.plot(counts, means[:, 1], "s--", color=PALETTE[2], label="vectors")
    accuracy.set(title="Accuracy on new texts", xlabel="Training texts", xscale="log")
    accuracy.legend(loc="lower right")


def trees_and_blends(figure, random):
    curves, losses = figure.subplots(1, 2)
    points, X = np.linspace(-3, 3, 201), random.uniform(-3, 3, size=(5400, 1))
    y = random.random(len(X)) < expit(2.5 * np.sin(1.5 * X[:, 0]))
    counts = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
    fits = {rounds: TreesClassifier(rounds, 0.2, leaves=4).fit(X[:400], y[:400]) for rounds in counts}
    for rounds, colour, width in ((1000, PALETTE[4], 0.8), (1, PALETTE[3], 1.6), (50, PALETTE[0], 1.6)):
        chances = fits[rounds].predict_proba(points[:, None])[:, 1]
        curves.plot(points, chances, color=colour, linewidth=width, label=f"{rounds:,} round{'s' * (rounds > 1)}")
    curves.plot(points, expit(2.5 * np.sin(1.5 * points)), ":", color="black", label="the truth")
    curves.set(title="The probability of a class", xlabel="The one column", ylim=(0, 1.3), yticks=[0, 0.5, 1])
    curves.legend(loc="upper center", ncols=2)
    for name, rows, look in (("rows seen in training", slice(400), "k--"), ("new rows", slice(400, None), "k-")):
        losses.plot(counts, [log_loss(y[rows], fit.predict_proba(X[rows])) for fit in fits.values()], look, label=name)
    losses.set(title="Log loss", xlabel="Rounds", xscale="log")
    losses.legend(loc="upper right")


def metrics_and_honest_estimates(figure, random):
    metrics, luck = figure.subplots(1, 2)
    y = np.arange(100_000) % 20 == 0
    chances = expit(2 * random.normal(2 * y) - 2 - np.log(19))  # Exact, for two bells that are 2 apart.
    cuts = np.linspace(0.01, 0.9, 60)
    given = chances > cuts[:, None]
    hits = (given & y).sum(axis=1)
    metrics.plot(cuts, (given == y).mean(axis=1), ":", color="black", label="accuracy")
    metrics.plot(cuts, hits / given.sum(axis=1), label="precision")
    metrics.plot(cuts, hits / y.sum(), "--", label="recall")
    metrics.set(title="One row in twenty is positive", xlabel="Cut on the probability", ylim=(0, 1.02))
    metrics.legend(loc="center right")

    counts = (1, 3, 10, 30, 100, 300, 1000)
    by_fold = random.binomial(40, 0.5, size=(500, counts[-1], 5)) / 40
    others = by_fold.sum(axis=2, keepdims=True) - by_fold
    own = [by_fold[:, :count].mean(axis=2).max(axis=1).mean() for count in counts]
    fair = [np.take_along_axis(by_fold, others[:, :count].argmax(axis=1, keepdims=True), 1).mean() for count in counts]
    luck.plot(counts, own, "o-", color="black", label="the winner's own score")
    luck.plot(counts, fair, "s--", color=PALETTE[2], label="cross-fitted")
    luck.set(title="Accuracy of coin tosses on 200 rows", xlabel="Candidates tried", xscale="log")
    luck.legend(loc="upper left")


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
    heights |= dict.fromkeys((text_features_and_encoders, trees_and_blends, metrics_and_honest_estimates), 3.3)
    for draw, height in heights.items():
        with drawing(FULL, height) as figure:
            draw(figure, np.random.default_rng(0))
            name = draw.__name__.replace("_", "-")
            (folder / f"{name}.svg").write_text(Chart.of(figure, name).svg, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
