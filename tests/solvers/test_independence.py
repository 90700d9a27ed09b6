"""A lane's result is the same to the last bit, wherever it sits and whatever runs beside it."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sortal.runners.threads import Runner
from sortal.solvers.linear import dual
from sortal.solvers.linear.engine import BlockSolver, Stopping
from sortal.solvers.linear.lanes import WIDTH
from sortal.solvers.linear.problem import Design
from tests.solvers.reference import ALL, CONVEX, along_path, by_block, make_problem, make_scales, name_of

MATRIX, TARGETS = make_problem()
TARGETS *= np.random.default_rng(2).choice([0, 1, 1, 2.5], TARGETS.shape).astype(np.float32)
# Some that the dual solver finishes, some that it hands over, and some that it never sees.
LAMS = np.array([1, 0, 1e-5, 0.1, 1e6, 1e-11, 10, 1e-3] * 2)
SCALES = make_scales(MATRIX.shape[1])


def assert_same(ours, theirs, our_lanes=slice(None), their_lanes=slice(None)):
    for name, array in vars(ours).items():
        assert_array_equal(array[..., our_lanes], getattr(theirs, name)[..., their_lanes], err_msg=name)


def solve_lanes(loss, lanes, scaled, only=None):
    targets, scales = (np.take(array, lanes, axis=1) for array in (TARGETS, SCALES))
    if only is not None:
        targets[:, np.arange(WIDTH) != only] = 0
    return by_block(MATRIX, loss, targets, LAMS[lanes], 1e-3, scales if scaled else None, max_iterations=150)


@pytest.mark.parametrize("loss", ALL, ids=name_of)
@pytest.mark.parametrize("scaled", [False, True])
def test_neither_position_nor_neighbours_matter(loss, scaled):
    together = solve_lanes(loss, np.arange(WIDTH), scaled)
    shuffled = np.random.default_rng(0).permutation(WIDTH)
    assert_same(together, solve_lanes(loss, shuffled, scaled), shuffled)
    for lane in range(8):
        alone = solve_lanes(loss, np.full(WIDTH, lane), scaled, only=WIDTH - 1 - lane)
        assert_same(together, alone, lane, WIDTH - 1 - lane)


@pytest.mark.parametrize("loss", CONVEX, ids=name_of)
def test_neighbours_do_not_disturb_a_warm_path(loss):
    lams = (3, 0.3, 0.03)
    calm = along_path(MATRIX, loss, TARGETS, lams, 1e-3)
    mixed = [np.where(np.arange(WIDTH) == 5, lam, LAMS * lam) for lam in lams]
    for ours, theirs in zip(calm, along_path(MATRIX, loss, TARGETS, mixed, 1e-3), strict=True):
        assert_same(ours, theirs, 5, 5)


@pytest.mark.parametrize("loss", CONVEX, ids=name_of)
def test_returning_to_python_after_every_sweep_changes_nothing(loss, monkeypatch):
    whole = by_block(MATRIX, loss, TARGETS, 0.1)
    monkeypatch.setattr(dual, "_ENTRIES_A_CALL", 1)
    assert_same(whole, by_block(MATRIX, loss, TARGETS, 0.1))


def test_threads_that_share_a_design_give_the_same_results():
    def solve_all(threads):
        design = Design(MATRIX)
        tasks = [partial(BlockSolver(design, loss, TARGETS).solve, LAMS, Stopping(1e-3, 100)) for loss in ALL]
        return list(Runner(threads).run(tasks))

    for ours, theirs in zip(solve_all(1), solve_all(2), strict=True):
        assert_same(ours, theirs)
