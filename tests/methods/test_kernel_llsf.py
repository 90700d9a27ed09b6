import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import sortal
from sortal.data.dataset import Labels
from sortal.estimators import KernelLLSFClassifier
from sortal.methods.base import Examples, Fold
from sortal.methods.registry import METHODS
from sortal.runners.threads import Runner
from sortal.solvers.kernel import cholesky
from sortal.targets.kinds import MULTI_LABEL
from tests.made_up import multi_label


@pytest.fixture(autouse=True)
def small_panels(monkeypatch):
    monkeypatch.setattr(cholesky, "PANEL", 37)


def rows(count=200):
    random = np.random.default_rng(0)
    X = (random.normal(size=(count, 5)) / 2).astype(np.float32)
    truth = np.square(X[:, :3]) + 0.1 * random.normal(size=(count, 3)) > 0.2
    weights = random.uniform(0.5, 3, count)
    means = np.average(2 * truth - 1, axis=0, weights=weights)
    return X, truth, weights, 2 * truth - 1 - means, means


@pytest.mark.parametrize("lam", [1e-6, 0.1])
def test_the_exact_fit_is_scikit_learns_kernel_ridge_and_reports_its_loss_and_penalty(lam):
    X, truth, weights, targets, means = rows()
    ours = KernelLLSFClassifier(lam, 2.0).fit(X, truth, weights)
    peer = KernelRidge(lam, kernel="rbf", gamma=2.0).fit(X.astype(float), targets, weights)
    assert np.allclose(ours.decision_function(X + 0.1), peer.predict(X + 0.1) + means, atol=2e-3)
    assert np.allclose(ours.training_loss_, weights @ (peer.predict(X) - targets) ** 2, rtol=1e-3, atol=1e-5)
    alphas = peer.dual_coef_
    assert np.allclose(
        ours.penalty_, lam * np.diag(alphas.T @ rbf_kernel(X.astype(float), gamma=2.0) @ alphas), rtol=1e-3
    )


def test_with_landmarks_it_is_ridge_on_nystrom_features_on_any_threads():
    X, truth, weights, targets, means = rows()
    ours, two = (KernelLLSFClassifier(0.5, 2.0, landmarks=60, n_jobs=jobs).fit(X, truth, weights) for jobs in (1, 2))
    features = Nystroem(gamma=2.0, n_components=60).fit(ours._scorer.vectors.astype(float)).transform(X)
    peer = Ridge(0.5, fit_intercept=False).fit(features, targets, weights)
    assert np.allclose(ours.decision_function(X), peer.predict(features) + means, atol=0.01)
    assert np.allclose(ours.penalty_, 0.5 * np.square(peer.coef_).sum(axis=1), rtol=0.01)
    assert np.array_equal(ours.decision_function(X), two.decision_function(X))


@parametrize_with_checks(
    [KernelLLSFClassifier(lam=1.0)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "It solves in float32." for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_weight_of_two_is_a_repeated_row():
    X, truth, *_ = rows()
    times = np.arange(len(X)) % 3
    weighted, repeated = (
        KernelLLSFClassifier().fit(X, truth, times),
        KernelLLSFClassifier().fit(X.repeat(times, 0), truth.repeat(times, 0)),
    )
    assert np.allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-3)


def test_held_out_scores_are_those_of_a_separate_fit():
    X, truth, *_ = rows()
    examples, method = Examples(X, Labels(tuple("abc"), csr_array(truth), MULTI_LABEL), None), METHODS["kernel-llsf"]
    fold, candidates = (
        Fold(np.arange(150), np.arange(150, 200)),
        [{"lam": lam, "gamma": 1.0, "landmarks": 999} for lam in (1, 0.1)],
    )
    (task,) = method.held_out(examples, [fold], candidates).tasks
    block = task()
    for number, settings in enumerate(candidates):
        expected = method.fit(examples.take(fold.training), settings, Runner(1)).scorer.scores(X[150:])
        assert np.allclose(block.scores[block.candidates == number].T, expected, atol=1e-4)


def test_a_tight_memory_limit_means_fewer_landmarks_and_no_refusal():
    X = rows(3000)[0]
    model = sortal.train(X, np.square(X).sum(axis=1) > 1.1, method="kernel-llsf", lam=0.1, gamma=1, memory="12MB")
    assert model.training.facts["kernel_rows"] == model.settings["landmarks"] < 1000
    assert model.estimate.accuracy > 0.95


def test_it_learns_lists_of_labels_from_words():
    assert sortal.train(*multi_label(200), method="kernel-llsf", features="words").estimate.micro_f1 > 0.8
