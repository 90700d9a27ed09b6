"""Metrics, shares, intervals and settings, as they are written."""

from typing import Any

from sortal.metrics.names import TITLES
from sortal.targets.kinds import TargetKind

METRIC_TITLES = TITLES | {
    "coverage": "Rows answered",
    "accuracy_when_answered": "Accuracy when answered",
    "precision": "Precision",
    "recall": "Recall",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "mean_cost": "Mean cost",
}


def metric_title(metric: str, kind: TargetKind) -> str:
    return "Exact match" if kind.multi_label and metric == "accuracy" else METRIC_TITLES[metric]


def percent(share: float) -> str:
    """To a whole percent, or near 0 and 100 to a tenth. Only all is 100%, and only none is 0%."""
    if share in (0, 1) or 0.05 <= share < 0.95:
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"


def interval_text(ends: tuple[float, float] | None) -> str:
    return "" if ends is None else f"{ends[0]:.3f} to {ends[1]:.3f}"


def settings_text(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={number_text(value)}" for name, value in settings.items())


def number_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
