import numpy as np
import pytest

import sortal
from sortal.scorers.forest import Forest, Trees
from sortal.solvers.boosting import TreeRows
from sortal.solvers.symmetric import SymmetricBoosting
from sortal.tuning import traits

SETTINGS = {"leaves": 8, "lam": 3.0, "learning_rate": 0.3, "row_share": 1.0, "column_share": 1.0}


def rows(count, seed=0):
    """A number, one with gaps, and a category of 40 levels with gaps."""
    random = np.random.default_rng(seed)
    cells = np.c_[random.normal(size=(count, 2)), random.integers(40, size=count)]
    targets = cells[:, 0] * cells[:, 1] + cells[:, 2] % 3 + random.normal(0, 0.3, count) > 1
    cells[:, 1:][random.random((count, 2)) < 0.1] = np.nan
    return TreeRows(cells, targets[:, None] * 1.0, np.ones(count))


def test_each_level_makes_the_cut_that_trying_them_all_finds():
    random = np.random.default_rng(0)
    cells, weights = random.integers(9, size=(900, 4)) * 1.0, random.random(900)
    targets = (cells[:, 0] > 6) ^ (cells[:, 1] + cells[:, 2] + random.normal(size=900) > 5)
    booster = SymmetricBoosting(TreeRows(cells, targets[:, None] * 1.0, weights), np.zeros(4, int), SETTINGS, 0)
    booster.grow(1)
    prior, leaves = np.average(targets, weights=weights), np.zeros(900, int)

    def sums(leaves):
        return np.bincount(leaves, weights * (prior - targets)), np.bincount(leaves, weights) * prior * (1 - prior) + 3

    for _ in range(3):
        splits = [2 * leaves + (column > cut) for column in cells.T for cut in range(8)]
        leaves = max(splits, key=lambda split: (sums(split)[0] ** 2 / sums(split)[1]).sum())
    expected = np.log(prior / (1 - prior)) - 0.3 * np.divide(*sums(leaves))[leaves]
    assert booster.log_odds(cells) == pytest.approx(expected)


def test_the_saved_trees_give_the_boosters_own_scores():
    new = rows(500, seed=1)
    new.cells[:4, 2], new.cells[4:20, 0] = (31, 32, 39, 40), np.nan
    booster = SymmetricBoosting(rows(3000), np.array([0, 0, 41]), SETTINGS | {"row_share": 0.8}, 0, new)
    booster.grow(60)
    for rounds in (7, None):
        trees = Trees.restore(booster.arrays(np.array([1]), rounds), 3, 2)
        sums = Forest(trees, np.arange(3), 2, 1).sums(new.cells)[:, 1]
        assert sums == pytest.approx(booster.log_odds(new.cells, rounds))
    assert booster.held_out_loss() == pytest.approx(np.logaddexp(0, (1 - 2 * new.targets[:, 0]) * sums).sum())
    assert booster.held_out_loss() < 0.4 * 500


def test_constant_and_empty_columns_do_no_harm():
    cells, targets, weights = rows(300)
    cells = np.c_[cells, np.ones(300), np.full((300, 2), np.nan)]
    booster = SymmetricBoosting(TreeRows(cells, targets, weights), np.array([0, 0, 40, 0, 0, 1]), SETTINGS, 0)
    booster.grow(5)
    assert np.isfinite(booster.log_odds(cells)).all()


def test_auto_tries_them_only_on_a_long_table_of_two_classes(monkeypatch, tmp_path):
    def train(**options):
        return sortal.train(cells[:, :1], targets[:, 0], rounds=20, **options)

    cells, targets, _ = rows(300)
    assert not any(one.settings.get("symmetric") for one in train().training.candidates)
    monkeypatch.setattr(traits, "_LONG", 200)
    assert any(one.settings.get("symmetric") for one in train().training.candidates)
    model = train(method="trees", symmetric=1)
    model.save(tmp_path / "model.sortal")
    assert sortal.load(tmp_path / "model.sortal").predict(cells[:, :1]) == model.predict(cells[:, :1])
    with pytest.raises(sortal.InputError, match="need two classes"):
        sortal.train(cells[:, :1], np.arange(300) % 3, method="trees", symmetric=1)
