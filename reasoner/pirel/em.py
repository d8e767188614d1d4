"""EM over the policy, the horizon and the goal distribution. No round lowers the likelihood."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import limits
from ..errors import InputError
from ..world.arrays import Floats, totals
from .inference import Posterior
from .model import Goal, Horizon

ROUNDS = 300
PROGRESS = 1e-10  # in the log likelihood, below which a fit has converged


@dataclass(frozen=True)
class Fit:
    posterior: Posterior  # with the fitted policy and horizon
    goal_weights: Floats
    likelihoods: list[float]  # before the first round, and after each
    converged: bool  # a horizon or a mixture can creep for ever towards an extreme


def em(
    goals: Sequence[Goal], horizon: Horizon, start: Floats, policy: Floats, fit: Collection[str] = ("policy",)
) -> Fit:
    """The goal is a mixture of the given ones. Left free of that, it would go to "everything is good"."""
    if unknown := set(fit) - {"policy", "horizon", "goal"}:
        raise InputError(f"EM fits 'policy', 'horizon' and 'goal', not {min(unknown)!r}.")

    def mixture(weights: Floats) -> Goal:
        return replace(goals[0], success=weights @ np.array([goal.success for goal in goals]))

    weights = np.full(len(goals), 1 / len(goals))
    now = Posterior(mixture(weights), horizon, start, policy)
    history = [now.likelihood]
    for _ in range(ROUNDS + len(start) * (set(fit) == {"policy"})):  # greed mends a state a round, at worst
        before = now
        if "policy" in fit:
            now = _policy_step(now)
        if "horizon" in fit and now.likelihood:
            now = _horizon_step(now)
        if "goal" in fit and now.likelihood:
            shares = weights * [replace(now, goal=goal).likelihood for goal in goals]
            now = replace(now, goal=mixture(weights := shares / shares.sum()))
        history.append(now.likelihood)
        # The start's likelihood can stand still while the policy improves further on.
        settled = horizon.weights is not None or (now.ahead <= before.ahead * (1 + PROGRESS)).all()
        if settled and not now.log_likelihood > before.log_likelihood + PROGRESS:
            return Fit(now, weights, history, converged=True)
    return Fit(now, weights, history, converged=False)


def _policy_step(now: Posterior) -> Posterior:
    """The greedy M-step. The plain one only reweights, and needs millions of rounds where gaps are small."""
    chain, gamma = now.goal.chain, now.horizon.gamma
    world, equation = chain.world, chain.equation(gamma)
    if now.horizon.weights is None:
        q = (
            chain.expected((1 - gamma) * now.goal.success + gamma * now.ahead[chain.successor])
            - world.untried
        )
        # Among equals the present action stays, so that rounding cannot make the policy cycle.
        return replace(
            now, policy=equation.policy(equation.greedy(q * (1 + 1e-14 * (now.policy == 1)), 0 * q))
        )

    # One policy must serve at every step of a finite horizon, so greed can backfire. The plain step cannot.
    used = sum(totals(chain.pair, stops + goes_on, len(now.policy)) for stops, goes_on in now.outcomes())
    visits = totals(world.pair_state, np.asarray(used), len(now.start))[world.pair_state]
    plain = np.where(visits > 0, used / np.where(visits > 0, visits, 1), now.policy)
    gain = plain / np.where(now.policy > 0, now.policy, 1)
    greedy = equation.policy(equation.greedy(gain, 0 * gain))
    # Half of the way to greed keeps every action alive, so that a later round can still change its mind.
    tried = (replace(now, policy=policy) for policy in ((plain + greedy) / 2, plain))
    return max((now, *tried), key=lambda posterior: posterior.log_likelihood)


def _horizon_step(now: Posterior) -> Posterior:
    if now.horizon.weights is not None:
        return replace(now, horizon=Horizon(now.horizons()))
    # E[N | z = 1] is the sum over t of p(N > t | z = 1), which is the likelihood summed once more.
    steps = now.goal.chain.equation(now.horizon.gamma).following(now.policy).evaluate(now.ahead)
    mean = max(float(now.start @ steps) / now.likelihood, 1.0)
    return replace(now, horizon=Horizon.geometric(min(1 - 1 / mean, limits.DISCOUNT)))
