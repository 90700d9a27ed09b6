"""Small made-up jobs which, between them, call every kernel with every type that commands give it."""

import json
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sortal.arrays import Matrix, sparse
from sortal.errors import SortalWarning
from sortal.methods.common.one_vs_rest import OneVsRest, Problem
from sortal.methods.registry import METHODS
from sortal.model.loading import load
from sortal.model.model import Model
from sortal.objective.kernels import Kernel, Points
from sortal.objective.losses import SQUARED_HINGE
from sortal.options import TrainOptions
from sortal.reading.labelled import read_chunks
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Request
from sortal.runners.threads import Runner
from sortal.scaling.on_disk import on_disk
from sortal.scorers.linear import LinearScorer
from sortal.solvers.kernel.cache import GramCache
from sortal.solvers.kernel.smo import Box, improve
from sortal.solvers.linear.engine import Stopping
from sortal.solvers.linear.merging import Merged
from sortal.solvers.linear.problem import Design
from sortal.workflows.audit import audit
from sortal.workflows.finish import build_model
from sortal.workflows.recipe import Recipe
from sortal.workflows.sharded import fit_in_shards
from sortal.workflows.train import train

Columns: TypeAlias = dict[str, list[Any]]

_ROWS = 90
_TEXT_METHODS = ("rocchio", "prototype", "knn", "nb", "kernel-svm", "kernel-llsf")


def rehearsals(folder: Path) -> list[Callable[[], None]]:
    """The jobs, which write their files in `folder`."""
    text, table, classes, two_classes, tags = _made_up()
    every_term = {"features": "words+bigrams+trigrams+chars", "set": {"stemmer": "porter", "stop_words": "english"}}
    trainings: list[tuple[Columns, dict[str, Any]]] = [
        (text | classes, {}),
        (text | tags, {}),
        (text | two_classes, {"metric": "roc-auc"}),
        (table | two_classes, {}),
        (table | two_classes, {"method": "trees", "symmetric": 1}),
        (text | table | classes, {"method": "logistic", "weight": "weight", "reject_unfamiliar": 0.1}),
        (text | classes, {"method": "nnet", **every_term}),
        *((text | tags, {"method": name}) for name in _TEXT_METHODS),
        *((table | classes, {"method": name}) for name in METHODS if name not in ("nb", "covariance-svm")),
        (table | two_classes, {"method": "covariance-svm"}),
    ]
    jobs: list[Callable[[], object]] = [partial(_train_and_use, folder, *training) for training in trainings]
    jobs += [partial(_in_shards, folder, text | labels) for labels in (classes, tags)]
    jobs += [partial(audit, text | classes, threads=1), _as_in_a_large_kernel_svm, _as_in_a_large_linear_fit]
    return [partial(_in_silence, job) for job in jobs]


def _made_up() -> tuple[Columns, ...]:
    """Texts and a table; and labels for them as three classes, as two, and as sets."""
    random, numbers = np.random.default_rng(0), np.arange(_ROWS) % 3
    texts = [
        " ".join([f"topic{number}x{word}" for word in random.integers(6, size=3)])
        + "".join(f" word{word}" for word in random.integers(40, size=12))
        for number in numbers
    ]
    texts[3] += " on 020 7946 0000"
    texts[-3:] = [f"{text} again" for text in texts[:3]]  # Near copies, which the folds keep together.
    table = {name: random.normal(numbers).round(3).tolist() for name in ("height", "width")}
    table["colour"] = random.choice(["red", "green", "blue"], _ROWS).tolist()
    names = np.array(["ash", "birch", "cedar"])[numbers].tolist()
    return (
        {"text": texts},
        table,
        {"label": names},
        {"label": ["yes" if number else "no" for number in numbers]},
        {"labels": [[name, "old"] if row % 4 == 0 else [name] for row, name in enumerate(names)]},
    )


def _in_silence(job: Callable[[], object]) -> None:
    with warnings.catch_warnings(action="ignore", category=SortalWarning):
        job()


def _train_and_use(folder: Path, columns: Columns, options: dict[str, Any]) -> None:
    if "weight" in options:
        columns = columns | {"weight": [1 + row % 2 for row in range(_ROWS)]}
    _use(train(columns, folds=2, threads=1, **options), columns, folder)


def _in_shards(folder: Path, columns: Columns) -> None:
    path, reading, runner = folder / "rows.jsonl", ReadOptions(), Runner.of(1)
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    recipe = Recipe.of(TrainOptions.of(method="squared-svm", folds=2))
    with on_disk(read_chunks(path, Request(reading, runner.progress.notice)), runner) as chunks:
        _use(build_model(fit_in_shards(chunks, recipe, runner, time.monotonic()), path), columns, folder)


def _as_in_a_large_kernel_svm() -> None:
    """Only thousands of rows reach the Gram cache and float32, and only hard ones the Newton steps."""
    random, runner, places = np.random.default_rng(0), Runner.of(1), np.arange(_ROWS)
    rows, signs = random.normal(size=(_ROWS, 2)), random.choice([-1.0, 1.0], _ROWS)
    matrices: list[Matrix] = [rows, sparse(rows)]
    for kernel, matrix, precision in product((Kernel("rbf"), Kernel("poly")), matrices, (np.float32, np.float64)):
        points = Points.of(matrix).rounded(precision)
        kernel.sums(points, sparse(signs[:, None]), points, runner)
        cache = GramCache(kernel, points, 0, runner)
        cache.subtract(places, signs, np.zeros(_ROWS))
        cache.keep(places)
        box = Box(np.zeros(_ROWS), np.minimum(1e4 * signs, 0), np.maximum(1e4 * signs, 0), signs.copy())
        improve(kernel.block(points, points), box, 1e-9)


def _as_in_a_large_linear_fit() -> None:
    """Only much text has its identical columns merged, a lone problem kept in one lane, or its scores compiled."""
    matrix = sparse(np.random.default_rng(0).random((400, 300)), np.float32)
    problems = [Problem(np.arange(100))]
    list(OneVsRest(Design(Merged.of(matrix).matrix), SQUARED_HINGE, 100, problems, Stopping()).blocks(Runner.of(1)))
    scorer = LinearScorer(np.zeros((300, 2), np.float32), np.zeros(2, np.float32))
    scorer.scores(matrix)


def _use(trained: Model, columns: Columns, folder: Path) -> None:
    """A model that was read from a file may hold other types than one that was just fitted, so both predict."""
    trained.predict(columns, threads=1)
    trained.save(folder / "model.sortal")
    model = load(folder / "model.sortal")
    model.evaluate(columns, threads=1)
    model.drift(columns, threads=1)
    model.explain({name: cells[0] for name, cells in columns.items() if name != "labels"}, threads=1)
