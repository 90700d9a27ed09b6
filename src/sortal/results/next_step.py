"""The one thing that is likeliest to make a model better."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sortal.data.warnings import DataWarning
from sortal.results.estimate import Estimate, TargetReport
from sortal.results.guesses import Guess
from sortal.results.headline import percent
from sortal.results.learning_curve import LearningCurve
from sortal.wording.few_examples import FEWEST_ROWS_OF_A_LABEL

_UNBALANCED = 4
_FEW_ROWS_A_LABEL, _LITTLE_TO_GAIN = 1000, 0.95
_FEW_ROWS, _POOR_RECALL, _MOSTLY_ONE_CLASS, _NOTABLE = 50, 0.7, 0.8, 0.03
_LABEL_MORE = "label more rows. `sortal label` picks those that teach most."


class Standing(NamedTuple):
    """What is known of a trained model."""

    rows: int
    label_counts: Mapping[str, int]
    recalls: Mapping[str, float]
    estimate: Estimate
    guess: Guess
    warnings: Sequence[DataWarning]
    target: TargetReport | None
    has_own_cut: bool
    could_use_an_encoder: bool
    curve: LearningCurve | None
    positive: str | None
    has_texts: bool

    def next_step(self) -> str:
        estimate, largest = self.estimate, max(self.label_counts.values())
        is_plain = estimate.metric == "accuracy" and not (self.target or self.has_own_cut or estimate.multi_label)
        are_few = self.rows < _FEW_ROWS_A_LABEL * len(self.label_counts)
        rare = [
            name
            for name, count in self.label_counts.items()
            if FEWEST_ROWS_OF_A_LABEL <= count <= largest / _UNBALANCED
        ]
        if {warning.kind for warning in self.warnings} & {"leak", "repeats", "overlap"}:
            return "deal with the warning above, since the figures may not hold until you do."
        if self.rows < _FEW_ROWS:
            return _LABEL_MORE
        if self.target is not None and self.target.fault(estimate, self.positive):
            other = f" To find more {self.positive!r} rows, use --min-recall in its place."
            return "ask for a lower target." + other * (self.positive is not None and self.target.kind != "recall")
        if self.target is not None and self.target.is_missed(estimate):
            return "ask for a lower target, since more rows would add little." if self._is_flat() else _LABEL_MORE
        if is_plain and self._is_at_chance():
            return "check that the right columns were read, since it does no better than guessing."
        found = estimate.metrics.get("sensitivity")
        if found is not None and found < _POOR_RECALL and not (self.target or self.has_own_cut):
            return (
                f"it misses {percent(1 - found)} of the {self.positive!r} rows. If a miss is worse than a false alarm, "
                "say so with --cost TRUTH ANSWER V or --min-recall."
            )
        if (
            is_plain
            and estimate.accuracy - estimate.macro_f1 > _NOTABLE
            and any(self.recalls.get(name, 1) < _POOR_RECALL for name in rare)
        ):
            return "the classes are unbalanced. If the rare ones matter, add --metric macro-f1."
        if (
            estimate.metrics.get("accuracy_when_answered") or estimate.metrics[estimate.metric] or 0
        ) >= _LITTLE_TO_GAIN and not self.target:
            return "label new rows with `sortal predict`."
        if self.could_use_an_encoder and are_few:
            return "short texts with few examples gain most from a pretrained encoder. Try --encoder auto."
        if self.curve is None and are_few:
            return "see whether more labelled rows would help, with --learning-curve."
        if self.curve is not None and not self._is_flat():
            return _LABEL_MORE
        if self.has_texts:
            return "look for wrong labels with `sortal audit`."
        # A table's label is often an outcome, which is uncertain and not mislabelled.
        return (
            "look for a new column that tells the classes apart, since rows that look alike here have different labels."
        )

    def _is_flat(self) -> bool:
        return self.curve is not None and self.curve.has_levelled_off

    def _is_at_chance(self) -> bool:
        """With one class in the great majority, a useful ranking can still leave the accuracy where guessing has it."""
        lowest = {name: ends[0] for name, ends in self.estimate.intervals.items()}
        return lowest.get("roc_auc", 0) <= 0.5 and lowest.get("accuracy", 1) <= self.guess.right < _MOSTLY_ONE_CLASS
