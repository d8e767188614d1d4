"""The error of V after REASON_TO, against that of the Horde's own V, on the very same steps."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reasoner import Reasoner
from reasoner.agents.consistency import absorb
from reasoner.sources.live import LiveWorld

from ..wandering import GAMMA, STEPS, fed, values, wander
from ..worlds import torus
from .harness import Row, mean, over_seeds, plot, ratio

STATES = 3  # drawn for each seed, since each takes seconds to reason about
METHODS = {"own": "", "REASON_TO": "3x", "absorb": "shown beside", "counts": "shown beside"}


def trial(directions: int, seed: int) -> np.ndarray:
    """Each method's mean absolute error, as a percentage of the mean V; last, the share of truths covered."""
    world = torus(seed, directions=directions)
    truth, steps = Reasoner(world, gamma=GAMMA).table("V"), wander(LiveWorld(world, seed), STEPS, seed)
    states = np.random.default_rng([seed, 2]).choice(len(truth), STATES, replace=False)
    reasoner = Reasoner(horde := fed(world, steps))
    reasoned, low, high = np.transpose([reasoner.eval(f"V({state})")[:3] for state in states])
    own = values(horde)[states]
    absorb(horde)
    counted = Reasoner(fed(world, steps, "counts")).table("V")[states]
    errors = abs(np.array([own, reasoned, values(horde)[states], counted]) - truth[states]).mean(axis=1)
    return np.append(100 * errors / truth.mean(), np.mean((low <= truth[states]) & (truth[states] <= high)))


def run(seeds: Sequence[int]) -> Iterator[Row]:
    with plot("reasoned_values", 2) as panels:
        for axes, directions in zip(panels, (2, 4), strict=True):
            *errors, covered = np.transpose(over_seeds(partial(trial, directions), seeds))
            middle, width = mean(np.transpose(errors))
            axes.bar(list(METHODS), middle, yerr=width)
            axes.set(ylabel="error of V (% of its mean)", title=f"{directions} directions")
            for (method, target), error in list(zip(METHODS.items(), errors, strict=True))[1:]:
                yield Row(
                    f"Error of V, {directions} directions: the Horde's own over that of {method}",
                    target,
                    f"{ratio(errors[0], error)}: {errors[0].mean():.1f}% against {error.mean():.1f}%"
                    + f"; its intervals cover {covered.mean():.0%}" * (method == "REASON_TO"),
                )
