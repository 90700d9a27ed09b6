"""scikit-learn estimators over the same code as `sortal.train`. Only `AutoClassifier` tunes itself."""

from sortal.estimators.auto import AutoClassifier
from sortal.estimators.density import KernelDensityClassifier
from sortal.estimators.discriminant import CovarianceSVMClassifier, LDAClassifier, QDAClassifier
from sortal.estimators.encoder import TextEncoder
from sortal.estimators.kernel_llsf import KernelLLSFClassifier
from sortal.estimators.kernel_svm import KernelSVMClassifier
from sortal.estimators.linear import LinearClassifier
from sortal.estimators.naive_bayes import NaiveBayesClassifier
from sortal.estimators.neighbours import NeighborsClassifier
from sortal.estimators.rocchio import PrototypeClassifier, RocchioClassifier
from sortal.estimators.selection import ChiSquareSelector
from sortal.estimators.text import TextVectorizer
from sortal.estimators.trees import TreesClassifier

__all__ = [
    "AutoClassifier",
    "ChiSquareSelector",
    "CovarianceSVMClassifier",
    "KernelDensityClassifier",
    "KernelLLSFClassifier",
    "KernelSVMClassifier",
    "LDAClassifier",
    "LinearClassifier",
    "NaiveBayesClassifier",
    "NeighborsClassifier",
    "PrototypeClassifier",
    "QDAClassifier",
    "RocchioClassifier",
    "TextEncoder",
    "TextVectorizer",
    "TreesClassifier",
]
