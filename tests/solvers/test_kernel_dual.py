import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

from sortal.objective.kernels import KERNELS, Kernel, Points
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.solvers.kernel.dual import InseparableError, KernelDual


def overlapping(rows, columns=6, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) / columns**0.5
    return X, np.where(X[:, 0] + X[:, 1] ** 2 + 0.2 * random.normal(size=rows) > 0.2, 1, -1)


def gram(kernel, X, Z=None):
    settings = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    return pairwise_kernels(X, Z, kernel.name, filter_params=True, **settings)


def assert_optimal(solution, K, y, costs, tol):
    """The KKT conditions."""
    alphas, margins = y * solution.coefficients, y * (K @ solution.coefficients + solution.intercept)
    assert solution.converged
    assert ((alphas >= 0) & (alphas <= costs)).all()
    assert abs(solution.coefficients.sum()) < 1e-9 * alphas.sum()
    assert (margins[alphas < costs] > 1 - tol).all()
    assert (margins[alphas > 0] < 1 + tol).all()


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sparse", [False, True])
def test_a_block_is_the_kernel(name, dtype, sparse):
    X, kernel = random_array((200, 90), density=0.05, rng=0, format="csr"), Kernel(name, 0.7, 4, 0.5)
    points = Points.of(X if sparse else X.toarray()).rounded(dtype)
    block = kernel.block(points[:150], points[130:])
    assert block.dtype == dtype
    assert np.allclose(block, gram(kernel, X[:150], X[130:]), rtol=100 * np.finfo(dtype).eps, atol=0)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("rows", [150, 2200])
def test_the_solution_is_optimal_and_libsvms(name, rows):
    (X, y), kernel = overlapping(rows), Kernel(name, 0.8, 2)
    costs = np.random.default_rng(1).choice([0.5, 1, 3], rows) * np.where(y > 0, 2, 1)
    solution, K = KernelDual(X, y, kernel).solve(costs), gram(kernel, X)
    assert_optimal(solution, K, y, costs, 1.1e-3)

    peer = SVC(kernel=name, gamma=0.8, degree=2, coef0=1, tol=1e-4).fit(X, y, sample_weight=costs)
    theirs = peer.dual_coef_[0]
    square = theirs @ K[np.ix_(peer.support_, peer.support_)] @ theirs
    assert solution.objective == pytest.approx(np.abs(theirs).sum() - square / 2, rel=1e-5)
    assert solution.margin == pytest.approx(2 / square**0.5, rel=1e-3)
    closer = KernelDual(X, y, kernel).solve(costs, tol=1e-4)  # Single scores agree only at the peer's tolerance.
    assert K @ closer.coefficients + closer.intercept == pytest.approx(peer.decision_function(X), abs=0.01)


@pytest.mark.parametrize("name", KERNELS)
def test_wide_sparse_rows_are_solved(name):
    X = random_array((1300, 600), density=0.01, rng=0, format="csr")
    y, kernel = np.where(X @ np.random.default_rng(0).normal(size=600) > 0, 1, -1), Kernel(name, 0.5, 2)
    assert_optimal(KernelDual(X, y, kernel).solve(1.0), gram(kernel, X), y, 1.0, 1.1e-3)


def test_threads_change_nothing_and_the_caches_size_only_the_rounding():
    (X, y), kernel = overlapping(2500, 20), Kernel("rbf")
    usual = KernelDual(X, y, kernel).solve(4.0)
    assert (KernelDual(X, y, kernel, runner=Runner(3)).solve(4.0).coefficients == usual.coefficients).all()
    for size in (0, 3_000_000):  # On some processors, BLAS rounds a row by where it falls in a tile.
        solution = KernelDual(X, y, kernel, size).solve(4.0)
        assert solution.objective == pytest.approx(usual.objective, rel=1e-7)
        assert_optimal(solution, gram(kernel, X), y, 4.0, 1.1e-3)


def test_a_warm_start_ends_at_the_optimum_whichever_way_the_costs_move():
    (X, y), kernel = overlapping(1200, 12), Kernel("rbf", 2.0)
    solver, K = KernelDual(X, y, kernel), gram(kernel, X)
    for cost, tol in [(1, 1e-3), (4, 1e-3), (4, 1e-8), (np.inf, 1e-3), (0.5, 1e-3)]:
        assert_optimal(solver.solve(cost, tol), K, y, cost, 1.1 * tol)


def test_unscaled_columns_far_from_the_origin_are_solved():
    X, y = overlapping(300, 4)
    X = X * [1, 30, 1000, 0.1]
    solution = KernelDual(X + 1e6, y, Kernel("linear")).solve(100.0)
    hinge = np.maximum(1 - y * ((X + 1e6) @ solution.weights + solution.intercept), 0).sum()
    assert solution.weights @ solution.weights / 2 + 100 * hinge == pytest.approx(solution.objective, rel=1e-3)


@pytest.mark.parametrize("width", [1, 1e-3, 1e-6])
@pytest.mark.parametrize("rows", [3, 60, 1500])
def test_a_hard_margin_is_the_width_of_the_strip_between_the_classes(width, rows):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 2))
    X[:3] = [[-0.5, 0], [0.5, 0], [0.1, -1e-300]]
    y = np.where(X[:, 1] >= 0, 1, -1)
    X[:, 1] += y * width / 2
    X = X @ [[0.6, 0.8], [-0.8, 0.6]] + 5
    solution = KernelDual(X, y, Kernel("linear")).solve(np.inf)
    assert solution.margin == pytest.approx(width, rel=1e-3)
    assert solution.weights * width / 2 == pytest.approx([-0.8, 0.6], abs=1e-3)
    assert (y * (X @ solution.weights + solution.intercept) > 0.99).all()


def test_hard_margins_in_feature_space_match_those_worked_by_hand():
    corners, parity = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([1, 1, -1, -1])
    solution = KernelDual(corners, parity, Kernel("poly", 1, 2, 1)).solve(np.inf, 1e-9)
    assert solution.coefficients == pytest.approx(parity / 8)
    assert solution.margin == pytest.approx(2 * 2**0.5)
    two = KernelDual(corners[:2], parity[1:3], Kernel("rbf", 0.1)).solve(np.inf)
    assert two.margin == pytest.approx((2 - 2 * np.exp(-0.8)) ** 0.5)


@pytest.mark.parametrize("name", ["linear", "poly"])
@pytest.mark.parametrize("rows", [200, 3000])
def test_overlapping_classes_have_no_hard_margin(name, rows):
    with pytest.raises(InseparableError, match=r"overlap.*finite"):
        KernelDual(*overlapping(rows, 3), Kernel(name, 1, 2)).solve(np.inf)


def test_a_large_cost_on_noisy_rows_is_solved():
    (X, y), kernel = overlapping(1300, 3), Kernel("rbf", 3.0)
    assert_optimal(KernelDual(X, y, kernel).solve(1e4), gram(kernel, X), y, 1e4, 1.1e-3)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_identical_rows_in_both_classes_have_no_hard_margin(form):
    X, y = np.eye(300)[[*range(300), 7]], np.r_[np.ones(150), -np.ones(151)]
    with pytest.raises(InseparableError, match="identical"):
        KernelDual(form(X), y, Kernel("rbf")).solve(np.inf)
    assert KernelDual(form(X), y, Kernel("rbf")).solve(np.r_[np.full(300, np.inf), 0]).converged


@pytest.mark.parametrize("sign", [-1, 1])
def test_one_class_alone_gets_a_constant_score(sign):
    solution = KernelDual(np.eye(3), np.full(3, sign), Kernel("rbf")).solve(1.0)
    assert (solution.intercept, solution.coefficients.any(), solution.converged) == (sign, False, True)


def test_blas_has_one_thread_until_the_last_holder_leaves():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]}

    with threadpool_limits(2):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() <= {1}
        assert threads() == before
