"""The worlds that solvers are compared on, as one sparse matrix per action and (S, A) rewards."""

import gymnasium as gym
import numpy as np
import scipy.sparse as sp
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

from reasoner import World

from . import worlds

Arrays = tuple[list, np.ndarray]


def of_world(world: World) -> Arrays:
    action, size = world.pair_action[world.outcome_pair], len(world.states)
    entries = (world.probability, world.outcome_state, world.next_state)
    by_action = ([column[action == a] for column in entries] for a in range(len(world.actions)))
    return [sp.csr_matrix((p, (s, t)), (size, size)) for p, s, t in by_action], world.by_action(
        world.expected(world.reward), 0
    )


def of_environment(env: gym.Env) -> Arrays:
    """Arrays cannot say "ends", so every ending leads to one more state, which absorbs."""
    table = env.unwrapped.P
    size, width = len(table) + 1, len(table[0])
    rows = [
        (s, a, p, size - 1 if ends else t, r)
        for s in table
        for a in table[s]
        for p, t, r, ends in table[s][a]
    ]
    s, a, p, t, r = np.array(rows + [(size - 1, a, 1, size - 1, 0) for a in range(width)]).T
    s, a, t = (column.astype(int) for column in (s, a, t))
    P = [sp.csr_matrix((p[a == each], (s[a == each], t[a == each])), (size, size)) for each in range(width)]
    return P, np.bincount(s * width + a, p * r).reshape(size, width)


def taxi() -> Arrays:
    return of_environment(gym.make("Taxi-v4"))


def lake(side: int, seed: int = 1) -> Arrays:
    return of_environment(gym.make("FrozenLake-v1", desc=generate_random_map(side, 0.9, seed)))


def torus(side: int = 25) -> Arrays:
    return of_world(worlds.torus(0, side=side, rewarding=0))


def scattered(size: int = 10_000, seed: int = 1) -> Arrays:
    """Four actions, each with a random reward and five random successors."""
    rng, state = np.random.default_rng(seed), np.arange(5 * size) // 5
    draws = [(rng.dirichlet([1] * 5, size).ravel(), rng.integers(size, size=5 * size)) for _ in range(4)]
    return [sp.csr_matrix((p, (state, t)), (size, size)) for p, t in draws], rng.random((size, 4))
