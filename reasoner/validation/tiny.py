"""Batches of tiny worlds, each with a discount and a policy, held as dense arrays.

Every number is a short decimal, so a world means the same in floating point, as fractions and in JSON.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..world.arrays import Ints, Mask

as_fractions = np.frompyfunc(lambda x: Fraction(repr(float(x))), 1, 1)


@dataclass(frozen=True, eq=False)
class Worlds:
    """The axes are world, state, action and outcome. A state with no actions is an end state."""

    p: Any
    successor: Ints
    reward: Any
    gamma: Any
    policy: Any

    @staticmethod
    def stack(batches: Sequence["Worlds"]) -> "Worlds":
        return Worlds(*map(np.concatenate, zip(*(batch.arrays for batch in batches), strict=True)))

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self.p, self.successor, self.reward, self.gamma, self.policy

    def __len__(self) -> int:
        return len(self.gamma)

    def __getitem__(self, chosen: Any) -> "Worlds":
        return Worlds(*(array[chosen] for array in self.arrays))

    def exact(self) -> "Worlds":
        p, reward, gamma, policy = map(as_fractions, (self.p, self.reward, self.gamma, self.policy))
        return Worlds(p, self.successor, reward, gamma, policy)

    @property
    def is_exact(self) -> bool:
        return bool(self.p.dtype == object)

    @property
    def states(self) -> int:
        return int(self.p.shape[1])

    @cached_property
    def happens(self) -> Mask:
        return np.asarray(self.p > 0)

    @cached_property
    def available(self) -> Any:
        return self.happens.any(axis=-1)

    @cached_property
    def ended(self) -> Any:
        return ~self.available.any(axis=-1)

    @cached_property
    def valid(self) -> Any:
        """An end state must be entered, and so some state must have actions."""
        enters = self.happens[..., None] & (self.successor[..., None] == np.arange(self.states))
        return (enters.any(axis=(1, 2, 3)) | ~self.ended).all(axis=1)

    @cached_property
    def palette(self) -> Any:
        """Each world's distinct rewards other than 0, padded with 0. They are its events."""
        left = np.where(self.happens, self.reward, 0).reshape(len(self), -1)
        found = [left[:, :0]]
        while (left != 0).any():
            found.append(np.take_along_axis(left, (left != 0).argmax(axis=1)[:, None], axis=1))
            left = np.where(left == found[-1], 0, left)
        return np.concatenate(found, axis=1)

    def meets(self, assumption: str) -> Any:
        broken = {
            "deterministic": self.p < 1,
            "endless": self.ended.any(axis=1)[:, None, None, None],
            "nonnegative_rewards": self.reward < 0,
            "nonpositive_rewards": self.reward > 0,
        }[assumption]
        return ~(broken & self.happens).any(axis=(1, 2, 3))

    def table(self) -> dict[str, dict[str, list[list[Any]]]]:
        """The first world, in the layout of a world file."""
        table: dict[str, dict[str, list[list[Any]]]] = {}
        for s, a, k in np.argwhere(self.happens[0]).tolist():
            p, t, r = (array[0, s, a, k] for array in (self.p, self.successor, self.reward))
            outcome = [_short(p), int(t), _short(r), bool(self.ended[0, t])]
            table.setdefault(str(s), {}).setdefault(str(a), []).append(outcome)
        return table

    def policy_table(self) -> dict[str, dict[str, float]]:
        return {
            s: {a: _short(share) for a in rows if (share := self.policy[0, int(s), int(a)])}
            for s, rows in self.table().items()
        }


def decimal(numbers: Any) -> Any:
    """Without the tail that multiplying floats leaves."""
    return np.vectorize(lambda x: float(f"{x:.12g}"))(numbers)[()]


def _short(number: Any) -> float:
    return int(number) if number == int(number) and abs(number) < 1e15 else float(number)
