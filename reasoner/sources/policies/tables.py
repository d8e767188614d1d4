"""Policies that list their states: Q-values, probabilities, or one action each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ... import limits
from ...errors import InputError
from ...world.arrays import Floats, Ints, Mask
from ...world.names import Key, Names, as_key
from .choice import Place, action_of, certain, columns, greedy, sum_to_one

WRAPPERS = ("qtable", "q_table", "q", "q_values", "policy")  # under which a dict keeps its table
CONTAINERS = (Mapping, list, tuple, np.ndarray)


@dataclass(eq=False)
class Table:
    """A row for each state that it lists, and a column for each of the world's actions."""

    numbers: Floats
    keys: Sequence[Key] | None = None  # of the rows, unless these are simply in order
    grid: tuple[int, ...] = ()  # the axes, if the rows were indexed by an observation of several numbers
    omitted: Mask | None = None  # entries that were left out, and stand as 0
    chosen: bool = False  # whether it gave one action for each state
    gamma: float | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def blank(self) -> Mask:
        return np.asarray(~np.nan_to_num(self.numbers).any(axis=1))

    @cached_property
    def stochastic(self) -> bool:
        """Q-values would hardly sum to 1 in every row. Rows of zeros say nothing either way."""
        rows = self.numbers[~self.blank]
        return bool(len(rows) and sum_to_one(np.where(np.isnan(rows), 0, rows)).all())

    @property
    def reading(self) -> tuple[str, ...]:
        if self.chosen:
            return self.notes
        if self.stochastic:
            return (*self.notes, "The table is read as probabilities, since its rows sum to 1.")
        gaps = " An entry left out counts as 0." if self.omitted is not None and self.omitted.any() else ""
        return (*self.notes, f"The table is read as Q-values, and the policy takes the highest.{gaps}")

    def probabilities(self, rows: Ints, allowed: Mask | bool, place: Place) -> Floats:
        """Row -1 is absent. Like a row of zeros, it is a tie."""
        numbers = np.where(rows[:, None] >= 0, self.numbers[rows], 0)
        best = greedy(numbers, allowed, place)
        if not self.stochastic:
            return best
        numbers = np.nan_to_num(numbers)
        sums = numbers.sum(axis=1, keepdims=True)
        np.divide(numbers, sums, out=best, where=sums > 0)
        return best


def from_data(data: Any, actions: Names, states: Names | None) -> Table:
    """From arrays, lists and dicts, however they are nested."""
    if not isinstance(data, CONTAINERS) or getattr(data, "ndim", 1) == 0:
        raise InputError(f"It holds {data!r:.40}, not a table.")
    if not len(data):
        raise InputError("It is empty.")
    _require_room(data)
    if not isinstance(data, Mapping):
        return _from_array(data, actions, states)
    fields = {key.strip().casefold(): value for key, value in data.items() if isinstance(key, str)}
    for name in WRAPPERS:
        if isinstance(inner := fields.get(name), CONTAINERS) and not _is_row(name, inner, states):
            return _with_settings(from_data(inner, actions, states), fields)
    if all(isinstance(key, tuple) and len(key) == 2 for key in data) and any(
        isinstance(value, float | np.floating) for value in data.values()
    ):
        nested: dict[Any, dict[Any, Any]] = {}
        for (state, action), value in data.items():
            nested.setdefault(state, {})[action] = value
        data = nested
    return from_rows([as_key(key) for key in data], list(data.values()), actions)


def from_rows(keys: Sequence[Key] | None, rows: Sequence[Any], actions: Names) -> Table:
    """Each row is an action, a number for each action, or a dict from actions to numbers."""
    numbers, order = np.zeros((len(rows), len(actions))), columns(actions, len(actions))
    omitted, chosen = np.zeros(numbers.shape, bool), True
    for index, row in enumerate(rows):
        try:
            if isinstance(row, Mapping):
                named = [action_of(action, actions) for action in row]
                if len(set(named)) < len(named):
                    raise InputError("An action is listed twice.")
                numbers[index, named], omitted[index], chosen = list(row.values()), True, False
                omitted[index, named] = False
            elif np.ndim(row):
                if np.shape(row) != order.shape:
                    raise InputError(f"It has {np.size(row)} values, and the world has {len(order)} actions.")
                numbers[index], chosen = np.asarray(row, float)[order], False
            elif row is not None:
                numbers[index, action_of(row, actions)] = 1
        except (TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, InputError) else f"{row!r:.60} is not a row of numbers."
            raise InputError(f"In state {keys[index] if keys else index!r}: {cause}") from error
    if chosen and not numbers.any():
        raise InputError("It gives no action in any state.")
    return Table(numbers, keys, omitted=omitted, chosen=chosen)


def _require_room(data: Any) -> None:
    """In a pickle one list can stand in many places, or inside itself."""
    size = 1
    for _ in range(limits.NESTING):
        if not (isinstance(data, Mapping | list | tuple) and data):
            break
        size, data = size * len(data), next(iter(data.values() if isinstance(data, Mapping) else data))
    if size * getattr(data, "size", 1) > limits.TABLE_ENTRIES:
        raise InputError(f"It is over the limit of {limits.TABLE_ENTRIES:,} entries.")


def _from_array(data: Any, actions: Names, states: Names | None) -> Table:
    try:
        array = np.asarray(data)
    except ValueError:  # ragged
        return from_rows(None, data, actions)
    if array.dtype.kind not in "biuf":
        return from_rows(None, data, actions)
    width, first = len(actions), numbers_of(states, 0) if states else None
    by_observation = isinstance(first, tuple) and len(first) == array.ndim and array.shape[1:] != (width,)
    if array.ndim == 1 or by_observation or array.shape[1:] == (1,) != (width,):
        distinct, first_at, which = np.unique(array.ravel(), return_index=True, return_inverse=True)
        picks = from_rows(first_at.tolist(), distinct.tolist(), actions).numbers.argmax(axis=1)
        grid = array.shape if by_observation and array.ndim > 1 else ()
        return Table(certain(picks[which], width), grid=grid, chosen=True)
    numbers = array[..., columns(actions, array.shape[-1])].reshape(-1, width).astype(float)
    return Table(numbers, grid=array.shape[:-1] if array.ndim > 2 else ())


def numbers_of(states: Names, state: int) -> Any:
    """A state's observation as plain numbers, whatever shape the environment gives them."""
    return replace(states, observe=None).observation(state)


def _is_row(name: str, inner: Any, states: Names | None) -> bool:
    """A state may happen to be called "q"."""
    entries = inner.values() if isinstance(inner, Mapping) else inner
    return bool(states and name in states.keys and not any(isinstance(each, CONTAINERS) for each in entries))


def _with_settings(table: Table, fields: Mapping[str, Any]) -> Table:
    if fields.get("gamma") is not None:
        try:
            table.gamma = float(fields["gamma"])
            if not 0 <= table.gamma <= 1:
                raise ValueError
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"Its gamma is {fields['gamma']!r:.40}, not a number from 0 to 1.") from error
    if isinstance(env := fields.get("env_id"), str):
        table.notes += (f"It says that it was trained on {env:.60}.",)
    return table
