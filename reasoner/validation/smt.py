"""Rules as SMT-LIB text, in which each application of a primitive is a plain real.

Text is far quicker to build than z3's own objects. It holds generated names only, never a user's.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple

import sympy as sp
import z3

from ..language.evaluate import Binding, Evaluator
from ..language.nodes import Call, Combined, Formula, Total, calls, walk
from ..language.rulebook import Rulebook
from ..language.rules import Kind
from .venn import Venn

_NAMES: dict[Any, str] = {}
_NUMBERS = count()
SUMMED = "#"  # stands for the variable of a sum


class Fact(NamedTuple):
    text: str
    atoms: frozenset[str]


class Scope(NamedTuple):
    """The things that one case of a rule speaks of."""

    labels: tuple[tuple[str, Kind], ...]
    pairs: frozenset[tuple[str, str]]
    apart: frozenset[str]  # the labels that are known to differ from each other


class Encoder(Evaluator):
    """Variables are bound to labels. Equal labels are one thing, and others may be unless they are apart."""

    gamma = "gamma"

    def __init__(self, book: Rulebook, scope: Scope) -> None:
        self.book, self.scope = book, scope
        self.states, self.sets = ([x for x, kind in scope.labels if kind == k] for k in ("state", "set"))
        self.atoms: set[str] = set()
        self.terms: dict[
            tuple[str, tuple[Any, ...]], str
        ] = {}  # each primitive applied so far, with its atom
        self.targets: list[Any] = []  # their goals and events
        self.made: list[Any] = []  # by combining sets
        self._sizes: dict[str, Any] = {}
        self._guard = False
        self._needed: list[str] = []  # for the terms since the last relation to have values

    @cached_property
    def venn(self) -> Venn:
        return Venn(self.states, self.sets, SUMMED, self._same, _name)

    def is_set(self, argument: Any) -> bool:
        return isinstance(argument, int) or argument in self.states or argument in self.sets

    def combine(self, operation: str, parts: list[Any]) -> Any:
        self.made.append(
            (operation, parts[0]) if operation == "entering" else self.venn.combine(operation, parts)
        )
        return self.made[-1]

    def fact(self, condition: Formula, binding: Binding, *, guard: bool) -> Fact:
        """A relation with the least of no states in it is false in a guard, and excused in a claim."""
        self.atoms, self._guard, self._needed = set(), guard, []
        return Fact(self(condition, binding), frozenset(self.atoms))

    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        signature = self.book.signatures[name, len(arguments)]
        if signature.definition is not None:
            return self(signature.definition, dict(zip(signature.parameters, arguments, strict=True)))
        if name == "size":
            self._sizes[size := self.venn.size(arguments[0])] = arguments[0]
            return size
        if name != "I":
            self.targets += arguments[1 + len(signature.pairs) :]
            return self.terms.setdefault((name, arguments), self._atom((name, arguments)))
        state, goal = arguments
        inside = self._same(state, goal) if goal in self.states else self.venn.holds(goal, state)
        return {"true": "1.0", "false": "0.0"}.get(inside, f"(ite {inside} 1.0 0.0)")

    def _same(self, one: str, other: str) -> str:
        if one == other or {one, other} <= self.scope.apart:
            return self.truth(one == other)
        return f"(> {_name(('I', frozenset((one, other))), 'i')} 0.0)"

    def total(self, total: Total, binding: Binding) -> Any:
        """A sum is linear, and chosen events and the rest make up all. Nothing else is known of one."""
        inner, summands = {**binding, total.variable: SUMMED}, ["0.0"]
        chosen = type(total.domain) is not Combined and total.domain in binding
        domain = "events" if chosen else total.domain
        if type(domain) is Combined:
            self.targets.append(domain := self.argument(domain, binding))
            if domain in self.states:
                return self(total.body, {**binding, total.variable: domain})

        def key(body: Formula) -> Formula:
            return body.xreplace(
                {c: Call(c.name, tuple(map(str, self.arguments(c, inner)))) for c in calls(body)}
            )

        if total.fold != "sum":
            self._needed.append(self.venn.inhabited(domain))
            return self._atom((key(total.body), domain, total.fold))
        for coefficient, product in _separated(total.body, total.variable):
            whole = self._atom((key(product), domain))
            if chosen:
                part = self._atom((key(product), binding[total.domain]))
                whole = f"(- {whole} {part})" if total.outside else part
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
        if x in self._sizes and y == "0.0":  # whether a set is empty is logic, which is far quicker
            x = f"(ite {self.venn.inhabited(self._sizes[x])} 1.0 0.0)"
        holds = f"({ {'==': '=', '!=': 'distinct'}.get(relation, relation) } {x} {y})"
        needed, self._needed = " ".join(self._needed), []
        return f"({'and' if self._guard else '=>'} {needed} {holds})" if needed else holds

    def both(self, x: str, y: str) -> str:
        return f"(and {x} {y})"

    def either(self, x: str, y: str) -> str:
        return f"(or {x} {y})"


class Judge:
    """z3, for the queries of one proof.

    Its luck turns on names and on its earlier queries. So that a verdict is the same in any process, names are
    numbered as they appear, and each proof gets a context of its own.
    """

    def __init__(self, effort: int) -> None:
        self._effort, self._context = effort, z3.Context()

    def contradictory(self, facts: Iterable[str]) -> bool:
        """Whether z3 can show, with that effort, that no reals satisfy all the facts."""
        body = "".join(f"(assert {fact})" for fact in ["(<= 0.0 gamma)", "(< gamma 1.0)", *facts])
        names: dict[str, str] = {}
        body = re.sub(r"\b[xibk]\d+", lambda old: names.setdefault(old[0], f"{old[0][0]}{len(names)}"), body)
        header = [
            f"(declare-const {n} {'Bool' if n[0] == 'b' else 'Real'})" for n in ["gamma", *names.values()]
        ]
        header += [f"(assert (>= {n} 1.0))" for n in names.values() if n[0] == "k"]
        solver = z3.SolverFor("QF_NRA", ctx=self._context)
        solver.set("rlimit", self._effort)  # unlike a timeout, this is repeatable
        solver.from_string("".join(header) + body)
        return bool(solver.check() == z3.unsat)


def _name(key: Any, prefix: str) -> str:
    """The prefix is x for a term, i for whether two states are one, b for a truth and k for a count."""
    return _NAMES.get(key) or _NAMES.setdefault(key, f"{prefix}{next(_NUMBERS)}")


@lru_cache(maxsize=1024)
def _separated(body: Formula, variable: str) -> list[tuple[Formula, Formula]]:
    """The body of a sum, as coefficients times products that depend on the variable."""
    if any(node.is_Pow for node in walk(body)) or len(calls(body)) > 8:  # expanding could take for ever
        return [(sp.S.One, body)]
    varying = [call for call in calls(body) if variable in call.names]
    return [term.as_independent(*varying, as_Add=False) for term in sp.Add.make_args(sp.expand(body.doit()))]
