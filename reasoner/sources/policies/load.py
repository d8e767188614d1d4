"""Policies from objects and files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, suggest
from ...files import read_json
from ...world.model import World
from ...world.names import Names
from .calls import Function, function_actor, function_of, function_on_world
from .choice import availability
from .lookup import table_actor, table_on_world
from .policy import Actor, Tabulated
from .tables import CONTAINERS, Table, from_data

RANDOM = "random"


def tabulate(given: object, world: World) -> Tabulated:
    """The policy on a finite world."""
    if isinstance(given, Tabulated):
        return given
    if isinstance(given, str) and given in world.policies:
        return Tabulated(given, world.pair_policy(world.policies[given]))
    if isinstance(given, str) and given == RANDOM:
        return Tabulated(RANDOM, 1 / np.maximum(availability(world).sum(axis=1), 1)[world.pair_state])
    with _reading(given, [*world.policies]) as name:
        source = _source(given, world.actions, world.states)
        if isinstance(source, Table):
            return table_on_world(name, source, world)
        return function_on_world(name, source, world)


def actor(given: object, actions: Names) -> Actor:
    """The policy over raw observations."""
    if isinstance(given, Actor):
        return given
    if isinstance(given, str) and given == RANDOM:
        return Actor(RANDOM, lambda batch: np.full((len(batch), len(actions)), 1 / len(actions)))
    with _reading(given, []) as name:
        source = _source(given, actions, None)
        if isinstance(source, Table):
            return table_actor(name, source)
        return function_actor(name, source, actions)


@contextmanager
def _reading(given: object, known: list[str]) -> Iterator[str]:
    """Gives the policy's name, and puts it in front of whatever goes wrong."""
    path = Path(given) if isinstance(given, str | os.PathLike) else None
    if path and not path.suffix and not os.path.exists(path):
        names = [*known, RANDOM]
        hint = suggest(str(given), names) or f" Give a file, or one of: {', '.join(names)}."
        raise InputError(f"There is no policy called {str(given)!r}.{hint}")
    try:
        yield path.name if path else "the given policy"
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error
    except InputError as error:
        if path and str(error).startswith((str(path), "Cannot read")):
            raise
        raise InputError(f"{path or 'The policy'} cannot be used. {error}") from error


def _source(given: Any, actions: Names, states: Names | None) -> Table | Function:
    if isinstance(given, str | os.PathLike):
        return _file(Path(given), actions, states)
    if hasattr(given, "predict") or callable(given):
        return function_of(given)
    if isinstance(given, CONTAINERS):
        return from_data(given, actions, states)
    raise InputError(f"A policy is a function, a model, a table or a file, not a {type(given).__name__}.")


def _file(path: Path, actions: Names, states: Names | None) -> Table:
    if path.suffix == ".npy":
        return from_data(np.load(path), actions, states)
    return from_data(read_json(path), actions, states)
