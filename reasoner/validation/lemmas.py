"""What the prover knows about sets without being told: the meaning of least and greatest, and of equality."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product

from ..language.evaluate import Binding
from ..language.nodes import EMPTY, GAMMA, STATES, Combined, Total, calls, walk
from ..language.rulebook import Rulebook
from ..language.rules import Rule
from .smt import Encoder
from .venn import Set

WITNESSES = 6
TERMS = 14  # sets over which axioms are instantiated


def extremes(rule: Rule) -> list[Total]:
    """Each gets a state at which it is attained. So does a constant over each set counted, to name a member."""
    found = [n for n in (*walk(rule.claim), *walk(rule.guard)) if type(n) is Total and n.fold != "sum"]
    counted = [call.variables for call in calls(rule.claim, rule.guard) if found and call.name == "size"]
    found += [Total(GAMMA, "x", Combined("union", *members), False, "min") for members in counted]
    return list(dict.fromkeys(found))[:WITNESSES]


def attained(total: Total, witness: str, binding: Binding, encoder: Encoder) -> Iterator[str]:
    """A least value is at most that of each member, and is that of one of them."""
    venn, members, extreme = encoder.venn, encoder.argument(total.domain, binding), encoder(total, binding)
    for state in encoder.states:
        value, inside = encoder(total.body, {**binding, total.variable: state}), venn.holds(members, state)
        yield f"(=> {inside} ({'<=' if total.fold == 'min' else '>='} {extreme} {value}))"
        if state == witness:
            yield f"(=> {venn.inhabited(members)} (and {inside} (= {extreme} {value})))"


def congruences(encoder: Encoder) -> Iterator[str]:
    """A primitive has one value at equal states and sets, however they are written."""
    venn = encoder.venn
    for (s, t), members in product(combinations(encoder.states, 2), (*encoder.states, *encoder.sets)):
        yield f"(=> {venn.same(s, t)} (= {venn.holds(members, s)} {venn.holds(members, t)}))"
    for ((name, ours), x), ((other, theirs), y) in combinations(encoder.terms.items(), 2):
        if (name, len(ours)) == (other, len(theirs)):
            differing = [(one, two) for one, two in zip(ours, theirs, strict=True) if one != two]
            if all(encoder.is_set(each) for pair in differing for each in pair):
                equal = " ".join(venn.equal(*pair) for pair in differing)
                yield f"(=> (and true {equal}) (= {x} {y}))"


def families(encoder: Encoder) -> list[tuple[Set, ...]]:
    """The sets to try axioms on: the goals and events spoken of, and then every set that is mentioned."""
    spoken = [*encoder.sets, *encoder.targets, *(encoder.argument(each, {}) for each in (EMPTY, STATES))]
    found = (dict.fromkeys(filter(encoder.is_set, sets)) for sets in (spoken, spoken + encoder.made))
    return list(dict.fromkeys(tuple(sets)[:TERMS] for sets in found))


@lru_cache(maxsize=1024)
def widened(axiom: Rule, book: Rulebook) -> Rule:
    """An axiom with a set for each variable that is only ever a goal or an event. It claims that too."""
    single = {
        name
        for call in calls(axiom.claim, axiom.guard)
        for name, kind in zip(call.variables, book.signature(call).kinds, strict=True)
        if kind == "state"
    }
    free = [
        name for name, kind in axiom.variables.items() if kind in ("state", "event") and name not in single
    ]
    return replace(axiom, variables={**axiom.variables, **dict.fromkeys(free, "set")}) if free else axiom
