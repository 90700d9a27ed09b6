"""The covariance-adjusted SVM: minimise ½·wᵀSw + C·Σεᵢ, where S is the pooled covariance within classes.

That is the plain linear SVM on rows whitened by S, with its weights mapped back. Each class is set against the rest.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sortal.methods.base import Convergence, Examples, Facts
from sortal.methods.common.covariance import SHRINKAGE, Scatter
from sortal.methods.common.reduced import ReducedMethod, RuleFit, Sample
from sortal.methods.common.selection import TOP_FEATURES
from sortal.methods.discriminant import whitening_work
from sortal.methods.settings import Grid, Setting, Settings, ladder, or_word
from sortal.objective.kernels import Kernel
from sortal.option_table import between
from sortal.scorers.discriminant import LinearRule
from sortal.solvers.kernel.dual import TOL, KernelDual

COST = Setting("C", or_word(between(1e-12, math.inf), inf=math.inf, infinity=math.inf), step=4, reach=(1e-5, 4))
_UNSEEN_SCORE = -3.0


def covariance_svm(
    sample: Sample, scatter: Scatter, shrinkage: float | str, costs: Sequence[float], tol: float = TOL
) -> list[RuleFit]:
    """A fit for each C in `costs`, whose rule is a `LinearRule`. Two classes are one problem, for the second."""
    whitening = scatter.pooled.whitening(shrinkage)
    white = (sample.rows - scatter.centre) @ whitening.matrix
    present = np.unique(sample.classes)
    solved = present[1:] if len(present) <= 2 else present
    weights = np.zeros((len(costs), white.shape[1], sample.count))
    intercepts = np.full((len(costs), sample.count), _UNSEEN_SCORE)
    intercepts[:, present] = 0
    supports, endings = np.zeros((len(costs), len(white)), bool), np.zeros((len(costs), 3, len(solved)))
    for place, label in enumerate(solved):
        dual = KernelDual(white, np.where(sample.classes == label, 1, -1), Kernel("linear"))
        for index in np.argsort(costs):  # Each starts from the last.
            solution = dual.solve(costs[index] * sample.weights, tol)
            assert solution.weights is not None
            weights[index, :, label] = whitening.matrix @ solution.weights
            intercepts[index, label] = solution.intercept - scatter.centre @ weights[index, :, label]
            supports[index] |= solution.coefficients != 0
            endings[index, :, place] = solution.violation, solution.rounds, solution.converged
    if len(present) == 2:
        weights[..., present[0]], intercepts[:, present[0]] = -weights[..., present[1]], -intercepts[:, present[1]]
    fits = []
    for index, (violations, rounds, converged) in enumerate(endings):
        facts: Facts = {"shrinkage_used": whitening.shrinkage, "support_vectors": int(supports[index].sum())}
        convergence = Convergence(solved, violations, rounds.astype(int), converged > 0, tol) if len(solved) else None
        fits.append(RuleFit(LinearRule(weights[index], intercepts[index]), convergence, facts=facts))
    return fits


class CovarianceSVM(ReducedMethod):
    name, title = "covariance-svm", "covariance-adjusted SVM"
    settings = (COST, SHRINKAGE, TOP_FEATURES)

    def grid(self, examples: Examples) -> Grid:
        # A whitened row's squared length is about its width.
        costs = ladder(0.5 / min(examples.matrix.shape[1], self.components), 4, rungs=3)
        return {"C": costs, "shrinkage": ("auto", 0.3)} | self.reduction_grid(examples)

    def rule_work(self, rows: int, width: int, labels: int) -> float:
        # The solver takes a round for every hundred rows or so, and each round reads every row.
        rounds = (1 if labels == 2 else labels) * (1 + rows / 100)
        return whitening_work(rows, width, 1) + rounds * (50_000 + rows * (width + 20) / 50)

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[RuleFit]:
        scatter, fits = Scatter(sample), {}
        for shrinkage in dict.fromkeys(settings["shrinkage"] for settings in candidates):
            costs = [settings["C"] for settings in candidates if settings["shrinkage"] == shrinkage]
            fits[shrinkage] = dict(zip(costs, covariance_svm(sample, scatter, shrinkage, costs), strict=True))
        return (fits[settings["shrinkage"]][settings["C"]] for settings in candidates)


COVARIANCE_SVM = CovarianceSVM()
