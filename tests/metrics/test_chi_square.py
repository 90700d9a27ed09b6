import numpy as np
import pytest
from scipy.stats import chi2_contingency

from sortal.metrics.chi_square import pearson


def test_pearson_agrees_with_scipy_and_passes_over_empty_rows_and_columns():
    counts = np.random.default_rng(0).integers(1, 30, (4, 3))
    expected = chi2_contingency(counts)
    assert pearson(np.pad(counts, 1)) == pytest.approx((expected.statistic, expected.dof))
