"""Why a model's rule gave a label or withheld it, where the probability alone does not show that."""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.decisions.decider import Decider
from sortal.errors import counted
from sortal.targets.grades import Grades

_MOST_PLACES = 12


class Verdict(NamedTuple):
    cut: float | None = None
    """The probability that the label must pass, if there is one."""
    reason: str | None = None


def verdict_on(decider: Decider, chances: Array, label: int, assigned: bool) -> Verdict:
    """The label's cut and the reason. Both are None where the likeliest label simply wins."""
    cuts, chance = decider.cuts, float(chances[label])
    if decider.costs is not None:
        cut = decider.costs.break_even(label) if len(chances) == 2 else None
        place = "" if cut is None else f" These costs put its cut at {_beside(cut, chance)}."
        return Verdict(cut, f"The answer is the one with the lowest expected cost.{place}")
    if cuts.on_mean and isinstance(decider.kind, Grades):
        mean = float(chances @ decider.kind.steps)
        return Verdict(None, f"The answer follows the mean grade, which is {mean:.2f} steps above the lowest.")
    if decider.kind.multi_label and cuts.top is not None:
        return Verdict(None, f"This model always gives its {counted(cuts.top, 'best-scoring label')}.")
    is_even = cuts.values.min() == cuts.values.max()
    cut = decider.abstain_below or None
    if cuts.on_probability and decider.kind.multi_label:
        cut = max(cut or 0, float(cuts.values[label]))
    elif cuts.on_probability and len(chances) == 2 and not is_even:
        cut = max(cut or 0, float(cuts.values[label] / cuts.values.sum()))
    said = []
    if cut is not None:
        said.append(f"That is {'above' if chance > cut else 'not above'} the cut of {_beside(cut, chance)}.")
    if decider.abstain_below and cut == decider.abstain_below:
        said.append("The model gives no answer unless it is surer than that.")
    passes = cut is None or chance > cut
    if not cuts.on_probability:
        if passes and assigned != (chance > 0.5 if decider.kind.multi_label else label == np.argmax(chances)):
            said.append("This model decides by raw scores, so its answer need not follow the probabilities.")
    elif decider.kind.multi_label:
        if passes and not assigned:
            said.append(f"Only a row's {decider.depth} best-scoring labels can be given.")
    elif passes and len(chances) > 2 and not is_even:
        said.append("The answer is the label that comes first once each probability is multiplied by its weight.")
    elif cut is not None and passes and not assigned:
        said.append("Another label is likelier.")
    return Verdict(cut, " ".join(said) or None)


def verdict_on_a_node(decider: Decider, chance: float) -> Verdict:
    """The same, for a label or a parent in a tree."""
    if not (cut := decider.abstain_below):
        return Verdict(None, None if decider.costs is None else "The answer is the one with the lowest expected cost.")
    place = f"That is {'above' if chance > cut else 'not above'} the cut of {_beside(cut, chance)}."
    limit = "" if decider.deepest is None else f", but not below level {decider.deepest}"
    return Verdict(cut, f"{place} An answer goes down its path while it is surer than that{limit}.")


def _beside(cut: float, chance: float) -> str:
    """The cut, to as many places as tell it from the probability."""
    places = next((n for n in range(4, _MOST_PLACES) if round(cut, n) not in (round(chance, n), 0)), 4)
    return f"{cut:.{places}f}"
