"""Watching a policy act on continuous observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..world.arrays import Floats, Ints, Mask

EPISODE = 1_000  # steps, after which an episode is truncated if nothing else does it
NUDGE_EVERY, NUDGE_STEPS = 60, 3  # the mean steps between nudges, and in one

Ask = Callable[[Floats], Floats]  # observations, to the policy's probabilities


@dataclass(frozen=True)
class Rollouts:
    """Steps, with those of each episode together and in order."""

    observation: Floats
    choices: Floats  # the policy's probabilities
    action: Ints
    reward: Floats
    after: Floats  # the next observation
    ends: Mask
    first: Mask
    nudged: Mask  # the action was a random one
    clear: Mask  # enough is due to follow without a nudge, whether or not the episode lasts that long

    @cached_property
    def last(self) -> Mask:
        """The steps after which the policy is no longer followed, or no longer watched."""
        return np.append(self.first[1:] | self.nudged[1:], True)

    @cached_property
    def tail(self) -> Ints:
        """A number for each unbroken run of the policy."""
        return np.cumsum(self.last, dtype=np.int64) - self.last

    @cached_property
    def undisturbed(self) -> Mask:
        """The steps of episodes with no nudge."""
        nudges = np.cumsum(self.nudged)
        return np.asarray(self.clear & (nudges == np.maximum.accumulate((nudges - self.nudged) * self.first)))

    def rough_returns(self, gamma: float) -> Floats:
        """Good enough to choose cuts: a run that is broken off is taken to go on as the average one does."""
        total, weight, span = self.reward.copy(), gamma * ~self.last, 1
        total[self.last & ~self.ends] += gamma * self.reward.mean() / (1 - gamma * (1 - self.ends.mean()))
        while weight.any():  # each pass doubles how far the sums reach
            total[:-span] += weight[:-span] * total[span:]
            weight, span = weight * np.append(weight[span:], np.zeros(span))[: len(weight)], 2 * span
        return total


def watch(
    lanes: Sequence[Any],
    ask: Ask,
    turns: int,
    random: np.random.Generator,
    tick: Callable[[], None],
    overtime: int = 0,
) -> Rollouts:
    """Episodes side by side, so that the policy is asked in batches. Nudges show what other actions lead to.

    With `overtime` the rollouts are for checking. Half of the episodes then have no nudge and the others one,
    and all run that many steps past their time limit, so that each step's return is real and not a guess.
    """
    often, limit = not overtime, (lanes[0].spec and lanes[0].spec.max_episode_steps) or np.inf
    length = min(limit, EPISODE)

    def wait(count: int) -> Floats:
        spared = (random.random(count) < 0.5) & (not often)
        return np.where(
            spared,
            np.inf,
            random.geometric(1 / (NUDGE_EVERY * (1 if often else random.choice([0.2, 1, 4], count))), count)
            - 1,
        )

    now = np.array([np.ravel(lane.reset(seed=int(random.integers(2**31)))[0]) for lane in lanes], float)
    (age, left, push), due, rows = np.zeros((3, len(lanes)), int), wait(len(lanes)), []
    for turn in range(turns):
        choices, begins = ask(now), (age == due) & (age < length)
        left[begins] = random.geometric(1 / NUDGE_STEPS, begins.sum())
        push[begins] = random.integers(choices.shape[1], size=begins.sum())
        due[begins] += left[begins] + wait(begins.sum()) if often else np.inf
        action = np.where(left > 0, push, _drawn(choices, random))
        after, reward, ends, cut = _step(lanes, action)
        clear = (due >= length) & (left <= 1) & (age < length) & (turn < turns - overtime)
        rows.append((now, choices, action, reward, after, ends, age == 0, left > 0, clear))
        now, age, left = after.copy(), age + 1, np.maximum(left - 1, 0)
        for i in np.flatnonzero(ends | (cut & (age < limit)) | (age == length + overtime)).tolist():
            now[i], age[i], left[i], due[i] = np.ravel(lanes[i].reset()[0]), 0, 0, wait(1)[0]
        tick()
    by_lane = (np.swapaxes(column, 0, 1) for column in zip(*rows, strict=True))
    return Rollouts(*(column.reshape(-1, *column.shape[2:]) for column in by_lane))


def branch(
    lanes: Sequence[Any], ask: Ask, start: Floats, turns: int, random: np.random.Generator
) -> Rollouts:
    """One episode from each lane, all of which stand at `start`. They take each first action in turn."""
    now, going, rows = np.tile(start, (len(lanes), 1)), np.arange(len(lanes)), []
    for turn in range(turns):
        choices, first = ask(now), np.full(len(going), turn == 0)
        action = np.where(first, going % choices.shape[1], _drawn(choices, random))
        after, reward, ends, _ = _step([lanes[i] for i in going.tolist()], action)
        nudged = first & (choices[np.arange(len(going)), action] < 1)
        rows.append((going, now, choices, action, reward, after, ends, first, nudged, first | True))
        if not len(going := going[~ends]):
            break
        now = after[~ends]
    lane, *columns = map(np.concatenate, zip(*rows, strict=True))
    return Rollouts(*(column[np.argsort(lane, kind="stable")] for column in columns))


def _drawn(choices: Floats, random: np.random.Generator) -> Ints:
    return np.asarray((choices.cumsum(axis=1)[:, :-1] <= random.random((len(choices), 1))).sum(axis=1))


def _step(lanes: Sequence[Any], actions: Ints) -> tuple[Floats, Floats, Mask, Mask]:
    numbers = (actions + lanes[0].action_space.start).tolist()
    results = [lane.step(action)[:4] for lane, action in zip(lanes, numbers, strict=True)]
    after, reward, ends, cut = (np.array(column, float) for column in zip(*results, strict=True))
    if reward.ndim > 1 or not np.isfinite(after).all():
        raise InputError("Regions need one number for a reward, and observations that are finite.")
    return after.reshape(len(lanes), -1), reward, ends > 0, cut > 0
