"""Rules as SMT-LIB text, in which each application of a primitive is a plain real.

Text is far quicker to build than z3's own objects. It holds generated names only, never a user's.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp
import z3

from ..language.evaluate import Binding, Evaluator
from ..language.nodes import Call, Formula, Total, calls, walk
from ..language.rulebook import Rulebook

_NAMES: dict[Any, str] = {}
SUMMED = "#"  # stands for the variable of a sum


class Fact(NamedTuple):
    text: str
    atoms: frozenset[str]


class Encoder(Evaluator):
    """Variables are bound to labels. Equal labels are one thing; others are apart only if `apart`."""

    gamma = "gamma"

    def __init__(self, book: Rulebook, apart: bool) -> None:
        self.book, self.apart = book, apart
        self.atoms: set[str] = set()

    def fact(self, condition: Formula, binding: Binding) -> Fact:
        self.atoms = set()
        return Fact(self(condition, binding), frozenset(self.atoms))

    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        signature = self.book.signatures[name, len(arguments)]
        if signature.definition is not None:
            return self(signature.definition, dict(zip(signature.parameters, arguments, strict=True)))
        if name != "I":
            return self._atom((name, arguments))
        if arguments[0] == arguments[1] or self.apart:
            return "1.0" if arguments[0] == arguments[1] else "0.0"
        return f"(ite (> {_name((name, frozenset(arguments)), 'i')} 0.0) 1.0 0.0)"

    def total(self, total: Total, binding: Binding) -> Any:
        """A sum is linear, and a set and the rest make up all events. Nothing else is known of one."""
        inner, summands = {**binding, total.variable: SUMMED}, ["0.0"]
        for coefficient, product in _separated(total.body, total.variable):
            renamed = {c: Call(c.name, tuple(inner[v] for v in c.variables)) for c in calls(product)}
            key = product.xreplace(renamed)
            whole = self._atom((key, "states" if total.domain == "states" else "events"))
            if total.domain in binding:
                chosen = self._atom((key, binding[total.domain]))
                whole = f"(- {whole} {chosen})" if total.outside else chosen
            summands.append(self.multiply(self(coefficient, binding), whole))
        return f"(+ {' '.join(summands)})"

    def _atom(self, key: Any) -> str:
        self.atoms.add(name := _name(key, "x"))
        return name

    def number(self, rational: Formula) -> str:
        size = f"{abs(rational.p)}.0" if rational.q == 1 else f"(/ {abs(rational.p)}.0 {rational.q}.0)"
        return f"(- {size})" if rational.p < 0 else size

    def truth(self, value: bool) -> str:
        return "true" if value else "false"

    def add(self, x: str, y: str) -> str:
        return f"(+ {x} {y})"

    def multiply(self, x: str, y: str) -> str:
        return f"(* {x} {y})"

    def power(self, x: str, exponent: int) -> str:
        product = f"(let ((u {x})) (* 1.0 1.0{' u' * abs(exponent)}))"
        return f"(/ 1.0 {product})" if exponent < 0 else product

    def least(self, x: str, y: str) -> str:
        return f"(let ((u {x}) (v {y})) (ite (< u v) u v))"

    def greatest(self, x: str, y: str) -> str:
        return f"(let ((u {x}) (v {y})) (ite (> u v) u v))"

    def magnitude(self, x: str) -> str:
        return f"(let ((u {x})) (ite (< u 0.0) (- u) u))"

    def compare(self, relation: str, x: str, y: str) -> str:
        return f"({ {'==': '=', '!=': 'distinct'}.get(relation, relation) } {x} {y})"

    def both(self, x: str, y: str) -> str:
        return f"(and {x} {y})"

    def either(self, x: str, y: str) -> str:
        return f"(or {x} {y})"


def contradictory(facts: Iterable[str], effort: int) -> bool | None:
    """Whether no reals satisfy all the facts, or None if z3 cannot tell with that effort."""
    body = "".join(f"(assert {fact})" for fact in ["(<= 0.0 gamma)", "(< gamma 1.0)", *facts])
    names = {
        word for word in body.replace("(", " ").replace(")", " ").split() if word[0] in "xi" and word != "ite"
    }
    solver = z3.SolverFor("QF_NRA")
    solver.set("rlimit", effort)  # unlike a timeout, this is repeatable
    solver.from_string("".join(f"(declare-const {name} Real)" for name in ["gamma", *sorted(names)]) + body)
    result = solver.check()
    return None if result == z3.unknown else bool(result == z3.unsat)


def _name(key: Any, prefix: str) -> str:
    return _NAMES.setdefault(key, f"{prefix}{len(_NAMES)}")


@lru_cache(maxsize=1024)
def _separated(body: Formula, variable: str) -> list[tuple[Formula, Formula]]:
    """The body of a sum, as coefficients times products that depend on the variable."""
    if any(node.is_Pow for node in walk(body)) or len(calls(body)) > 8:  # expanding could take for ever
        return [(sp.S.One, body)]
    varying = [call for call in calls(body) if variable in call.variables]
    return [term.as_independent(*varying, as_Add=False) for term in sp.Add.make_args(sp.expand(body.doit()))]
