"""The interface behind which primitives are solved exactly, or learned."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .. import limits
from ..errors import InputError
from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..world.arrays import Floats
from ..world.events import Target
from ..world.model import World
from .estimate import ZERO, Estimate
from .intervals import Intervals, Term

if TYPE_CHECKING:
    from .exact import ExactSource

DISCOUNT = 0.99


class Given(NamedTuple):
    """A number or a name as typed, to be looked up once its position tells what it is."""

    key: int | str


class _InWorld(Intervals):
    """Intervals that know one world's sets."""

    def __init__(self, estimate: Callable[[Term], Estimate], gamma: float, world: World) -> None:
        super().__init__(estimate, gamma, world.events.partition, len(world.states))
        self._known = world.events

    def combine(self, operation: str, parts: list[Any]) -> Target:
        found = [self._known.find(part.key) if isinstance(part, Given) else part for part in parts]
        return self._known.combined(operation, found)

    def members(self, states: Any) -> Sequence[Any]:
        return list(map(int, self._known.required(states).nonzero()[0]))


class Source(ABC):
    exact = False
    unseen_rewards = False  # whether an untried action may pay a reward that is no event yet
    consistent = False  # with every true rule already, so that reasoning cannot improve its estimates

    def __init__(self, world: World, book: Rulebook, gamma: float) -> None:
        self.world, self.book, self.gamma = world, book, checked_discount(gamma)
        self.notes = world.notes
        self.estimate = lru_cache(maxsize=20_000)(self._estimate)
        vars(self).pop("evaluate", None)

    @cached_property
    def evaluate(self) -> Intervals:
        return self.evaluator(self.estimate)

    @abstractmethod
    def general_value(
        self, primitive: Primitive, targets: tuple[Target, ...], state: int, action: int | None
    ) -> Estimate:
        """A primitive at a state, or at a state and an action, for the given goals and events."""

    @abstractmethod
    def general_values(
        self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool
    ) -> tuple[Floats, Floats, Floats]:
        """The same for every state, or every pair: the values, and the ends of their intervals."""

    @abstractmethod
    def describe(self) -> str:
        """A sentence on where the values come from, and at what discount."""

    @abstractmethod
    def choice(self, state: int) -> int:
        """The action that the agent takes."""

    @property
    @abstractmethod
    def model(self) -> "ExactSource":
        """The world solved as if it were known exactly. It suggests landmarks, and proves nothing."""

    def hints(self, state: int, action: int | None) -> Sequence[int]:
        """Landmarks that this source knows to be worth trying, ahead of the model's."""
        return ()

    def provenance(self) -> str:
        return " ".join([self.describe(), *self.notes])

    def over(self, book: Rulebook) -> Self:
        """The same source, for a book that may declare more primitives."""
        source = copy.copy(self)
        Source.__init__(source, self.world, book, self.gamma)
        source.notes = self.notes
        return source

    def found(self, term: Term) -> Term:
        """A term with each Given argument looked up in this world."""
        world, kinds = self.world, self.book.signatures[term.name, len(term.arguments)].kinds
        finders = {"state": world.states.find, "action": world.actions.find}
        arguments = [
            finders.get(kind, world.events.find)(given.key) if isinstance(given, Given) else given
            for given, kind in zip(term.arguments, kinds, strict=True)
        ]
        return Term(term.name, tuple(arguments))

    def evaluator(self, estimate: Callable[[Term], Estimate]) -> Intervals:
        return _InWorld(estimate, self.gamma, self.world)

    def _estimate(self, term: Term) -> Estimate:
        arguments = term.arguments
        signature = self.book.signatures[term.name, len(arguments)]
        if signature.primitive:
            action = arguments[1] if signature.pairs else None
            targets = arguments[1 + len(signature.pairs) :]
            return self.general_value(signature.primitive, targets, arguments[0], action)
        if signature.definition is not None:
            defined: Estimate = self.evaluate(
                signature.definition, dict(zip(signature.parameters, arguments, strict=True))
            )
            return defined._replace(value=0.0, low=0.0, high=0.0) if defined.ties(ZERO) else defined
        if term.name == "r":
            return Estimate.exact(self.world.events.reward(arguments[0]))
        if term.name == "size":
            return Estimate.exact(float(self.world.events.required(arguments[0]).sum()))
        if (members := self.world.events.members(arguments[1])) is None:
            raise InputError(f"I(s, x) needs a state or a set, and {arguments[1]!r} is an event.")
        return Estimate.exact(float(members[arguments[0]]))


def checked_discount(gamma: object) -> float:
    if not isinstance(gamma, Real) or not 0 <= float(gamma) <= 1:
        raise InputError(f"The discount must be a number from 0 to just under 1, not {gamma!r}.")
    if float(gamma) == 1:
        raise InputError(
            "A discount of 1 cannot be used: values can be infinite, and Gamma could not tell near from far. "
            "The nearest thing that works is a discount such as 0.999999."
        )
    if float(gamma) > limits.DISCOUNT:
        raise InputError(
            f"At a discount above {limits.DISCOUNT}, rounding hides a wasted step. Use one such as 0.999999."
        )
    return float(gamma)
