"""The paper's model: a chain of states and actions, a horizon, and a variable z that says "success".

N counts actions, so the paper's T is N + 1. Whether z is 1 depends on the last outcome, which covers a
goal on the last state and a reward on an outcome alike.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError
from ..primitives.bellman import Bellman
from ..primitives.source import checked_discount
from ..world.arrays import Floats, Ints, offsets, totals
from ..world.events import Target
from ..world.model import World


@dataclass(frozen=True, eq=False)
class Horizon:
    """p(N) for N = 1, 2, ...: a finite list, or else (1 - gamma) gamma^(N - 1)."""

    weights: Floats | None = None
    gamma: float = 0.0

    @staticmethod
    def fixed(steps: int) -> "Horizon":
        if not 1 <= steps <= limits.HORIZON:
            raise InputError(f"The steps must be from 1 to {limits.HORIZON:,}, not {steps}.")
        return Horizon((np.arange(steps) == steps - 1).astype(float))

    @staticmethod
    def geometric(gamma: float) -> "Horizon":
        return Horizon(gamma=checked_discount(gamma))

    @staticmethod
    def from_discounts(discounts: Any) -> "Horizon":
        """From the weight that each step's reward has, or from p(N) itself: they differ only in scale."""
        weights = np.asarray(discounts, float)
        if (
            weights.ndim != 1
            or len(weights) > limits.HORIZON
            or not ((weights >= 0).all() and 0 < weights.sum() < np.inf)
        ):
            raise InputError(
                f"A horizon takes up to {limits.HORIZON:,} weights, none negative and not all 0."
            )
        return Horizon(weights / weights.sum())

    def discounts(self, steps: int) -> Floats:
        """The weights of the first rewards, scaled so that the largest is 1."""
        if self.weights is None:
            return np.asarray(self.gamma ** np.arange(steps, dtype=float))
        return np.asarray(np.append(self.weights / self.weights.max(), np.zeros(steps))[:steps])


@dataclass(frozen=True, eq=False)
class Chain:
    """A world's outcomes, and one more for each end state: an ended episode stays where it is."""

    world: World

    @cached_property
    def _order(self) -> Ints:
        world = self.world
        return np.argsort(np.append(world.outcome_pair, world.first_pair[:-1][world.ended]), kind="stable")

    def extended(self, of_outcomes: Any, of_states: Any) -> Any:
        """A number per outcome of the chain, from the world's outcomes and from its end states."""
        world = self.world
        resting = np.broadcast_to(of_states, len(world.states))[world.ended]
        return np.append(np.broadcast_to(of_outcomes, len(world.reward)), resting)[self._order]

    @cached_property
    def pair(self) -> Ints:
        return np.asarray(self.extended(self.world.outcome_pair, self.world.first_pair[:-1]))

    @cached_property
    def state(self) -> Ints:
        return self.world.pair_state[self.pair]

    @cached_property
    def successor(self) -> Ints:
        return np.asarray(self.extended(self.world.next_state, np.arange(len(self.world.states))))

    @cached_property
    def probability(self) -> Floats:
        return np.asarray(self.extended(self.world.probability, 1.0))

    @cached_property
    def uniform(self) -> Floats:
        """The policy that picks any action of which there is data."""
        world, known = self.world, (~self.world.untried).astype(float)
        return np.asarray(
            known / np.maximum(totals(world.pair_state, known, len(world.states)), 1)[world.pair_state]
        )

    def expected(self, amounts: Floats) -> Floats:
        return totals(self.pair, self.probability * amounts, len(self.world.pair_state))

    def equation(self, gamma: float) -> Bellman:
        first = offsets(self.pair, len(self.world.pair_state))
        return Bellman(self.world.first_pair, first, self.successor, gamma * self.probability, gamma)


@dataclass(frozen=True, eq=False)
class Goal:
    """p(z = 1) after each outcome of a chain. As a reward, that is `low + scale * p`."""

    chain: Chain
    success: Floats
    low: float = 0.0
    scale: float = 1.0

    @staticmethod
    def at(chain: Chain, target: Target) -> "Goal":
        """To be in a state or a set at the horizon, or for an event to happen on the last step."""
        members = chain.world.events.members(target)
        if members is not None:
            return Goal.soft(chain, members)
        happens = chain.world.events.arrivals(target).astype(float)
        # An event that ends the episode stays true, as being in the goal does.
        entering = totals(chain.world.next_state, 1 - happens, len(chain.world.states))
        return Goal(chain, chain.extended(happens, (entering == 0).astype(float)))

    @staticmethod
    def soft(chain: Chain, chances: Any) -> "Goal":
        """The paper's p(z = 1 | s), for the last state."""
        chances = np.asarray(chances, float)
        if chances.shape != (len(chain.world.states),) or not ((chances >= 0) & (chances <= 1)).all():
            raise InputError(
                f"A soft goal has a number from 0 to 1 for each of {len(chain.world.states)} states."
            )
        return Goal(chain, chances[chain.successor])

    @staticmethod
    def from_rewards(chain: Chain) -> "Goal":
        """An ended episode goes on paying the rescaled 0. If it paid nothing, ending would be a penalty."""
        reward = chain.extended(chain.world.reward, 0.0)
        low, high = min(reward.min(), 0.0), max(reward.max(), 0.0)
        return Goal(chain, (reward - low) / (high - low or 1), float(low), float(high - low or 1))

    def value(self, likelihood: Any, gamma: float) -> Any:
        """The discounted return that a likelihood under the geometric horizon stands for."""
        return (self.low + self.scale * likelihood) / (1 - gamma)

    def as_world(self, gamma: float) -> World:
        """The world with the rewards that this goal implies. What an end state would go on paying is paid on entry."""
        chain, world = self.chain, self.chain.world
        reward, resting = self.low + self.scale * self.success, world.ended[chain.state]
        later = totals(chain.state, reward * resting, len(world.states)) * gamma / (1 - gamma)
        return replace(world, reward=reward[~resting] + later[world.next_state])
