"""Split a sum of kernels among a row's features, by integrated gradients (Sundararajan, Taly and Yan 2017)."""

import numpy as np

from sortal.arrays import Array, Matrix, Sparse
from sortal.objective.kernels import Kernel
from sortal.scorers.base import Attribution

PATH_POINTS = 48
ALONG_A_PATH = (
    "The kernel is not a sum, so each contribution is the score's slope in that feature, "
    "integrated along the line from an empty row to this one."
)


def attribute_kernel_sum(
    kernel: Kernel, vectors: Matrix, factors: Array, bias: float, row: Sparse
) -> tuple[Attribution, Array]:
    """The attribution of bias + Σᵥ factors[v]·K(v, row), and each vector's term of that sum."""
    features, values = row.indices, row.data.astype(np.float64)
    shared = vectors[:, features]
    products, squares, square = shared @ values, (vectors * vectors).sum(axis=1), float(values @ values)
    nodes, weights = np.polynomial.legendre.leggauss(PATH_POINTS)
    steps = np.concatenate([[0], (nodes + 1) / 2, [1]])[:, None]
    kernels, slopes = _along(kernel, steps * products, squares, steps**2 * square)
    pulls = factors * slopes[1:-1] * weights[:, None] / 2
    gradient = pulls.sum(axis=0) @ shared
    if kernel.name == "rbf":
        gradient = gradient - values * float((pulls * steps[1:-1]).sum())
    influences, approximation = factors * kernels[-1], None if kernel.name == "linear" else ALONG_A_PATH
    score, intercept = bias + float(influences.sum()), bias + float(factors @ kernels[0])
    return Attribution(score, intercept, features, values * gradient, approximation=approximation), influences


def _along(kernel: Kernel, products: Array, squares: Array, own_squares: Array) -> tuple[Array, Array]:
    """The kernel's values, and their slopes in the dot product."""
    if kernel.name == "linear":
        return products, np.ones_like(products)
    if kernel.name == "poly":
        bases = kernel.gamma * products + kernel.coef0
        return bases**kernel.degree, kernel.degree * kernel.gamma * bases ** (kernel.degree - 1)
    values = np.exp(-kernel.gamma * np.maximum(squares + own_squares - 2 * products, 0))
    return values, 2 * kernel.gamma * values
