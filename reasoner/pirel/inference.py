"""Forward-backward inference: the paper's equations 2, 3 and 4."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from math import ceil, exp, inf, log
from typing import Literal

import numpy as np

from .. import limits
from ..errors import InputError
from ..world.arrays import Floats, totals
from .kernels import log_totals
from .model import Goal, Horizon

Weighting = Literal["bayes", "printed"]
TAIL = 1e-13  # of a geometric horizon, where it has to be cut


@dataclass(frozen=True, eq=False)
class Posterior:
    """What follows from z = 1, given a distribution over the first state and a prior policy over pairs."""

    goal: Goal
    horizon: Horizon
    start: Floats
    policy: Floats

    @cached_property
    def log_likelihood(self) -> float:
        """log p(z = 1), equation 4."""
        return float(np.logaddexp.reduce(_log(self.start) + self._messages[0]))

    @property
    def likelihood(self) -> float:
        return exp(self.log_likelihood)

    def first_action(self) -> Floats:
        """The posterior of each pair at the first step. It is all 0 if the goal cannot be reached."""
        stops, goes_on = next(self._forward(self._messages))
        return totals(self.goal.chain.pair, stops + goes_on, len(self.policy))

    def marginals(self, steps: int | None = None) -> tuple[Floats, Floats]:
        """states[t, s] after t actions, and actions[t, a] for the one taken then.

        A row falls short of 1 by the chance that the horizon has passed or, for actions, the episode ended.
        """
        chain, world, weights = self.goal.chain, self.goal.chain.world, self.horizon.weights
        steps = steps or (ceil(1 / (1 - self.horizon.gamma)) if weights is None else len(weights))
        if steps * len(world.states) > limits.TABLE_ENTRIES:
            raise InputError(
                f"{steps:,} steps of every state are over the limit of {limits.TABLE_ENTRIES:,} entries."
            )
        states, actions = np.zeros((steps + 1, len(world.states))), np.zeros((steps, len(world.actions) + 1))
        for t, (stops, goes_on) in zip(range(steps), self.outcomes(), strict=False):
            if t == 0:
                states[0] = totals(chain.state, stops + goes_on, len(world.states))
            states[t + 1] = totals(chain.successor, stops + goes_on, len(world.states))
            actions[t] = totals(world.pair_action[chain.pair] + 1, stops + goes_on, actions.shape[1])
        return states, actions[:, 1:]

    def outcomes(self) -> Iterator[tuple[Floats, Floats]]:
        """For each step, the posterior of each outcome: with the horizon falling there, and with it later."""
        if self.horizon.weights is None:
            return self._forward(self._messages)
        if len(self.horizon.weights) * len(self.start) > limits.TABLE_ENTRIES:
            raise InputError(f"The horizon times the states is over the limit of {limits.TABLE_ENTRIES:,}.")
        return self._forward(list(self._backward())[::-1])

    def horizons(self) -> Floats:
        """p(N | z = 1) for N = 1, 2, ..., as far as it is not negligible."""
        weights = self._finite()
        joint = _log(weights) + self._log_successes(len(weights))
        return np.exp(joint - self.log_likelihood) if self.log_likelihood > -inf else 0 * weights

    def weighted(self, weighting: Weighting) -> "Posterior":
        """Equation 3 as printed averages the horizons by their prior, where Bayes' rule uses p(N | z = 1).

        That is Bayes' rule under the prior p(N) / p(z = 1 | N), less the horizons that cannot succeed.
        """
        if weighting not in ("bayes", "printed"):
            raise InputError(f"The weighting is 'bayes' or 'printed', not {weighting!r}.")
        if weighting == "bayes" or self.log_likelihood == -inf:
            return self
        weights = self._finite()
        successes = self._log_successes(len(weights))
        reweighted = replace(self, horizon=Horizon(weights))
        vars(reweighted)["_log_weights"] = np.where(
            successes > -inf, _log(weights) - np.maximum(successes, -1e300), -inf
        )
        return reweighted

    @cached_property
    def ahead(self) -> Floats:
        """Under the geometric horizon, each state's likelihood."""
        chain, gamma = self.goal.chain, self.horizon.gamma
        success = totals(chain.state, self._step * self.goal.success, len(self.start))
        return chain.equation(gamma).following(self.policy).evaluate((1 - gamma) * success)

    @cached_property
    def _step(self) -> Floats:
        return self.policy[self.goal.chain.pair] * self.goal.chain.probability

    @cached_property
    def _log_weights(self) -> Floats:
        return _log(self._finite())

    def _finite(self) -> Floats:
        gamma = self.horizon.gamma
        if self.horizon.weights is not None:
            return self.horizon.weights
        if (steps := ceil(log(TAIL) / log(gamma)) if gamma else 1) > limits.HORIZON:
            raise InputError(
                f"At discount {gamma} this needs {steps:,} steps, over the limit of {limits.HORIZON:,}."
            )
        return np.asarray((1 - gamma) * self.horizon.discounts(steps))

    @cached_property
    def _messages(self) -> list[Floats]:
        """The backward messages before the first step and after it, which is all that the first action needs."""
        if self.horizon.weights is None:
            return [_log(self.ahead)] * 2
        return list(deque(self._backward(), 2))[::-1]

    def _backward(self) -> Iterator[Floats]:
        """log p(z = 1, N > t | s after t actions), from the last t to the first."""
        chain, step, success = self.goal.chain, _log(self._step), _log(self.goal.success)
        yield (message := np.full(len(self.start), -inf))
        for weight in self._log_weights[::-1]:
            after = message[chain.successor]
            after = after if weight == -inf else np.logaddexp(weight + success, after)
            yield (message := log_totals(chain.state, step + after, len(message)))

    def _forward(self, messages: list[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """The chain conditioned on success. It carries posteriors, so nothing here can underflow that matters."""
        chain, gamma, geometric = self.goal.chain, self.horizon.gamma, self.horizon.weights is None
        step, success = _log(self._step), _log(self.goal.success)
        here = _log(self.start) + messages[0] - max(self.log_likelihood, -1e300)
        for t, weight in enumerate(repeat(log(1 - gamma)) if geometric else self._log_weights):
            before, after = (messages[0], messages[0] + _log(gamma)) if geometric else messages[t : t + 2]
            reach = (here - np.maximum(before, -1e300))[chain.state] + step
            goes_on = np.exp(reach + after[chain.successor])
            yield np.exp(reach + weight + success), goes_on
            here = _log(totals(chain.successor, goes_on, len(here)))

    def _log_successes(self, steps: int) -> Floats:
        """log p(z = 1 | N), for N = 1, 2, ..."""
        chain, step, found = self.goal.chain, _log(self._step), np.empty(steps)
        here, wins = _log(self.start), np.flatnonzero(self.goal.success)
        success = _log(self.goal.success[wins])
        for t in range(steps):
            reach = here[chain.state] + step
            found[t] = log_totals(0 * wins, reach[wins] + success, 1)[0]
            here = log_totals(chain.successor, reach, len(here))
        return found


def _log(x: Floats | float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(x))
