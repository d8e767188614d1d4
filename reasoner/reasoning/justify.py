"""All the reasoning behind one answer to "why this action?"."""

from dataclasses import dataclass

import networkx as nx

from ..language.rearrange import forms
from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from .contrast import Contrast, contrast
from .metacognition import candidates, trials
from .proof import Proof, Question, Verdict
from .search import Search, reason_to

RIVALS = 5  # compared in detail; every action is still valued


@dataclass(frozen=True)
class Justification:
    proof: Proof
    state: int
    action: int
    versus: int | None
    verdict: Verdict
    values: dict[int, Estimate]
    best: list[int]  # the actions that no other surely beats; the agent takes the first
    contrasts: list[Contrast]


def justify(search: Search, state: int, action: int | None, versus: int | None) -> Justification:
    actions = search.source.world.available(state)
    values = {a: search.source.estimate(Term("Q", (state, a))) for a in actions}
    top = max(values.values(), key=lambda value: value.low)
    own = search.source.choice(state)
    best = sorted((a for a in actions if not top.exceeds(values[a])), key=lambda a: a != own)
    action = best[0] if action is None else action

    for told in dict.fromkeys([action, action if action in best else best[0]]):
        reason_to(Term("Q", (state, told)), search)
    for a in actions:
        search.cite(Term("Q", (state, a)))
    verdict = _verdict(values[action], [values[a] for a in actions if a != action])
    search.proof.question = Question(state, action, verdict)

    if versus is not None:
        pairs = [(action, versus), (versus, action), *([] if action in best else [(best[0], action)])]
    elif action in best:
        pairs = [(action, a) for a in sorted(actions, key=lambda a: -values[a].low) if a not in best][:RIVALS]
    else:
        pairs = [(best[0], action)]
    contrasts = [
        contrast(search, state, a, b) for a, b in dict.fromkeys(pairs) if values[a].exceeds(values[b])
    ]
    _show_users_rules(search)
    return Justification(search.proof, state, action, versus, verdict, values, best, contrasts)


def _verdict(own: Estimate, others: list[Estimate]) -> Verdict:
    if any(other.exceeds(own) for other in others):
        return "worse"
    close = [other for other in others if not own.exceeds(other)]
    return "best" if not close else "tied" if all(map(own.ties, close)) else "unsure"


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
