"""Parse trees of sets of states, and of the relations between them.

A relation becomes a comparison of numbers, by way of I, size and V. So only the arguments of primitives,
and what a sum runs over, ever hold a set.
"""

import re
from typing import TYPE_CHECKING, Any

import sympy as sp
from lark import Token

from .. import limits
from .nodes import EMPTY, STATES, Call, Combined, Formula, Total, within
from .syntax import Node, span_of, spelled

if TYPE_CHECKING:
    from .formulas import Formulas

CONSTANTS = {"states": STATES, "empty": EMPTY}
FUNCTIONS = ("complement", "entering")
_OPERATIONS = {"UNION": "union", "INTERSECTION": "intersection", "MINUS": "minus"}
_SYMBOLS = str.maketrans(
    {
        "∈": "in",
        "∉": "not in",
        "⊆": "subset",
        "⊈": "not subset",
        "⊇": "superset",
        "⊉": "not superset",
        "≻": "better",
        "⊁": "not better",
        "⪰": "worse",
        "≽": "worse",
        "⋡": "not worse",
        "\u0338": " not",  # a stroke through the symbol before it
    }
)


def relation_of(sign: Token) -> tuple[str, bool]:
    """One word for a relation, however it is written, and whether it is denied."""
    if sign.type != "AMONG":
        return sign.type, False
    words = sign.lower().translate(_SYMBOLS).split()
    return next(word for word in words if word not in ("not", "no")), words.count("not") % 2 == 1


def is_compound(node: Any) -> bool:
    """Whether only a set, or the entering of one, could be written so."""
    match node.data, node.children:
        case "name", [name]:
            return spelled(name) in CONSTANTS
        case "call", [name, *_]:
            return name in FUNCTIONS
        case "group", [inner]:
            return is_compound(inner)
        case "addition" | "multiplication" | "sign", children:
            signs = {child.type for child in children if isinstance(child, Token)}
            return not signs.isdisjoint({"UNION", "INTERSECTION", "COMPLEMENT"})
    return False


class Sets:
    def __init__(self, build: "Formulas") -> None:
        self.build = build
        self.undeclared: dict[str, Node] = {}  # named as sets usually are, but standing for single states

    def is_one(self, node: Any) -> bool:
        """Whether a side of == is a set or a state, rather than a number."""
        match node.data, node.children:
            case "name", [name]:
                return spelled(name) not in self.build.quantities and not self.build.forms(spelled(name))
            case "group" | "addition", [first, *_]:
                return self.is_one(first) or is_compound(node)
        return node.data == "quoted" or is_compound(node)

    def expression(self, node: Any, *, event: bool = False) -> str:
        """A state stands for the set of it alone. With `event`, the whole may be entering(...)."""
        build = self.build
        match node.data, node.children:
            case "group", [inner]:
                return self.expression(inner, event=event)
            case "name", [name] if spelled(name) in CONSTANTS:
                return CONSTANTS[spelled(name)]
            case "addition" | "multiplication", [first, *rest] if all(
                s.type in _OPERATIONS for s in rest[::2]
            ):
                made = self.expression(first)
                for sign, operand in zip(rest[::2], rest[1::2], strict=True):
                    made = _applied(_OPERATIONS[sign.type], made, self.expression(operand))
                    if sum(1 for _ in within(made)) > 2 * limits.SET_PARTS:
                        build.fail(
                            node, f"A set may be made of {limits.SET_PARTS} parts. Name it in a vocabulary."
                        )
                        return EMPTY
                return made
            case "sign" | "denial", [sign, operand] if sign.type in ("COMPLEMENT", "NOT"):
                if operand.data in ("addition", "multiplication"):
                    build.fail(node, "Put what 'not' applies to in brackets.")
                return Combined("complement", self.expression(operand))
            case "call", [name, *operands] if name in FUNCTIONS:
                if len(operands) != 1:
                    build.fail(node, f"{name} takes one set.")
                elif name == "entering" and not event:
                    build.fail(node, "entering(...) is an event, but a set belongs here.")
                return Combined(str(name), self.expression(operands[0]))
        operand = build.simple_argument(node, "set")
        if build.kind_of(operand) == "state" and re.fullmatch(r"[A-Z]\w*'*", operand):
            self.undeclared.setdefault(operand, node)
        return operand

    def domain(self, node: Node, outside: bool = False) -> Combined:
        """What a sum, a least or a greatest runs over."""
        return _domain(self.expression(node), outside)

    def related(self, left: Node, sign: Token, right: Node, denied: bool) -> Formula:
        word, negated = relation_of(sign)
        holds = denied == (negated or word == "NE")
        A = self.build.simple_argument(left, "state") if word == "in" else self.expression(left)
        B = self.expression(right)
        if word == "in":
            return sp.Eq(Call("I", (A, B)), int(holds), evaluate=False)
        if word in ("better", "worse"):
            least, most = (
                Total(Call("V", ("x",)), "x", _domain(X), False, fold) for X, fold in [(A, "min"), (B, "max")]
            )
            relations = (sp.Le, sp.Gt) if word == "better" else (sp.Lt, sp.Ge)
            return relations[holds](least, most, evaluate=False)
        if word == "subset" or (B is EMPTY and word != "superset"):
            strays = _applied("minus", A, B)
        elif word == "superset":
            strays = _applied("minus", B, A)
        else:
            strays = Combined("union", _applied("minus", A, B), _applied("minus", B, A))
        return (sp.Eq if holds else sp.Gt)(Call("size", (strays,)), 0, evaluate=False)

    def require_declarations(self) -> None:
        if self.undeclared:
            node, names = next(iter(self.undeclared.values())), ", ".join(self.undeclared)
            text = span_of(node, self.build.span).text
            self.build.fail(node, f"{text} is a single state unless it is declared. Add: for set {names}")


def _applied(operation: str, x: str, y: str) -> str:
    if operation != "minus":
        return Combined(operation, x, y)
    return x if y is EMPTY else Combined("intersection", x, Combined("complement", y))


def _domain(members: str, outside: bool = False) -> Combined:
    if outside:
        return Combined("complement", members)
    return members if isinstance(members, Combined) else Combined("union", members)
