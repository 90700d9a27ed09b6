"""The metrics that a search can be tuned for."""

from collections import UserDict

from sortal.errors import InputError, unknown_choice
from sortal.messages import worded
from sortal.targets.grades import KAPPA
from sortal.targets.kinds import TargetKind


class _Titles(UserDict[str, str]):
    def __missing__(self, metric: str) -> str:
        """The title of a metric that belongs to one kind of target."""
        return metric.replace("_", " ").capitalize()


TITLES = _Titles(
    accuracy="Accuracy",
    mean_f1="Mean F1",
    micro_f1="Micro-F1",
    macro_f1="Macro-F1",
    balanced_accuracy="Balanced accuracy",
    roc_auc="ROC AUC",
    average_precision="Average precision",
)
RANKING = ("roc_auc", "average_precision")
"""These judge the order of the probabilities, not the labels assigned."""


def metric_named(name: str | None, kind: TargetKind) -> str:
    metric = kind.default_metric if name is None else str(name).replace("-", "_")
    known = [*TITLES, *(own for own, how in kind.metrics.items() if how.is_score)]
    if metric == KAPPA and metric not in known:
        raise InputError("Kappa is for grades.", remedy=worded("Give their {order}, or choose another {metric}."))
    if metric not in known:
        raise unknown_choice("metric", name, (one.replace("_", "-") for one in known))
    return metric
