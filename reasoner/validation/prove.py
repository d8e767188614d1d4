"""Proof from given rules: instantiate them over the rule's own variables, and ask z3 for a contradiction.

Nonlinear arithmetic is slow among many facts, so those nearest to the goal are tried first.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from ..language.nodes import Formula, Total, calls, combined_in, walk
from ..language.rulebook import Rulebook
from ..language.rules import Kind, Rule
from .lemmas import attained, congruences, extremes, families, widened
from .smt import Encoder, Fact, Judge, Scope

EFFORT = 150_000  # z3's units of work, per query
FACTS = 160  # per query
CASES = 60  # of coinciding variables
REACH = [(), (1,), (2,), (1, 1), (3,), (3, 2)]  # the new terms that a fact may bring in, round by round


Instance = tuple[str, Fact]
Proof = tuple[list[str], list[Instance]]  # a denied goal, and the facts that contradict it


def prove(
    rule: Rule, given: Iterable[Rule], book: Rulebook, *, reach: int = len(REACH), shrunk: bool = True
) -> list[str] | None:
    """The names of the given rules that a proof needs, or None if none was found. Unshrunk, it names too many."""
    given, judge = list(given), Judge(EFFORT)
    proofs = _proofs(rule, given, book, reach, judge)
    used = {name for goal, facts in proofs for name, _ in (_needed(goal, facts, judge) if shrunk else facts)}
    return [known.name for known in given if known.name in used] if proofs else None


def follows(rule: Rule, given: Iterable[Rule], book: Rulebook, *, reach: int = len(REACH)) -> bool:
    return prove(rule, given, book, reach=reach, shrunk=False) is not None


def _proofs(rule: Rule, given: Iterable[Rule], book: Rulebook, reach: int, judge: Judge) -> list[Proof]:
    """One for each case, or none."""
    usable = [known for known in given if known.assumptions <= rule.assumptions]
    if not book.sets_in(rule):
        usable = [known for known in usable if not book.sets_in(known)]
    # A proof that never assumes two variables to differ covers the cases in which they do not.
    alone = [[variable] for variable in _variables(rule)]
    if proof := _prove_case(rule, alone, False, usable, book, reach, judge):
        return [proof]
    if reach <= 1 or not any(
        call.name == "I" for each in [rule, *usable] for call in calls(each.claim, each.guard)
    ):
        return []
    cases, proofs = list(_coincidences(_variables(rule))), []
    for case in cases if 1 < len(cases) <= CASES else ():
        if not (proof := _prove_case(rule, case, True, usable, book, reach, judge)):
            return []
        proofs.append(proof)
    return proofs


def _variables(rule: Rule) -> dict[str, Kind]:
    """A denominator inside a sum leaves the sum's variable free."""
    used = (name for call in calls(rule.claim) for name in call.names)
    summed = {node.variable for node in walk(rule.claim) if type(node) is Total}
    # One that stands inside a set's expression is a state. Any other may be an event as well.
    inside = {name for call in calls(rule.claim) for made in combined_in(call) for name in made.parts}
    free: dict[str, Kind] = {n: "state" if n in inside else "event" for n in used if n not in summed}
    return {**free, **rule.variables}


def _coincidences(variables: Mapping[str, Kind]) -> Iterator[list[list[str]]]:
    """Each way in which states can coincide, those with the fewest coincidences first."""
    states = [name for name, kind in variables.items() if kind == "state"]
    others = [[name] for name in variables if name not in states]
    yield from (groups + others for groups in sorted(multiset_partitions(states), key=len, reverse=True))


def _prove_case(
    rule: Rule,
    groups: list[list[str]],
    apart: bool,
    given: Sequence[Rule],
    book: Rulebook,
    reach: int,
    judge: Judge,
) -> Proof | None:
    kinds = _variables(rule)
    labels = tuple((f"{kinds[group[0]]}{i}", kinds[group[0]]) for i, group in enumerate(groups))
    binding = {name: label for group, (label, _) in zip(groups, labels, strict=True) for name in group}
    witnesses = {f"witness{i}": total for i, total in enumerate(extremes(rule))}
    scope = Scope(
        (*labels, *((label, "state") for label in witnesses)),
        frozenset((binding[s], binding[a]) for s, a in rule.pairs),
        frozenset(binding.values() if apart else ()),
    )
    encoder, with_sets = Encoder(book, scope), book.sets_in(rule)
    guard, claim = (
        encoder.fact(rule.guard, binding, guard=True),
        encoder.fact(rule.claim, binding, guard=False),
    )
    goal = [guard.text, f"(not {claim.text})"]
    goal += [fact for label, total in witnesses.items() for fact in attained(total, label, binding, encoder)]
    goal += congruences(encoder) if with_sets else ()
    entered = tuple(dict.fromkeys(target for target in encoder.targets if isinstance(target, tuple)))

    # Facts about the policy, or about sums, can help only a rule that speaks of them.
    topics = _topics(rule.claim, book) | _topics(rule.guard, book)
    tried: list[list[Instance]] = []
    for sets in families(encoder) if with_sets else [()]:
        instances = [
            instance
            for known in given
            for part in _conjuncts(known.claim)
            if _topics(part, book) <= topics
            for instance in _instances(known, part, scope, sets, entered, book)
        ]
        for rounds in REACH[:reach]:
            facts = _nearby(instances, guard.atoms | encoder.atoms, rounds)
            if facts not in tried and len(facts) <= FACTS and _closes(goal, facts, judge):
                return goal, facts
            tried.append(facts)
    return None


def _closes(goal: list[str], facts: Iterable[Instance], judge: Judge) -> bool:
    return judge.contradictory([*goal, *(fact.text for _, fact in facts)])


def _needed(goal: list[str], facts: list[Instance], judge: Judge) -> list[Instance]:
    """Drop one rule at a time, the latest first, for as long as the proof still closes."""
    for name in reversed(dict.fromkeys(name for name, _ in facts)):
        if _closes(goal, fewer := [instance for instance in facts if instance[0] != name], judge):
            facts = fewer
    return facts


def _nearby(instances: list[Instance], atoms: frozenset[str], rounds: tuple[int, ...]) -> list[Instance]:
    for allowed in rounds:
        touching = (fact.atoms for _, fact in instances if not atoms.isdisjoint(fact.atoms))
        atoms = atoms.union(*(found for found in touching if len(found - atoms) <= allowed))
    return [instance for instance in instances if instance[1].atoms <= atoms]


@lru_cache(maxsize=20_000)
def _instances(
    known: Rule, part: Formula, scope: Scope, sets: tuple[Any, ...], entered: tuple[Any, ...], book: Rulebook
) -> list[Instance]:
    encoder, found = Encoder(book, scope), {}
    wide = widened(known, book) if known.axiom else known
    choices = [
        dict.fromkeys(
            (
                *(x for x, kind in scope.labels if kind == wanted or (kind, wanted) == ("state", "event")),
                *(sets if wide.variables[name] == "set" else ()),
                *(entered if wanted == "event" else ()),
            )
        )
        for name, wanted in known.variables.items()
    ]
    for chosen in product(*choices):
        binding = dict(zip(known.variables, chosen, strict=True))
        if all((binding[s], binding[a]) in scope.pairs for s, a in known.pairs):
            guard, claim = (
                encoder.fact(known.guard, binding, guard=True),
                encoder.fact(part, binding, guard=False),
            )
            text = f"(=> {guard.text} {claim.text})" if known.guard.args else claim.text
            found[text] = known.name, Fact(text, guard.atoms | claim.atoms)
    return list(found.values())


def _conjuncts(claim: Formula) -> list[Formula]:
    return (
        [part for each in claim.args for part in _conjuncts(each)] if isinstance(claim, sp.And) else [claim]
    )


@lru_cache(maxsize=4096)
def _topics(formula: Formula, book: Rulebook) -> frozenset[str]:
    sums = any(type(node) is Total and node.fold == "sum" for node in book.expanded(formula))
    return frozenset({"policy"} if book.follows_policy(formula) else ()) | ({"sums"} if sums else set())
