"""What a Horde has learned, served: from its online tables, or by replaying its steps for one demon.

TD errs in two ways. Its steps are a sample, and its tables lag behind even that sample, often by far more.
No table can tell its own lag, so each interval reaches from the TD value across the interval of the point
where TD would settle on the same steps, which is what `counts` computes. The values never use it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import ARRIVAL, Primitive
from reasoner.primitives.cumulant import Cumulant
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.exact import ExactSource
from reasoner.primitives.intervals import Term
from reasoner.primitives.learned import LearnedSource, RewardRange, Values
from reasoner.reasoning.landmarks import Landmarks
from reasoner.world.arrays import Floats, Ints, Mask
from reasoner.world.events import Target
from reasoner.world.model import World

from .counts import CountsSource
from .horde_demons import Family, Happenings, in_two_passes, leader_of, one_step, precision
from .horde_generator import Generator

if TYPE_CHECKING:
    from .horde import Horde

ROUNDING = 16  # units in the last place that a table's arithmetic may lose


class HordeSource(LearnedSource):
    def __init__(
        self, horde: "Horde", world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None
    ) -> None:
        super().__init__(world, book, gamma, reward_range, horde.name)
        self.horde, (self.steps, self.alpha) = horde, horde.log()
        self.settled = CountsSource(world, book, gamma, reward_range, horde.name)
        self.listed = len(horde.experience.states)  # the ended twins come after these

    def learned(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        value = self.point(primitive, targets, by_action)
        _, low, high = self.settled.general_values(primitive, targets, by_action)
        rounding = ROUNDING * np.finfo(precision(self.gamma)).eps * abs(value)
        return value, np.fmin(low, value - rounding), np.fmax(high, value + rounding)

    def point(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Floats:
        """The TD values alone, for each state or each pair. NaN where there is no data."""
        world = self.world
        q, action = self._online(primitive, targets) or self._replayed(primitive, targets)
        state = world.pair_state if by_action else np.arange(len(world.states))
        origin = world.original[state]
        action = world.pair_action if by_action else action[origin]
        value = np.where(self._tried[origin, action], q[origin, action], np.nan)
        binding = dict(zip(primitive.parameters[1:], targets, strict=True))
        last = Cumulant(primitive, self.gamma).at_the_end(lambda x: self._members(binding[x])[state])
        return np.where(world.ended[state], np.nan if primitive.given_arrival else last, value)

    def _estimate(self, term: Term) -> Estimate:
        """The terms of a definition err together, so its own interval is narrower than theirs compose to."""
        own = super()._estimate(term)
        if self.book.signatures[term.name, len(term.arguments)].definition is None or own.value is None:
            return own
        settled = (self.settled if self.settled.book is self.book else self.settled.over(self.book)).estimate(
            term
        )
        low, high = max(own.low, settled.low), min(own.high, settled.high)
        return own._replace(low=min(low, own.value), high=max(high, own.value))

    def hints(self, state: int, action: int | None) -> Sequence[int]:
        """The generator's landmarks, on the way to where success most likely lies."""
        goal = self._prior.goal(state, action) if self.horde.hints and state < self.listed else None
        if goal is None:
            return ()
        nearness = self.book.signatures["Gamma", 2].primitive
        assert nearness
        to_goal = np.nan_to_num(self.general_values(nearness, (goal,), False)[0])
        return self._generator.offer(state, int(self.world.original[goal]), to_goal, self.horde.hints)

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self.horde)

    @cached_property
    def _prior(self) -> Landmarks:
        return Landmarks(self.model)

    @cached_property
    def model(self) -> ExactSource:
        return self.settled.model

    @cached_property
    def _tried(self) -> Mask:
        tried = np.zeros((self.listed, len(self.world.actions)), bool)
        tried[self.steps.state, self.steps.action] = True
        return tried

    def _online(self, primitive: Primitive, targets: tuple[Target, ...]) -> tuple[Floats, Ints] | None:
        """The values by state and action, and the action followed, if a table holds them."""
        goal = targets[0] if targets else 0
        # A table does not tell a state from its ended twin.
        if not isinstance(goal, int) or (
            targets and (self.world.original == self.world.original[goal]).sum() > 1
        ):
            return None
        leader = vars(leader_of(primitive, targets, self.book)[0])
        for family in self.horde.current(len(self.steps)):
            members = [vars(member) for member in family.members]  # another book has other objects
            column = family.column[goal] if targets else 0
            fits = family.gamma == self.gamma and bool(len(family.goals)) == bool(targets) and column >= 0
            if fits and members[0] == leader and vars(primitive) in members:
                return family.table(members.index(vars(primitive)), column)
        return None

    def _replayed(self, primitive: Primitive, targets: tuple[Target, ...]) -> tuple[Floats, Ints]:
        leader = leader_of(primitive, targets, self.book)
        terms = [self._one_step(*demon) for demon in dict.fromkeys([leader, (primitive, targets)])]
        if not in_two_passes(primitive):
            return self._replay(terms)
        action = (self._online(*leader) or self._replay(terms[:1]))[1]
        if not primitive.given_arrival:
            return self._replay(terms[-1:], action)
        # Each step counts as far as arrival follows it; the sum is then divided by the chance of arrival.
        arriving = self._one_step(replace(primitive, cumulant=ARRIVAL, discount=1), targets)
        chance, successor = self._replay([arriving], action)[0], self._moves[:, 2]
        terms[-1][0] *= arriving[0] + arriving[1] * chance[successor, action[successor]]
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(chance > 0, self._replay(terms[-1:], action)[0] / chance, np.nan), action

    def _replay(self, terms: list[Floats], action: Ints | None = None) -> tuple[Floats, Ints]:
        """The last demon's table. It follows the first demon, or else the given action in each state."""
        some = self.book.signatures["V", 1].primitive  # the terms say all that matters of a member
        assert some
        family = Family([some] * (len(terms) + (action is not None)), self.gamma, self._tried.shape)
        if action is not None:  # a leader that prefers these from the start, and learns nothing else
            chosen = action[self._moves[:, 0]] == self._moves[:, 1]
            terms = [np.array([chosen, 0 * chosen], float), *terms]
            family.q[np.arange(len(action)), action, 0], family.tried[...] = 1, True
        apart = np.zeros((len(self._moves), 0), np.int64)
        family.update(self._outcomes, self.alpha, self._moves, apart, np.array(terms)[:, :, None])
        return family.table(-1)

    def _one_step(self, primitive: Primitive, targets: tuple[Target, ...]) -> Floats:
        world, binding = self.world, dict(zip(primitive.parameters[1:], targets, strict=True))
        happenings = Happenings(
            lambda g: world.events.arrivals(binding[g]),
            lambda x: world.events.amounts(binding[x]),
            lambda x: self._members(binding[x])[world.next_state],
        )
        return one_step(primitive, self.gamma, world.reward, world.ended[world.next_state], happenings)

    def _members(self, target: Target) -> Floats:
        members = self.world.events.members(target)
        return np.zeros(len(self.world.states)) if members is None else members.astype(float)

    @cached_property
    def _moves(self) -> Ints:
        world = self.world
        action = world.pair_action[world.outcome_pair]
        return np.column_stack([world.outcome_state, action, world.original[world.next_state]])

    @cached_property
    def _outcomes(self) -> Ints:
        """Each stored step as one of the world's outcomes, which is what events are defined on."""
        world, steps, S = self.world, self.steps, len(self.world.states)
        twin = np.arange(S)
        twin[world.original[self.listed :]] = np.arange(self.listed, S)
        successor = np.where(steps.ends, twin[steps.next_state], steps.next_state)
        routes, rewards = world.outcome_pair * S + world.next_state, np.unique(world.reward)

        def code(route: Ints, reward: Floats) -> Ints:
            return np.searchsorted(routes, route) * len(rewards) + np.searchsorted(rewards, reward)

        taken = code((world.first_pair[steps.state] + steps.action) * S + successor, steps.reward)
        return np.searchsorted(code(routes, world.reward), taken)
