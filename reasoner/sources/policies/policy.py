"""An outside policy, as the rest of the program sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...world.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Actor:
    """A policy over raw observations."""

    name: str  # such as "ppo.zip", or "the given policy"
    probabilities: Callable[[Sequence[Any]], Floats]  # a row for each observation, by the actions' positions
    notes: tuple[str, ...] = ()  # how it was read, where there was a choice


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A policy on one world."""

    name: str
    pairs: Floats  # the probability of each of the world's pairs
    values: Floats | None = None  # its own Q-values by state and action, if it has any; NaN where not given
    unvisited: Mask | None = None  # the states that it seems never to have learned about
    gamma: float | None = None  # at which it says that it was trained
    notes: tuple[str, ...] = ()
    draws: int = 0  # in each state, if its probabilities had to be estimated
