import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from sortal.scorers import neighbour_search
from sortal.scorers.neighbour_search import Index


@pytest.mark.parametrize("euclidean", [False, True])
@pytest.mark.parametrize(("height", "k"), [(1, 1), (5, 9), (60, 1), (60, 2), (60, 60), (1100, 33)])
def test_it_finds_what_brute_force_does_with_ties_to_the_earlier_row(euclidean, height, k, monkeypatch):
    monkeypatch.setattr(neighbour_search, "_STEPS_A_CALL", 1)
    random = np.random.default_rng(0)
    # Small whole numbers are exact in float32, and tie often. Columns run from rare to full.
    values = random.integers(-3, 4, (height + 21, 25)) * (random.random((height + 21, 25)) < np.geomspace(0.01, 1, 25))
    values[-1] = 0
    rows, queries = values[:height], values[height:]
    distances = cdist(queries, rows, "sqeuclidean") if euclidean else -queries @ rows.T
    found, _ = Index.of(csr_array(rows), euclidean).nearest(csr_array(queries), k)
    assert np.array_equal(found, np.argsort(distances, kind="stable")[:, :k])


def test_columns_far_from_zero_lose_nothing():
    rows = 1e6 + np.arange(50.0)[:, None]
    found, _ = Index.of(csr_array(rows), euclidean=True).nearest(csr_array(rows + 0.25), 1)
    assert found.ravel().tolist() == list(range(50))
