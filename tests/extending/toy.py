"""A whole classifier in one file: the class whose mean row has the largest dot product with the query."""

from dataclasses import dataclass

import numpy as np

from sortal.arrays import stored
from sortal.methods.base import Fit, Method
from sortal.methods.settings import Setting, at_least
from sortal.scorers.base import Scorer


@dataclass(frozen=True)
class MeansScorer(Scorer):
    means: np.ndarray

    def scores(self, matrix):
        return matrix @ self.means

    def save(self):
        return {}, {"means": self.means}

    @classmethod
    def restore(cls, manifest, arrays, features, labels):
        return cls(stored(arrays, "means", np.float64, features, labels))


class Means(Method):
    name, title = "toy", "the nearest mean"
    settings = (Setting("smoothing", at_least(0)),)

    def grid(self, examples):
        return {"smoothing": (1.0, 10.0)}

    def fit(self, examples, settings, runner):
        truth = examples.labels.matrix.toarray().astype(float)
        return Fit(MeansScorer(examples.matrix.T @ truth / (truth.sum(axis=0) + settings["smoothing"])))


TOY = Means()
