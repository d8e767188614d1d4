"""What rule files declare: primitives, definitions and rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import sympy as sp

from .diagnostics import Span
from .nodes import Call, Formula, calls

# A position takes a state, an action, a goal, an event or a set of states. A variable is a state, an
# action, an event, a set of states or a set of events.
Kind = Literal["state", "action", "goal", "event", "set", "events"]
Name = tuple[str, int]  # with the number of arguments, which tells Gamma(s, g) from Gamma(s, a, g)

REWARD, ARRIVAL = Call("reward", ()), Call("arrival", ())
ASSUMPTIONS = ("deterministic", "endless", "nonnegative_rewards", "nonpositive_rewards")


@dataclass(frozen=True)
class Slot:
    """A gap in a template: a variable to be named, or a formula to be evaluated."""

    text: str
    formula: Formula = None


@dataclass(frozen=True)
class Template:
    parts: tuple[str | Slot, ...]
    condition: Formula = sp.true

    @cached_property
    def figures(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot) and part.formula is not None]


@dataclass(frozen=True, eq=False)
class Primitive:
    """A general value function: a quantity summed, a policy followed, a place to stop."""

    name: str
    parameters: tuple[str, ...]  # the state first
    cumulant: Formula
    follow: Call | Literal["best", "policy"]
    until: str | None = None
    discount: Formula = None  # None for gamma
    given_arrival: bool = False

    @property
    def unit(self) -> Literal["chance", "steps", "worth"]:
        """Only an undiscounted sum may be worded as a probability or a count of steps."""
        if self.discount in (0, 1) and self.cumulant == ARRIVAL:
            return "chance"
        return "steps" if self.discount == 1 and self.cumulant == 1 else "worth"


@dataclass(frozen=True, eq=False)
class Signature:
    """One way to call a primitive, a definition, or one of the built-in I, r and size."""

    name: str
    parameters: tuple[str, ...]
    kinds: tuple[Kind, ...]
    primitive: Primitive | None = None
    definition: Formula = None
    pairs: tuple[tuple[int, int], ...] = ()  # positions of each state and an action taken in it
    gloss: Template | None = None

    @cached_property
    def is_worth(self) -> bool:
        """Whether it is an amount of reward, as a definition is taken to be."""
        return REWARD in calls(self.primitive.cumulant) if self.primitive else self.definition is not None

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"


BUILT_IN = {
    ("I", 2): Signature(
        "I", ("s", "x"), ("state", "goal"), gloss=Template(("whether ", Slot("s"), " is ", Slot("x")))
    ),
    ("r", 1): Signature("r", ("x",), ("event",), gloss=Template(("the reward of ", Slot("x")))),
    ("size", 1): Signature("size", ("A",), ("set",), gloss=Template(("how many states there are in it",))),
}


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    claim: Formula
    guard: Formula
    text: str  # the claim and its conditions as written
    variables: Mapping[str, Kind]
    pairs: frozenset[tuple[str, str]]  # each state variable with an action that must be available there
    denominators: tuple[tuple[Formula, Span], ...]
    assumptions: frozenset[str] = frozenset()
    templates: tuple[Template, ...] = ()
    constants: Mapping[str, int | str] = field(default_factory=dict)
    written: tuple[str, ...] = ()  # the claim and each clause, the English included
    named: bool = False  # by its author
    axiom: bool = False
    shipped: bool = False
    standing: Literal["proved", "tested"] | None = None  # None until it has passed validation
