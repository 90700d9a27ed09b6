"""The metrics that a search can be tuned for."""

from sortal.errors import unknown_choice

TITLES = {
    "accuracy": "Accuracy",
    "mean_f1": "Mean F1",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "balanced_accuracy": "Balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
}
RANKING = ("roc_auc", "average_precision")
"""These judge the order of the probabilities, not the labels assigned."""


def metric_named(name: str | None, multi_label: bool) -> str:
    if name is None:
        return "mean_f1" if multi_label else "accuracy"
    metric = str(name).replace("-", "_")
    if metric not in TITLES:
        raise unknown_choice("metric", name, (known.replace("_", "-") for known in TITLES))
    return metric
