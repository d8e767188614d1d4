"""Formulas back to text that reads as the same formula."""

from decimal import Decimal

import sympy as sp

from .nodes import Call, Combined, Formula, Near, Total
from .rules import Rule

_OR, _AND, _RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(7)


def written(formula: Formula, around: int = _OR) -> str:
    text, binds = _written(formula)
    return f"({text})" if binds < around else text


def statement(rule: Rule) -> str:
    def declared(wanted: str) -> str:
        return ", ".join(name for name, kind in rule.variables.items() if kind == wanted)

    clauses = {
        "when": written(rule.guard) if rule.guard.args else "",
        "for event": declared("event"),
        "for set": declared("set"),
        "assuming": ", ".join(sorted(rule.assumptions)),
    }
    return " ".join([written(rule.claim), *(f"{word} {text}" for word, text in clauses.items() if text)])


def _emptiness(members: str, empty: bool) -> str:
    if type(members) is Combined and members.operation == "intersection" and members.parts:
        inner, outer = members.parts
        if type(outer) is Combined and outer.operation == "complement":
            return f"{inner.strip()} {'not ' * (not empty)}subset {outer.parts[0].strip()}"
    return f"{members.strip()} {'==' if empty else '!='} empty"


def _written(formula: Formula) -> tuple[str, int]:
    kind, parts = type(formula), formula.args
    if kind is Total:
        domain = f"{formula.variable} {'not ' * formula.outside}in {formula.domain}"
        return f"{formula.fold}({written(formula.body)} for {domain})", _ATOM
    if kind in (sp.And, sp.Or):
        word, binds = (" and ", _AND) if kind is sp.And else (" or ", _OR)
        return word.join(written(part, binds) for part in parts), binds
    if kind is Near:
        return "{} ~= {} within {}".format(*map(written, parts)), _RELATION
    if kind in (sp.Eq, sp.Gt) and type(parts[0]) is Call and parts[0].name == "size" and parts[1] == 0:
        return _emptiness(parts[0].variables[0], kind is sp.Eq), _RELATION
    if formula.is_Relational:
        return f"{written(formula.lhs)} {formula.rel_op} {written(formula.rhs)}", _RELATION
    if kind in (sp.Min, sp.Max, sp.Abs):
        return f"{kind.__name__.lower()}({', '.join(map(written, parts))})", _ATOM
    if kind is sp.Add:
        terms = [written(part, _PRODUCT) for part in parts[1:]]
        rest = "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms)
        return written(parts[0]) + rest, _SUM
    if kind is sp.Mul and parts[0] == -1 and len(parts) > 1:
        return "-" + written(sp.Mul(*parts[1:], evaluate=False), _PRODUCT), _PRODUCT
    if kind is sp.Mul:
        rest = "".join(
            f" / {written(part.base, _POWER)}"
            if part.is_Pow and part.exp == -1
            else f" * {written(part, _POWER)}"
            for part in parts[1:]
        )
        return written(parts[0], _PRODUCT) + rest, _PRODUCT
    if kind is sp.Pow:
        return f"{written(formula.base, _ATOM)}^{formula.exp}", _POWER
    if getattr(formula, "is_Rational", False):  # literals are decimals, so this division ends
        return f"{Decimal(formula.p) / formula.q:f}", _PRODUCT if formula < 0 else _ATOM
    return str(formula), _ATOM
