"""Cholesky's factorisation A = LLᵀ, in panels of rows.

Only the lower triangle is held. The work is in matrix products, which release the GIL, and their shapes never depend
on the threads, so neither does the result.
"""

from functools import partial

import numpy as np
from scipy.linalg.lapack import dtrtri

from sortal.arrays import Array
from sortal.runners.threads import Runner, checkpoint

PANEL = 384


def panel_rows(size: int) -> list[slice]:
    return [slice(first, min(first + PANEL, size)) for first in range(0, size, PANEL)]


class Cholesky:
    def __init__(self, panels: list[Array], shift: Array, runner: Runner) -> None:
        """Factor A + diag(shift) in place. Panel p holds the rows `panel_rows[p]` of A, as far as the diagonal."""
        self._panels, self._rows, self._inverses = panels, panel_rows(len(shift)), list[Array]()
        for number, (rows, panel) in enumerate(zip(self._rows, panels, strict=True)):
            done = panel[:, : rows.start]
            corner = (panel[:, rows] - done @ done.T).astype(np.float64) + np.diag(shift[rows])
            self._inverses.append(dtrtri(np.linalg.cholesky(corner), lower=1)[0].astype(panel.dtype))
            list(runner.run([partial(self._eliminate, number, below) for below in panels[number + 1 :]]))

    def _eliminate(self, number: int, below: Array) -> None:
        checkpoint()
        rows, done = self._rows[number], slice(self._rows[number].start)
        below[:, rows] = (below[:, rows] - below[:, done] @ self._panels[number][:, done].T) @ self._inverses[number].T

    def forward(self, right: Array) -> Array:
        """L⁻¹·right."""
        solved = np.empty(right.shape, self._panels[0].dtype)
        for rows, panel, inverse in zip(self._rows, self._panels, self._inverses, strict=True):
            checkpoint()
            solved[rows] = inverse @ (right[rows] - panel[:, : rows.start] @ solved[: rows.start])
        return solved

    def backward(self, right: Array) -> Array:
        """L⁻ᵀ·right."""
        solved = right.astype(self._panels[0].dtype)
        for rows, panel, inverse in reversed(list(zip(self._rows, self._panels, self._inverses, strict=True))):
            checkpoint()
            solved[rows] = inverse.T @ solved[rows]
            solved[: rows.start] -= panel[:, : rows.start].T @ solved[rows]
        return solved

    def solve(self, right: Array) -> Array:
        """A⁻¹·right."""
        return self.backward(self.forward(right))
