"""Whole tables to an absolute 1e-6, which is far quicker than the relative accuracy that an explanation needs.

Each function gives None where it would be slow, as at a discount near 1, and the exact solver takes over.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..language.nodes import GAMMA
from ..language.rules import ARRIVAL, REWARD, Primitive
from ..world.arrays import Floats
from ..world.model import World
from . import kernels, table_kernels

ACCURACY = 1e-6
SWEEPS = 5_000
SMALL = 20_000  # outcomes; below this the exact solver is quick, and its ties are exact
ALONE = 1_000_000  # outcomes times goals, below which threads cost more than they save
EVALUATIONS = 7  # of a policy, between improvements of it


def quick_table(primitive: Primitive, world: World, gamma: float) -> Floats | None:
    """The state form of a primitive, if it is declared as V or as Gamma is."""
    if primitive.follow != "best" or primitive.discount is not None:
        return None
    if primitive.cumulant == REWARD and len(primitive.parameters) == 1 and len(world.reward) > SMALL:
        return values(world, gamma)
    if (
        primitive.until
        and len(primitive.parameters) == 2
        and set(primitive.cumulant.args) == {GAMMA, ARRIVAL}
    ):
        return nearness(world, gamma) if primitive.cumulant.is_Mul else None
    return None


def values(world: World, gamma: float) -> Floats | None:
    arrays = world.first_pair, world.first_outcome, world.next_state, world.probability
    reward = kernels.weighted_sums(world.first_outcome, world.probability, world.reward)
    size, ended = max(reward.max(), -reward.min()), world.ended
    residual = 0.9 * ACCURACY * min(size, 1) * (1 - gamma)
    if residual < 1e-15 * size / (1 - gamma):  # lost in rounding
        return None
    # Where the world mixes fast, all values soon change alike, and the rest of that change sums in closed form.
    v, rows, spans = np.zeros(len(ended)), np.empty(len(ended), np.int64), [np.inf] * 3
    while True:
        new = table_kernels.improve(*arrays, gamma, reward, v, rows)
        least, most = (change := new - v).min(), change.max()
        if most - least <= 2 * residual:
            return np.asarray((new + gamma / (1 - gamma) * (least + most) / 2) * ~ended)
        if most - least > spans[-3] / 10 or np.count_nonzero(change) < len(v) / 2:
            break
        spans.append(most - least)
        v = table_kernels.follow(*arrays[1:], gamma, reward, new, rows, EVALUATIONS)
    # From below, values rise at once along any way out.
    v = new if reward.min() >= 0 else np.where(ended, 0, new + gamma / (1 - gamma) * min(least, 0))
    return v if table_kernels.settle(*arrays, gamma, reward, v, residual, SWEEPS) else None


def nearness(world: World, gamma: float) -> Floats | None:
    size, weight, block = len(world.states), gamma * world.probability, table_kernels.GOALS
    arrays = world.first_pair, world.first_outcome, world.next_state, weight
    moves, table = table_kernels.moves(*arrays), np.empty((size, size))
    threads = min(os.cpu_count() or 1, -(-size // block)) if size * len(weight) > ALONE else 1

    def fill(first: int) -> bool:
        goals = range(first * block, size, threads * block)
        return all(
            table_kernels.nearness(*moves, g, 0.9 * ACCURACY * (1 - gamma), SWEEPS, table) for g in goals
        )

    with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
        others = pool.map(fill, range(1, threads))
        if not (fill(0) & all(others)):
            return None
    table_kernels.returns(*arrays, table)
    return table
