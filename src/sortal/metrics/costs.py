"""What each kind of mistake costs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse


@dataclass(frozen=True)
class Costs:
    """A right answer costs 0 and any other 1, but for those listed."""

    listed: tuple[tuple[int, int, float], ...]
    """The true class, the answer and its cost."""

    def expected(self, probabilities: Array) -> Array:
        """[rows, answers], from [rows, classes]."""
        costs = 1 - probabilities
        for truth, answer, cost in self.listed:
            costs[:, answer] += probabilities[:, truth] * (cost - (truth != answer))
        return costs

    def break_even(self, label: int) -> float | None:
        """The probability above which this one of two classes is the cheaper answer, if there is one."""
        table, other = self.expected(np.eye(2)), 1 - label
        alarm, miss = table[other, label] - table[other, other], table[label, other] - table[label, label]
        return float(alarm / (alarm + miss)) if alarm > 0 and miss > 0 else None

    def cheapest(self, probabilities: Array) -> Sparse:
        """Rows by classes: each row's answer of least expected cost."""
        answers = self.expected(probabilities).argmin(axis=1)
        return csr_array((np.ones(len(answers), bool), answers, np.arange(len(answers) + 1)), probabilities.shape)

    def of_rows(self, truth: Sparse, assigned: Sparse) -> Array:
        """What each row's answer costs. An abstention costs 1."""
        answers = np.full(truth.shape[0], -1)
        answers[np.diff(assigned.indptr) > 0] = assigned.indices
        costs: Array = (answers != truth.indices).astype(np.float64)
        for true, answer, cost in self.listed:
            costs[(truth.indices == true) & (answers == answer)] = cost
        return costs
