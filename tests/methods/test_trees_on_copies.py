"""A table of a few switches or categories has few distinct rows, each of them many times."""

import numpy as np
import pytest

import sortal
from sortal.solvers.boosting import TreeRows


def switches(rule, seed, rows=600):
    random = np.random.default_rng(seed)
    cells = random.integers(2, size=(3, rows))
    right = rule(*cells).astype(bool)
    columns = {name: np.where(own, "up", "down") for name, own in zip("abc", cells, strict=True)}
    return columns, np.where(right ^ (random.random(rows) < 0.04), "stop", "go"), np.where(right, "stop", "go")


@pytest.mark.parametrize("settings", [{}, {"symmetric": 1}, {"random_cuts": 1}], ids=str)
@pytest.mark.parametrize("rule", [lambda a, b, c: a ^ b, lambda a, b, c: a & b | c], ids=["xor", "and-or"])
def test_trees_learn_a_rule_from_few_distinct_rows(rule, settings):
    (columns, labels, _), (new, _, right) = switches(rule, 0), switches(rule, 1)
    model = sortal.train(columns, labels, method="trees", set=settings, threads=1)
    assert model.predict(new) == right.tolist()
    assert model.estimate.accuracy > 0.93


@pytest.mark.parametrize("symmetric", [0, 1])
def test_a_category_is_as_common_as_its_rows_and_not_its_distinct_rows(symmetric):
    shop = np.random.default_rng(0).integers(12, size=900)
    columns, labels = {"shop": [f"s{one}" for one in shop]}, np.where(shop % 3 == 0, "late", "prompt")
    assert sortal.train(columns, labels, method="trees", symmetric=symmetric, threads=1).estimate.accuracy == 1


def test_huge_weights_keep_their_sums_in_a_bounded_number_of_rows():
    weights = np.array([3e9, 1e9, 0.5])
    rows = TreeRows(np.arange(3.0)[:, None], np.zeros((3, 1)), weights).counted()
    assert len(rows.cells) < 11_000
    assert np.allclose(np.bincount(rows.cells[:, 0].astype(int), rows.weights), weights)
