"""Areas under the ROC and precision-recall curves, for each label, with weighted rows."""

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.compiling import kernel
from sortal.metrics.tally import ratio


class Ranking:
    """Each label's rows from most to least probable. Rows with no stored probability tie for last."""

    def __init__(self, truth: Sparse, probabilities: Sparse) -> None:
        entries = probabilities.tocoo()
        order = np.lexsort((-entries.data, entries.col))
        order = order[entries.data[order] > 0]
        self._rows, labels = entries.row[order].astype(np.int64), entries.col[order]
        self._values = entries.data[order].astype(np.float64)
        self._offsets = np.searchsorted(labels, np.arange(truth.shape[1] + 1))
        self._hits = np.asarray(truth[self._rows, labels], bool) if len(order) else np.zeros(0, bool)
        self._truth = truth

    def mean_area(self, metric: str, row_weights: Array) -> float:
        """The mean over the labels that have both positive and negative rows; chance if there are none."""
        positives = self._truth.T @ row_weights
        negatives = row_weights.sum() - positives
        roc, precision = np.zeros((2, len(positives)))
        _areas(
            self._offsets,
            self._rows,
            self._values,
            self._hits,
            row_weights,
            positives,
            negatives,
            roc,
            precision,
        )
        defined = (positives > 0) & (negatives > 1e-9 * positives)
        if not defined.any():
            return 0.5 if metric == "roc_auc" else float(positives.any())
        areas = ratio(roc, positives * negatives) if metric == "roc_auc" else ratio(precision, positives)
        return float(areas[defined].mean())


@kernel
def _areas(
    offsets: Array,
    rows: Array,
    values: Array,
    hits: Array,
    weights: Array,
    positives: Array,
    negatives: Array,
    roc: Array,
    precision: Array,
) -> None:
    for label in range(len(positives)):
        true = false = true_before = false_before = 0.0
        last = offsets[label + 1]
        for entry in range(offsets[label], last + 1):
            if entry == last:
                true, false = positives[label], negatives[label]
            else:
                true += weights[rows[entry]] * hits[entry]
                false += weights[rows[entry]] * (not hits[entry])
                if entry + 1 < last and values[entry + 1] == values[entry]:
                    continue
            roc[label] += (false - false_before) * (true + true_before) / 2
            if true > true_before:
                precision[label] += (true - true_before) * true / (true + false)
            true_before, false_before = true, false
