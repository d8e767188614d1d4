"""The posterior over waypoints, given success: the prior that GENERATE draws its landmarks from.

Success is an unusual gain, at a geometric horizon. Where none lies ahead and staying does not pay, it is
finishing. The posterior of an outcome is then the forward message times the backward one.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..primitives.exact import ExactSource
from ..world.arrays import Floats, totals
from ..world.events import END


class Routes(NamedTuple):
    """Each holds a number for each outcome."""

    forward: Floats  # its discounted count
    passed: Floats  # how often a successful route takes it
    last: Floats  # the chance that it is the success: the posterior over goals


class Waypoints:
    """The prior policy is the model's own."""

    def __init__(self, model: ExactSource) -> None:
        self.model, self.world = model, model.world
        self._backward: dict[int, Floats] = {}

    def routes(self, state: int, action: int | None) -> Routes:
        world, model = self.world, self.model
        forward = model.occupancy(state, action)[world.outcome_pair] * world.probability
        for kind, success in enumerate(self._successes):
            if (likelihood := forward @ success) > 0:
                if kind not in self._backward:
                    cumulant = totals(
                        world.pair_state, model.policy * world.expected(success), len(world.states)
                    )
                    self._backward[kind] = (
                        success + model.gamma * model.chain.evaluate(cumulant)[world.next_state]
                    )
                return Routes(
                    forward, forward * self._backward[kind] / likelihood, forward * success / likelihood
                )
        return Routes(forward, 0 * forward, 0 * forward)

    def visits(self, state: int, action: int | None) -> Floats:
        """How often a successful route enters each state from another. With no success, how often any does."""
        world, routes = self.world, self.routes(state, action)
        moves = (routes.passed if routes.passed.any() else routes.forward) * (
            world.next_state != world.outcome_state
        )
        return totals(world.next_state, moves, len(world.states))

    @cached_property
    def _successes(self) -> list[Floats]:
        events = self.world.events
        gains = np.maximum(self.world.reward - max(events.usual_reward, 0), 0)
        return [gains, events.masks[END] * float(events.usual_reward <= 0)]
