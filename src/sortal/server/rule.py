"""How a model gets from probabilities to an answer, in a form that a client can show."""

from typing import Any

import numpy as np

from sortal.data.schema import positive_class
from sortal.model.model import Model
from sortal.targets.levels import Levels


def rule_of(model: Model) -> dict[str, Any]:
    """The `rule` of `GET /model`: its `kind`, that kind's figures, and the probability that an answer must pass."""
    decider = model.pipeline.decider
    deepest = {} if decider.deepest is None else {"deepest": decider.deepest}
    return _choice(model) | {"abstain_below": decider.abstain_below or None, **deepest}


def _choice(model: Model) -> dict[str, Any]:
    names, decider, training = model.labels, model.pipeline.decider, model.training
    cuts, positive = decider.cuts, positive_class(training.label_counts, model.pipeline.schema)
    if cuts.on_mean and decider.costs is None:
        return {"kind": "mean"}
    if decider.costs is not None:
        costs = [[names[truth], names[answer], cost] for truth, answer, cost in decider.costs.listed]
        cut = None if positive is None else decider.costs.break_even(positive)
        even = {} if positive is None or cut is None else {names[positive]: cut}
        return {"kind": "costs", "costs": costs, "cuts": even}
    if decider.kind.multi_label and cuts.top is not None:
        return {"kind": "top", "top": cuts.top}
    if isinstance(decider.kind, Levels) and not (cuts.on_probability and np.ptp(cuts.values)):
        return {"kind": "path"}
    if not cuts.on_probability:
        return {"kind": "scores"}
    if decider.kind.multi_label:
        return {"kind": "cuts", "cuts": dict(zip(names, cuts.values.tolist(), strict=True)), "depth": decider.depth}
    is_even = np.ptp(cuts.values) == 0
    if positive is not None and (not is_even or training.decision is not None):
        return {"kind": "cut", "cuts": {names[positive]: float(cuts.values[positive] / cuts.values.sum())}}
    if is_even:
        return {"kind": "likeliest"}
    return {"kind": "weights", "weights": dict(zip(names, (cuts.values.max() / cuts.values).tolist(), strict=True))}
