"""Parse trees to SymPy, with their types checked.

Nothing is simplified: Gamma * V / Gamma keeps its denominator, and a power is never computed.
"""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy as sp
from lark import Token

from .. import limits
from ..errors import suggest
from ..world.names import Key, as_key
from . import sets
from .diagnostics import Problem, RuleError, Span
from .nodes import GAMMA, Call, Combined, Formula, Near, Total
from .rules import Kind, Name, Signature, Slot, Template
from .syntax import Node, parse, span_of, spelled

FUNCTIONS = {"min": sp.Min, "max": sp.Max, "abs": sp.Abs}
RELATIONS = {"GE": sp.Ge, "LE": sp.Le, "GT": sp.Gt, "LT": sp.Lt, "EQ": sp.Eq, "NE": sp.Ne}
OPPOSITE = {"GE": "LT", "LE": "GT", "GT": "LE", "LT": "GE", "EQ": "NE", "NE": "EQ"}
TOLERANCE = sp.Rational(1, 100)  # of ~= without "within", as a share of the larger side
WORDS = {"state": "a state", "action": "an action", "event": "an event", "events": "a set of events"}
WORDS |= {"set": "a set of states", "goal": "a goal"}
TAKES = {"goal": ("state", "event", "set"), "event": ("state", "event", "set"), "set": ("state", "set")}


def unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] == '"' else token[1:-1]


def _minus(number: Formula) -> Formula:
    return -number if number.is_Rational else sp.Mul(-1, number, evaluate=False)


class Formulas:
    """Builds the formulas of one declaration, and gathers their variables and their problems."""

    def __init__(self, span: Span, signatures: Mapping[Name, Signature], *, constants: bool = False) -> None:
        self.span, self.signatures, self.allows_constants = span, signatures, constants
        self.quantities: dict[str, Formula] = {"gamma": GAMMA}
        self.variables: dict[str, Kind] = {}
        self.constants: dict[str, Key] = {}
        self.pairs: set[tuple[str, str]] = set()
        self.denominators: list[tuple[Formula, Span]] = []
        self.problems: list[Problem] = []
        self.closed = False  # to new variables, once the claim and its guard are read
        self.sets = sets.Sets(self)
        self._summed: dict[str, Kind] = {}
        self._degree = 1

    def fail(self, node: Node | Token, message: str) -> Formula:
        """Note a problem, and give a stand-in so that the search for others goes on."""
        self.problems.append(Problem(span_of(node, self.span), message))
        return sp.S.One

    def finish(self) -> None:
        if self.problems:
            raise RuleError(self.problems)

    def condition(self, node: Any, denied: bool = False) -> Formula:
        """Negations are pushed down to the relations, so no "not" is left."""
        match node.data:
            case "group":
                return self.condition(node.children[0], denied)
            case "denial" | "sign" if node.children[0].type in ("NOT", "COMPLEMENT"):
                return self.condition(node.children[1], not denied)
            case "both" | "either":
                parts = [self.condition(child, denied) for child in node.children]
                return _joined(parts, (node.data == "both") != denied)
            case "relation":
                return self._relation(node, denied)
        self.number(node)
        self.fail(node, "This is a number, where a relation such as >= or == is needed.")
        return sp.true

    def number(self, node: Any) -> Formula:
        if sets.is_compound(node):
            hint = (
                " To deny a relation, put it in brackets."
                if node.data == "sign"
                else " size(...) counts one."
            )
            return self.fail(node, f"This is a set, where a number is needed.{hint}")
        match node.data, node.children:
            case "group", [inner]:
                return self.number(inner)
            case "number", [digits]:
                return self._literal(digits)
            case "name", [name]:
                return self._quantity(name)
            case "sign", [sign, operand]:
                return _minus(self.number(operand)) if sign.type == "MINUS" else self.number(operand)
            case "addition" | "multiplication", [first, *rest]:
                head = self.number(first)
                tail = [self._operand(*pair) for pair in zip(rest[::2], rest[1::2], strict=True)]
                return (sp.Add if node.data == "addition" else sp.Mul)(head, *tail, evaluate=False)
            case "power", [base, exponent]:
                return self._power(base, exponent)
            case "call", [name, *arguments]:
                return self._call(node, name, arguments)
            case "total", [name, body, variable, among, domain]:
                return self._total(name, body, variable, among, domain)
            case "quoted", _:
                return self.fail(node, "A name in quotes is not a number.")
        return self.fail(node, "This is true or false, where a number is needed.")

    def template(self, text: Any, condition: Formula = sp.true) -> Template:
        """Braces around anything but a variable or a formula stay text."""
        parts: list[str | Slot] = []
        for token in text.children:
            parts.append(" " if parts else "")
            for piece in re.finditer(r"\{([^{}]+)\}|[^{]+|\{", token[1:-1]):
                gap = span_of(token, self.span).inside(piece.start() + 2, piece.end())
                parts.append((piece[1] and self._slot(gap)) or unquoted(f"{token[0]}{piece[0]}{token[-1]}"))
        return Template(tuple(parts), condition)

    def _slot(self, gap: Span) -> Slot | None:
        if spelled(gap.text.strip()) in self.variables:
            return Slot(spelled(gap.text.strip()))
        try:
            tree = parse(gap, "formula")
        except RuleError:
            return None
        if tree.data == "number":
            return None
        outer, self.span = self.span, gap
        formula, self.span = self.number(tree), outer
        return Slot(" ".join(gap.text.split()), formula)

    def _relation(self, node: Any, denied: bool) -> Formula:
        *chain, within = node.children
        signs = [sign.type for sign in chain[1::2]]
        if within and "NEAR" not in signs:
            self.fail(within, "Only ~= takes a tolerance.")
        if "AMONG" in signs or (set(signs) <= {"EQ", "NE"} and all(map(self.sets.is_one, chain[::2]))):
            for sign in (sign for sign in chain[1::2] if sign.type not in ("AMONG", "EQ", "NE")):
                self.fail(sign, f"{sign} compares numbers. Sets are compared by 'subset' or 'better than'.")
            triples = zip(chain[::2], chain[1::2], chain[2::2], strict=False)
            return _joined([self.sets.related(*triple, denied) for triple in triples], not denied)
        sides, links = [self.number(side) for side in chain[::2]], []
        for lhs, sign, rhs in zip(sides, signs, sides[1:], strict=False):
            if sign != "NEAR":
                links.append(RELATIONS[OPPOSITE[sign] if denied else sign](lhs, rhs, evaluate=False))
                continue
            larger = sp.Max(sp.Abs(lhs, evaluate=False), sp.Abs(rhs, evaluate=False), evaluate=False)
            tolerance = self.number(within) if within else sp.Mul(TOLERANCE, larger, evaluate=False)
            error = sp.Abs(sp.Add(lhs, _minus(rhs), evaluate=False), evaluate=False)
            links.append(sp.Gt(error, tolerance, evaluate=False) if denied else Near(lhs, rhs, tolerance))
        return _joined(links, not denied)

    def _literal(self, digits: Token) -> Formula:
        mantissa, _, exponent = digits.lower().partition("e")
        if len(digits) > limits.DIGITS or abs(int(exponent or 0)) > limits.DIGITS:
            return self.fail(
                digits, f"A number may have {limits.DIGITS} digits, and no larger a power of ten."
            )
        return sp.Rational(*(Fraction(mantissa) * Fraction(10) ** int(exponent or 0)).as_integer_ratio())

    def _quantity(self, token: Token) -> Formula:
        name = spelled(token)
        if name in self.quantities:
            return self.quantities[name]
        if forms := self.forms(name):
            return self.fail(token, f"{name} needs arguments: {forms}.")
        if kind := self.kind_of(name):
            return self.fail(token, f"{name} is {WORDS[kind]}, not a number.")
        known = [*self.quantities, *(self.variables if self.closed else [])]
        return self.fail(token, f"{name} is not a known number.{suggest(name, known)}")

    def _operand(self, operator: Token, node: Node) -> Formula:
        operand = self.number(node)
        if operator.type == "OVER":
            self.denominators.append((operand, span_of(node, self.span)))
            return sp.Pow(operand, -1, evaluate=False)
        return _minus(operand) if operator.type == "MINUS" else operand

    def _power(self, base_node: Node, exponent_node: Node) -> Formula:
        exponent = self.number(exponent_node)
        if not exponent.is_Integer:
            return self.fail(exponent_node, "An exponent must be a whole number.")
        outer, self._degree = self._degree, self._degree * max(abs(int(exponent)), 1)
        if self._degree > limits.POWER:
            base = self.fail(
                exponent_node, f"Exponents, multiplied where nested, may be at most {limits.POWER}."
            )
        else:
            base = self.number(base_node)
        self._degree = outer
        if exponent < 0:
            self.denominators.append((base, span_of(base_node, self.span)))
        return sp.Pow(base, exponent, evaluate=False)

    def _call(self, node: Node, token: Token, arguments: list[Node]) -> Formula:
        name = spelled(token)
        if name in FUNCTIONS:
            if (name == "abs") != (len(arguments) == 1):
                return self.fail(
                    node, f"{name} takes {'one number' if name == 'abs' else 'two or more numbers'}."
                )
            return FUNCTIONS[name](*map(self.number, arguments), evaluate=False)
        if name == "sum":
            return self.fail(node, "A sum is written sum(... for x in events).")
        if signature := self.signatures.get((name, len(arguments))):
            variables = tuple(map(self._argument, arguments, signature.kinds))
            if name == "I" and self.kind_of(variables[1]) == "event":
                self.fail(
                    arguments[1],
                    "I(s, x) takes a state or a set. An event happens on a step, not in a state.",
                )
            self.pairs |= {(variables[s], variables[a]) for s, a in signature.pairs}
            return Call(name, variables)
        for argument in arguments:  # so that a template is not blamed for naming these
            if argument.data == "name":
                self.quantities.setdefault(spelled(str(argument.children[0])), sp.S.One)
        if forms := self.forms(name):
            return self.fail(node, f"{name} does not take {len(arguments)} argument(s). Write {forms}.")
        known = [*FUNCTIONS, *(known for known, _ in self.signatures)]
        return self.fail(token, f"There is no primitive called {name}.{suggest(name, known)}")

    def forms(self, name: str) -> str:
        own = [s for s in self.signatures.values() if s.name == name]
        kin = [
            s
            for s in self.signatures.values()
            if s in own or (own and s.primitive is (own[0].primitive or s))
        ]
        return " or ".join(map(str, kin))

    def kind_of(self, argument: str) -> Kind | None:
        if type(argument) is Combined:
            return "event" if argument.operation == "entering" else "set"
        return (self.variables | self._summed).get(argument)

    def _argument(self, node: Any, position: Kind) -> str:
        compound = sets.is_compound(node) or node.data in ("addition", "denial", "group")
        if position == "set" or (position in TAKES and compound):
            return self.sets.expression(node, event=position != "set")
        return self.simple_argument(node, position)

    def simple_argument(self, node: Any, position: Kind) -> str:
        """A variable or a constant."""
        text = span_of(node, self.span).text
        if node.data == "quoted" or re.fullmatch(r"-?[0-9]{1,18}", text):
            if not self.allows_constants:
                self.fail(node, "A rule speaks of every world, so it takes variables here, such as s.")
            # State 0 and action 0 are different things, so the two get different spellings.
            spelling = text + " " * ["state", "goal", "event", "action", "set"].index(position)
            self.constants[spelling] = as_key(unquoted(text)) if node.data == "quoted" else int(text)
            return spelling
        name = spelled(text)
        if sets.is_compound(node):
            self.fail(node, f"This is a set, but {WORDS[position]} belongs here.")
            return name
        if node.data != "name" or name == "gamma":
            self.fail(node, f"Expected {WORDS[position]} here, not a formula.")
            return name
        kind = self._variable(node, name, "action" if position == "action" else "state")
        if kind not in TAKES.get(position, (position,)):
            hint = f" Take the least or the greatest over it, as in min(V(x) for x in {name})."
            hint *= (kind, position) == ("set", "state")
            if kind == "event" and name in self._summed:
                hint = " To sum over a set of states, declare it, as in 'for set A'."
            self.fail(node, f"{name} is {WORDS[kind]}, but {WORDS[position]} belongs here.{hint}")
        return name

    def _variable(self, node: Node | Token, name: str, default: Kind) -> Kind:
        if kind := self.kind_of(name):
            return kind
        if self.closed and name not in self.quantities:
            self.fail(node, f"{name} is not one of the variables here.{suggest(name, self.variables)}")
        elif len(self.variables) == limits.VARIABLES and not self.allows_constants:
            self.fail(node, f"This is over the limit of {limits.VARIABLES} variables.")
        self.variables[name] = default
        return default

    def _total(self, name: Token, body: Node, token: Token, among: Token, over: Any) -> Formula:
        variable, (word, outside) = spelled(token), sets.relation_of(among)
        domain = spelled(over.children[0]) if over.data == "name" else ""
        if word != "in":
            self.fail(among, "Expected 'in' or 'not in'.")
        if name not in ("sum", "min", "max"):
            return self.fail(name, f"Only sum, min and max can run over a set, not {name}.")
        if self._summed:
            return self.fail(name, "One sum, min or max over a set cannot stand inside another.")
        if name != "sum" and (domain == "events" or self.kind_of(domain) == "events"):
            self.fail(name, f"Only sum can run over events, not {name}.")
        elif name != "sum" or domain in ("", "empty") or self.kind_of(domain) == "set":
            domain, outside = self.sets.domain(over, outside), False
        elif domain in ("events", "states"):
            if outside:
                self.fail(among, "'not in' goes with a set, or with a chosen set of events such as X.")
        elif hint := suggest(domain, ["events", "states"]):
            self.fail(over, f"A sum cannot run over {domain}.{hint}")
        elif self._variable(over, domain, "events") != "events":
            self.fail(over, "A sum runs over events, states, a set, or a chosen set of events such as X.")
        self._summed = {variable: "state" if domain == "states" or type(domain) is Combined else "event"}
        summand, self._summed = self.number(body), {}
        if any(variable in pair for pair in self.pairs) and variable not in self.variables:
            self.fail(token, "A state that is summed over cannot take an action, which it may not have.")
        return Total(summand, variable, domain, outside, str(name))


def _joined(parts: list[Formula], conjunction: bool) -> Formula:
    return parts[0] if len(parts) == 1 else (sp.And if conjunction else sp.Or)(*parts, evaluate=False)
