"""Policies that score a whole batch of observations at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np

from ...errors import InputError
from ...world.arrays import Floats
from ...world.model import World
from ...world.names import Names
from .choice import Place, availability, certain, columns, greedy, in_observations, in_states
from .lookup import pairs_of
from .policy import Actor, Tabulated

BATCH = 4_096  # observations, which bounds the memory of a layer


@dataclass(frozen=True)
class Part:
    """An observation, or one entry of a Dict observation, as a network expects it."""

    shape: tuple[int, ...]
    sizes: tuple[int, ...] = ()  # how many values each number can take, if it is discrete
    image: bool = False


Parts = Mapping[str, Part]
Batch = dict[str, Any]  # an array for each part
Outputs = Literal["values", "scores", "probabilities", "actions"]  # scores rank actions, but are not returns
WHOLE = ""  # the name of the only part, where observations are not Dicts


@dataclass(frozen=True)
class Network:
    run: Callable[[Sequence[Any]], Any]  # a row of outputs for each observation, or else its action
    outputs: Outputs
    states: int | None = None  # if it takes a state's number
    gamma: float | None = None
    notes: tuple[str, ...] = ()


def network_on_world(name: str, network: Network, world: World) -> Tabulated:
    acting, allowed = np.flatnonzero(~world.ended), availability(world)
    if network.states and network.states > len(world.states) and world.visits is None:
        raise InputError(f"It was trained on {network.states:,} states, and the world has {world.listed:,}.")
    observations = [world.states.observation(state) for state in acting.tolist()]
    rows = _rows(network, world.actions, observations)
    policy, values = np.zeros(allowed.shape), None
    policy[acting] = _probabilities(network, rows, in_states(world, acting))
    if network.outputs == "values":
        values = np.full(allowed.shape, np.nan)
        values[acting] = np.where(allowed[acting], rows, np.nan)
    return Tabulated(name, pairs_of(policy, world), values, gamma=network.gamma, notes=network.notes)


def network_actor(name: str, network: Network, actions: Names) -> Actor:
    def probabilities(batch: Sequence[Any]) -> Floats:
        return _probabilities(network, _rows(network, actions, batch), in_observations(batch))

    return Actor(name, probabilities, network.notes)


def _rows(network: Network, actions: Names, observations: Sequence[Any]) -> Floats:
    if not len(observations):
        return np.zeros((0, len(actions)))
    starts = range(0, len(observations), BATCH)
    found = np.concatenate([network.run(observations[start : start + BATCH]) for start in starts])
    if network.outputs == "actions":
        distinct, which = np.unique(found, return_inverse=True)
        return certain([actions.find(action) for action in distinct], len(actions))[which.ravel()]
    return np.asarray(found[:, columns(actions, found.shape[1])], float)


def _probabilities(network: Network, rows: Floats, place: Place) -> Floats:
    best = greedy(rows, True, place)
    return rows / rows.sum(axis=1, keepdims=True) if network.outputs == "probabilities" else best


def stacked(observations: Sequence[Any], parts: Parts) -> Batch:
    """An array for each part, with the observations along its first axis."""
    try:
        return {name: _fitted(column, parts[name]) for name, column in _split(observations, parts).items()}
    except (KeyError, TypeError, ValueError) as error:
        wanted = " and ".join(f"{name!r} {_words(part)}".removeprefix("'' ") for name, part in parts.items())
        cause = error if isinstance(error, InputError) else f"it is shown {observations[0]!r:.80}"
        raise InputError(f"The policy takes {wanted}, but {cause}.") from error


def one_hot(numbers: Any, sizes: tuple[int, ...]) -> Any:
    rows = np.zeros((len(numbers), sum(sizes)), np.float32)
    np.put_along_axis(rows, numbers.reshape(len(numbers), -1) + np.cumsum((0, *sizes[:-1])), 1, axis=1)
    return rows


def _split(observations: Sequence[Any], parts: Parts) -> Batch:
    if isinstance(observations[0], Mapping):
        # A network that takes one array of MiniGrid's observation takes its image.
        return {name: [each[name or "image"] for each in observations] for name in parts}
    if len(parts) == 1:
        return dict.fromkeys(parts, observations)
    # A world lays the numbers of a Dict observation end to end, by sorted key.
    names = sorted(parts)
    cuts = np.cumsum([prod(parts[name].shape) for name in names[:-1]])
    return dict(
        zip(names, np.split(np.reshape(observations, (len(observations), -1)), cuts, axis=1), strict=True)
    )


def _fitted(column: Any, part: Part) -> Any:
    array = np.asarray(column)
    if array.dtype.kind not in "biuf":
        raise TypeError
    if part.image and array.ndim == 4 and array.shape[1:] != part.shape:
        array = array.transpose(0, 3, 1, 2)  # it was trained with the channels first
    array = array.reshape(len(array), *part.shape)
    if not part.sizes:
        return array
    flat = array.reshape(len(array), -1)
    if (strays := ((flat < 0) | (flat >= part.sizes) | (flat % 1 != 0)).any(axis=1)).any():
        raise InputError(f"it is shown {array[strays.argmax()]}")
    return array.astype(np.int64)


def _words(part: Part) -> str:
    if len(part.sizes) == 1:
        return f"a number from 0 to {part.sizes[0] - 1}"
    return f"whole numbers below {part.sizes}" if part.sizes else f"an array of the shape {part.shape}"
