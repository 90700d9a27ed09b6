"""Say what the rows allow, when a target is out of their reach."""

import math
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.decisions.targets import ON_AVERAGE, Target
from sortal.errors import TargetError
from sortal.messages import joined, option
from sortal.metrics.scorecard import Scorecard

_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
_SCARCE = 0.25
_BETTER_THAN_EVEN = 0.51  # The best cut on average can be a few rows' luck, so advice rests on a proof.


def out_of_reach(target: Target, card: Scorecard, groups: Array) -> TargetError:
    """The error, with a table of what each cut gives. The calls that it advises have been tried on the same card."""
    proves, name = target.confidence > ON_AVERAGE, f"min_{target.kind}"
    sure = f" with {100 * target.confidence:g}% confidence" * proves
    problem = f"The target of {target.rate:.1%} {target.kind}{sure} is out of reach, so there is no model."
    fewest = math.ceil(math.log(1 - target.confidence, target.rate)) if proves else 0
    if fewest > _SCARCE * len(np.unique(groups[target.support(card) > 0])):
        what = "positive rows with none missed" if target.kind == "recall" else "answers with no mistake"
        problem += f" A proof takes at least {fewest:,} held-out {what}"
        problem += ", and a group counts as one" * (len(np.unique(groups)) < len(groups)) + "."

    advice: list[str] = []
    highest = replace(target, confidence=max(target.confidence, _BETTER_THAN_EVEN)).cut(card, groups).highest
    scale = 100 if highest < 0.99 else 1000
    lower = replace(target, rate=math.floor(highest * scale) / scale)
    if lower.rate > 0 and lower.cut(card, groups).reachable:
        advice.append(option(name, lower.rate) + " would succeed.")
    milder = (replace(target, confidence=level) for level in (_BETTER_THAN_EVEN, ON_AVERAGE))
    if proves and all(one.cut(card, groups).reachable for one in milder):
        advice.append("To meet this target only on average, add " + option("confidence", ON_AVERAGE) + " instead.")
    advice.append("More labelled rows, or more telling ones, may allow more.")
    return TargetError("\n\n".join([problem, *_table(target, card)]), remedy=joined(" ", advice), option=name)


def _table(target: Target, card: Scorecard) -> list[str]:
    """Accuracy by the share of rows answered, or precision by recall. Nothing, if no cut gives an answer."""
    offers = target.offers(card)
    ends = np.flatnonzero(np.diff(offers.chances, append=0) < 0)
    if not len(ends):
        return []
    weights = card.row_weights[offers.rows]
    given, right = np.cumsum(weights * offers.are_new)[ends], np.cumsum(weights * offers.hits)[ends]
    headers = ("rows answered", "accuracy") if target.kind == "accuracy" else ("recall", "precision")
    shares = (given if target.kind == "accuracy" else right) / target.support(card).sum()
    places = np.unique(np.searchsorted(shares, np.minimum(_SHARES, shares[-1]) - 1e-9))
    rows = [headers, *((f"{shares[at]:.0%}", f"{right[at] / given[at]:.1%}") for at in places)]
    return ["\n".join(["On held-out rows, surest first:", *(f"{share:>15}{rate:>12}" for share, rate in rows)])]
