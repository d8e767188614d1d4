"""The SymPy nodes that formulas add to arithmetic and logic.

They are atoms to SymPy, which sees a primitive's application as a plain real. The names that users
choose are ordinary attributes, so no part of SymPy ever parses or executes one.
"""

from collections.abc import Iterator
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

    def _sympystr(self, printer: object) -> str:
        return repr(self.content)


class Call(_Opaque):
    """Call(name, variables): a primitive applied. A constant is a variable that arrives bound."""

    @property
    def name(self) -> str:
        return str(self.content[0])

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.content[1])

    def _sympystr(self, printer: object) -> str:
        return f"{self.name}({', '.join(map(str.strip, self.variables))})"


class Total(_Opaque):
    """Total(body, variable, domain, outside): a sum over "events", "states" or a chosen set."""

    body = property(lambda self: self.content[0])
    variable = property(lambda self: self.content[1])
    domain = property(lambda self: self.content[2])
    outside = property(lambda self: self.content[3])


class Near(Boolean):
    """Near(lhs, rhs, tolerance): the two sides differ by at most the tolerance."""


def walk(formula: Formula) -> Iterator[Formula]:
    """Every node of a formula, the bodies of its sums included."""
    yield formula
    for part in [formula.body] if type(formula) is Total else formula.args:
        yield from walk(part)


def calls(*formulas: Formula) -> list[Call]:
    return list(dict.fromkeys(node for formula in formulas for node in walk(formula) if type(node) is Call))
