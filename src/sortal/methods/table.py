"""Every classifier, by the name that `--method` takes."""

from sortal.errors import unknown_choice
from sortal.methods.base import Method
from sortal.methods.covariance_svm import CovarianceSVM
from sortal.methods.discriminant import LDA, QDA
from sortal.methods.kde import KernelDensity
from sortal.methods.kernel_svm import KernelSVM
from sortal.methods.linear import Linear
from sortal.methods.naive_bayes import NaiveBayes
from sortal.methods.neighbours import Neighbours
from sortal.methods.rocchio import Prototype, Rocchio
from sortal.objective.losses import HINGE, LOGISTIC, SIGMOID_SQUARED, SQUARED, SQUARED_HINGE

# Each typical lam suits rows of unit length.
_ALL: tuple[Method, ...] = (
    Linear("llsf", "linear least squares fit", SQUARED, typical_lam=1.0, lam_step=2, effort=4),
    Linear("svm", "linear SVM, hinge loss", HINGE, typical_lam=1.0, lam_step=2, effort=2),
    Linear("squared-svm", "linear SVM, squared hinge loss", SQUARED_HINGE, typical_lam=1.0, lam_step=2, effort=1),
    Linear("logistic", "logistic regression", LOGISTIC, typical_lam=0.03, lam_step=3, effort=5),
    Linear("nnet", "sigmoid network with no hidden layer", SIGMOID_SQUARED, typical_lam=0.01, lam_step=3, effort=25),
    Rocchio(),
    Prototype(),
    Neighbours(),
    NaiveBayes(),
    KernelSVM(),
    CovarianceSVM(),
    KernelDensity(),
    LDA(),
    QDA(),
)
METHODS = {method.name: method for method in _ALL}


def method_named(name: str) -> Method:
    spelled = str(name).replace("_", "-")
    if spelled not in METHODS:
        raise unknown_choice("method", name, ["auto", *METHODS])
    return METHODS[spelled]
