"""From a row of numbers for each state to the probabilities of its actions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ...world.arrays import Floats, Ints, Mask
from ...world.model import NO_ACTION, World
from ...world.names import Names

Place = Callable[[int], str]  # words for the state that a row is about
ROUNDING = 0.02  # by which probabilities written to two decimals can miss 1


def sum_to_one(rows: Floats, tolerance: float = ROUNDING) -> Mask:
    """Which rows could be probabilities."""
    return np.asarray(abs(np.where(rows >= 0, rows, np.nan).sum(axis=1) - 1) <= tolerance)


def greedy(values: Floats, allowed: Mask | bool, place: Place) -> Floats:
    """Ties go to the lowest action. Minus infinity is how tables rule an action out."""
    if (broken := ~(values < np.inf) & allowed).any():
        row, column = np.argwhere(broken)[0]
        raise InputError(f"In {place(row)}, a value is {values[row, column]}, which cannot be compared.")
    lowest = np.finfo(float).min
    best = np.where(allowed, np.maximum(values, lowest, dtype=float), -np.inf).argmax(axis=1)
    return certain(best, values.shape[1])


def certain(chosen: Ints | list[int], width: int) -> Floats:
    rows = np.zeros((len(chosen), width))
    rows[np.arange(len(chosen)), chosen] = 1
    return rows


def action_of(given: Any, actions: Names) -> int:
    """The position of an action given by number, by name, or as the truth of a condition."""
    plain = given.item() if isinstance(given, np.generic) else given
    return actions.find(int(plain) if isinstance(plain, bool) else plain)


def columns(actions: Names, width: int) -> Ints:
    """Each action's column, where the columns have no names. A log may list its actions in any order."""
    if width != len(actions):
        raise InputError(f"It has {width} actions, and the world has {len(actions)}.")
    return ranks([actions.number(index) for index in range(width)])


def ranks(numbers: Any) -> Ints:
    return np.argsort(np.argsort(numbers, kind="stable"))


def availability(world: World) -> Mask:
    """By state and action."""
    allowed, acting = np.zeros((len(world.states), len(world.actions)), bool), world.pair_action != NO_ACTION
    allowed[world.pair_state[acting], world.pair_action[acting]] = True
    return allowed


def in_states(world: World, states: Ints) -> Place:
    return lambda row: f"state {world.label(states[row])!r}"


def in_observations(observations: Sequence[Any]) -> Place:
    return lambda row: f"the state {observations[row]!s:.100}"
