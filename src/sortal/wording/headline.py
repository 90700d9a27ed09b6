"""How good a model is, in a sentence that needs no training to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sortal.errors import listed
from sortal.metrics.guesses import CheapestGuess, Guess
from sortal.targets.kinds import TargetKind
from sortal.wording.figures import METRIC_TITLES, percent


@dataclass(frozen=True)
class Headline:
    """It leads with the measure that the model's rule serves, beside a fixed answer on the same measure."""

    metric: str
    metrics: Mapping[str, Any]
    intervals: Mapping[str, tuple[float, float]]
    kind: TargetKind
    guess: Guess
    cheapest: CheapestGuess | None
    positive: str | None
    positive_labels: Sequence[str]
    """The user's labels that were merged into the positive class."""
    tested_on: str | None = None
    """None makes it a forecast for new rows."""

    def text(self) -> str:
        metric, metrics = self.metric, self.metrics
        opening = "On new rows, expect this model to" if self.tested_on is None else f"On {self.tested_on}, the model"
        if self.kind.multi_label:
            said, rest = self._of_lists(), [guess_sentence(self.guess, self.kind)]
        elif self.positive is not None and metrics.get("recall") is not None:
            everything = f"Always answering {self.positive!r} finds them all"
            said = self._of_positives()
            rest = [f"{everything}, and is right for {percent(self.guess.share_of(self.positive))}.", self._answered()]
        elif self.cheapest is not None and metrics.get("mean_cost") is not None:
            fixed = (
                f"Always answering {self.cheapest.label!r}, the cheapest guess, costs {self.cheapest.mean_cost:.3g}."
            )
            said, rest = self._of_costs(), [fixed, self._answered(), self._about_positives()]
        else:
            said, rest = self._of_classes(), [guess_sentence(self.guess, self.kind), self._about_positives()]
        if (steps := metrics.get("mean_absolute_error")) is not None:
            rest.append(
                f"On average it is {steps:.2f} of a step off."
                if steps < 1
                else f"On average it is {steps:.1f} steps off."
            )
        if "coverage" not in metrics and (top := next(iter(metrics.get("levels", ())), None)) and top["accuracy"]:
            rest.append(f"At the top level, {top['name']!r}, the model is right for {percent(top['accuracy'])}.")
        if self.positive_labels:
            rest.append(f"Here 'positive' stands for {listed(self.positive_labels)}, and 'negative' for the rest.")
        if (self.kind.multi_label or metric not in ("accuracy", "micro_f1")) and metrics[metric] is not None:
            rest.append(f"It is tuned for {METRIC_TITLES[metric]}, which is {metrics[metric]:.3f}.")
        return " ".join(filter(None, [f"{opening} {said}.", *rest]))

    def _of_lists(self) -> str:
        if "recall" not in self.metrics:
            return f"{self._verb('reach', 'reached')} a micro-F1 of {self.metrics['micro_f1']:.2f} out of 1"
        return (
            f"{self._verb('find', 'found')} {self._share('recall')} of the labels, and {self._verb('to be', 'was')} "
            f"right in {self._share('precision')} of those that it {self._verb('gives', 'gave')}"
        )

    def _of_positives(self) -> str:
        whose = listed(self.positive_labels, most=3) if len(self.positive_labels) == 1 else repr(self.positive)
        said = f"{self._verb('find', 'found')} {self._share('recall')} of the {whose} rows"
        if self.metrics["precision"] is None:
            return said
        right = f"{self._verb('to be', 'was')} right in {self._share('precision')}"
        return f"{said}, and {right} of its {self.positive!r} answers"

    def _of_costs(self) -> str:
        ends = self.intervals.get("mean_cost")
        cost = f"{self.metrics['mean_cost']:.3g}" + ("" if ends is None else f" ({ends[0]:.3g} to {ends[1]:.3g})")
        return f"{self._verb('have', 'had')} a mean cost of {cost} a row, where a usual mistake costs 1"

    def _of_classes(self) -> str:
        if "coverage" not in self.metrics:
            return f"{self._verb('be', 'was')} right {self._share('accuracy')} of the time"
        said = f"{self._verb('answer', 'answered')} {self._share('coverage')} of them"
        said += " at some level" * ("levels" in self.metrics)
        if self.metrics["accuracy_when_answered"] is None:
            return said
        return (
            f"{said}, and {self._verb('to be', 'was')} right in {self._share('accuracy_when_answered')} of its answers"
        )

    def _answered(self) -> str:
        coverage = self.metrics.get("coverage")
        return "" if coverage is None else f"The model {self._verb('answers', 'answered')} {percent(coverage)} of rows."

    def _about_positives(self) -> str:
        metrics, opening = self.metrics, f"The positive class is {self.positive!r}"
        if self.positive is None:
            return ""
        if metrics.get("sensitivity") is None:
            return f"{opening}, and too few rows have it to say how well it is found."
        hits, false = (metrics["confusion"][name] for name in ("true_positives", "false_positives"))
        right = (
            f", and {percent(hits / (hits + false))} of its {self.positive!r} answers are right" if hits + false else ""
        )
        return f"{opening}: it finds {percent(metrics['sensitivity'])} of those rows{right}."

    def _verb(self, plain: str, past: str) -> str:
        return plain if self.tested_on is None else past

    def _share(self, name: str) -> str:
        value, ends = percent(self.metrics[name] or 0), self.intervals.get(name)
        places = int("." in value or any(0 < min(end, 1 - end) < 0.005 for end in ends or ()))
        return value if ends is None else f"{value} ({ends[0]:.{places}%} to {ends[1]:.{places}%})"


def guess_sentence(guess: Guess, kind: TargetKind) -> str:
    right = f"is right for {percent(guess.right)}"
    if kind.multi_label:
        return f"Always giving the commonest label, {guess.label!r}, finds {percent(guess.found)} and {right}."
    return f"Always guessing the commonest class, {guess.label!r}, {right}."
