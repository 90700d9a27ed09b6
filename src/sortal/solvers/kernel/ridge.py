"""Kernel ridge regression on ±1 targets, with one factorisation for all the labels.

Problem: for each label, minimise Σ wᵢ·(yᵢ − ȳ − f(xᵢ))² + lam·‖f‖², where f = Σ αⱼ·K(zⱼ, ·) and ȳ is the weighted mean.
The zⱼ are all the rows, or if those are too many, a sample of them: Nyström's approximation (Williams and Seeger 2001).
Or they are given, and f may have a linear part too.
There is no stopping rule, as the solution is direct.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from sortal.arrays import Array, Matrix, Sparse
from sortal.errors import InputError
from sortal.objective.kernels import Kernel, Points
from sortal.runners.threads import Runner, checkpoint
from sortal.solvers.kernel.cholesky import PANEL, Cholesky, panel_rows

_JITTER = 1e-3  # Keeps the landmarks' own kernel matrix positive definite, even with copies among them.
_WORST_CONDITION_IN_FLOAT32 = 1e6

_Found = TypeVar("_Found")


class RidgeSolution(NamedTuple):
    landmarks: Array
    """Places among the rows."""
    coefficients: Array
    """[landmarks, labels]."""
    intercepts: Array
    objective: Array
    """[labels, 2]: the training loss and the penalty."""


class NetworkSolution(NamedTuple):
    coefficients: Array
    slopes: Array
    """[columns, labels], or no rows of that if there is no linear part."""
    intercepts: Array
    objective: Array


def ridge_bytes(rows: int, landmarks: int, labels: int, lams: int = 1) -> int:
    """The most that `solve_ridge` holds beside the rows themselves, in float32."""
    size = min(rows, landmarks)
    triangles = 3 if rows > landmarks else 1 if lams == 1 else 2
    return 2 * triangles * size * (size + PANEL) + 4 * size * (4 * PANEL + (5 + lams) * labels)


def ridge_flops(rows: int, landmarks: int, width: float, labels: int) -> float:
    if rows <= landmarks:
        return rows**2 * (rows / 3 + width + 30 + 2 * labels)
    return 2 * rows * landmarks * (landmarks + width + 30 + labels) + 2 * landmarks**3 / 3


def solve_ridge(
    matrix: Matrix,
    truth: Sparse,
    weights: Array,
    kernel: Kernel,
    lams: Sequence[float],
    landmarks: int,
    seed: int,
    runner: Runner,
) -> list[RidgeSolution]:
    """A solution for each of `lams`. Every weight must be positive."""

    def solve(points: Points) -> list[RidgeSolution]:
        means, targets = _targets(truth, weights, points.squares.dtype.type)
        if len(points) <= landmarks:
            chosen, found = np.arange(len(points)), _exact(points, targets(slice(None)), weights, kernel, lams, runner)
        else:
            chosen = np.sort(np.random.default_rng(seed).choice(len(points), landmarks, replace=False))
            found = _nystrom(points, points[chosen], targets, weights, kernel, lams, runner)
        return [
            RidgeSolution(chosen, alphas.astype(np.float32), means.astype(np.float32), _objective(minimum, penalty))
            for alphas, minimum, penalty in found
        ]

    return _in_least_precision(solve, Points.of(matrix, kernel.centre(matrix)), kernel, weights, min(lams))


def solve_on_landmarks(
    rows: Array,
    landmarks: Array,
    truth: Sparse,
    weights: Array,
    kernel: Kernel,
    linear: float,
    lams: Sequence[float],
    runner: Runner,
) -> list[NetworkSolution]:
    """A solution for each of `lams`, in which the centred columns times `linear` are features too."""
    centre = np.asarray(weights.astype(rows.dtype) @ rows / weights.sum(), np.float64)

    def solve(points: Points) -> list[NetworkSolution]:
        dtype, solutions = points.squares.dtype.type, []
        (means, targets), units = _targets(truth, weights, dtype), Points.of(landmarks, centre).rounded(dtype)
        for both, minimum, penalty in _nystrom(points, units, targets, weights, kernel, lams, runner, linear):
            coefficients, slopes = np.vsplit(both.astype(np.float32), [len(landmarks)])
            intercepts = (means - centre @ slopes if linear else means).astype(np.float32)
            solutions.append(NetworkSolution(coefficients, slopes, intercepts, _objective(minimum, penalty)))
        return solutions

    return _in_least_precision(solve, Points.of(rows, centre), kernel, weights, min(lams))


def _in_least_precision(
    solve: Callable[[Points], _Found], points: Points, kernel: Kernel, weights: Array, lam: float
) -> _Found:
    if weights.sum() / lam <= _WORST_CONDITION_IN_FLOAT32 and kernel.float32_error(points) < 1e-5:
        with suppress(np.linalg.LinAlgError):  # Rounding can still cost a matrix its definiteness.
            return solve(points.rounded(np.float32))
    try:
        return solve(points)
    except np.linalg.LinAlgError:
        raise InputError(f"lam={lam:g} is too light for rows so alike. Raise it.") from None


def _targets(truth: Sparse, weights: Array, dtype: type) -> tuple[Array, Callable[[slice], Array]]:
    """Each label's mean target, and a function that gives some rows' targets less those."""
    means = 2 * (weights @ truth) / weights.sum() - 1
    return means, lambda rows: np.asarray(2.0 * truth[rows].toarray() - 1 - means, dtype)


def _objective(minimum: Array, penalty: Array) -> Array:
    return np.asarray(np.column_stack([minimum - penalty, penalty]).clip(0))


def _exact(
    points: Points, targets: Array, weights: Array, kernel: Kernel, lams: Sequence[float], runner: Runner
) -> Iterator[tuple[Array, Array, Array]]:
    """For each lam: α = (K + lam·W⁻¹)⁻¹y, the minimum, and the penalty."""
    gram = _gram(points, kernel, runner)
    for number, lam in enumerate(lams, 1):
        alphas = Cholesky(gram if number == len(lams) else _copied(gram), lam / weights, runner).solve(targets)
        minimum = lam * np.einsum("il,il->l", alphas, targets, dtype=np.float64)
        yield alphas, minimum, minimum - lam**2 * np.einsum("il,il,i->l", alphas, alphas, 1 / weights)


def _nystrom(
    points: Points,
    landmarks: Points,
    targets: Callable[[slice], Array],
    weights: Array,
    kernel: Kernel,
    lams: Sequence[float],
    runner: Runner,
    linear: float = 0.0,
) -> Iterator[tuple[Array, Array, Array]]:
    """The same, by ridge regression on the features L⁻¹·K(landmarks, x), a panel of rows at a time.

    With `linear`, that times x follows the features, and the columns' slopes follow the coefficients.
    """
    count, dtype = len(landmarks), points.squares.dtype
    size = count + (points.rows.shape[1] if linear else 0)
    whitening = Cholesky(_gram(landmarks, kernel, runner), np.full(count, _JITTER), runner)
    squares = [np.zeros((rows.stop - rows.start, rows.stop), dtype) for rows in panel_rows(size)]
    moments, total = np.zeros((size, targets(slice(1)).shape[1])), 0.0

    def features_of(rows: slice) -> Array:
        features = whitening.forward(kernel.block(landmarks, points[rows]))
        features = np.vstack([features, linear * np.asarray(points.rows[rows]).T]) if linear else features
        return np.asarray(features * np.sqrt(weights[rows], dtype=dtype))

    def add_squares(features: Array, rows: slice, panel: Array) -> None:
        panel += features[rows] @ features[: rows.stop].T

    tiles = panel_rows(len(points))
    for tile, features in zip(tiles, runner.run(partial(features_of, tile) for tile in tiles), strict=True):
        list(
            runner.run([partial(add_squares, features, *pair) for pair in zip(panel_rows(size), squares, strict=True)])
        )
        weighted = targets(tile) * np.sqrt(weights[tile], dtype=dtype)[:, None]
        moments += features @ weighted
        total += np.square(weighted).sum(axis=0, dtype=np.float64)
    for lam in lams:
        betas = Cholesky(_copied(squares), np.full(size, lam), runner).solve(moments.astype(dtype))
        coefficients = np.vstack([whitening.backward(betas[:count]), linear * betas[count:]])
        yield coefficients, total - (betas * moments).sum(axis=0), lam * np.square(betas).sum(axis=0)


def _gram(points: Points, kernel: Kernel, runner: Runner) -> list[Array]:
    def panel(rows: slice) -> Array:
        checkpoint()
        return kernel.block(points[rows], points[: rows.stop])

    return list(runner.run([partial(panel, rows) for rows in panel_rows(len(points))]))


def _copied(panels: list[Array]) -> list[Array]:
    return [panel.copy() for panel in panels]
