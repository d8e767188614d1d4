"""What every learner shares: the Agent that learns, and the source that serves what it has learned."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from math import inf, isfinite, isnan
from typing import Any, ClassVar

import numpy as np
from cachetools import LRUCache

from .. import limits
from ..errors import InputError
from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..sources.policies.policy import Tabulated
from ..world.arrays import Floats, totals
from ..world.events import Target
from ..world.experience import Experience, Transitions
from ..world.model import World
from .bellman import Bellman
from .cumulant import Cumulant
from .estimate import TIE, Estimate
from .exact import ExactSource
from .intervals import Term
from .source import Source, checked_discount

RewardRange = tuple[float, float]
Values = tuple[Floats, Floats, Floats]  # the values, NaN where there is no data, and their 95% intervals
WANDER = 0.25  # the share of random actions while exploring


class Agent(ABC):
    """Subclasses are found by name in the entry-point group `reasoner.agents`.

    `options` are keyword arguments of plain JSON types. They are saved with the agent.
    """

    name: ClassVar[str]

    def __init__(self, experience: Experience, book: Rulebook, gamma: float, seed: int) -> None:
        self.experience, self.book, self.gamma, self.seed = experience, book, checked_discount(gamma), seed
        self.options: dict[str, Any] = {}
        self.random = np.random.default_rng([seed, experience.steps])

    def learn(self, batch: Transitions) -> None:
        """Subclasses extend this. Every agent tallies its experience, for its names, events and visits."""
        self.experience.add(batch)

    def behaviour(self) -> Callable[[int], int]:
        """How to act for the next few steps. By default, head for whatever has been tried least."""
        S, A = len(self.experience.states), len(self.experience.actions)
        tally, random = self.experience.tally, self.random
        pair = tally.state * A + tally.action
        tries = totals(pair, tally.probability, S * A)
        weight = 0.98 * tally.probability / tries[pair] * ~tally.ends
        equation = Bellman(
            np.arange(S + 1) * A, np.searchsorted(pair, np.arange(S * A + 1)), tally.next_state, weight, 0.98
        )
        novelty, v = np.where(tries > 0, 1 / (1 + tries), 50), np.zeros(S)
        equation.sweep(novelty, v, 30)  # a rough answer steers as well as a converged one
        q = equation.backup(novelty, v).reshape(S, A)
        best = (q * (1 + 1e-6 * random.random(q.shape))).argmax(axis=1).tolist()
        untried: dict[int, list[int]] = {}
        known: Any = (tries.reshape(S, A) > 0).all(axis=1).tolist()

        def act(state: int) -> int:
            if not known[state] and state not in untried:
                untried[state] = np.flatnonzero(tries[state * A : state * A + A] == 0).tolist()
            if untried.get(state):
                return untried[state].pop(int(random.integers(len(untried[state]))))
            draw = random.random()
            return int(draw / WANDER * A) if draw < WANDER else int(best[state])

        return act

    @abstractmethod
    def source(self, world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None) -> Source:
        """What has been learned, for `world`, which is this agent's experience with any further names."""

    def arrays(self) -> dict[str, Any]:
        """All that must be saved besides the experience, as plain NumPy arrays."""
        return {}

    def restore(self, arrays: Mapping[str, Any]) -> None:  # noqa: B027
        """The reverse of `arrays`. A misfit may raise KeyError or ValueError."""


class LearnedSource(Source):
    """A subclass supplies `learned`. This class clips it to what is feasible, and fills in "no data"."""

    outside: Tabulated | None = None

    def __init__(
        self, world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None, learner: str
    ) -> None:
        super().__init__(world, book, gamma)
        least, most = float(world.reward.min()), float(world.reward.max())
        if reward_range and not -inf < reward_range[0] <= least <= most <= reward_range[1] < inf:
            raise InputError(f"The reward range must be finite, and hold those seen: {least:g} to {most:g}.")
        seen = min(least, 0.0), max(most, 0.0)
        self.rewards, self.given_range, self.learner = reward_range or seen, bool(reward_range), learner
        self.unseen_rewards = self.given_range and bool(
            (world.untried & world.reachable[world.pair_state]).any()
        )
        room = max(limits.CACHE_BYTES, 8 * 24 * len(world.pair_state))
        self._values: LRUCache[Any, Values] = LRUCache(
            room, getsizeof=lambda values: 3 * values[0].nbytes + 500
        )

    @abstractmethod
    def learned(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        """For each state of the world or each of its pairs. NaN or an infinite end stands for "unknown"."""

    def general_values(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        if (values := self._values.get(key := (primitive, targets, by_action))) is None:
            value, low, high = self.learned(primitive, targets, by_action)
            world, (least, most) = self.world, self.feasible(primitive)
            blank = (
                world.untried if by_action else np.logical_and.reduceat(world.untried, world.first_pair[:-1])
            )
            value = np.where(blank, np.nan, np.clip(value, least, most))
            unknown = np.isnan(value)
            low = np.where(unknown, least, np.fmax(np.minimum(low, value), least))
            values = self._values[key] = (
                value,
                low,
                np.where(unknown, most, np.fmin(np.maximum(high, value), most)),
            )
        return values

    def general_value(
        self, primitive: Primitive, targets: tuple[Target, ...], state: int, action: int | None
    ) -> Estimate:
        place = state if action is None else self.world.pair(state, action)
        value, low, high = (
            float(array[place]) for array in self.general_values(primitive, targets, action is not None)
        )
        if isnan(value):
            return Estimate(None, low, high, "learned")
        return Estimate(
            value,
            low,
            high,
            "learned",
            TIE / 2 * abs(value) + 1e-12 * (high - low if isfinite(high - low) else 0),
        )

    def feasible(self, primitive: Primitive) -> tuple[float, float]:
        """The range that a primitive has in any world with these rewards."""
        pooled = any(map(self.world.events.is_pooled, self.world.events.partition))
        sizes = [measure.amounts.max() for measure in self.world.measures.values()]
        most = max([1, *sizes, *(map(abs, self.rewards) if pooled else ())])
        reward, arrival, count = np.meshgrid(
            [*self.rewards, np.clip(0, *self.rewards)], [0, 1], [0, most], indexing="ij"
        )
        amounts = Cumulant(primitive, self.gamma).on_steps(reward, arrival, lambda _: count) + 0.0 * reward
        discount = self.gamma if primitive.discount is None else primitive.discount

        def highest(sign: int) -> float:
            """Either the best step repeats for ever, or the best last step comes at once."""
            repeated, once = (sign * amounts[:, 0]).max(), (sign * amounts).max()
            return float(
                max(once, 0.0 if repeated <= 0 else inf if discount == 1 else repeated / (1 - discount))
            )

        return 0.0 - highest(-1), highest(1)

    def choice(self, state: int) -> int:
        if self.outside:
            return self.model.choice(state)
        q = {a: self.estimate(Term("Q", (state, a))) for a in self.world.available(state)}
        known = {a: estimate.point for a, estimate in q.items() if estimate.value is not None} or q
        return next(a for a in known if not any(other.exceeds(known[a]) for other in known.values()))

    def describe(self) -> str:
        basis = "the reward range given" if self.given_range else "the rewards seen and 0"
        return (
            f"Learned by {self.learner} from {self.world.source}, at discount {self.gamma}. Ranges are 95% "
            f"intervals. Where there is no data they span all that is feasible by {basis} "
            f"({self.rewards[0]:g} to {self.rewards[1]:g})."
        )

    @cached_property
    def model(self) -> ExactSource:
        return Guess(self)


class Guess(ExactSource):
    """The world as seen, solved exactly. An untried action is never preferred to a tried one."""

    def __init__(self, learned: LearnedSource) -> None:
        super().__init__(learned.world, learned.book, learned.gamma)
        self.feasible, self.outside = learned.feasible, learned.outside

    def shift(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Any:
        if primitive.follow != "best":
            return 0.0
        world, (least, most) = self.world, self.feasible(primitive)
        some_tried = ~np.logical_and.reduceat(world.untried, world.first_pair[:-1])[world.pair_state]
        return (world.untried & some_tried) * (least - (most - least or 1))
