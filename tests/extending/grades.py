"""A toy kind of target: ordered grades, answered by their median and judged by how far off they are."""

import numpy as np

from sortal.targets.kinds import Metric, SingleLabel

ORDER = ("poor", "fair", "good")


def mean_steps_off(confusion):
    cells = confusion.tocoo()
    return float(np.average(np.abs(cells.row - cells.col), weights=cells.data))


def closeness(confusion):
    return 1 - mean_steps_off(confusion) / (len(ORDER) - 1)


class Grades(SingleLabel):
    name = "grades"
    default_metric = "closeness"
    metrics = {"closeness": Metric(closeness), "mean_steps_off": Metric(mean_steps_off, is_score=False)}  # noqa: RUF012

    def ordered(self, names):
        return tuple(sorted(names, key=ORDER.index))

    def decide(self, labels, values, cuts, on_probability):
        """The lowest grade that has half of the probability at or below it."""
        at_or_below = ((labels[:, None, :] <= labels[:, :, None]) * values[:, None, :]).sum(axis=2)
        return labels == np.where(at_or_below >= 0.5, labels, len(ORDER)).min(axis=1, keepdims=True)


GRADES = Grades()
