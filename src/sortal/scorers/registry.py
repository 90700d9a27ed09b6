"""Every method's scorer, by the name that `--method` takes. A saved model needs only this, and none of the method."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sortal.errors import unknown_choice

if TYPE_CHECKING:
    from sortal.scorers.base import Scorer

_LINEAR = ("llsf", "svm", "squared-svm", "logistic", "nnet", "rocchio", "prototype")
SCORERS = dict.fromkeys(_LINEAR, "sortal.scorers.linear:LinearScorer") | {
    "knn": "sortal.scorers.neighbours:NeighbourScorer",
    "nb": "sortal.scorers.naive_bayes:BayesScorer",
    "kernel-svm": "sortal.scorers.support_vectors:SupportVectors",
    "kernel-llsf": "sortal.scorers.kernel_sum:KernelSum",
    "rbf-network": "sortal.scorers.rbf_network:RadialNetwork",
    "covariance-svm": "sortal.scorers.discriminant:HyperplaneScorer",
    "trees": "sortal.scorers.forest:Forest",
    "kde": "sortal.scorers.density:DensityScorer",
    "lda": "sortal.scorers.discriminant:LDAScorer",
    "qda": "sortal.scorers.discriminant:QDAScorer",
}
CLASS_LIST, POOL_NETWORK = "class-list", "pool-network"
"""The methods that a list of classes or a pool brings with it, which `--method` does not take."""
_GUIDED = {CLASS_LIST: "sortal.scorers.class_list:ListScorer", POOL_NETWORK: SCORERS["rbf-network"]}


def scorer_of(method: str) -> type["Scorer"]:
    if method not in (known := SCORERS | _GUIDED):
        raise unknown_choice("method", method, SCORERS)
    scorer: type[Scorer] = resolve_name(known[method])
    return scorer
