"""Watching a policy act on continuous observations, and cutting what it sees into regions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..world.arrays import Floats, Ints, Mask
from ..world.experience import Experience, Transitions
from ..world.names import Names
from ..world.regions import Regions
from .classic_control import words_for
from .policies.policy import Actor, Tabulated

STEPS = 400_000
FRESH = 0.3  # the share of the steps that is kept back, to check the regions
LANES = 32  # episodes run side by side, so that the policy is asked in batches
EPISODE = 1_000  # steps, after which an episode is truncated if nothing else does it
NUDGE_EVERY, NUDGE_STEPS = 60, 3  # the mean steps between nudges, and in one
BEYOND = "a place beyond anything seen in the rollouts"


def is_continuous(env: Any) -> bool:
    from gymnasium.spaces import Box, Discrete

    space = env.observation_space
    return isinstance(env.action_space, Discrete) and isinstance(space, Box) and space.dtype.kind == "f"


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

    @cached_property
    def last(self) -> Mask:
        """The steps after which the policy is no longer followed, or no longer watched."""
        return np.append(self.first[1:] | self.nudged[1:], True)

    @cached_property
    def tail(self) -> Ints:
        """A number for each unbroken run of the policy."""
        return np.cumsum(self.last, dtype=np.int64) - self.last


class Survey:
    """Rollouts to fit regions, with frequent nudges to show what other actions do; and fresh ones to check them."""

    def __init__(
        self,
        env: Any,
        policy: object,
        gamma: float,
        steps: int | None,
        seed: int,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        from .live import _is_remapped
        from .policies.load import actor
        from .trial import name_of, private_copy

        start, size = int(env.action_space.start), int(np.prod(env.observation_space.shape))
        self.env, self.actions = env, Names("action", range(start, start + env.action_space.n))
        self.features, words = words_for(None if _is_remapped(env) else env.unwrapped, size)
        self.actions = replace(self.actions, given={int(a): name for a, name in words.actions.items()})
        self.actor: Actor = actor(policy, self.actions)
        self._total, self._done, self._progress = max(steps or STEPS, 100 * LANES), 0, progress
        self._random, self._lanes = np.random.default_rng(seed), [private_copy(env) for _ in range(LANES)]
        self.fit = fit = self._watch(self.actor, int(self._total * (1 - FRESH)), often=True)
        self.fresh = self._watch(self.actor, int(self._total * FRESH), often=False)
        self.regions = Regions(fit.observation, fit.choices, _rough_returns(fit, gamma), self.features)

        # After the regions come the place for what was never seen, and the end.
        count = len(self.regions)
        states = Names("state", [*range(count + 1), "the end"])
        describe = [*map(self.regions.describe, range(count)), BEYOND, None].__getitem__
        seen = Experience(states, self.actions, name_of(env), replace(words, describe=describe))
        self.steps = [self._in_regions(rollouts) for rollouts in (fit, self.fresh)]
        for batch in self.steps:
            seen.add(batch)
        self.world = seen.world()
        shares = np.full((count + 2, len(self.actions)), 1e-300)
        np.add.at(shares, self.steps[0].state, fit.choices)
        pairs = self.world.pair_policy(shares / shares.sum(axis=1, keepdims=True))
        self.policy = Tabulated(self.actor.name, pairs, notes=self.actor.notes)
        own = self.undisturbed
        guesses = shares.argmax(axis=1)[self.steps[1].state]
        self.fidelity = float((guesses == self.fresh.choices.argmax(axis=1))[own].mean())

    @cached_property
    def undisturbed(self) -> Mask:
        """The fresh steps that no nudge came before, in their episodes."""
        fresh = self.fresh
        nudges = np.cumsum(fresh.nudged)
        return np.asarray(nudges == np.maximum.accumulate((nudges - fresh.nudged) * fresh.first))

    def observation(self, state: object) -> Floats | None:
        """None if the state is given as a region's number or name."""
        if isinstance(state, str):
            if not re.fullmatch(r"[-+\d\s.,;eE()\[\]]*[.,;\s\]][-+\d\s.,;eE()\[\]]*", state.strip()):
                return None
            state = re.findall(r"[^\s,;()\[\]]+", state)
        elif isinstance(state, int | np.integer):
            return None
        try:
            numbers = np.asarray(state, float).reshape(len(self.features))
            if (abs(numbers) < 1e30).all():
                return numbers
        except (TypeError, ValueError):
            pass
        raise InputError(
            f"An observation here is {len(self.features)} numbers: {', '.join(self.features):.200}."
        )

    def locate(self, state: object) -> int:
        if (numbers := self.observation(state)) is None:
            return self.world.states.find(state)
        region = int(self.regions.of(numbers[None])[0])
        # A region may be open on one side, but what is known of it is not.
        seen, slack = (
            self.fit.observation[self.steps[0].state == region],
            self.fit.observation.std(axis=0) / 2,
        )
        inside = (seen.min(axis=0) - slack <= numbers) & (numbers <= seen.max(axis=0) + slack)
        return region if inside.all() else len(self.regions)

    def choice(self, state: object) -> int | None:
        numbers = self.observation(state)
        return None if numbers is None else int(self.ask(self.actor, numbers[None])[0].argmax())

    def ask(self, actor: Actor, observations: Floats) -> Floats:
        space = self.env.observation_space
        return actor.probabilities(observations.astype(space.dtype).reshape(-1, *space.shape))  # type: ignore[arg-type]

    def _in_regions(self, steps: Rollouts) -> Transitions:
        after = np.where(steps.ends, len(self.regions) + 1, self.regions.of(steps.after))
        return Transitions.of(
            self.regions.of(steps.observation), steps.action, steps.reward, after, steps.ends, steps.first
        )

    def _watch(self, actor: Actor, steps: int, often: bool) -> Rollouts:
        """If not `often`, half of the episodes have no nudge, and the others one."""
        random, lanes, keys = self._random, self._lanes, self.actions.keys
        now = np.array([np.ravel(lane.reset(seed=int(random.integers(2**31)))[0]) for lane in lanes], float)

        def wait(count: int) -> Floats:
            spared = (random.random(count) < 0.5) & (not often)
            return np.where(spared, np.inf, random.geometric(1 / NUDGE_EVERY, count) - 1)

        age, due, left, push, rows = np.zeros(LANES), wait(LANES), np.zeros(LANES), np.zeros(LANES, int), []
        for turn in range(steps // LANES):
            choices = self.ask(actor, now)
            begins = age == due
            left[begins] = random.geometric(1 / NUDGE_STEPS, begins.sum())
            push[begins] = random.integers(len(keys), size=begins.sum())
            due[begins] += left[begins] + wait(begins.sum()) if often else np.inf
            drawn = (choices.cumsum(axis=1)[:, :-1] <= random.random((LANES, 1))).sum(axis=1)
            action = np.where(left > 0, push, drawn)
            results = [lane.step(keys[a])[:4] for lane, a in zip(lanes, action.tolist(), strict=True)]
            after, reward, ends, cut = (np.array(column) for column in zip(*results, strict=True))
            if reward.ndim > 1 or not np.isfinite(after).all():
                raise InputError("Regions need one number for a reward, and observations that are finite.")
            after = after.reshape(LANES, -1).astype(float)
            rows.append(
                (now, choices, action, reward.astype(float), after, ends.astype(bool), age == 0, left > 0)
            )
            now, age, left = after.copy(), age + 1, np.maximum(left - 1, 0)
            for i in np.flatnonzero(ends | cut | (age == EPISODE)):
                now[i], age[i], left[i], due[i] = np.ravel(lanes[i].reset()[0]), 0, 0, wait(1)[0]
            self._done += LANES
            if self._progress and not turn % 64:
                self._progress(self._done, self._total)
        by_lane = (np.swapaxes(column, 0, 1) for column in zip(*rows, strict=True))
        return Rollouts(*(column.reshape(-1, *column.shape[2:]) for column in by_lane))


def _rough_returns(steps: Rollouts, gamma: float) -> Floats:
    """Good enough to choose cuts: the rewards of a little while ahead, each episode's end counting as 0."""
    total, weight = steps.reward.copy(), gamma * ~steps.last
    cut = steps.last & ~steps.ends
    total[cut] += gamma * steps.reward.mean() / (1 - gamma * (1 - steps.ends.mean()))
    span = 1
    while weight.any():  # each pass doubles how far the sums reach
        total[:-span] += weight[:-span] * total[span:]
        weight, span = weight * np.append(weight[span:], np.zeros(span))[: len(weight)], 2 * span
    return total
