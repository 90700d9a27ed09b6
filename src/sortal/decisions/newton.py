"""Newton's method for a calibration: a few coefficients that all labels share, and an offset for each label.

Problem: minimise a negative log-likelihood plus Gaussian priors on the coefficients and the offsets.
Stopping rule: the next step promises less than half a nat, which is within the noise of the sample, or less than
a `share` of the loss. That step is still taken, and so near the minimum it leaves next to nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.runners.threads import checkpoint

_OFFSET_STRENGTH = 4.0  # A label needs a few dozen rows before its own offset says much.
_NEGLIGIBLE_GAIN, _NEGLIGIBLE_SHARE = 0.5, 0.01


class Derivatives(NamedTuple):
    """Derivatives of the negative log-likelihood. Between offsets, only the diagonal is kept."""

    gradient: Array
    hessian: Array
    offset_gradient: Array
    offset_hessian: Array
    crossed: Array


class Prior(NamedTuple):
    means: Array
    strengths: Array


def maximum_a_posteriori(
    add_derivatives: Callable[[Array, Array, Derivatives], float],
    prior: Prior,
    shared: Array,
    offsets: Array,
    share: float = _NEGLIGIBLE_SHARE,
) -> tuple[Array, Array]:
    """The coefficients and offsets. `add_derivatives` adds the data's derivatives at some, and returns its loss."""
    lowest, step, offset_step = np.inf, np.zeros_like(shared), np.zeros_like(offsets)
    for _ in range(60):
        checkpoint()
        trial, trial_offsets = shared - step, offsets - offset_step
        derivatives = Derivatives(
            prior.strengths * (trial - prior.means),
            np.diag(prior.strengths),
            _OFFSET_STRENGTH * trial_offsets,
            np.full(len(offsets), _OFFSET_STRENGTH),
            np.zeros((len(offsets), len(shared))),
        )
        loss = (derivatives.gradient * (trial - prior.means)).sum() / 2
        loss += (derivatives.offset_gradient * trial_offsets).sum() / 2 + add_derivatives(
            trial, trial_offsets, derivatives
        )
        if not loss < lowest:
            step, offset_step = step / 3, offset_step / 3
            continue
        shared, offsets, lowest = trial, trial_offsets, loss
        # The offsets are eliminated first. einsum, unlike BLAS, sums in one order on any number of threads.
        leaning = derivatives.crossed / derivatives.offset_hessian[:, None]
        reduced = derivatives.hessian - np.einsum("la,lb->ab", leaning, derivatives.crossed)
        step = np.linalg.solve(
            reduced, derivatives.gradient - np.einsum("la,l->a", leaning, derivatives.offset_gradient)
        )
        offset_step = derivatives.offset_gradient / derivatives.offset_hessian - np.einsum("la,a->l", leaning, step)
        gain = ((derivatives.gradient * step).sum() + (derivatives.offset_gradient * offset_step).sum()) / 2
        if gain < max(_NEGLIGIBLE_GAIN, share * loss):
            return shared - step, offsets - offset_step
    return shared, offsets
