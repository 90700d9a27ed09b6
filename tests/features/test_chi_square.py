import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency

from sortal.features.terms import chi_square


def test_scores_match_scipy_on_each_whole_table(monkeypatch):
    monkeypatch.setattr(chi_square, "_CELLS_A_BLOCK", 16)
    random = np.random.default_rng(0)
    counts, truth = random.poisson(0.7, (60, 8)), random.random((60, 5)) < 0.3
    counts[:, 0] = 1  # A term in every row says nothing.
    expected = np.zeros((5, 8))
    for label, term in np.ndindex(5, 8):
        table = np.bincount(2 * truth[:, label] + (counts[:, term] > 0), minlength=4).reshape(2, 2)
        expected[label, term] = chi2_contingency(table, correction=False).statistic if term else 0
    arguments = csr_array(counts), csr_array(truth)
    assert chi_square.term_scores(*arguments) == pytest.approx(expected.max(axis=0))
    assert chi_square.term_scores(*arguments, "mean") == pytest.approx(truth.sum(axis=0) / truth.sum() @ expected)


def test_of_equal_terms_the_earlier_is_kept():
    assert chi_square.top_terms(np.array([1, 2, 1, 3]), 3).tolist() == [0, 1, 3]
