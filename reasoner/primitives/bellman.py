"""Solving v(s) = max over the rows of s of c(row) + sum of weight * v(successor).

Every value converges relative to its own size, however tiny. Sweeps are tried first, and stop at a
change of 1e-12 (1 - discount), which leaves an error near 1e-12. Where they would be slow, as at a
discount near 1, policy iteration takes over with sparse linear algebra.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import ReasonerError
from ..world.arrays import Floats, Ints, Mask, offsets
from . import kernels

ACCURACY = 1e-12
ROUNDING = 1e-15
TINY = 1e-280  # below this, underflow eats into a value's relative accuracy
SPELLS = 12  # of sweeps, before policy iteration
ROUNDS = 10_000  # of policy iteration


@dataclass(frozen=True, eq=False)
class Bellman:
    """States own consecutive rows, and rows own consecutive entries. Weights include the discount."""

    first_row: Ints
    first_entry: Ints
    successor: Ints
    weight: Floats
    discount: float
    factors: list[Any] = field(default_factory=list)  # shared by the equations of one world
    original: "Bellman | None" = None  # of which this one is the reverse

    @property
    def states(self) -> int:
        return len(self.first_row) - 1

    @cached_property
    def entry_row(self) -> Ints:
        return np.repeat(np.arange(len(self.first_entry) - 1), np.diff(self.first_entry))

    @property
    def arrays(self) -> tuple[Ints, Ints, Ints, Floats]:
        return self.first_row, self.first_entry, self.successor, self.weight

    @property
    def tolerance(self) -> float:
        return max(ACCURACY * (1 - self.discount), ROUNDING)

    def backup(self, cumulant: Floats, v: Floats) -> Floats:
        return kernels.backup(self.first_entry, self.successor, self.weight, cumulant, v)

    def sweep(self, cumulant: Floats, v: Floats, sweeps: int) -> bool:
        return kernels.sweep(*self.arrays, cumulant, v, self.tolerance, sweeps)

    def following(self, policy: Floats) -> "Bellman":
        """The equation with one row per state, that mixes its rows by the policy's probabilities."""
        first_entry, successor, weight = kernels.follow(*self.arrays, policy)
        return replace(
            self,
            first_row=np.arange(self.states + 1),
            first_entry=first_entry,
            successor=successor,
            weight=weight,
        )

    def reversed(self) -> "Bellman":
        """For an equation with one row per state, the one whose solution is the discounted occupancy."""
        order = np.argsort(self.successor, kind="stable")
        first_entry = offsets(self.successor, self.states)
        return replace(
            self,
            first_entry=first_entry,
            successor=self.entry_row[order],
            weight=self.weight[order],
            original=self,
        )

    def greedy(self, q: Floats, slack: Floats) -> Ints:
        """Each state's first row within the slack of its best."""
        return kernels.greedy(self.first_row, q, slack)

    def policy(self, rows: Ints) -> Floats:
        return np.bincount(rows, minlength=len(self.first_entry) - 1).astype(float)

    def maximise(self, cumulant: Floats, hint: Floats | None = None) -> Floats:
        """`hint` is a policy that may be nearly the best, and that is cheap to evaluate again."""
        # From below, values rise at once along any way out; from 0 they would sink a step per sweep.
        floor, spells = min(cumulant.min(), 0) / (1 - self.discount), SPELLS
        v = np.full(self.states, floor)
        if hint is not None and self.factors:
            v, spells = self.following(hint)._solve(self.mixed(hint, cumulant)), 2
        settled = self.sweep(cumulant, v, self._affordable(40))
        for _ in range(spells):
            if not settled:  # sweeps of the best rows alone cost a third as much, and carry values as far
                rows = self.greedy(self.backup(cumulant, v), np.zeros(len(cumulant)))
                self.following(self.policy(rows)).sweep(cumulant[rows], v, 80)
                settled = self.sweep(cumulant, v, 2)
        # A value that rises towards 0 gets there only by underflow, which policy iteration does not need.
        return v if settled and not (floor and fading(v).any()) else self._iterate_policies(cumulant, v)

    def evaluate(self, cumulant: Floats) -> Floats:
        """The solution of an equation with one row per state."""
        v, sweeps = np.zeros(self.states), self._affordable(4 if self.factors else 100)
        return v if self.sweep(cumulant, v, sweeps) else self._solve(cumulant)

    def mixed(self, policy: Floats, of_rows: Floats) -> Floats:
        return kernels.weighted_sums(self.first_row, policy, of_rows)

    def _affordable(self, sweeps: int) -> int:
        """Sweeps that cost about what the linear algebra would, which has overheads on small worlds."""
        return max(sweeps, 2_000_000 // (len(self.weight) + self.states))

    def _iterate_policies(self, cumulant: Floats, v: Floats) -> Floats:
        threshold, seen = 4 * ROUNDING, set()
        # Ties go to the first row, as they will in the policy, which can then use the last factorisation.
        rows = self.greedy(q := self.backup(cumulant, v), ROUNDING * abs(q))
        for _ in range(ROUNDS):
            v = self.following(self.policy(rows))._solve(cumulant[rows])
            slack = threshold * self.backup(abs(cumulant), abs(v))[rows] + 1e-305
            q = self.backup(cumulant, v)
            if (np.maximum.reduceat(q, self.first_row[:-1]) <= q[rows] + slack).all():
                return v
            # A few sweeps carry an improvement far, where the policy alone would move it one state.
            self.sweep(cumulant, v, 30)
            q = self.backup(cumulant, v)
            best = self.greedy(q, ROUNDING * abs(q))
            rows = np.where((q[best] > q[rows] + slack / 2) | (best < rows), best, rows)
            if (key := hash(rows.tobytes())) in seen:
                threshold *= 2  # only rounding can bring a policy back
            seen.add(key)
        raise ReasonerError(f"The values did not converge in {ROUNDS:,} rounds of policy iteration.")

    def _solve(self, cumulant: Floats) -> Floats:
        import scipy.sparse as sp

        from .linear import solve

        chain = self.original or self
        steps = sp.csr_array((chain.weight, chain.successor, chain.first_entry), shape=(self.states,) * 2)
        return solve(steps, self.discount, cumulant, self.factors, transposed=chain is not self)


def fading(v: Floats) -> Mask:
    return np.asarray((v != 0) & (abs(v) < TINY))
