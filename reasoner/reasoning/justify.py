"""All the reasoning behind one answer to "why this action?"."""

from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from ..language.rearrange import forms
from ..primitives.estimate import ZERO, Estimate
from ..primitives.intervals import Term
from ..primitives.sampled import SampledSource
from ..world.events import END
from .contrast import Contrast, contrast
from .metacognition import candidates, trials
from .proof import Proof, Question, Step, Verdict
from .search import Search, reason_to

RIVALS = 5  # compared in detail; every action is still valued


@dataclass(frozen=True)
class Justification:
    proof: Proof
    question: Question
    versus: int | None
    own: int  # the action that the agent takes
    values: dict[int, Estimate]
    best: list[int]  # the actions that no other surely beats, with the agent's first if it is among them
    close: list[int]  # those that the action does not surely beat
    contrasts: list[Contrast]
    passes: Term | None = None  # the posterior of the landmark that the story leads to, given success
    optimal: int | None = (
        None  # an action that surely beats an outside agent's own, with the best play after it
    )

    @property
    def state(self) -> int:
        return self.question.state

    @property
    def action(self) -> int:
        return self.question.action

    @property
    def verdict(self) -> Verdict:
        return self.question.verdict


def justify(
    search: Search, state: int, action: int | None, versus: int | None, own: int | None = None
) -> Justification:
    source, actions, outside = (
        search.source,
        search.source.world.available(state),
        search.source.model.outside,
    )
    terms = {a: source.model.own("Q", state, a) for a in actions}
    if not source.consistent:  # reasoning may change the values, and with them the choice
        for term in terms.values():
            reason_to(term, search)
            search.spent = 0
    values = {
        a: search.proof.estimate(q) if q in search.proof else source.estimate(q) for a, q in terms.items()
    }

    def lead(a: int, b: int) -> Estimate:
        """How much more a is worth than b. Errors that the two values share cancel in their gap."""
        x, y = values[a], values[b]
        lead = Estimate(None, x.low - y.high, x.high - y.low, "derived", x.noise + y.noise)
        if source.exact:
            return lead
        gap = source.estimate(source.model.own("gap", state, a, b))
        return lead._replace(low=max(lead.low, gap.low), high=min(lead.high, gap.high))

    own = source.choice(state) if own is None else own
    ranked = sorted(actions, key=lambda a: (values[a].value is None, -(values[a].value or 0)))
    unbeaten = [a for a in ranked if not any(lead(b, a).exceeds(ZERO) for b in ranked if b != a)]
    best = sorted(unbeaten, key=lambda a: (a != own, a if source.exact else 0))
    own = own if outside else best[0]
    action = own if action is None else action
    for told in dict.fromkeys([action, action if action in best else best[0]]):
        reason_to(terms[told], search)
    for term in terms.values():
        search.cite(term)
    leads = {a: lead(action, a) for a in actions if a != action}
    close = [a for a in leads if not leads[a].exceeds(ZERO)]
    verdict: Verdict = "tied" if source.exact else "unsure"  # no amount of data shows two values to be equal
    verdict = "worse" if action not in best else verdict if close else "best"
    question = search.proof.question = Question(state, action, verdict, bool(outside))

    beater = next((a for a in (*best, *ranked) if a != action and lead(a, action).exceeds(ZERO)), action)
    if versus is not None:
        pairs = [(action, versus), (versus, action), (beater, action)]
    else:
        pairs = (
            [(action, a) for a in ranked if a not in best][:RIVALS] if action in best else [(beater, action)]
        )
    compared = [(a, b) for a, b in dict.fromkeys(pairs) if a != b and lead(a, b).exceeds(ZERO)]
    contrasts = [contrast(search, state, a, b) for a, b in compared]
    for a in () if source.exact else leads:
        search.cite(question.about("gap", action, a))
    passes = _waypoint(search, terms[action if outside or action in best else best[0]])
    optimal = _optimal(search, state, own) if outside else None
    for a in actions if outside else ():
        if search.cite(Term("chance_pi", (state, a, END))).value == 1 and isinstance(source, SampledSource):
            search.cite(Term("steps_pi", (state, a, END)))
    _show_users_rules(search)
    return Justification(search.proof, question, versus, own, values, best, close, contrasts, passes, optimal)


def route(proof: Proof, claim: Term) -> Iterator[tuple[Step, int]]:
    """The chain of tight steps that tell a value by way of landmarks, each with its landmark."""
    legs = []
    for step in proof.steps_for(claim):
        beyond = [t for t in step.premises if len(t.arguments) == 1 and isinstance(t.arguments[0], int)]
        if step.tight and step.text and beyond and len(step.binding) > len(claim.arguments):
            legs.append((step, beyond[0]))
    if legs:
        step, value = min(
            legs, key=lambda leg: leg[1].arguments[0] == claim.arguments[0]
        )  # a way back tells least
        yield step, value.arguments[0]
        yield from route(proof, value)


def _optimal(search: Search, state: int, own: int) -> int | None:
    estimate, actions = search.source.estimate, search.source.world.available(state)
    better = [a for a in actions if a != own and estimate(Term("gap", (state, a, own))).exceeds(ZERO)]
    q = {a: estimate(Term("Q", (state, a))).point for a in better}
    best = next((a for a in better if not any(other.exceeds(q[a]) for other in q.values())), None)
    for a in () if best is None else (best, own):
        search.cite(Term("Q", (state, a)))
    return best


def _waypoint(search: Search, told: Term) -> Term | None:
    state, action = told.arguments
    landmark = next(iter(search.prior.landmarks(state, action)), None)
    goal = search.prior.goal(state, action)
    used = any(landmark in step.binding.values() for step in search.proof.steps_for(told) if step.tight)
    if not used or goal is None or landmark in (goal, state):
        return None
    search.cite(term := Term("passes", (state, action, landmark, goal)))
    return term


def _show_users_rules(search: Search) -> None:
    """Someone who brings a rule wants to see it at work, so each is applied once if it can be."""
    proof = search.proof
    waiting = {
        name for name, rule in search.source.book.rules.items() if not rule.shipped
    } - proof.formulas.keys()
    if not waiting:
        return
    assert proof.question
    state = proof.question.state
    search.spent = 0
    # V(state) comes last: it is in no proof about Q, yet most rules that people write are about it.
    for claim in [*nx.topological_sort(proof), Term("V", (state,))]:
        if not waiting or type(claim) is not Term:
            continue
        search.open = [claim, *(nx.ancestors(proof, claim) if claim in proof else ())]
        found = candidates(claim, search, forms, search.prior.waypoints)
        tried = list(trials((each for each in found if each.form.rule.name in waiting), search))
        for step, application in sorted(tried, key=lambda trial: not trial[0].tight):
            if step.rule in waiting:
                waiting.remove(step.rule)
                search.cite(claim)
                search.record(step, application)
    search.open = []
