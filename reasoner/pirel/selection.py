"""Model selection: which goal, and what patience, best explain some observed episodes?

Under each candidate the agent acts by that model's fitted policy, but noisily. How noisily is unknown,
so the evidence averages over several kinds and levels of noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from ..primitives.estimate import TIE
from ..world.arrays import Floats, Ints, totals
from ..world.model import World

SLIPS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8)  # the share of actions taken at random
SHARPNESS = (0.5, 1, 2, 4, 8)  # of a softmax, per typical cost of a mistake


@dataclass(frozen=True)
class Evidence:
    """log p(an episode's actions | goal, discount, noise), with the axes in that order after the episode."""

    table: Floats

    @property
    def models(self) -> Floats:
        """The log evidence of each goal and discount, if all the episodes share them."""
        return np.asarray(logsumexp(self.table.sum(axis=0), axis=-1) - np.log(self.table.shape[-1]))

    @property
    def posterior(self) -> Floats:
        """Over goals and discounts, from a uniform prior."""
        return np.asarray(softmax(self.models))

    def fitted_goals(self) -> tuple[Floats, Floats]:
        """If each episode has a goal of its own: the goal distribution, by EM, and each episode's posterior."""
        # The episodes share one patience and one kind of noise, which all of them together make plain.
        shared = logsumexp(self.table, axis=1).sum(axis=0)
        alone = logsumexp(self.table + (shared - logsumexp(self.table, axis=1))[:, None], axis=(2, 3))
        likelihood = softmax(alone, axis=1)
        weights = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
        for _ in range(1_000):
            before, weights = weights, weights * (likelihood / (likelihood @ weights)[:, None]).mean(axis=0)
            if abs(weights - before).max() < 1e-7:
                break
        return weights, likelihood


def log_likelihoods(world: World, q: Floats, pairs: Ints, episode: Ints) -> Floats:
    """For each episode and each kind of noise, from each pair's value under one model."""
    episodes = int(episode.max()) + 1
    return np.transpose([totals(episode, np.log(policy[pairs]), episodes) for policy in _noisy(world, q)])


def _noisy(world: World, q: Floats) -> Iterator[Floats]:
    def normalised(weights: Floats) -> Floats:
        return np.asarray(weights / totals(world.pair_state, weights, len(world.states))[world.pair_state])

    first = world.first_pair[:-1]
    top = np.maximum.reduceat(q, first)[world.pair_state]
    best, uniform = q >= top - TIE * abs(top), normalised(np.ones(len(q)))
    lowest = best & (np.cumsum(best) - (np.cumsum(best) - best)[first][world.pair_state] == 1)
    for greedy in (normalised(best.astype(float)), lowest):
        yield from ((1 - slip) * greedy + slip * uniform for slip in SLIPS)
    # A goal's values shrink with distance, so there a mistake costs a share of the value.
    cost = np.where(best, 0, (top - q) / (np.maximum(top, 1e-300) if q.min() >= 0 else 1))
    typical = np.median(cost[~best]) if not best.all() else 1
    for sharpness in SHARPNESS:
        yield 0.999 * normalised(np.exp(-sharpness * cost / typical)) + 0.001 * uniform
