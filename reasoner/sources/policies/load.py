"""Policies from objects and files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ... import limits
from ...errors import InputError, suggest
from ...files import read_json
from ...world.model import World
from ...world.names import Names
from .calls import Function, function_actor, function_of, function_on_world
from .choice import availability
from .lookup import table_actor, table_on_world
from .networks import Network, network_actor, network_on_world
from .onnx_file import from_onnx
from .pickles import read_npy, unpickle
from .policy import Actor, Tabulated
from .sb3_zip import from_zip
from .tables import CONTAINERS, Table, from_data

RANDOM = "random"


def tabulate(given: object, world: World) -> Tabulated:
    """The policy on a finite world."""
    if isinstance(given, Tabulated):
        return given
    if len(world.states) * len(world.actions) > limits.TABLE_ENTRIES:
        raise InputError(f"A policy for this world is over the limit of {limits.TABLE_ENTRIES:,} entries.")
    if isinstance(given, str) and given in world.policies:
        return Tabulated(given, world.pair_policy(world.policies[given]))
    if isinstance(given, str) and given == RANDOM:
        return Tabulated(RANDOM, 1 / np.maximum(availability(world).sum(axis=1), 1)[world.pair_state])
    with _reading(given, [*world.policies]) as name:
        source = _source(given, world.actions, world.states)
        if isinstance(source, Table):
            return table_on_world(name, source, world)
        if isinstance(source, Network):
            return network_on_world(name, source, world)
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
        if isinstance(source, Network):
            return network_actor(name, source, actions)
        return function_actor(name, source, actions)


@contextmanager
def _reading(given: object, known: list[str]) -> Iterator[str]:
    """Gives the policy's name, and puts it in front of whatever goes wrong."""
    policy, _ = _apart(given)
    path = policy if isinstance(policy, Path) else None
    if path and not path.suffix and not os.path.exists(path):
        names = [*known, RANDOM]
        hint = suggest(str(path), names) or f" Give a file, or one of: {', '.join(names)}."
        raise InputError(f"There is no policy called {str(path)!r}.{hint}")
    try:
        yield path.name if path else "the given policy"
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error
    except InputError as error:
        if path and str(error).startswith((str(path), "Cannot read")):
            raise
        raise InputError(f"{path or 'The policy'} cannot be used. {error}") from error


def _source(given: Any, actions: Names, states: Names | None) -> Table | Network | Function:
    given, statistics = _apart(given)
    owner = getattr(given, "__self__", None) if getattr(given, "__name__", "") == "predict" else given
    if _is_model(owner):
        from .sb3_live import from_model

        return from_model(owner, statistics, actions)
    if isinstance(given, Path):
        return _file(given, statistics, actions, states)
    if hasattr(given, "predict") or callable(given):
        return function_of(given)
    if isinstance(given, CONTAINERS):
        return from_data(given, actions, states)
    if hasattr(given, "to_dict") and hasattr(given, "index"):  # a pandas frame or series
        return from_data(given.T.to_dict(), actions, states)
    if hasattr(given, "tolist"):  # a tensor
        return from_data(given.tolist(), actions, states)
    raise InputError(f"A policy is a function, a model, a table or a file, not a {type(given).__name__}.")


def _apart(given: Any) -> tuple[Any, Any]:
    """A policy, and the VecNormalize statistics that may be paired with it."""
    pair = isinstance(given, tuple) and len(given) == 2
    paired = pair and (_is_model(given[0]) or str(given[0]).lower().endswith((".zip", ".onnx")))
    policy, statistics = (
        Path(each) if isinstance(each, str | os.PathLike) else each
        for each in (given if paired else (given, None))
    )
    return policy, statistics


def _is_model(given: object) -> bool:
    """Told without importing Stable-Baselines3."""
    return any(kind.__module__.startswith("stable_baselines3.") for kind in type(given).__mro__) and hasattr(
        given, "predict"
    )


def _file(path: Path, statistics: Any, actions: Names, states: Names | None) -> Table | Network:
    if (size := path.stat().st_size) > limits.DATA_FILE_BYTES:
        raise InputError(f"It has {size:,} bytes, and the limit is {limits.DATA_FILE_BYTES:,}.")
    match path.suffix.lower():
        case ".npy":
            return from_data(read_npy(path.read_bytes()), actions, states)
        case ".pkl" | ".pickle":
            return from_data(unpickle(path.read_bytes()), actions, states)
        case ".json":
            return from_data(read_json(path), actions, states)
        case ".csv" | ".tsv" | ".txt":
            from .csv_file import from_csv

            return from_csv(path, actions, states)
        case ".zip":
            return from_zip(path, statistics, actions)
        case ".onnx":
            return from_onnx(path, statistics, actions)
    raise InputError(
        "A policy's file ends in .npy, .csv, .tsv, .txt, .json, .pkl, .onnx, or .zip for Stable-Baselines3. "
        "Code is never run from a file: give a function from Python, as Reasoner(env, policy=function)."
    )
