"""Every classifier, by the name that `--method` takes. Each is imported when first used, so `--help` loads none."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sortal.errors import unknown_choice

if TYPE_CHECKING:
    from sortal.methods.base import Method

LOCATIONS = {
    "llsf": "sortal.methods.linear:LLSF",
    "svm": "sortal.methods.linear:SVM",
    "squared-svm": "sortal.methods.linear:SQUARED_SVM",
    "logistic": "sortal.methods.linear:LOGISTIC_REGRESSION",
    "nnet": "sortal.methods.linear:NNET",
    "rocchio": "sortal.methods.rocchio:ROCCHIO",
    "prototype": "sortal.methods.rocchio:PROTOTYPE",
    "knn": "sortal.methods.neighbours:KNN",
    "nb": "sortal.methods.naive_bayes:NAIVE_BAYES",
    "kernel-svm": "sortal.methods.kernel_svm:KERNEL_SVM",
    "kernel-llsf": "sortal.methods.kernel_llsf:KERNEL_LLSF",
    "rbf-network": "sortal.methods.rbf_network:RBF_NETWORK",
    "covariance-svm": "sortal.methods.covariance_svm:COVARIANCE_SVM",
    "trees": "sortal.methods.trees:TREES",
    "kde": "sortal.methods.kde:KDE",
    "lda": "sortal.methods.discriminant:LINEAR",
    "qda": "sortal.methods.discriminant:QUADRATIC",
}


class _Methods(Mapping[str, "Method"]):
    def __getitem__(self, name: str) -> "Method":
        method: Method = resolve_name(LOCATIONS[name])
        return method

    def __iter__(self) -> Iterator[str]:
        return iter(LOCATIONS)

    def __len__(self) -> int:
        return len(LOCATIONS)


METHODS = _Methods()


def method_named(name: str) -> "Method":
    spelled = str(name).replace("_", "-")
    if spelled not in LOCATIONS:
        raise unknown_choice("method", name, ["auto", *LOCATIONS])
    return METHODS[spelled]
