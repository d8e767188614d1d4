"""The SymPy nodes that formulas add to arithmetic and logic.

They are atoms to SymPy, which sees a primitive's application as a plain real. The names that users
choose are ordinary attributes, so no part of SymPy ever parses or executes one.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import sympy as sp
from sympy.logic.boolalg import Boolean

Formula = Any  # a SymPy expression or condition
GAMMA = sp.Symbol("gamma", nonnegative=True)


class _Opaque(sp.AtomicExpr):
    is_commutative = True
    is_real = True
    content: tuple[Any, ...]
    key: tuple[str]

    def __new__(cls, *content: Any) -> Self:
        node: Self = super().__new__(cls)
        node.content, node.key = content, (repr(content),)
        return node

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.content

    def _hashable_content(self) -> tuple[str]:
        return self.key

    def __str__(self) -> str:
        return repr(self.content)

    def _sympystr(self, printer: object) -> str:
        return str(self)


class Combined(str):
    """A set made of others, or the entering of one. It stands where a variable's name does, as its text."""

    operation: str  # union, intersection, complement or entering
    parts: tuple[str, ...]

    def __new__(cls, operation: str, *parts: str) -> Self:
        node = super().__new__(cls, _text(operation, parts))
        node.operation, node.parts = operation, parts
        return node

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.operation, *self.parts

    def __repr__(self) -> str:
        return f"{self.operation}{self.parts}"


def _text(operation: str, parts: tuple[str, ...]) -> str:
    if operation in ("complement", "entering"):
        return f"{operation}({parts[0].strip()})"
    if not parts:
        return "empty" if operation == "union" else "states"
    if operation == "intersection" and type(last := parts[-1]) is Combined and last.operation == "complement":
        operation, parts = "-", (*parts[:-1], *last.parts)
    operands = (f"({part})" if type(part) is Combined and len(part.parts) > 1 else part for part in parts)
    return f" {operation} ".join(map(str.strip, operands))


EMPTY, STATES = Combined("union"), Combined("intersection")


def within(argument: str) -> Iterator[str]:
    """An argument, and all that it is made of."""
    yield argument
    for part in argument.parts if type(argument) is Combined else ():
        yield from within(part)


class Call(_Opaque):
    """Call(name, variables): a primitive applied. A constant is a variable that arrives bound."""

    @cached_property
    def name(self) -> str:
        return str(self.content[0])

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.content[1])

    @cached_property
    def is_plain(self) -> bool:
        """Whether every argument is a variable, and none a set's expression."""
        return Combined not in map(type, self.variables)

    @property
    def names(self) -> list[str]:
        """The variables themselves, those inside a set's expression included."""
        return [part for each in self.variables for part in within(each) if type(part) is not Combined]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str.strip, self.variables))})"


class Total(_Opaque):
    """Total(body, variable, domain, outside, fold): the "sum", "min" or "max" of a body.

    The domain is "events", "states", a variable for chosen events, or a Combined set of states.
    """

    body = cached_property(lambda self: self.content[0])
    variable = cached_property(lambda self: self.content[1])
    domain = cached_property(lambda self: self.content[2])
    outside = cached_property(lambda self: self.content[3])
    fold = cached_property(lambda self: self.content[4])


class Near(Boolean):
    """Near(lhs, rhs, tolerance): the two sides differ by at most the tolerance."""


def walk(formula: Formula) -> Iterator[Formula]:
    """Every node of a formula, the bodies of its sums included."""
    yield formula
    for part in [formula.body] if type(formula) is Total else formula.args:
        yield from walk(part)


def calls(*formulas: Formula) -> list[Call]:
    return list(dict.fromkeys(node for formula in formulas for node in walk(formula) if type(node) is Call))


def combined_in(node: Formula) -> list[Combined]:
    """The sets that one call or sum builds, with those that they are built from."""
    arguments = node.variables if type(node) is Call else [node.domain] if type(node) is Total else ()
    return [part for argument in arguments for part in within(argument) if type(part) is Combined]
