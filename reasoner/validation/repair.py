"""What is true near a refuted rule: under an assumption, under a guard, or one edit away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice, permutations, product
from typing import Literal

import sympy as sp

from ..language.nodes import GAMMA, Call, Combined, Formula, calls
from ..language.printer import statement
from ..language.rulebook import Rulebook
from ..language.rules import ASSUMPTIONS, Rule
from . import banks
from .cases import TinyCases
from .prove import follows
from .refute import Search
from .verdict import Verdict, axioms, decide

CANDIDATES = 150  # of each kind
PROOFS = 3  # attempted for each kind
RELATIONS = (sp.Eq, sp.Ge, sp.Le)


@dataclass(frozen=True)
class Repair:
    kind: Literal["assumption", "guard", "edit"]
    formula: str
    verdict: Verdict


def repairs(rule: Rule, book: Rulebook, seed: int = 0) -> list[Repair]:
    found = []
    for assumption in ASSUMPTIONS:
        assuming = replace(rule, assumptions=rule.assumptions | {assumption})
        if assumption in rule.assumptions or Search(assuming, book).fails(banks.quick(seed)):
            continue
        if (finding := decide(assuming, book, seed, shrunk=False)).passed:
            found.append(Repair("assumption", statement(assuming), finding.verdict))
    guarded = (replace(rule, guard=_both(rule.guard, guard)) for guard in _guards(rule, book))
    edited = (replace(rule, claim=claim) for claim in dict.fromkeys(_edits(rule.claim, rule, book)))
    for kind, candidates in (("guard", guarded), ("edit", edited)):
        if best := _best_proved(candidates, book, seed):
            found.append(Repair(kind, statement(best), "proved"))  # type: ignore[arg-type]
    return found


def _best_proved(candidates: Iterator[Rule], book: Rulebook, seed: int) -> Rule | None:
    """The candidate that applies most widely and is tight most often, of those that can be proved."""
    sieve, scored = banks.bank(banks.SIEVE, seed), []
    for candidate in islice(candidates, CANDIDATES):
        cases = TinyCases(sieve, candidate, book)
        if cases.applies.mean() > 0.05 and not (cases.applies & ~cases.holds(candidate.claim)).any():
            tight = ~cases.holds(candidate.claim, benefit=False)
            scored.append((cases.applies.mean() + (tight & cases.applies).mean(), candidate))
    scored.sort(key=lambda entry: -entry[0])
    sound = (
        c for _, c in scored if _is_well_formed(c, book) and not Search(c, book).fails(banks.quick(seed))
    )
    # A proof that needs no axiom means that the repair only restates itself.
    telling = (c for c in sound if not follows(c, [], book, reach=1))
    return next((c for c in islice(telling, PROOFS) if follows(c, axioms(), book)), None)


def _is_well_formed(rule: Rule, book: Rulebook) -> bool:
    """An edit may have lost a variable, moved an action to another state, or let a denominator reach 0."""
    read = book.statement(statement(rule), rule.name)
    nonzero = (
        replace(read, claim=sp.Ne(denominator, 0, evaluate=False)) for denominator, _ in read.denominators
    )
    return (read.pairs, read.variables.keys()) == (rule.pairs, rule.variables.keys()) and all(
        follows(each, axioms(), book) for each in nonzero
    )


def _both(guard: Formula, extra: Formula) -> Formula:
    return sp.And(guard, extra, evaluate=False) if guard.args else extra


def _guards(rule: Rule, book: Rulebook) -> Iterator[Formula]:
    states = [name for name, kind in rule.variables.items() if kind == "state"]
    terms = [call for call in calls(rule.claim) if set(call.names) <= rule.variables.keys()]
    for term in dict.fromkeys([*terms, *(Call("V", (state,)) for state in states)]):
        signs = (sp.Ge, sp.Le) if book.signature(term).is_worth else (sp.Gt,)
        yield from (relation(term, 0, evaluate=False) for relation in signs)
    sets = [name for name, kind in rule.variables.items() if kind == "set"]
    for A, B in permutations(sets, 2):
        for other in (Combined("complement", B), B):  # inclusion, and no overlap
            yield sp.Eq(Call("size", (Combined("intersection", A, other),)), 0, evaluate=False)
    for pair in (*combinations(states, 2), *product(states, sets)):
        yield sp.Eq(Call("I", pair), 0, evaluate=False)
    for pair in permutations(states, 2):
        yield sp.Gt(Call("Gamma", pair), 0, evaluate=False)


def _edits(formula: Formula, rule: Rule, book: Rulebook) -> Iterator[Formula]:
    """Each formula one change away, the changes near the root first."""
    kind, parts = type(formula), formula.args
    states = [name for name, sort in rule.variables.items() if sort == "state"]
    if formula.is_Relational:
        yield from (relation(*parts, evaluate=False) for relation in RELATIONS if relation is not kind)
    elif kind is Call:
        names = formula.variables
        for i, j in combinations([i for i, name in enumerate(names) if name in states], 2):
            yield Call(formula.name, tuple(names[{i: j, j: i}.get(k, k)] for k in range(len(names))))
        for i, name in enumerate(names):
            for other in states if name in states else ():
                yield Call(formula.name, (*names[:i], other, *names[i + 1 :]))
        own = book.signature(formula)
        alike = (s for s in book.signatures.values() if (s.kinds, s.is_worth) == (own.kinds, own.is_worth))
        yield from (Call(signature.name, names) for signature in alike if signature.primitive)
        for via in (name for name in states if name not in names and own.kinds == ("state", "goal")):
            yield sp.Mul(Call(own.name, (names[0], via)), Call(own.name, (via, names[1])), evaluate=False)
    elif formula is GAMMA:
        yield from (Call("Gamma", pair) for pair in permutations(states, 2))
    elif kind in (sp.Add, sp.Mul):
        for i, part in enumerate(parts):
            if not (part.is_Pow and len(parts) == 2):
                yield kind(*parts[:i], *parts[i + 1 :], evaluate=False)
            if kind is sp.Add and i:
                yield kind(*parts[:i], sp.Mul(-1, part, evaluate=False), *parts[i + 1 :], evaluate=False)
    elif isinstance(formula, sp.Rational) and formula != -1:
        yield from (
            sp.S.Zero,
            sp.S.One,
            GAMMA,
            sp.Mul(1, sp.Pow(sp.Add(1, -GAMMA), -1, evaluate=False), evaluate=False),
        )
    for i, part in enumerate(parts[:1] if kind is sp.Pow else parts):
        for edited in _edits(part, rule, book) if kind.__module__.startswith("sympy") else ():
            yield kind(*parts[:i], edited, *parts[i + 1 :], evaluate=False)
