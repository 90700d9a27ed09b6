import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import kruskal

import sortal
from sortal.tuning.vectors import strengths


def methods(model):
    return {candidate.method for candidate in model.training.candidates}


def test_the_strengths_are_kruskal_and_wallis():
    columns, classes = np.random.default_rng(0).normal(size=(5, 40)), np.arange(40) % 3
    expected = [kruskal(*(column[classes == one] for one in range(3))).statistic for column in columns]
    assert strengths(columns, csr_array(np.eye(3)[classes]))[0] * 39 / 40 == pytest.approx(expected)


def test_vectors_get_no_method_that_takes_a_column_at_a_time_unless_it_is_asked_for():
    random, classes = np.random.default_rng(0), np.arange(60) % 3
    cells = 0.5 * random.normal(size=(3, 100))[classes] + random.normal(size=(60, 100))
    model = sortal.train(cells, classes, store_rows=True)
    assert methods(model) >= {"logistic", "lda", "kernel-llsf"}
    assert not methods(model) & {"trees", "kde", "qda"}
    assert methods(sortal.train(cells, classes, rounds=2)) == {"trees"}


def test_one_telling_column_among_many_keeps_the_trees():
    cells = np.random.default_rng(0).normal(size=(120, 100))
    model = sortal.train(cells, np.abs(cells[:, 7]) > 0.7)
    assert "trees" in methods(model)
    assert model.estimate.accuracy > 0.9
