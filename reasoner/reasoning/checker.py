"""Replays a proof against the rules and a source of primitives.

It shares no code with the search. It has its own arithmetic, and trusts
nothing in the proof: not a number, a binding, a relation or the verdict.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from math import inf
from typing import Any

from ..errors import InputError, ProofError
from ..language.nodes import Formula, Total
from ..language.rearrange import Form, as_written, rearranged
from ..language.rulebook import Rulebook
from ..language.rules import Kind
from ..primitives.estimate import NEAR, Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from ..world.model import World
from .checker_arithmetic import Arithmetic, allows, term_of
from .proof import Proof, Question, Step


def check(proof: Proof, source: Source) -> None:
    """Raise a ProofError that names the first fault, if the proof has one."""
    _require(proof.gamma == source.gamma, f"The proof is for discount {proof.gamma}, not {source.gamma}.")
    _require(len(proof) > 0, "The proof claims nothing.")
    _require_order(proof)
    truth: dict[Term, Estimate] = {}
    for term in proof.claims:
        signature = source.book.signatures.get((term.name, len(term.arguments)))
        if signature is None:
            raise ProofError(f"{term} is no known primitive. Is a rule file missing?")
        if not _fits(term.arguments, enumerate(signature.kinds), signature.pairs, source, goals=True):
            raise ProofError(f"{term} speaks of something that this world does not have.")
        try:
            truth[term] = source.estimate(term)
        except InputError as error:
            raise ProofError(str(error)) from error
    for step in proof.steps:
        _check_step(step, proof, truth, source)
    for term, own in truth.items():
        _check_claim(term, proof.estimate(term), own, proof.steps_for(term))
    if proof.question:
        _check_verdict(proof.question, proof, truth, source)


def _require_order(proof: Proof) -> None:
    """A leaf is on no cycle, and most nodes are leaves."""
    inner = {node: below for node, below in proof.adjacency() if below}
    try:
        TopologicalSorter({node: below.keys() & inner.keys() for node, below in inner.items()}).prepare()
    except CycleError:
        raise ProofError("The proof runs in a circle.") from None


def _check_claim(term: Term, claimed: Estimate, own: Estimate, steps: list[Step]) -> None:
    if own.source == "exact" or not steps:
        agree = _same(claimed.value, own.value, own.noise)
        agree &= _same(claimed.low, own.low, own.noise) and _same(claimed.high, own.high, own.noise)
        if not (agree and claimed.source == own.source):
            raise ProofError(f"{term} is {own}, not {claimed.to_json()}.")
        return
    low = max(own.low, *(step.bound.low for step in steps if step.relation != "<="), -inf)
    high = min(own.high, *(step.bound.high for step in steps if step.relation != ">="), inf)
    narrow = claimed.low > low + own.noise or claimed.high < high - own.noise
    inside = claimed.value is None or claimed.low <= claimed.value <= claimed.high
    _require(inside and not narrow, f"{term} is claimed more precisely than its steps allow.")


def _check_step(step: Step, proof: Proof, truth: Mapping[Term, Estimate], source: Source) -> None:
    rule = source.book.rules.get(step.rule)
    if rule is None:
        raise _fault(step, "uses an unknown rule. If it is yours, give its file with --rules")
    faults = {
        "quotes another formula than the rule's": proof.formulas[step.rule].split() != rule.text.split(),
        "makes an assumption that this world does not meet": not all(
            map(source.world.meets, rule.assumptions)
        ),
        "calls a rule proved that is merely tested": step.standing not in ("tested", rule.standing),
        "binds its variables wrongly": step.binding.keys() != rule.variables.keys()
        or not _fits(step.binding, rule.variables.items(), rule.pairs, source),
    }
    if fault := next((fault for fault, present in faults.items() if present), None):
        raise _fault(step, fault)
    # A rule may relate one primitive in several ways, and any of them will do.
    failure = None
    for form in (form for solved in (as_written, rearranged) for form in solved(rule)):
        if str(form.subject) == step.subject and term_of(form.subject, step.binding, source) == step.claim:
            try:
                return _replay(step, form, proof, truth, source)
            except ProofError as error:
                failure = error
    raise failure or _fault(step, "does not match the rule")


def _replay(step: Step, form: Form, proof: Proof, truth: Mapping[Term, Estimate], source: Source) -> None:
    binding, own, bound, used = step.binding, truth[step.claim], step.bound, set()

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise _fault(step, fault)

    def given(term: Term) -> Estimate:
        if term not in step.premises:
            raise _fault(step, f"needs {term}, which is not among its premises")
        used.add(term)
        claimed, noise = proof.estimate(term), truth[term].noise
        return claimed if claimed.noise == noise else claimed._replace(noise=noise)

    def quoted(term: Term) -> Estimate:
        used.add(term)
        return source.estimate(term)

    # The claim may not support itself, but its own estimate may settle a guard or a sign.
    conditions = Arithmetic(lambda term: own if term == step.claim else given(term), source)
    require(conditions.holds(form.rule.guard, binding), "breaks the rule's guard")
    require(all(conditions.sign(d, binding) for d, _ in form.rule.denominators), "divides by zero")
    sign = conditions.sign(form.slope, binding)
    relation = {">=": "<=", "<=": ">="}.get(form.relation, form.relation) if sign < 0 else form.relation
    require(sign != 0 and relation == step.relation, "has another relation than the rule gives")

    premises = Arithmetic(given, source)
    if type(form.bound) is Total:
        (low, high, noise), parts = premises.total(form.bound, binding)
    else:
        (low, high, noise), parts = premises.range(form.bound, binding), {}
    margin = premises.range(form.tolerance, binding)
    noise += margin[2]
    follows = _same(bound.low, low - margin[1], noise) and _same(bound.high, high + margin[1], noise)
    follows &= allows(bound.value, (low, high, noise))
    follows &= bound.source == ("exact" if premises.exact else "derived")
    if not follows:
        raise _fault(step, f"gives {bound}, which does not follow from its premises")
    noise += own.noise
    clash = step.relation != "<=" and bound.low > own.high + noise
    clash |= step.relation != ">=" and bound.high < own.low - noise
    if clash and own.source == "exact":
        raise _fault(step, f"contradicts this world, where the claim is {own}")
    distance = inf if bound.value is None or own.value is None else abs(bound.value - own.value)
    slack = min(own.high - own.low, NEAR * abs(own.value or 0))
    # The two arithmetics allow for rounding differently, so a hair's breadth may go either way.
    fits = distance <= 2 * noise + slack if step.tight else distance > min(noise, own.noise) / 2 + slack
    require(fits, "is wrongly marked tight, or not")

    require(parts.keys() == step.parts.keys(), "lists other parts than the sum has")
    for name, part in parts.items():
        require(allows(step.parts[name], part), f"misstates the part of {name}")
    for text, value in step.figures.items():
        figure = _figure(source.book, text, tuple(binding))
        require(allows(value, Arithmetic(quoted, source).range(figure, binding)), f"misstates {text}")
    require(
        len(used.intersection(step.premises)) == len(step.premises), "lists a premise that it does not use"
    )


def _fault(step: Step, fault: str) -> ProofError:
    return ProofError(f"The step to {step.claim} by {step.rule} {fault}.")


def _check_verdict(question: Question, proof: Proof, truth: Mapping[Term, Estimate], source: Source) -> None:
    asked = question.term
    _require(asked in truth, "The proof does not value the action that it is about.")
    rivals = [question.about("Q", a) for a in source.world.available(question.state) if a != question.action]
    _require(all(rival in truth for rival in rivals), "The proof leaves out one of the actions.")
    own, leads = proof.estimate(asked), []
    for rival in rivals:
        other, noise = proof.estimate(rival), truth[asked].noise + truth[rival].noise
        least, most = own.low - other.high, own.high - other.low
        # Errors that two values share cancel in their gap, so a claim about it can be narrower.
        if (gap := question.about("gap", question.action, rival.arguments[1])) in truth:
            least, most = max(least, proof.estimate(gap).low), min(most, proof.estimate(gap).high)
        leads.append((least, most, noise))
    if any(most < -noise for _, most, noise in leads):
        verdict = "worse"
    elif all(least > noise for least, _, noise in leads):
        verdict = "best"
    else:
        verdict = "tied" if source.exact else "unsure"
    _require(verdict == question.verdict, f"The verdict is {verdict}, not {question.verdict}.")


def _fits(
    values: Any, kinds: Iterable[tuple[Any, Kind]], pairs: Iterable[Any], source: Source, goals: bool = False
) -> bool:
    """Whether each value, by name or position, is of its kind, and each action available in its state."""
    world = source.world
    for key, kind in kinds:
        if not _is_a(kind, values[key], world, goals):
            return False
    return all(values[a] in world.available(values[s]) for s, a in pairs)


def _is_a(kind: Kind, value: object, world: World, goals: bool) -> bool:
    if kind == "events":
        return isinstance(value, tuple) and set(value) <= set(world.events.partition)
    if not isinstance(value, str):
        names = world.actions if kind == "action" else world.states
        return isinstance(value, int) and 0 <= value < len(names)
    try:
        world.events.arrivals(value)
    except InputError:  # neither a name nor a condition of this world
        return False
    is_set = world.events.members(value) is not None
    return is_set if kind == "set" else kind in ("goal", "event") and (goals or not is_set)


@lru_cache(maxsize=1024)
def _figure(book: Rulebook, text: str, bound: tuple[str, ...]) -> Formula:
    try:
        formula, built = book.expression(text)
    except InputError as error:
        raise ProofError(f"The figure {text} cannot be read.") from error
    _require(built.variables.keys() <= set(bound) and not built.constants, f"The figure {text} is not bound.")
    return formula


def _same(x: float | None, y: float | None, noise: float) -> bool:
    return x == y or (x is not None and y is not None and abs(x - y) <= noise)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ProofError(fault)
