"""Are goal posteriors calibrated, and is the true discount picked?"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from reasoner import Reasoner
from reasoner.sources.live import LiveWorld

from ..worlds import grid, rooms
from .harness import Row, mean, over_seeds, plot

EPISODES = 25  # for each seed
NOISE = 0.25  # the share of random actions, which is none of the levels that the model tries


@cache
def setting(name: str) -> tuple[Reasoner, list[int], list[int], np.ndarray]:
    """A world, the goals to choose from, the states to start in, and the quickest actions to each goal."""
    if name == "Taxi":  # the passenger is aboard, and the taxi heads for one of the four stands
        reasoner = Reasoner("Taxi-v4")
        goals, starts = [17, 97, 417, 477], list(range(17, 500, 20))
    else:
        reasoner = Reasoner(grid(rooms(0, 2, 5), slip=0.2))
        goals, starts = [0, 9, 25, 50, 70, 94], list(range(103))
    return reasoner, goals, starts, reasoner.table("Gamma", actions=True)


def episode(
    reasoner: Reasoner, q: np.ndarray, state: int, goal: int | None, seed: int
) -> list[tuple[int, int]]:
    live, steps = LiveWorld(reasoner.world, seed), []
    while state != goal and not reasoner.world.ended[state] and len(steps) < 300:
        best = np.flatnonzero(q[state] >= q[state].max() - 1e-9 * abs(q[state].max()))
        action = int(live.random.choice(len(q[state]) if live.random.random() < NOISE else best))
        steps.append((state, action))
        state = live.step(state, action)[0]
    return steps


def goal_trial(name: str, seed: int) -> np.ndarray:
    """Each goal's posterior from the first half of an episode, and whether it was the true one."""
    (reasoner, goals, starts, Gamma), rng, found = setting(name), np.random.default_rng(seed), []
    for _ in range(EPISODES):
        goal, start = int(rng.choice(goals)), int(rng.choice(np.setdiff1d(starts, goals)))
        steps = episode(reasoner, Gamma[:, :, goal], start, goal, int(rng.integers(2**31)))
        posterior = reasoner.infer([steps[: (len(steps) + 1) // 2]], goals, discounts=[0.99]).goals.values()
        found += [(p, candidate == goal) for p, candidate in zip(posterior, goals, strict=True)]
    return np.array(found)


def discount_trial(seed: int) -> list[bool]:
    """On the slippery lake, patience changes the best action in several states."""
    picked = []
    for gamma in (0.5, 0.9, 0.99):
        lake = Reasoner("FrozenLake8x8-v1", gamma=gamma)
        episodes = [episode(lake, lake.table("Q"), 0, None, 1_000 * seed + i) for i in range(50)]
        picked.append(lake.infer(episodes, [None]).models[0].gamma == gamma)
    return picked


def run(seeds: range) -> Iterator[Row]:
    with plot("goal_inference") as axes:
        for name in ("Taxi", "four rooms"):
            claimed, true = np.concatenate(over_seeds(partial(goal_trial, name), seeds)).T
            bins = np.minimum(claimed * 10, 9).astype(int)
            count, said, was = (np.bincount(bins, weights, 10) for weights in (None, claimed, true))
            shown = count >= 20
            axes.plot(said[shown] / count[shown], was[shown] / count[shown], "o-", label=name)
            error = abs(said - was).sum() / count.sum()
            yield Row(f"Goal posteriors, {name}", "calibrated", f"expected calibration error {error:.3f}")
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set(xlabel="posterior of a goal", ylabel="how often it was the goal")
    share, margin = mean(np.mean(over_seeds(discount_trial, seeds), axis=1))
    yield Row(
        "The discount, from 50 episodes", "the true one", f"picked {share:.0%} ± {margin:.0%} of the time"
    )
