"""The one exact solver, for every declared primitive: lazy per goal, and cached within a bounded size."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from typing import Any, Self

import numpy as np
from cachetools import LRUCache

from .. import limits
from ..errors import InputError
from ..language.nodes import Call
from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..sources.policies.policy import Tabulated
from ..world.arrays import Floats, Mask, marked, reached, totals
from ..world.events import Target
from ..world.model import World
from .bellman import ACCURACY, TINY, Bellman, fading
from .cumulant import Cumulant
from .estimate import TIE, UNDEFINED, Estimate
from .intervals import Term
from .kernels import weighted_sums
from .source import Source


@dataclass(frozen=True)
class Column:
    """A primitive at every state and pair, for one choice of its goals and events."""

    v: Floats
    q: Floats
    size: Floats | None  # of the terms summed into q, where their signs differ and they may cancel
    policy: Floats  # the probability of each pair
    lost: Mask | None = None  # the states at which the choice of action rests on underflow

    @property
    def bytes(self) -> int:
        return 3 * self.q.nbytes + self.v.nbytes + 1_000


class ExactSource(Source):
    exact = consistent = True
    outside: Tabulated | None = None  # the agent, if it is not the optimal one

    def __init__(self, world: World, book: Rulebook, gamma: float) -> None:
        super().__init__(world, book, gamma)
        self._factors: list[Any] = []
        # The cache must hold the few columns that one step of a proof needs, however large they are.
        room = max(limits.CACHE_BYTES, 4 * 32 * len(world.pair_state))
        self._columns: LRUCache[Any, Column] = LRUCache(room, getsizeof=lambda column: column.bytes)

    def general_value(
        self, primitive: Primitive, targets: tuple[Target, ...], state: int, action: int | None
    ) -> Estimate:
        column = self.column(primitive, targets)
        if column.lost is not None and column.lost[state]:
            raise InputError(
                f"At discount {self.gamma:g}, what lies ahead of state {self.world.label(state)} is too far "
                "off for floating point to tell the actions apart. Use a discount nearer to 1."
            )
        if action is None:
            pairs = slice(self.world.first_pair[state], self.world.first_pair[state + 1])
            value = float(column.v[state])
            size = 0.0 if column.size is None else float(column.size[pairs] @ column.policy[pairs])
        else:
            pair = self.world.pair(state, action)
            value, size = float(column.q[pair]), 0.0 if column.size is None else float(column.size[pair])
        return UNDEFINED if isnan(value) else Estimate.exact(value, TIE / 2 * abs(value) + ACCURACY * size)

    def general_values(
        self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool
    ) -> tuple[Floats, Floats, Floats]:
        column = self.column(primitive, targets)
        value, size = column.q, 0 * column.q if column.size is None else column.size
        if not by_action:
            value, size = column.v, totals(self.world.pair_state, size * column.policy, len(column.v))
        noise = TIE / 2 * abs(value) + ACCURACY * size
        return value, value - noise, value + noise

    def choice(self, state: int) -> int:
        first, last = self.world.first_pair[state : state + 2]
        return int(self.world.pair_action[first + self.policy[first:last].argmax()])

    def describe(self) -> str:
        return f"Exact, from {self.world.source}, at discount {self.gamma}."

    def column(self, primitive: Primitive, targets: tuple[Target, ...] = ()) -> Column:
        if (column := self._columns.get((primitive, targets))) is None:
            column = self._columns[primitive, targets] = self._solve(primitive, targets)
        return column

    @property
    def model(self) -> "ExactSource":
        return self

    @cached_property
    def policy(self) -> Floats:
        """The agent's own. Unless it is an outside one: greedy in Q, with ties going to the lowest action."""
        if self.outside:
            return self.outside.pairs
        value = self.book.signatures["V", 1].primitive
        assert value
        return self.column(value).policy

    def own(self, name: str, *arguments: Target) -> Term:
        """A term about what the agent will get: for an outside one, the twin that follows its policy."""
        return Term(name + "_pi" * bool(self.outside), arguments)

    def at(self, gamma: float) -> Self:
        """The same model, at another discount."""
        model = copy.copy(self)
        for solved in ("policy", "chain", "_forward", "time_spent"):
            vars(model).pop(solved, None)
        ExactSource.__init__(model, self.world, self.book, gamma)
        return model

    def occupancy(self, state: int, action: int | None) -> Floats:
        """Each pair's discounted count, from a state and under the agent's policy."""
        world = self.world
        first = self.policy * (world.pair_state == state)
        if action is not None:
            first = marked([world.pair(state, action)], len(first)).astype(float)
        arriving = totals(world.next_state, first[world.outcome_pair] * world.probability, len(world.states))
        return np.asarray(
            first + self._forward.evaluate(self.gamma * arriving)[world.pair_state] * self.policy
        )

    @cached_property
    def time_spent(self) -> Floats:
        """Each state's discounted count, from the start."""
        return self._forward.evaluate(self.world.start)

    @cached_property
    def chain(self) -> Bellman:
        return self.equation(self.gamma).following(self.policy)

    @cached_property
    def _forward(self) -> Bellman:
        return self.chain.reversed()

    def equation(self, discount: float, stops: Mask | None = None) -> Bellman:
        world = self.world
        weight = discount * world.probability
        if stops is not None:
            weight[stops] = 0
        return Bellman(
            world.first_pair, world.first_outcome, world.next_state, weight, discount, self._factors
        )

    def shift(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Any:
        """What to add to each pair's cumulant. A learned model puts its doubts here."""
        return 0.0

    def _solve(self, primitive: Primitive, targets: tuple[Target, ...]) -> Column:
        world = self.world
        binding = dict(zip(primitive.parameters, (None, *targets), strict=True))
        amounts, final, stops = summed(primitive, targets, world, self.gamma)
        equation = self.equation(self.gamma if primitive.discount is None else primitive.discount, stops)
        final = final + self.shift(primitive, targets, amounts, equation)
        if primitive.follow == "best":
            return self._best(
                equation, self._expected(amounts) + final, self._expected(abs(amounts)) + abs(final)
            )

        policy, lost = self._followed(primitive.follow, binding)
        if not primitive.given_arrival:
            return replace(self._fixed(equation, amounts, final, policy), lost=lost)
        # Each step counts as far as arrival follows it; the sum is then divided by the chance of arrival.
        chance = self._fixed(self.equation(1, stops), stops.astype(float), 0 * final, policy)
        joint = self._fixed(
            equation, amounts * np.where(stops, 1, chance.v[world.next_state]), 0 * final, policy
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            size = None if joint.size is None else joint.size / chance.q
            return Column(joint.v / chance.v, joint.q / chance.q, size, policy, lost)

    def _expected(self, amounts: Floats) -> Floats:
        return weighted_sums(self.world.first_outcome, self.world.probability, amounts)

    def _followed(self, follow: Call | str, binding: dict[str, Any]) -> tuple[Floats, Mask | None]:
        if isinstance(follow, str):
            return self.policy, None
        leader = self.book.signature(follow).primitive
        assert leader
        column = self.column(leader, tuple(binding[name] for name in follow.variables[1:]))
        return column.policy, column.lost

    def _best(self, equation: Bellman, cumulant: Floats, magnitude: Floats) -> Column:
        cumulant = _without_dust(cumulant, magnitude)
        v = equation.maximise(cumulant, vars(self).get("policy"))
        q = equation.backup(cumulant, v)
        # A near tie taken at every step must not add up to more than one tie over the whole run.
        slack = max(TIE * (1 - equation.discount), ACCURACY) * equation.backup(abs(cumulant), abs(v))
        policy = equation.policy(equation.greedy(q, slack))
        column = self._column(equation, v, q, cumulant, magnitude, policy)
        if fading(v).any():
            lost = reached(self.world.next_state, self.world.outcome_state, fading(v)) & (abs(v) < TINY)
            return replace(column, lost=lost)
        return column

    def _fixed(self, equation: Bellman, amounts: Floats, final: Floats, policy: Floats) -> Column:
        magnitude = self._expected(abs(amounts)) + abs(final)
        cumulant = _without_dust(self._expected(amounts) + final, magnitude)
        v = self._evaluate(equation, cumulant, policy)
        return self._column(equation, v, equation.backup(cumulant, v), cumulant, magnitude, policy)

    def _evaluate(self, equation: Bellman, cumulant: Floats, policy: Floats) -> Floats:
        mixed = equation.mixed(policy, cumulant)
        return equation.following(policy).evaluate(mixed) if mixed.any() and equation.discount else mixed

    def _column(
        self, equation: Bellman, v: Floats, q: Floats, cumulant: Floats, magnitude: Floats, policy: Floats
    ) -> Column:
        if (cumulant == magnitude).all() or (cumulant == -magnitude).all():
            return Column(v, q, None, policy)
        size = equation.backup(magnitude, self._evaluate(equation, magnitude, policy))
        v = _without_dust(v, equation.mixed(policy, size))
        return Column(v, _without_dust(q, size), size, policy)


def _without_dust(values: Floats, size: Floats) -> Floats:
    """What is left of terms that cancel, as in a fair bet, is 0 rather than 1e-17."""
    return np.where(abs(values) <= 2 * ACCURACY * size, 0.0, values)


def summed(
    primitive: Primitive, targets: tuple[Target, ...], world: World, gamma: float
) -> tuple[Floats, Floats, Mask]:
    """The quantity summed, on each outcome and on the pair of each end state; and the outcomes that stop it."""
    binding = dict(zip(primitive.parameters[1:], targets, strict=True))
    stops = (
        world.events.arrivals(binding[primitive.until])
        if primitive.until
        else np.zeros(len(world.reward), bool)
    )

    def counts(x: str) -> Floats:
        return world.events.amounts(binding[x])

    def visits(x: str) -> Floats | int:
        members = world.events.members(binding[x])
        return 0 if members is None else members[world.pair_state].astype(float)

    with np.errstate(over="ignore", invalid="ignore"):
        cumulant = Cumulant(primitive, gamma)
        amounts = cumulant.on_steps(world.reward, stops * 1.0, counts)
        final = cumulant.at_the_end(visits) * world.ended[world.pair_state] * 1.0
    if not np.max(abs(amounts), initial=0) < 1e250:
        raise InputError(f"The quantity that {primitive.name} sums is too large in this world.")
    return amounts + np.zeros(len(world.reward)), final, stops
