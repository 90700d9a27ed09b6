"""The default threshold rule, which cuts the calibrated probabilities where the metric says to."""

import numpy as np

from sortal.arrays import Array
from sortal.decisions.cuts import Cuts, TuningRows
from sortal.targets.grades import KAPPA, Grades

_MACRO_SHARE = {"micro_f1": 0.0, "mean_f1": 0.5, "macro_f1": 1.0}
_CUT_FACTORS = (1.0, 0.9, 1.1, 0.8, 1.2)
_PRIOR_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25)
_BINARY_SHIFTS = sorted(np.arange(-6, 6.1, 0.25), key=abs)
_STRETCHES = 1.1 ** np.arange(9)


def auto(tuning: TuningRows) -> Cuts:
    held_out, metric = tuning.held_out, tuning.metric
    priors = (tuning.support + 0.5) / (tuning.rows.sum() + 1)
    if isinstance(held_out.kind, Grades) and metric == KAPPA:
        return tuning.best(_on_the_mean(held_out.kind.steps, priors, stretch) for stretch in _STRETCHES)
    if metric == "balanced_accuracy":  # Dividing out the priors is its Bayes rule.
        return Cuts(priors, on_probability=True)
    if not held_out.kind.multi_label:
        if metric in ("accuracy", "micro_f1"):
            return Cuts(np.ones(len(priors)), on_probability=True)
        if held_out.positive is None:
            options = [priors**power for power in _PRIOR_POWERS]
        else:
            options = [np.exp(shift * (np.arange(2) == held_out.positive)) for shift in _BINARY_SHIFTS]
    else:
        cuts = np.full(len(priors), 0.5) if metric == "accuracy" else _f1_cuts(tuning, _MACRO_SHARE[metric])
        options = [cuts * factor for factor in _CUT_FACTORS]
    return tuning.best(Cuts(values, on_probability=True) for values in options)


def _on_the_mean(steps: Array, priors: Array, stretch: float) -> Cuts:
    """The grade that is nearest to a row's mean, once that is stretched away from the usual grade.

    The mean has the least squared error, but huddles in the middle. Kappa wants answers as spread as the truth.
    """
    usual, halfway = steps @ priors / priors.sum(), (steps[1:] + steps[:-1]) / 2
    return Cuts(np.r_[steps[0] - 1, usual + (halfway - usual) / stretch], on_probability=True, on_mean=True)


def _f1_cuts(tuning: TuningRows, macro_share: float) -> Array:
    """Assigning a label raises an F1 just when its probability is above half that F1 (Lipton et al. 2014).

    A label's cut weighs half of micro-F1 and half of its own F1 by how much one decision moves each. The F1s are
    the ones that the probabilities expect, which are far steadier for a rare label than the ones observed.
    """
    plausible = (tuning.probabilities > 0.01) & tuning.rows[:, None]
    labels, chances = tuning.held_out.shortlist.labels[plausible], tuning.probabilities[plausible]
    count, weights = tuning.held_out.label_count, tuning.held_out.weighted(tuning.rows)[plausible.nonzero()[0]]
    cuts = np.full(count, 0.3)
    for _ in range(4):
        assigned = weights * (chances > cuts[labels])
        hits = np.bincount(labels, chances * assigned, count)
        sizes = np.bincount(labels, assigned, count) + tuning.support
        micro = (2 * hits.sum() + 1) / (sizes.sum() + 2)
        own = (2 * hits + micro) / (sizes + 2)
        on_micro, on_macro = (1 - macro_share) / (sizes.sum() + 2), macro_share / (count * (sizes + 2))
        cuts = (on_micro * micro + on_macro * own) / (2 * (on_micro + on_macro))
    return cuts
