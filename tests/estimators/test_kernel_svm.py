import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from sortal import InputError
from sortal.estimators.kernel_svm import KernelSVMClassifier


def classes(rows, count):
    return make_classification(rows, 8, n_informative=5, n_classes=count, flip_y=0.05, random_state=0)


# The checks that weights act as repeats want seven digits.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([KernelSVMClassifier(kernel, tol=1e-10) for kernel in ("rbf", "poly", "linear")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 2: 0.5}])
def test_several_classes_are_predicted_as_by_libsvm(kernel, class_weight):
    X, y = classes(900, 4)
    settings = {"kernel": kernel, "C": 2, "degree": 2, "coef0": 1, "class_weight": class_weight, "tol": 1e-5}
    ours, peer = (kind(**settings).fit(X[:300], y[:300]) for kind in (KernelSVMClassifier, SVC))
    assert np.mean(ours.predict(csr_array(X[300:])) == peer.predict(X[300:])) > 0.995
    assert len(set(ours.support_) ^ set(peer.support_)) <= 1
    assert ours.intercept_ == pytest.approx(-peer.intercept_, abs=1e-3)


def test_the_exposed_parts_make_the_decision_whatever_the_threads():
    X, y = classes(3000, 2)
    model = KernelSVMClassifier(C=0.1).fit(X, y)
    assert len(model.support_) > 1024  # So that it works in float32.
    assert (model.support_vectors_ == X[model.support_]).all()
    kernels, (coefficients,) = rbf_kernel(X, model.support_vectors_, model.gamma_), model.dual_coef_
    assert model.decision_function(X) == pytest.approx(kernels @ coefficients + model.intercept_, abs=1e-4)
    assert model.margin_ == pytest.approx(2 / (coefficients @ kernels[model.support_] @ coefficients) ** 0.5, rel=1e-4)
    assert (KernelSVMClassifier(C=0.1, n_jobs=2).fit(X, y).decision_function(X) == model.decision_function(X)).all()
    assert not hasattr(model, "coef_")


def test_each_label_stands_against_the_rest():
    X, Y = make_multilabel_classification(120, n_classes=4, random_state=0)
    Y[:, 3] = 0
    scores = KernelSVMClassifier(class_weight="balanced", n_jobs=2).fit(X, Y).decision_function(X)
    for label in range(3):
        peer = SVC(class_weight="balanced").fit(X, Y[:, label])
        assert scores[:, label] == pytest.approx(peer.decision_function(X), abs=0.01)
    assert (scores[:, 3] == -1).all()


@pytest.mark.parametrize("width", [2, 1e-6])
def test_a_hard_margin_is_the_one_worked_by_hand(width):
    X, y = np.array([[0, 0], [0, 1], [width, 0.3], [width + 1, 1], [-1, 0]]), ["a", "a", "b", "b", "a"]
    model = KernelSVMClassifier("linear", np.inf).fit(X, y)
    assert model.margin_ == pytest.approx([width], rel=1e-3)
    assert model.coef_[0] * width == pytest.approx([2, 0], abs=1e-3)
    assert (model.support_.tolist(), model.predict(X).tolist()) == ([0, 1, 2], y)


def test_classes_that_cannot_be_separated_are_named():
    with pytest.raises(InputError, match="cannot separate 'b' from 'a'"):
        KernelSVMClassifier("linear", np.inf).fit([[0], [1], [2], [9]], ["a", "b", "a", "c"])


@pytest.mark.parametrize(
    "wrong",
    [{"kernel": "rfb"}, {"C": 0}, {"C": np.nan}, {"gamma": "wide"}, {"degree": 1.5}, {"class_weight": {0: -1}}],
    ids=str,
)
def test_a_bad_parameter_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        KernelSVMClassifier(**wrong).fit([[0], [1]], [0, 1])
