"""Steps of a random walk, so that off-policy learners can be compared on the very same data."""

import numpy as np

from reasoner.sources.live import Live
from reasoner.world.experience import Transitions


def wander(live: Live, steps: int, seed: int) -> Transitions:
    actions = iter(
        np.random.default_rng([seed, 1]).integers(len(live.experience().actions), size=steps).tolist()
    )
    return live.run(lambda _: next(actions), steps)


def between(steps: Transitions, start: int, stop: int) -> Transitions:
    return Transitions(*(column[start:stop] for column in vars(steps).values()))
