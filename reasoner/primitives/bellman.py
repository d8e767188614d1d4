"""Solving v(s) = max over the rows of s of c(row) + sum of weight * v(successor).

Every value converges relative to its own size, however tiny. Sweeps are tried first, and stop at a
change of 1e-12 (1 - discount), which leaves an error near 1e-12. Where they would be slow, as at a
discount near 1, policy iteration takes over with sparse linear algebra.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import ReasonerError
from ..world.arrays import Floats, Ints, Mask, offsets, reached
from . import kernels

ACCURACY = 1e-12
ROUNDING = 1e-15
TINY = 1e-280  # below this, underflow eats into a value's relative accuracy
SMALL = 1_000  # states; below this a factorisation is cheap, however much it fills in
ROUNDS = 10_000  # of policy iteration


@dataclass(frozen=True, eq=False)
class Bellman:
    """States own consecutive rows, and rows own consecutive entries. Weights include the discount."""

    first_row: Ints
    first_entry: Ints
    successor: Ints
    weight: Floats
    discount: float

    @property
    def states(self) -> int:
        return len(self.first_row) - 1

    @cached_property
    def row_state(self) -> Ints:
        return np.repeat(np.arange(self.states), np.diff(self.first_row))

    @cached_property
    def entry_row(self) -> Ints:
        return np.repeat(np.arange(len(self.first_entry) - 1), np.diff(self.first_entry))

    @property
    def tolerance(self) -> float:
        return max(ACCURACY * (1 - self.discount), ROUNDING)

    def backup(self, cumulant: Floats, v: Floats) -> Floats:
        return kernels.backup(self.first_entry, self.successor, self.weight, cumulant, v)

    def sweep(self, cumulant: Floats, v: Floats, sweeps: int) -> bool:
        arrays = self.first_row, self.first_entry, self.successor, self.weight
        return kernels.sweep(*arrays, cumulant, v, self.tolerance, sweeps)

    def following(self, policy: Floats) -> "Bellman":
        """The equation with one row per state, that mixes its rows by the policy's probabilities."""
        weight = self.weight * policy[self.entry_row]
        kept = np.flatnonzero(weight)
        first_entry = np.searchsorted(kept, self.first_entry[self.first_row])
        return Bellman(
            np.arange(self.states + 1), first_entry, self.successor[kept], weight[kept], self.discount
        )

    def reversed(self) -> "Bellman":
        """For an equation with one row per state, the one whose solution is the discounted occupancy."""
        order = np.argsort(self.successor, kind="stable")
        first_entry = offsets(self.successor, self.states)
        return Bellman(self.first_row, first_entry, self.entry_row[order], self.weight[order], self.discount)

    def greedy(self, q: Floats, slack: Floats) -> Ints:
        """Each state's first row within the slack of its best."""
        near = np.flatnonzero(q + slack >= np.maximum.reduceat(q, self.first_row[:-1])[self.row_state])
        return near[np.searchsorted(near, self.first_row[:-1])]

    def policy(self, rows: Ints) -> Floats:
        return np.bincount(rows, minlength=len(self.row_state)).astype(float)

    def maximise(self, cumulant: Floats) -> Floats:
        # From below, values rise at once along any way out; from 0 they would sink a step per sweep.
        floor = min(cumulant.min(), 0) / (1 - self.discount)
        v = np.full(self.states, floor)
        # A value that rises towards 0 gets there only by underflow, which policy iteration does not need.
        if self.sweep(cumulant, v, self._affordable(1_500)) and not (floor and fading(v).any()):
            return v
        return self._iterate_policies(cumulant, v)

    def evaluate(self, cumulant: Floats) -> Floats:
        """The solution of an equation with one row per state."""
        v = np.zeros(self.states)
        return v if self.sweep(cumulant, v, self._affordable(200)) else self._solve(cumulant)

    def _affordable(self, sweeps: int) -> int:
        """Sweeps that cost about what the linear algebra would, which has overheads on small worlds."""
        return max(sweeps, 2_000_000 // (len(self.weight) + self.states))

    def _iterate_policies(self, cumulant: Floats, v: Floats) -> Floats:
        threshold, seen = 4 * ROUNDING, set()
        rows = self.greedy(self.backup(cumulant, v), np.zeros(len(cumulant)))
        for _ in range(ROUNDS):
            v = self.following(self.policy(rows))._solve(cumulant[rows])
            slack = threshold * self.backup(abs(cumulant), abs(v))[rows] + 1e-305
            q = self.backup(cumulant, v)
            if (np.maximum.reduceat(q, self.first_row[:-1]) <= q[rows] + slack).all():
                return v
            # A few sweeps carry an improvement far, where the policy alone would move it one state.
            self.sweep(cumulant, v, 30)
            q = self.backup(cumulant, v)
            best = self.greedy(q, np.zeros(len(q)))
            rows = np.where(q[best] > q[rows] + slack / 2, best, rows)
            if (key := hash(rows.tobytes())) in seen:
                threshold *= 2  # only rounding can bring a policy back
            seen.add(key)
        raise ReasonerError(f"The values did not converge in {ROUNDS:,} rounds of policy iteration.")

    def _solve(self, cumulant: Floats) -> Floats:
        import scipy.sparse as sp
        from scipy.sparse.linalg import splu

        # Elsewhere the value is exactly 0, and an undiscounted equation would be singular.
        live = reached(self.successor, self.entry_row, cumulant != 0)
        v = np.zeros(self.states)
        if live.any():
            steps = sp.csr_array((self.weight, self.successor, self.first_entry), shape=(self.states,) * 2)
            matrix = sp.eye_array(int(live.sum()), format="csr") - steps[live][:, live]
            solution = _by_krylov(matrix, cumulant[live]) if live.sum() > SMALL else None
            if solution is None:
                # Diagonal pivots keep an M-matrix's signs, and with them each value's relative accuracy.
                options = {"SymmetricMode": True}
                factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
                solution = factors.solve(cumulant[live])
            v[live] = solution
        if not (
            abs(self.backup(cumulant, v) - v) <= 1e-11 * self.backup(abs(cumulant), abs(v)) + 1e-300
        ).all():
            raise ReasonerError("The values could not be computed to full accuracy.")
        return v


def fading(v: Floats) -> Mask:
    return np.asarray((v != 0) & (abs(v) < TINY))


def _by_krylov(matrix: Any, cumulant: Floats) -> Floats | None:
    """A chain that mixes fast would fill a factorisation in, but converges here in few steps."""
    from scipy.sparse.linalg import gmres

    v, sizes = np.zeros(len(cumulant)), abs(matrix)
    for _ in range(6):
        residual = cumulant - matrix @ v
        if (abs(residual) <= 4 * ROUNDING * (sizes @ abs(v) + abs(cumulant))).all():
            return v
        correction, unfinished = gmres(matrix, residual, rtol=1e-6, restart=80, maxiter=1)
        if unfinished:
            return None
        v += correction
    return None
