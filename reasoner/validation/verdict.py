"""Deciding a rule: a quick search, then a proof, then a deep search."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from ..language.diagnostics import Problem, RuleError
from ..language.nodes import Call, calls, walk
from ..language.printer import written
from ..language.rulebook import Rulebook, shipped_rules
from ..language.rules import Rule
from . import banks
from .lemmas import widened
from .prove import follows, prove
from .refute import Counterexample, Search

Verdict = Literal["proved", "refuted", "tested", "vacuous", "unknown"]
ENOUGH = 20  # cases that must meet the guard, for a search without a counterexample to count as a test


@dataclass(frozen=True)
class Finding:
    rule: Rule
    verdict: Verdict
    search: Search
    axioms: tuple[str, ...] = ()
    counterexample: Counterexample | None = None

    @property
    def passed(self) -> bool:
        return self.verdict in ("proved", "tested")


def decide(rule: Rule, book: Rulebook, seed: int = 0, *, shrunk: bool = True) -> Finding:
    search = Search(rule, book)
    if found := search.run(banks.quick(seed), shrunk=shrunk):
        return Finding(rule, "refuted", search, counterexample=found)
    if not search.cases and (used := prove(replace(rule, claim=sp.false), axioms(), book)) is not None:
        return Finding(rule, "vacuous", search, tuple(used))
    # An axiom would prove itself, so it faces the whole search first.
    if not rule.axiom and (used := prove(rule, axioms(), book, shrunk=shrunk)) is not None:
        return Finding(rule, "proved", search, tuple(used))
    if found := search.run(banks.deep(seed, _constants(rule, book)), shrunk=shrunk):
        return Finding(rule, "refuted", search, counterexample=found)
    if rule.axiom:
        beyond = Search(widened(rule, book), book)
        if beyond.rule is not rule and (found := beyond.run(banks.quick(seed), shrunk=shrunk)):
            return Finding(rule, "refuted", beyond, counterexample=found)
        return Finding(rule, "proved", search, (rule.name,))
    return Finding(rule, "tested" if search.cases >= ENOUGH else "unknown", search)


def axioms() -> list[Rule]:
    """They hold whether or not a book still reasons with them."""
    return [rule for rule in shipped_rules().rules.values() if rule.axiom]


def check_denominators(rules: Iterable[Rule], book: Rulebook) -> None:
    """Raise one error for all the denominators that can be 0 under their guards."""
    problems = []
    for rule in rules:
        for denominator, span in rule.denominators:

            def always(relation: type, rule: Rule = rule, denominator: sp.Expr = denominator) -> bool:
                return follows(replace(rule, claim=relation(denominator, 0, evaluate=False)), axioms(), book)

            if (denominator.is_Rational and denominator != 0) or always(sp.Ne):
                continue
            guard = f"{written(denominator)} {'>' if always(sp.Ge) else '!='} 0"
            summed = any(name not in rule.variables for call in calls(denominator) for name in call.names)
            fix = (
                ""
                if summed or denominator == 0
                else f" Add the guard: {'and' if rule.guard.args else 'when'} {guard}"
            )
            problems.append(Problem(span, f"This denominator can be 0.{fix}"))
    if problems:
        raise RuleError(problems)


def _constants(rule: Rule, book: Rulebook) -> list[float]:
    parts = list(book.expanded(rule.claim, rule.guard))
    declared = (book.signature(part).primitive for part in parts if type(part) is Call)
    parts += [node for primitive in declared if primitive for node in walk(primitive.cumulant)]
    return [float(part) for part in parts if isinstance(part, sp.Rational)]
