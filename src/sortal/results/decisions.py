"""What a cost or a threshold gives, and what it takes, beside the answers without it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sortal.targets.kinds import TargetKind


@dataclass(frozen=True)
class DecisionReport:
    costs: list[tuple[str, str, float]]
    """The true class, the answer and its cost."""
    threshold: float | None
    positive: str | None
    without: dict[str, float | None]
    """The estimate's figures without the rule."""

    def sentence(self, metrics: Mapping[str, Any], kind: TargetKind) -> str:
        def change(name: str, title: str, form: str = ".1%") -> str:
            before, after = (figures.get(name) or 0.0 for figures in (self.without, metrics))
            return f"{title} goes from {before:{form}} to {after:{form}}"

        changes = [change("mean_cost", "the mean cost of a row", ".3g")] if self.costs else []
        if self.positive is not None:
            changes.append(change("sensitivity", f"the share of {self.positive!r} rows found"))
        if kind.multi_label:
            changes += [change("recall", "recall"), change("precision", "precision")]
        elif self.positive is None and not self.costs:
            changes += [
                change("accuracy_when_answered", "the accuracy of the answers"),
                change("coverage", "the share answered"),
            ]
        else:
            changes.append(change("accuracy", "accuracy"))
        rule = "With these costs" if self.costs else f"With the cut at probability {self.threshold:g}"
        return f"{rule}, {', '.join(changes[:-1])} and {changes[-1]}."
