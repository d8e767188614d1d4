"""The continuation primitives of the paper's appendix A: whether to keep to a plan, and whether to think."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from reasoner.primitives.estimate import ZERO, Estimate
from reasoner.primitives.intervals import Term
from reasoner.primitives.source import Source
from reasoner.reasoning.search import Search


class Leg(NamedTuple):
    """A stretch of a plan: the way to a landmark, which is the quickest or else the agent's own."""

    landmark: int
    own_way: bool
    beyond: float  # what the landmark is worth, as it was reasoned

    def action(self, source: Source, state: int) -> int:
        if self.own_way:
            return source.choice(state)
        return max(
            source.world.available(state),
            key=lambda a: source.estimate(Term("Gamma", (state, a, self.landmark))).value or 0,
        )


def legs(search: Search, claim: Term) -> list[Leg]:
    """The plan that a proof holds for a value: the ways to landmarks by which it was bounded from below."""
    proof, source = search.proof, search.source
    for step in proof.steps_for(claim) if claim in proof else ():
        ways = {
            term.arguments[0]: term
            for term in step.premises
            if term.name in ("Gamma", "Gamma_pi") and isinstance(term.arguments[-1], int)
        }
        place, found = claim.arguments[0], []
        while step.relation == ">=" and place in ways:
            way = ways.pop(place)
            place = way.arguments[-1]
            value = Term("V", (place,))
            beyond = (proof.estimate if value in proof else source.estimate)(value).value
            found.append(Leg(place, way.name == "Gamma_pi", beyond or 0))
        if found:
            return found + (legs(search, value) if value in step.premises else [])
    return []


def plan_continuation(source: Source, state: int, leg: Leg) -> float:
    """How much more the plan is worth from here than intuition: vdist(s, l) + Gamma(s, l) V(l) - V(s)."""
    way, discount = (
        source.estimate(Term(name + "_pi" * leg.own_way, (state, leg.landmark))).value
        for name in ("vdist", "Gamma")
    )
    own = source.estimate(Term("V", (state,))).value
    return -inf if way is None or own is None or not discount else way + discount * leg.beyond - own


def reasoning_continuation(source: Source, state: int, action: int, values: Mapping[int, Estimate]) -> float:
    """The most that thinking on can be expected to gain: the regret of an action against its worst rival.

    Each rival's lead is taken to be spread evenly over its interval.
    """
    leads = (_lead(source, state, rival, action, values) for rival in values if rival != action)
    return max(
        (x.high**2 / (2 * x.width) if x.low < 0 else (x.low + x.high) / 2 for x in leads if x.high > x.noise),
        default=0.0,
    )


def contenders(source: Source, state: int, values: Mapping[int, Estimate]) -> list[int]:
    """The actions that no other surely beats."""
    beaten = {
        a for a in values for b in values if a != b and _lead(source, state, b, a, values).exceeds(ZERO)
    }
    return [a for a in values if a not in beaten] or list(values)


def _lead(source: Source, state: int, a: int, b: int, values: Mapping[int, Estimate]) -> Estimate:
    """How much more a is worth than b. Errors that the two values share cancel in their gap."""
    x, y, gap = values[a], values[b], source.estimate(Term("gap", (state, a, b)))
    return gap._replace(low=max(x.low - y.high, gap.low), high=min(x.high - y.low, gap.high))
