"""A continuous world made finite, by cutting what a policy sees into regions."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from math import log
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError, extra
from ..world.arrays import Floats, totals
from ..world.events import END
from ..world.experience import Experience, Transitions
from ..world.names import Names
from ..world.regions import Regions
from .classic_control import placed, words_for
from .policies.policy import Actor, Tabulated
from .rollouts import EPISODE, Rollouts, branch, watch

STEPS = 350_000
FRESH = 0.4  # the share of the steps that is kept back, to check the regions
LANES = 32
ENOUGH = 40  # separate runs for a 95% span
NEGLIGIBLE = 1e-4  # the weight of all that follows a run from one observation
BEYOND = "a place beyond anything seen in the rollouts"


def is_continuous(env: Any) -> bool:
    from gymnasium.spaces import Box, Discrete

    space = env.observation_space
    return isinstance(env.action_space, Discrete) and isinstance(space, Box) and space.dtype.kind == "f"


class Survey:
    """Rollouts to `fit` the regions, and `fresh` ones to check them.

    After the regions come two more states: one for an observation that they do not speak for, and the end.
    """

    def __init__(
        self,
        env: Any,
        policy: object,
        gamma: float,
        steps: int | None,
        seed: int,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        from .live import is_remapped
        from .policies.load import actor
        from .trial import name_of, private_copy

        extra("sklearn", "regions", "Explaining continuous observations")
        start, size = int(env.action_space.start), int(np.prod(env.observation_space.shape))
        if size > limits.OBSERVED_NUMBERS:
            raise InputError(
                f"Readable regions take up to {limits.OBSERVED_NUMBERS} numbers, and an observation here has {size:,}."
            )
        self.env, self.name, self.gamma, self.seed = env, name_of(env), gamma, seed
        self.features, self.words = words_for(None if is_remapped(env) else env.unwrapped, size)
        named = {int(action): name for action, name in self.words.actions.items()}
        self.actions = Names("action", range(start, start + env.action_space.n), named)
        self.actor: Actor = actor(policy, self.actions)

        turns, done = max((steps or STEPS) // LANES, 100), count(1)
        lanes, random, ask = (
            [private_copy(env) for _ in range(LANES)],
            np.random.default_rng(seed),
            partial(self.ask, self.actor),
        )

        def tick() -> None:
            if progress:
                progress(next(done) * LANES, turns * LANES)

        fit = watch(lanes, ask, turns - int(turns * FRESH), random, tick)
        fresh = watch(
            lanes, ask, int(turns * FRESH), random, tick, min(self._horizon(0.01), int(turns * FRESH) // 3)
        )
        self.regions = Regions(fit.observation, fit.choices, fit.rough_returns(gamma), self.features)
        self.origin: Floats | None = None  # the one observation that all its rollouts start from, if any
        self.home: int | None = None  # where that lies among the regions
        self._take(fit, fresh)
        self.enough, self.doubt = ENOUGH, 1 / (fit.tail[-1] + 1)  # no run of these showed a rarer fate
        self.usual = self._shares.argmax(axis=1)
        self.fidelity = float(
            (self.usual[self.steps[1].state] == fresh.choices.argmax(axis=1))[fresh.undisturbed].mean()
        )

    def around(self, origin: Floats) -> "Survey | None":
        """Rollouts from one very observation, where the environment can be put there."""
        wavers = self.fit.choices.max(axis=1).min() < 1 or bool(
            getattr(self.env.unwrapped, "torque_noise_max", 0)
        )
        runs = ENOUGH if wavers else 1
        lanes = [placed(self.env, origin, self.seed + i) for i in range(runs * len(self.actions))]
        if lanes[0] is None:
            return None
        turns = self._horizon(NEGLIGIBLE)
        found = branch(lanes, partial(self.ask, self.actor), origin, turns, np.random.default_rng(self.seed))
        local = copy.copy(self)
        local.origin, local.enough, local.doubt = (
            origin,
            runs,
            1e-12 + 2 * self.gamma**turns * (not found.ends[found.last].all()),
        )
        local._take(found, found)
        local.home = self.locate(origin)
        return local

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
        # A region is a box, but what was seen of it may be a thin slice.
        tree, whiten, usual = self._neighbours
        return (
            int(self.regions.of(numbers[None])[0])
            if tree.query(numbers @ whiten)[0] <= usual
            else len(self.regions)
        )

    def choice(self, state: object) -> int | None:
        numbers = self.observation(state)
        return None if numbers is None else int(self.ask(self.actor, numbers[None])[0].argmax())

    def ask(self, actor: Actor, observations: Floats) -> Floats:
        space = self.env.observation_space
        return actor.probabilities(observations.astype(space.dtype).reshape(-1, *space.shape))  # type: ignore[arg-type]

    def time_spent(self) -> Floats:
        """Each region's discounted count in an episode, from the fresh ones that had no nudge."""
        fresh, step = self.fresh, np.arange(len(self.fresh.first))
        weight = self.gamma ** (step - np.maximum.accumulate(step * fresh.first)) * fresh.undisturbed
        return totals(self.steps[1].state, weight, len(self.world.states)) / max(weight[fresh.first].sum(), 1)

    def _horizon(self, weight: float) -> int:
        """The steps after which all that follows has so little weight."""
        return min(int(log(weight) / log(self.gamma)) + 1 if self.gamma else 1, 2 * EPISODE)

    @cached_property
    def _neighbours(self) -> tuple[Any, Floats, float]:
        """An index of the observations, their whitening, and how far from them nearly all fresh ones lie."""
        from scipy.spatial import KDTree

        spread, axes = np.linalg.eigh(np.atleast_2d(np.cov(self.fit.observation.T)))
        whiten = axes / np.sqrt(np.maximum(spread, 1e-12 * spread.max() + 1e-300))
        tree, fresh = KDTree(self.fit.observation @ whiten, balanced_tree=False), self.fresh.observation
        return (
            tree,
            whiten,
            float(np.quantile(tree.query(fresh[:: 1 + len(fresh) // 2_000] @ whiten)[0], 0.995)),
        )

    def _take(self, fit: Rollouts, fresh: Rollouts) -> None:
        size, local = len(self.regions), self.origin is not None

        def in_regions(steps: Rollouts) -> Transitions:
            state = np.where(steps.first & local, size, self.regions.of(steps.observation))
            after = np.where(steps.ends, size + 1, self.regions.of(steps.after))
            return Transitions.of(state, steps.action, steps.reward, after, steps.ends, steps.first)

        def describe(state: int) -> str:
            here = "the observation given" if local else BEYOND
            return self.regions.describe(state) if state < size else here if state == size else END

        self.fit, self.fresh, self.steps = fit, fresh, [in_regions(fit), in_regions(fresh)]
        states = Names("state", [*range(size + 1), "the end"])
        seen = Experience(states, self.actions, self.name, replace(self.words, describe=describe))
        for batch in self.steps[: 1 if local else 2]:
            seen.add(batch)
        self.world, self._shares = seen.world(), np.zeros((size + 2, len(self.actions)))
        np.add.at(self._shares, self.steps[0].state, fit.choices)
        self._shares[~self._shares.any(axis=1)] = 1
        pairs = self.world.pair_policy(self._shares / self._shares.sum(axis=1, keepdims=True))
        self.policy = Tabulated(self.actor.name, pairs, notes=self.actor.notes)
