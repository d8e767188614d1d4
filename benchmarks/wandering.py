"""Steps of a random walk, so that off-policy learners can be compared on the very same data."""

from typing import Any

import numpy as np

from reasoner import World, train
from reasoner.agents.horde import Horde
from reasoner.sources.live import Live
from reasoner.world.experience import Transitions

GAMMA, STEPS = 0.95, 100_000  # as in the paper's Figure 1


def wander(live: Live, steps: int, seed: int) -> Transitions:
    actions = iter(
        np.random.default_rng([seed, 1]).integers(len(live.experience().actions), size=steps).tolist()
    )
    return live.run(lambda _: next(actions), steps)


def between(steps: Transitions, start: int, stop: int) -> Transitions:
    return Transitions(*(column[start:stop] for column in vars(steps).values()))


def fed(world: World, steps: Transitions, agent: str = "horde", **options: Any) -> Any:
    """A new agent that has learned from those steps alone."""
    learner = train(world, agent, steps=0, gamma=GAMMA, **options)
    learner.learn(steps)
    return learner


def values(horde: Horde) -> np.ndarray:
    """A Horde's own V, straight from its table."""
    return horde.family_of("V").table(0)[0].max(axis=1)
