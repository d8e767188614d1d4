"""Which primitive to ask a teacher for: the one whose answer would remove the most error that matters."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from math import inf

import numpy as np

from ..language.rearrange import forms
from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from .metacognition import candidates, trials
from .proof import Step
from .search import Search

CLAIMS = 8  # values whose derivations are looked into, the most doubtful first


def most_helpful(search: Search, state: int | None) -> Term | None:
    """For the choice in a state, or for all values. None if nothing is in doubt."""
    source, total = search.source, defaultdict[Term, float](float)
    stakes = _choice(source, state) if state is not None else _values(source)
    doubts = {claim: stake * _error(source.estimate(claim)) for claim, stake in stakes.items()}
    for claim in nlargest(CLAIMS, filter(doubts.get, doubts), key=doubts.__getitem__):
        # Sorted, so that each term keeps the best of the rules that it serves.
        for term, gain in dict(sorted(_helps(claim, search), key=lambda pair: pair[1])).items():
            total[term] += stakes[claim] * gain
    return max((term for term in total if total[term] > 0), key=total.__getitem__, default=None)


def _choice(source: Source, state: int) -> dict[Term, float]:
    """The actions that may be best in a state, if the data leave several."""
    terms = [Term("Q", (state, a)) for a in source.world.available(state)]
    rivals = [q for q in terms if not any(source.estimate(b).exceeds(source.estimate(q)) for b in terms)]
    return dict.fromkeys(rivals, 1.0) if len(rivals) > 1 else {}


def _values(source: Source) -> dict[Term, float]:
    """Each state's value, by the share of its discounted time that the agent spends there."""
    time = source.model.time_spent * ~source.world.ended
    return {Term("V", (int(state),)): time[state] / time.sum() for state in np.flatnonzero(time)}


def _helps(claim: Term, search: Search) -> Iterator[tuple[Term, float]]:
    """The error that a claim would lose, by one rule, if a term were taught as the middle of its interval."""
    source, own = search.source, search.source.estimate(claim)
    search.open, search.spent = [claim], 0
    tried = list(trials(candidates(claim, search, forms, search.prior.waypoints), search))
    # What the rules and the earlier answers already tell is no longer worth asking.
    before, kept = search.mind.resolve(own, [step for step, _ in tried], search)
    yield claim, _error(before)
    for application in (application for step, application in tried if _may_move(step, before)):
        known = {term: source.estimate(term) for term in application.premises}
        for term in application.needs:
            if source.book.signatures[term.name, len(term.arguments)].primitive and _error(known[term]):
                middle = (known[term].low + known[term].high) / 2
                taught = known | {term: Estimate(middle, middle, middle, "taught")}
                if step := application.step(taught.__getitem__):
                    # A narrower interval removes no error unless the value moves.
                    after, _ = search.mind.resolve(own, [*kept, step], search)
                    yield term, _error(after._replace(value=before.value)) - _error(after)


def _may_move(step: Step, estimate: Estimate) -> bool:
    """Whether any values of a bound's premises could put it on the wrong side of an estimate."""
    if estimate.value is None:
        return True
    above, below = step.bound.high > estimate.value, step.bound.low < estimate.value
    return (above and step.relation != "<=") or (below and step.relation != ">=")


def _error(estimate: Estimate) -> float:
    """The mean distance from the value to a truth spread evenly over the interval; 0 if that has no ends."""
    value, low, high = estimate[:3]
    if not 0 < estimate.width < inf:
        return 0.0
    if value is None:
        return estimate.width / 2
    return ((value - low) * abs(value - low) + (high - value) * abs(high - value)) / 2 / estimate.width
