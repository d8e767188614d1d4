"""Does the audit find faults that were planted, and none where there are none?

The truth comes from plain value iteration over the environment's own table.
"""

from collections.abc import Iterator

import gymnasium as gym
import numpy as np

from reasoner import Reasoner

from .harness import Row

WORLDS = ("Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1")
GAMMA = 0.99


class Table:
    def __init__(self, name: str) -> None:
        core = gym.make(name).unwrapped
        self.start, self.shape = core.initial_state_distrib, (len(core.P), len(core.P[0]))
        rows = [(s * self.shape[1] + a, *o) for s in core.P for a in core.P[s] for o in core.P[s][a]]
        pair, self.p, successor, self.reward, ends = np.array(rows, float).T
        self.pair, self.successor, self.goes_on = pair.astype(int), successor.astype(int), 1 - ends

    def q(
        self, gamma: float = GAMMA, reward: np.ndarray | None = None, policy: np.ndarray | None = None
    ) -> np.ndarray:
        q, reward = np.zeros(self.shape), self.reward if reward is None else reward
        for _ in range(3_000):
            v = q.max(axis=1) if policy is None else q[np.arange(len(q)), policy]
            q = np.bincount(self.pair, self.p * (reward + gamma * self.goes_on * v[self.successor])).reshape(
                self.shape
            )
        return q

    def worth(self, q: np.ndarray) -> float:
        policy = q.argmax(axis=1)
        return self.start @ self.q(policy=policy)[np.arange(len(q)), policy]


def briefly_trained(name: str, steps: int, rng: np.random.Generator) -> np.ndarray:
    env = gym.make(name)
    q, state = (
        np.zeros((env.observation_space.n, env.action_space.n)),
        env.reset(seed=int(rng.integers(2**31)))[0],
    )
    for _ in range(steps):
        action = int(rng.integers(q.shape[1]) if rng.random() < 0.3 else q[state].argmax())
        after, reward, ends, cut, _ = env.step(action)
        q[state, action] += 0.3 * (reward + GAMMA * q[after].max() * (not ends) - q[state, action])
        state = env.reset()[0] if ends or cut else after
    return q


def planted(name: str, table: Table, best: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    altered, order = best.copy(), np.arange(best.shape[1])
    for state in rng.choice(len(best), 1 + len(best) // 20):
        altered[state, rng.integers(best.shape[1])] = best[state].max() + 1
    swapped = rng.choice(order, 2, replace=False)
    order[swapped] = swapped[::-1]
    return {
        "altered entries": altered,
        "a short discount": table.q(rng.uniform(0.1, 0.9)),
        "clipped rewards": table.q(reward=table.reward.clip(-1, rng.choice([0, 1]))),
        "swapped actions": best[:, order],
        "too little training": briefly_trained(name, int(rng.integers(500, 5_000)), rng),
    }


def run(seeds: range) -> Iterator[Row]:
    found, false_alarms, error = [], 0, 0.0
    for name in WORLDS:
        table, world = Table(name), Reasoner(name).world
        best = table.q()
        optimal = table.worth(best)
        for seed in seeds:
            rng = np.random.default_rng(seed)
            # Another optimal policy: the same values, with their ties broken at random.
            false_alarms += len(
                Reasoner(world, policy=best * (1 + 1e-13 * rng.random(best.shape))).audit().findings
            )
            for q in planted(name, table, best, rng).values():
                if (loss := optimal - table.worth(q)) >= 0.01 * abs(optimal):
                    audit = Reasoner(world, policy=q).audit(top=1)
                    top = audit.findings[0].state if audit.findings else None
                    found.append(top is not None and best[top, q[top].argmax()] < best[top].max() - 1e-9)
                    error = max(error, abs(audit.loss - loss))
    yield Row(
        "Planted faults that cost 1% or more",
        "95% found",
        f"{sum(found)} of {len(found)}, with a real mistake ranked first; costs sum to the loss within {error:.0e}",
    )
    yield Row("Findings on optimal policies", "none", f"{false_alarms} in {len(WORLDS) * len(seeds)} audits")
