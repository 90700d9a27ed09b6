import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from sortal.data.dataset import Labels
from sortal.methods.base import Examples, Fold
from sortal.methods.registry import METHODS
from sortal.runners.threads import Runner
from sortal.scorers.base import Query
from sortal.scorers.rbf_network import RadialNetwork
from sortal.solvers.kernel.landmarks import distinct_rows, landmarks_of, neighbour_groups
from sortal.targets.kinds import SINGLE_LABEL

NETWORK = METHODS["rbf-network"]
SETTINGS = {"lam": 0.1, "gamma": 1.0, "landmarks": 500, "metric_rounds": 0, "linear": 0.0}


def rings(rows=300, noise_columns=2, seed=0, **more):
    X = np.random.default_rng(seed).normal(size=(rows, 2 + noise_columns)).astype(np.float32)
    classes = np.digitize(np.square(X[:, :2]).sum(axis=1), [0.8, 2.2])
    labels = Labels(tuple("abc"), csr_array(np.eye(3, dtype=bool)[classes]), SINGLE_LABEL)
    return Examples(X / np.float32(np.sqrt(X.shape[1])) + np.float32(0.3), labels, None, **more), classes


@pytest.mark.parametrize("linear", [0.0, 0.6])
@pytest.mark.parametrize("rounds", [0, 1])
def test_the_fit_solves_the_normal_equations(linear, rounds):
    weights = np.random.default_rng(1).uniform(0.5, 2, 900)
    examples, classes = rings(900, weights=weights)
    fit = NETWORK.fit(examples, SETTINGS | {"linear": linear, "metric_rounds": rounds}, Runner(1))
    points = examples.matrix.astype(float) @ (fit.scorer.projection if rounds else np.eye(4))
    landmarks, targets = fit.scorer.landmarks.astype(float), 2 * np.eye(3)[classes] - 1
    means, centred = np.average(targets, 0, weights), points - np.average(points, 0, weights)
    features = np.hstack([rbf_kernel(points, landmarks, gamma=1), linear * centred])
    penalty = np.eye(features.shape[1])
    penalty[:-4, :-4] = rbf_kernel(landmarks, gamma=1) + 1e-3 * np.eye(len(landmarks))
    solved = np.linalg.solve(features.T * weights @ features + 0.1 * penalty, features.T * weights @ (targets - means))
    assert np.allclose(fit.scorer.scores(examples.matrix), features @ solved + means, atol=5e-3)
    assert np.allclose(fit.objective[:, 0], weights @ np.square(features @ solved + means - targets), rtol=1e-2)


def test_the_metric_sets_noise_aside():
    (examples, _), (new, truth) = rings(600, 10), rings(1000, 10, seed=1)
    plain, learned = (NETWORK.fit(examples, SETTINGS | {"metric_rounds": n}, Runner(1)).scorer for n in (0, 2))
    before, after = (np.mean(one.scores(new.matrix).argmax(axis=1) == truth) for one in (plain, learned))
    assert after > max(0.85, before + 0.1)


def test_candidates_that_share_work_score_as_they_do_alone():
    (examples, _), fold = rings(), Fold(np.arange(200), np.arange(200, 300))
    changes = [{}, {"lam": 1.0}, {"gamma": 3.0}, {"linear": 1.0}, {"metric_rounds": 1}]
    candidates = [SETTINGS | change for change in changes]
    blocks = [task() for task in NETWORK.held_out(examples, [fold], candidates).tasks]
    numbers, scores = (np.concatenate([getattr(one, name) for one in blocks]) for name in ("candidates", "scores"))
    for number, settings in enumerate(candidates):
        alone = NETWORK.fit(examples.take(fold.training), settings, Runner(2)).scorer
        assert np.allclose(scores[numbers == number].T, alone.scores(examples.matrix[200:]), atol=1e-3)


def test_a_restored_network_explains_its_whole_score():
    examples, _ = rings()
    fitted = NETWORK.fit(examples, SETTINGS | {"linear": 0.6, "metric_rounds": 1}, Runner(1)).scorer
    scorer, row = RadialNetwork.restore(*fitted.save(), 4, 3), examples.matrix[:1]
    found = scorer.attribute(Query(row, 1, None))
    assert found.score == pytest.approx(fitted.scores(row)[0, 1], abs=1e-5)
    assert found.intercept + found.amounts.sum() == pytest.approx(found.score, abs=1e-5)
    path = (np.arange(200)[:, None] + 0.5) / 200 * row
    slopes = [(scorer.scores(path + step) - scorer.scores(path - step))[:, 1].mean() / 0.02 for step in np.eye(4) / 100]
    assert np.allclose(found.amounts, row[0] * slopes, atol=0.01)


def test_groups_are_disjoint_and_of_one_kind_unless_it_is_rare():
    kinds = np.repeat(np.arange(7), [1, 2, 1, 3, 9, 10, 103])
    groups = neighbour_groups(np.random.default_rng(0).normal(size=(len(kinds), 6)), kinds, 5)
    assert sorted(np.concatenate(groups)) == list(range(len(kinds)))
    assert min(map(len, groups)) == 3
    assert [set(kinds[group]) for group in groups if len(set(kinds[group])) > 1] == [{0, 1, 2}]
    assert len(groups) == 1 + 1 + 1 + 2 + 20


@pytest.mark.parametrize("count", [1, 2, 5, 200])
def test_no_landmark_is_a_row_even_amid_evenly_spaced_rows(count):
    rows = np.arange(1, count + 1, dtype=np.float32)[:, None] * np.ones(8, np.float32)
    assert cdist(landmarks_of(rows, np.zeros(count), 100, 0, 0), rows).min() > 0.3


def test_copies_count_once():
    rows = random_array((30, 20), density=0.4, rng=0, format="csr")[[*range(30), 3, 3, 7]]
    assert distinct_rows(rows).tolist() == distinct_rows(rows.toarray()).tolist() == list(range(30))
