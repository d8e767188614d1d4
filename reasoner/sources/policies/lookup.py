"""A table's rows, matched with a world's states or with raw observations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ...world.arrays import Floats, Ints
from ...world.model import World
from ...world.names import Key, as_key, plain
from .choice import availability, in_observations, in_states
from .policy import Actor, Tabulated
from .tables import Table, numbers_of

ABSENT = -1


def table_on_world(name: str, table: Table, world: World) -> Tabulated:
    acting, allowed = np.flatnonzero(~world.ended), availability(world)
    notes = table.reading
    if table.keys is not None:
        rows = _keyed_rows(table.keys, world)[acting]
    elif table.grid:
        rows = _indexed_rows(table.grid, [numbers_of(world.states, state) for state in acting.tolist()])
    else:
        rows = ordered_rows(len(table.numbers), world)
        if world.visits is not None and state_numbers(world) is None:
            first = ", ".join(map(str, world.states.keys[:3]))
            notes += (f"Its rows have no names, and are taken as the states in order, beginning {first}.",)
    policy, unvisited = np.zeros(allowed.shape), np.zeros(len(allowed), bool)
    policy[acting] = table.probabilities(rows, allowed[acting], in_states(world, acting))
    unvisited[acting] = (rows == ABSENT) | table.blank[rows]

    values = None
    if not table.stochastic:
        given = (
            np.isfinite(table.numbers)
            if table.omitted is None
            else np.isfinite(table.numbers) & ~table.omitted
        )
        values = np.full(allowed.shape, np.nan)
        values[acting] = np.where(
            given[rows] & allowed[acting] & (rows >= 0)[:, None], table.numbers[rows], np.nan
        )
    missing = unvisited[acting] if table.stochastic else rows == ABSENT
    if count := int((missing & world.reachable[acting]).sum()):
        notes += (
            f"It says nothing of {count:,} of the reachable states, where the lowest action is assumed.",
        )
    return Tabulated(name, pairs_of(policy, world), values, unvisited, table.gamma, notes)


def table_actor(name: str, table: Table) -> Actor:
    known = {key: row for row, key in enumerate(table.keys or ())}

    def probabilities(observations: Sequence[Any]) -> Floats:
        if table.keys is None:
            rows = _indexed_rows(table.grid or (len(table.numbers),), observations)
        else:
            keys = map(as_key, _whole(observations).tolist())
            rows = np.array([known.get(key, ABSENT) for key in keys], np.int64)
        return table.probabilities(rows, True, in_observations(observations))

    return Actor(name, probabilities, table.reading)


def pairs_of(policy: Floats, world: World) -> Floats:
    if (barred := (policy > 0) & ~availability(world) & ~world.ended[:, None]).any():
        world.pair(*np.argwhere(barred)[0].tolist())  # which refuses it by name
    return world.pair_policy(policy)


def state_numbers(world: World) -> Ints | None:
    """The source's numbers for its states, unless some that act have only names."""
    keys = world.states.keys[: world.listed]
    if not all(isinstance(key, int) or ended for key, ended in zip(keys, world.ended, strict=False)):
        return None
    return np.array([key for key in keys if isinstance(key, int)], np.int64)


def ordered_rows(count: int, world: World) -> Ints:
    """The row of each state that acts. Row k is for the state numbered k, or else for the k-th state."""
    rows, numbers, learned = np.flatnonzero(~world.ended), state_numbers(world), world.visits is not None
    most, span = len(world.states), ""
    if numbers is not None:
        rows = np.array([world.label(state) for state in rows.tolist()], np.int64)
        most = count if learned else max(most, numbers.max() + 1)
        span = f", numbered from {numbers.min()} to {numbers.max()}"
        # Numbers need not begin at 0. But a gap in a log's is a state that was never met.
        if count == len(numbers) and (not learned or np.ptp(numbers) + 1 == count):
            rows = np.searchsorted(np.sort(numbers), rows)
    if count > most or rows.min() < 0 or rows.max() >= count:
        raise InputError(f"It has {count:,} rows, and the world has {world.listed:,} states{span}.")
    return rows


def _keyed_rows(keys: Sequence[Key], world: World) -> Ints:
    states, rows = world.states, np.full(len(world.states), ABSENT)
    known: dict[Key, int] = {key: state for state, key in enumerate(states.keys)}
    named = {plain(states.phrase(s)) for s in range(len(states))} if set(keys) - known.keys() else set()
    for row, key in enumerate(keys):
        if key not in known and world.visits is not None and plain(str(key)) not in named:
            continue  # a state that was never met
        state = known[key] if key in known else states.find(key)
        if rows[state] != ABSENT:
            raise InputError(f"It lists state {world.label(state)!r} twice.")
        rows[state] = row
    if (rows[~world.ended] == ABSENT).all():
        example = world.label(int(world.ended.argmin()))
        raise InputError(
            f"It lists states such as {keys[0]!r}, and none of the world's, such as {example!r}."
        )
    return rows


def _indexed_rows(axes: tuple[int, ...], observations: Sequence[Any]) -> Ints:
    indices = _whole(observations)
    try:
        return np.asarray(np.ravel_multi_index(tuple(indices.reshape(len(indices), -1).T), axes))
    except ValueError as error:
        raise InputError(
            f"The table's states have the axes {axes}, which do not fit observations such as {indices.max(axis=0)}."
        ) from error


def _whole(observations: Sequence[Any]) -> Ints:
    try:
        return np.asarray(observations).astype(np.int64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A table cannot be looked up by an observation such as {observations[0]!s:.80}. "
            "In Python, give a function that finds the observation's row and returns its action."
        ) from error
