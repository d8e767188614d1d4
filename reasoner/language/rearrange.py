"""A rule solved for each primitive in it, so that nobody writes the rearrangements."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from .nodes import Call, Formula, Near
from .rules import Rule

FLIPPED = {">=": "<=", "<=": ">=", "==": "==", "~=": "~="}


@dataclass(frozen=True, eq=False)
class Form:
    """subject RELATION bound, where the slope is positive; the relation flips where it is negative."""

    rule: Rule
    subject: Call
    relation: str
    bound: Formula
    slope: Formula = sp.S.One
    tolerance: Formula = sp.S.Zero


@lru_cache(maxsize=4096)
def as_written(rule: Rule) -> tuple[Form, ...]:
    """The forms in which the author already left a primitive alone on one side."""
    forms = []
    for lhs, relation, rhs, tolerance in relations(rule.claim):
        if type(lhs) is not Call:
            lhs, relation, rhs = rhs, FLIPPED[relation], lhs
        if type(lhs) is Call and not rhs.has(lhs):
            forms.append(Form(rule, lhs, relation, rhs, tolerance=tolerance))
    return tuple(forms)


@lru_cache(maxsize=4096)
def rearranged(rule: Rule) -> tuple[Form, ...]:
    """The other forms: one for each primitive in which a relation is linear, once cleared of fractions."""
    forms, unknown = [], sp.Dummy(real=True)
    for lhs, relation, rhs, _ in relations(rule.claim):
        if relation == "~=":  # dividing through would change its tolerance
            continue
        done = {form.subject for form in as_written(rule) if {form.subject, form.bound} == {lhs, rhs}}
        numerator, denominator = (lhs - rhs).as_numer_denom()
        for subject in sorted(numerator.atoms(Call) - done, key=str):
            linear = numerator.xreplace({subject: unknown})
            if _is_linear(linear, unknown) and (slope := linear.diff(unknown)) != 0:
                bound = -linear.xreplace({unknown: sp.S.Zero}) / slope
                forms.append(Form(rule, subject, relation, bound, slope / denominator))
    return tuple(forms)


def forms(rule: Rule) -> tuple[Form, ...]:
    return as_written(rule) + rearranged(rule)


def _is_linear(formula: Formula, unknown: Formula) -> bool:
    holding = [part for part in formula.args if part.has(unknown)]
    allowed = formula.is_Add or (formula.is_Mul and len(holding) == 1)
    return not holding or (allowed and all(_is_linear(part, unknown) for part in holding))


def relations(claim: Formula) -> Iterator[tuple[Formula, str, Formula, Formula]]:
    """The relations that a claim asserts outright. A strict one is weakened, and != bounds nothing."""
    if isinstance(claim, sp.And):
        for part in claim.args:
            yield from relations(part)
    elif isinstance(claim, Near):
        yield claim.args[0], "~=", claim.args[1], claim.args[2]
    elif claim.is_Relational and claim.rel_op != "!=":
        yield claim.lhs, claim.rel_op[0] + "=", claim.rhs, sp.S.Zero
