"""Values under new rewards, with no new steps: Gamma and xdist do not depend on the rewards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reasoner import limits
from reasoner.errors import InputError
from reasoner.primitives.bellman import Bellman
from reasoner.world.arrays import Floats

from .horde import Horde


def revalued(horde: Horde, rewards: Mapping[Any, float]) -> Floats:
    """Q[state, action] if entering each of these states paid so much, and any other nothing.

    It is the worth of the best tour of the states that pay, each leg taken the quickest way, so it estimates
    a lower bound. An untried action has NaN.
    """
    paid = {horde.experience.states.find(state): reward for state, reward in rewards.items()}
    states, amounts = list(paid), np.array(list(paid.values()), float)
    if not (abs(amounts) <= limits.REWARD).all():
        raise InputError(f"A reward is not a number within ±{limits.REWARD:g}.")
    landmarks = [state for state in states if paid[state] > 0]
    if not (landmarks and horde.gamma):
        raise InputError("To revalue, the discount must be above 0 and some state must pay more than 0.")

    legs = []
    for landmark in landmarks:
        q = horde.way(landmark, states).q.astype(float)
        nearness, visits = q[:, :, 0, 0], q[:, :, 1] @ amounts
        visits[states] -= amounts[:, None]  # xdist counts the state that it starts in, which is not entered
        legs.append([nearness, (visits + nearness * paid[landmark]) / horde.gamma])
    Gamma, vdist = np.moveaxis(np.array(legs), 0, -1)  # by state, action and landmark
    tried = horde.visits > 0
    vdist[~tried] = -np.inf
    # The tour is a small decision problem of its own, whose states and moves are the landmarks.
    count = len(landmarks)
    onward, worth = Gamma[landmarks].reshape(count, -1), vdist[landmarks].reshape(count, -1)
    worth[~tried[landmarks].any(axis=1)] = 0
    first = np.arange(count + 1) * onward.shape[1]
    tour = Bellman(
        first, np.arange(onward.size + 1), np.arange(onward.size) % count, onward.ravel(), horde.gamma
    )
    v = tour.maximise(np.maximum(worth, amounts.min(initial=0) / (1 - horde.gamma) - 1).ravel())
    return np.where(tried, (vdist + Gamma * v).max(axis=2), np.nan)
