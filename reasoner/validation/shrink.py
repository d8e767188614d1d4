"""A counterexample made as small and plain as it will go."""

from collections.abc import Callable, Iterator
from itertools import groupby, permutations
from typing import Any

import numpy as np

from ..world.arrays import Floats, Mask
from .tiny import Worlds, decimal

PLAIN_DISCOUNTS = (0.5, 0.9, 0.1, 0.99, 0.999, 0.9999)


def shrink(world: Worlds, fails: Callable[[Worlds], Mask]) -> Worlds:
    """Take the plainest one-step simplification that still fails, until none does."""
    while True:
        for _, alike in groupby(_simplifications(world), key=lambda batch: batch.p.shape):
            batch = Worlds.stack(list(alike))
            batch = batch[batch.valid & (complexity(batch) < complexity(world) - 1e-9)]
            if len(batch) and (failing := fails(batch)).any():
                world = batch[[np.where(failing, complexity(batch), np.inf).argmin()]]
                break
        else:
            return world


def complexity(worlds: Worlds) -> Floats:
    """States count most, then outcomes, then how awkward the numbers are."""
    happens, size = worlds.happens, abs(worlds.reward)
    exponent = np.log10(np.where(size > 0, size, 1))
    awkward = (size > 0) * (2 + abs(exponent) / 4 + (exponent % 1 != 0) + (worlds.reward < 0) / 4)
    awkward = awkward + np.select(
        [worlds.p == 1, worlds.p == 0.5, worlds.p == worlds.p.round(1)], [0, 1, 2], 3
    )
    discount = np.select([worlds.gamma == g for g in (*PLAIN_DISCOUNTS, 0)], [0, 1, 2, 3, 4, 5, 200], 6)
    outcomes = (happens * (50 + awkward + np.arange(happens.shape[2])[:, None] / 100)).sum(axis=(1, 2, 3))
    return np.asarray(1e4 * worlds.states + outcomes + discount + (worlds.policy > 0).sum(axis=(1, 2)))


def _simplifications(world: Worlds) -> Iterator[Worlds]:
    p, successor, reward, gamma, policy = world.arrays
    for gone, heir in permutations(range(world.states), 2):
        renumber = np.arange(world.states) - (np.arange(world.states) > gone)
        renumber[gone] = renumber[heir]
        kept = np.arange(world.states) != gone
        yield Worlds(p[:, kept], renumber[successor[:, kept]], reward[:, kept], gamma, policy[:, kept])

    packed = np.arange(world.states)[:, None], np.argsort(~world.available[0], axis=-1, kind="stable")
    yield Worlds(p[:, *packed], successor[:, *packed], reward[:, *packed], gamma, policy[:, *packed])

    def changed(array: Any, where: Any, to: Any) -> Any:
        array = array.copy()
        array[0][where] = to
        return array

    for s, a in np.argwhere(world.available[0]):
        rest = changed(p, (s, a), 0)
        only = (np.arange(p.shape[2]) == rest[0, s].any(axis=-1).argmax()) * rest[0, s].any()
        yield Worlds(rest, successor, reward, gamma, changed(policy, s, only) if policy[0, s, a] else policy)
        yield Worlds(p, successor, reward, gamma, changed(policy, s, np.arange(p.shape[2]) == a))
        for kept_outcomes in (
            *np.eye(p.shape[3]),
            *((np.eye(p.shape[3]) + np.roll(np.eye(p.shape[3]), 1, 0)) / 2),
        ):
            yield Worlds(changed(p, (s, a), kept_outcomes), successor, reward, gamma, policy)
    places = [tuple(place) for place in np.argwhere(world.happens[0] & (reward[0] != 0))]
    for value in np.unique(reward[reward != 0]):
        rounded = np.sign(value) * 10.0 ** np.ceil(np.log10(abs(value)))
        plainer_values = np.unique(decimal([0, 1, np.sign(value), 2 * np.sign(value), rounded, rounded / 10]))
        for where in [reward[0] == value, *(place for place in places if reward[0][place] == value)]:
            for plainer in plainer_values:
                yield Worlds(p, successor, changed(reward, where, plainer), gamma, policy)
    for factor in (1e-3, 1e3):
        yield Worlds(p, successor, decimal(reward * factor), gamma, policy)
    for plainer in PLAIN_DISCOUNTS:
        yield Worlds(p, successor, reward, np.array([plainer]), policy)


def tidy(world: Worlds) -> Worlds:
    """The same world with its end states last, and no gap in the numbers of its actions."""
    order, used = np.argsort(world.ended[0], kind="stable"), world.available[0].any(axis=0)
    p, successor, reward, policy = (
        array[:, order][:, :, used] for array in (world.p, world.successor, world.reward, world.policy)
    )
    return Worlds(p, np.argsort(order)[successor], reward, world.gamma, policy * (p > 0).any(axis=-1))
