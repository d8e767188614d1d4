"""Worlds from Gymnasium's layout: P[state][action] = [(probability, next state, reward, ends), ...]."""

from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from ..files import Location, read_json
from .arrays import Floats, Ints
from .listing import Listing, assemble
from .model import World
from .names import Key, Names, as_key, ordered

LAYOUT = "[probability, next state, reward, ends]"


def from_json(path: Location) -> World:
    data = read_json(path)
    try:
        if not isinstance(data, dict):
            raise InputError('A world is an object with the table under "P".')
        fields = {key.strip().casefold(): value for key, value in data.items()}
        for key in fields.keys() - {"p", "start"}:
            # Other keys may be notes, but a misspelt "start" must not pass in silence.
            if hint := suggest(key, ["start"]):
                raise InputError(f"The key {key!r} is unknown.{hint}")
        if "p" not in fields:
            raise InputError('The table is missing: put it under "P".')
        return from_table(fields["p"], fields.get("start"), f"the model in {Path(path).name}")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def from_table(P: Any, start: Any, source: str = "the given table") -> World:
    table = _keyed(P, "The table")
    if not table:
        raise InputError("The table has no states.")
    pairs = [(s, a, row) for s, rows in table.items() for a, row in _keyed(rows, f"State {s!r}").items()]
    probability, successors, reward, ends = _columns(pairs)
    states = Names("state", ordered(chain(table, map(as_key, dict.fromkeys(successors)))))
    actions = Names("action", ordered(a for _, a, _ in pairs))
    lengths = [len(row) for _, _, row in pairs]
    listing = Listing(
        state=np.repeat(_positions([s for s, _, _ in pairs], states), lengths),
        action=np.repeat(_positions([a for _, a, _ in pairs], actions), lengths),
        probability=np.array(probability, float),
        next_state=_positions(successors, states),
        reward=np.array(reward, float),
        ends=np.array(ends, bool),
    )
    distribution = start_distribution(next(iter(table)) if start is None else start, states)
    return assemble(listing, distribution, states, actions, source)


def start_distribution(start: Any, states: Names) -> Floats:
    """From one state, a map of states to probabilities, or a probability per state."""
    distribution = np.zeros(len(states))
    try:
        if isinstance(start, Mapping):
            distribution[[states.find(state) for state in start]] = list(start.values())
        elif np.ndim(start) == 0:
            distribution[states.find(start)] = 1
        else:
            distribution[:] = np.reshape(start, len(states))
    except InputError as error:
        raise InputError(f"The start is wrong. {error}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("The start must be a state, or a map from states to probabilities.") from error
    return distribution


def _keyed(entries: Any, what: str) -> dict[Key, Any]:
    if isinstance(entries, list | tuple):
        return dict(enumerate(entries))
    if not isinstance(entries, Mapping):
        raise InputError(f"{what} must be a map or a list, not {entries!r:.40}.")
    keyed = {key if type(key) is int else as_key(key): value for key, value in entries.items()}
    if len(keyed) < len(entries):
        raise InputError(f"{what} lists the same number twice.")
    return keyed


def _columns(pairs: list[tuple[Key, Key, Any]]) -> list[list[Any]]:
    """The four columns of all outcomes. Types are judged once each, since tables can be huge."""

    def split(rows: list[Any]) -> list[list[Any]] | None:
        if not all(isinstance(row, list | tuple) and row for row in rows):
            return None
        outcomes = list(chain.from_iterable(rows))
        if not _all_are(outcomes, (list, tuple)) or set(map(len, outcomes)) - {4}:
            return None
        p, successors, r, ends = columns = [[outcome[i] for outcome in outcomes] for i in range(4)]
        numbers = _all_are(p + r, (Real,)) and _all_are(successors, (Real, str))
        numbers &= bool not in set(map(type, successors))  # or true would pass for state 1
        fit = numbers and all(abs(number) < 1e300 or isinstance(number, float) for number in {*p, *r})
        return columns if fit and _all_are(ends, (Real, np.bool_)) and set(ends) <= {0, 1} else None

    if columns := split([row for _, _, row in pairs]):
        return columns
    s, a, row = next(pair for pair in pairs if not split([pair[2]]))
    raise InputError(
        f"In state {s!r} under action {a!r}, the outcomes must be a list of {LAYOUT}, "
        f"with numbers and true or false unquoted. They are {row!r:.80}."
    )


def _all_are(values: list[Any], types: tuple[type, ...]) -> bool:
    return all(issubclass(kind, types) for kind in set(map(type, values)))


def _positions(keys: Sequence[Any], names: Names) -> Ints:
    known = {key: index for index, key in enumerate(names.keys)}
    position = {key: known[as_key(key)] for key in set(keys)}
    return np.fromiter(map(position.__getitem__, keys), np.int64, len(keys))
