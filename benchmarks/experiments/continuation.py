"""Rule applications per episode, and the return, of a reasoning Horde with continuation and without."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import inf

import numpy as np

from reasoner import Budget, Reasoner, World, train
from reasoner.agents.reasoning import ReasoningAgent
from reasoner.sources.live import LiveWorld
from reasoner.world.arrays import Floats

from ..worlds import grid, rooms
from .harness import Row, mean, over_seeds, plot, ratio

STEPS, GAMMA, EPISODES, LONGEST = 6_000, 0.95, 100, 100
BUDGET = Budget(depth=1)
AGENTS = {
    "without continuation": {"continuation": False},
    "with continuation": {},
    "never reasons": {"price": inf},
}


def played(agent: ReasoningAgent, truth: Reasoner, seed: int) -> Floats:
    """Rule applications per episode, and the return as a share of the optimal one.

    The return is the optimal one less the discounted regret of each action taken. That has the mean of the
    rewards' own sum, without the noise of the slips.
    """
    # A decision depends on the state alone, so it is worked out once, and charged each time it is made.
    agent.decide = cache(agent.decide)
    live, Q, regret = LiveWorld(truth.world, seed), truth.table("Q"), 0.0
    V = Q.max(axis=1)
    for _ in range(EPISODES):
        state = live.reset()
        agent.reset()
        for t in range(LONGEST):
            action = agent.act(state)
            regret += GAMMA**t * (V[state] - Q[state, action])
            state, _, ends, _ = live.step(state, action)
            if ends:
                break
        else:
            regret += GAMMA**LONGEST * V[state]
    return np.array([agent.applications / EPISODES, 1 - regret / EPISODES / (truth.world.start @ V)])


def pupil_and_truth(seed: int) -> tuple[Reasoner, Reasoner]:
    world: World = grid(rooms(seed, 2, 3), slip=0.2)
    horde = train(world, "horde", steps=STEPS, seed=seed, gamma=GAMMA)
    return Reasoner(horde, budget=BUDGET), Reasoner(world, gamma=GAMMA)


def trial(seed: int) -> Floats:
    pupil, truth = pupil_and_truth(seed)
    return np.array([played(ReasoningAgent(pupil, **options), truth, seed) for options in AGENTS.values()])


def run(seeds: Sequence[int]) -> Iterator[Row]:
    applications, returns = np.array(over_seeds(trial, seeds)).transpose(2, 0, 1)
    with plot("continuation", 2) as panels:
        for axes, measured, label in zip(
            panels,
            (applications, returns),
            ("rule applications per episode", "share of the optimal return"),
            strict=True,
        ):
            middle, width = mean(measured)
            axes.errorbar([name.replace(" ", "\n") for name in AGENTS], middle, width, fmt="o", capsize=4)
            axes.set(ylabel=label, xlim=(-0.5, 2.5))
    without, ours, _ = applications.T
    yield Row(
        "Rule applications per episode, with continuation against without",
        "a fifth",
        f"{ratio(ours, without)}: {ours.mean():,.0f} against {without.mean():,.0f}",
    )
    for i, target in [(1, "0.99x"), (2, "shown beside")]:
        yield Row(
            f"Return of the agent that {['', 'reasons with continuation', 'never reasons'][i]}, against without",
            target,
            f"{ratio(returns[:, i], returns[:, 0])}: {returns[:, i].mean():.1%} of the optimal, "
            f"against {returns[:, 0].mean():.1%}",
        )
