"""scikit-learn estimators over the same code as `sortal.train`. They do no tuning of their own."""

from sortal.estimators.linear import LinearClassifier
from sortal.estimators.text import TextVectorizer

__all__ = ["LinearClassifier", "TextVectorizer"]
