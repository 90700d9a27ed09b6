"""The peers' recipes. Each takes training texts and labels, and gives a function that labels new texts."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.data import as_lists
from benchmarks.processes import scratch
from benchmarks.scripts import answers, fit_untuned

Labeller = Callable[[list[str]], list]


def scikit_learn(texts: list[str], labels: list) -> Labeller:
    return partial(answers, fit_untuned(texts, labels))


def fast_text(texts: list[str], labels: list) -> Labeller:
    import fasttext

    def line(text: str) -> str:
        return " ".join("".join(c if c.isalnum() else f" {c} " for c in text.lower()).split())

    several, names = isinstance(labels[0], list), sorted({name for row in as_lists(labels) for name in row})
    marks = [" ".join(f"__label__{names.index(name)}" for name in row) for row in as_lists(labels)]
    path = scratch() / "fasttext.txt"
    # It reads the file in order, and many sets are sorted by class.
    order = np.random.default_rng(0).permutation(len(texts))
    path.write_text("".join(f"{marks[row]} {line(texts[row])}\n" for row in order), encoding="utf-8")
    settings = {"lr": 0.5, "loss": "ova"} if several else {"lr": 1.0}
    model = fasttext.train_supervised(
        str(path), epoch=25, wordNgrams=2, dim=50, bucket=200_000, thread=1, verbose=0, **settings
    )

    def label(new: list[str]) -> list:
        found = model.predict([line(text) for text in new], **({"k": -1, "threshold": 0.5} if several else {}))[0]
        rows = [[names[int(mark.removeprefix("__label__"))] for mark in row] for row in found]
        return rows if several else [row[0] for row in rows]

    return label


def lib_multi_label(texts: list[str], labels: list) -> Labeller | None:
    """Its thresholds are for multi-label sets."""
    if not isinstance(labels[0], list):
        return None
    from libmultilabel.linear import linear

    vectoriser, binariser, plain_sum = TfidfVectorizer(), MultiLabelBinarizer(sparse_output=True), np.sum
    X, Y = vectoriser.fit_transform(texts), csr_matrix(binariser.fit_transform(labels), dtype=float)

    def summed(array, *rest, **keywords):
        """It calls np.sum(y, 2) for column sums, which current SciPy refuses."""
        return np.asarray(array.sum(axis=0)).ravel() if issparse(array) else plain_sum(array, *rest, **keywords)

    # It adds -m, which only LIBLINEAR's multi-core build knows. The speed rows need the official build.
    prepare = linear._prepare_options

    def single_core(x, options):
        x, options, bias = prepare(x, options)
        return x, options.partition(" -m")[0], bias

    np.random.seed(0)  # noqa: NPY002
    with patch.object(np, "sum", summed), patch.object(linear, "_prepare_options", single_core):
        model = linear.train_thresholding(Y, X, options="-s 1 -B 1", verbose=False)
    return lambda new: [binariser.classes_[row > 0].tolist() for row in model.predict_values(vectoriser.transform(new))]


PEERS = {"scikit-learn": scikit_learn, "fastText": fast_text, "LibMultiLabel": lib_multi_label}
