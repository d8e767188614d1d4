"""Why one action is worth more than another: the gap, split by events, and what lies behind each part."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np

from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..world.events import END, Target
from .search import Search, reason_to

NOTICEABLE = 1e-4  # a smaller relative difference would need too many digits to show
WEIGHTY = 0.15  # a point in favour of the worse action goes unsaid below this share of those against

# How an event differs: in its chance on this step, its chance at all, its timing, the length of the
# episode, or in a way that only its discounted count shows. Where rewards are too many to name, they
# differ in this step's pay or in the prospects after it.
Aspect = Literal["now", "ever", "timing", "length", "endless", "count", "pay", "prospects"]
MEASURES = {
    "now": "chance_next",
    "ever": "chance_pi",
    "timing": "steps_pi",
    "length": "steps_pi",
    "endless": "chance_pi",
}


@dataclass(frozen=True)
class Difference:
    """How an event fares after one action (`this`) and after the other (`that`)."""

    event: Target
    aspect: Aspect
    this: float = 0.0
    that: float = 0.0


@dataclass(frozen=True)
class Reason:
    """A way in which one action does worse."""

    reward: float  # of the event
    difference: Difference
    hazard: Difference | None = None  # an ending that pays nothing itself, and so robs of the event
    due: float | None = None  # the steps to an event that follows only one of the actions


@dataclass(frozen=True)
class Slip:
    """Where the worse action may land, and the better one never does."""

    state: int
    chance: float
    worth: float
    idle: Difference | None  # how the better action avoids it, if by mostly going nowhere


@dataclass(frozen=True)
class Contrast:
    better: int
    worse: int
    gap: float
    parts: dict[str, float]  # these sum to the gap
    reasons: tuple[Reason, ...] = ()  # against the worse action: the fewest that outweigh all for it
    share: float = 0.0  # of all that speaks against it, in those reasons
    objection: Reason | None = None  # the largest against the better action
    slip: Slip | None = None


def contrast(search: Search, state: int, better: int, worse: int) -> Contrast:
    term = search.source.model.own("gap", state, better, worse)
    gap = reason_to(term, search).value or 0.0
    split = next((s for s in search.proof.steps_for(term) if s.relation == "==" and s.parts), None)
    events = search.source.world.events.partition
    if split is None or not split.tight or gap <= 0 or not set(split.parts) <= set(events):
        return Contrast(better, worse, gap, {})
    parts = {event: amount for event, amount in split.parts.items() if amount}
    world, amounts = search.source.world, parts
    pay = {a: search.source.estimate(Term("reward_next", (state, a))).value or 0.0 for a in (better, worse)}
    later = gap - pay[better] + pay[worse]
    # Rewards without names are best told as amounts, when this step's alone make the difference.
    unnamed = world.vocabulary.events.keys().isdisjoint(parts) and abs(later) <= WEIGHTY * gap
    pooled = any(map(world.events.is_pooled, parts)) or unnamed
    if pooled:
        amounts = {"pay": gap - later, "prospects": later}
        for action in pay:
            search.cite(Term("reward_next", (state, action)))

    def reason(this: int, that: int, cause: str) -> Reason:
        if pooled:
            return Reason(
                0, Difference(cause, "pay" if cause == "pay" else "prospects", pay[this], pay[that])
            )
        return _reason(search, state, this, that, cause)

    felt = {cause: amount for cause, amount in amounts.items() if abs(amount) > 1e-6 * gap}
    against = sorted((cause for cause in felt if felt[cause] > 0), key=lambda cause: -felt[cause])
    if not against:
        return Contrast(better, worse, gap, parts)
    favour = -sum(amount for amount in felt.values() if amount < 0)
    sums = list(accumulate(felt[cause] for cause in against))
    count = 1 + sum(total <= favour for total in sums[:-1])
    reasons = tuple(reason(worse, better, cause) for cause in against[:count])
    objection = (
        reason(better, worse, min(felt, key=felt.__getitem__)) if favour > WEIGHTY * sums[-1] else None
    )
    immediate = any(each.hazard or each.difference.aspect in ("now", "pay") for each in reasons)
    slip = None if immediate else _slip(search, state, better, worse)
    return Contrast(better, worse, gap, parts, reasons, sums[count - 1] / sums[-1], objection, slip)


class _Pair:
    """Measures of two actions in one state."""

    def __init__(self, search: Search, state: int, this: int, that: int) -> None:
        self.search, self.state, self.actions = search, state, (this, that)

    def measure(self, name: str, event: Target) -> tuple[float, float]:
        estimate, (this, that) = self.search.source.estimate, self.actions
        return (
            _rounded(estimate(Term(name, (self.state, this, event)))),
            _rounded(estimate(Term(name, (self.state, that, event)))),
        )

    def cite(self, event: Target, aspect: Aspect) -> Difference:
        for action in self.actions:
            self.search.cite(Term(MEASURES[aspect], (self.state, action, event)))
        return Difference(event, aspect, *self.measure(MEASURES[aspect], event))


def _reason(search: Search, state: int, this: int, that: int, event: str) -> Reason:
    """The plainest fact that accounts for most of why `this` action does worse by an event."""
    pair, events = _Pair(search, state, this, that), search.source.world.events
    reward = search.cite(Term("r", (event,))).value or 0.0
    sign = 1 if reward < 0 else -1  # doing worse is more of a penalty, or less of a gain

    def excess(name: str) -> tuple[float, float]:
        """How much worse this action measures, and the same as a share of the larger measure."""
        x, y = pair.measure(name, event)
        return sign * (x - y), sign * (x - y) / (max(x, y) or 1)

    count, relative = excess(search.source.model.own("sr").name)
    routine = event not in events.notable
    ends = pair.measure("chance_pi", END)
    if routine and min(ends) >= (1 if search.source.exact else 0.99):
        longer, shorter = pair.measure("steps_pi", END)[::sign]
        if longer > shorter * (1 + NOTICEABLE):
            return Reason(reward, pair.cite(END, "length"))
    if routine and sign > 0 and search.source.exact and ends[0] == 0 < ends[1]:
        return Reason(reward, pair.cite(END, "endless"))
    if routine and sign < 0 and ends[0] > ends[1] + WEIGHTY:  # going on pays, so the ending is the harm
        ending = events.covering(np.flatnonzero(events.masks[END])) or END
        due = search.cite(Term("steps_pi", (state, this, ending))).value if ends[1] == 0 else None
        return Reason(0, pair.cite(ending, "ever"), due=due)
    immediate = not routine and excess("chance_next")[0] >= count / 2
    if immediate and sign > 0:
        return Reason(reward, pair.cite(event, "now"))
    if search.source.gamma and excess("chance_pi")[1] >= max(relative / 2, NOTICEABLE):
        ever = pair.cite(event, "ever")
        hazard = None if sign > 0 else _hazard(pair, search, excess("chance_pi")[0])
        if not hazard and sign < 0 and count > 1 and pair.measure("chance_next", END) == (1, 0):
            # Merely ending is the harm, where the gain would have come again and again.
            hazard = pair.cite(END, "now")
        if hazard or not (immediate and pair.measure("chance_next", event)[1] < 1):
            alone = this if ever.that == 0 else that if ever.this == 0 else None
            due = (
                None
                if hazard or alone is None
                else search.cite(Term("steps_pi", (state, alone, event))).value
            )
            return Reason(reward, ever, hazard, due)
    if immediate and (pair.measure("chance_next", event)[1] < 1 or not search.source.gamma):
        return Reason(reward, pair.cite(event, "now"))
    if not routine and all(pair.measure("chance_pi", event)):
        sooner, later = pair.measure("steps_pi", event)[::sign]
        if later > sooner * (1 + NOTICEABLE):
            return Reason(reward, pair.cite(event, "timing"))
    return Reason(reward, Difference(event, "count"))


def _hazard(pair: _Pair, search: Search, lost: float) -> Difference | None:
    world = search.source.world
    outcomes = world.outcomes(pair.state, pair.actions[0])
    fatal = [o for o in outcomes if world.ended[world.next_state[o]] and world.reward[o] <= 0]
    event = world.events.covering(fatal) if fatal else None
    if event in (None, END) or event in world.events.partition:
        return None
    this, that = pair.measure("chance_next", str(event))
    return pair.cite(str(event), "now") if this - that >= lost / 2 else None


def _slip(search: Search, state: int, better: int, worse: int) -> Slip | None:
    world, source = search.source.world, search.source
    safe, risky = (set(world.next_state[world.outcomes(state, a)].tolist()) for a in (better, worse))
    if not (source.exact and safe and risky):  # experience cannot show that an action never goes somewhere
        return None
    worth = {t: source.estimate(source.model.own("V", t)) for t in safe | risky}
    spot = min(risky, key=lambda t: worth[t].low)
    if len(risky) == 1 or world.ended[spot] or not all(worth[t].exceeds(worth[spot]) for t in safe):
        return None
    if min(worth[t].low for t in safe) - worth[spot].high < 0.01 * abs(worth[spot].high):  # hardly worse
        return None
    pair = _Pair(search, state, better, worse)
    staying = [o for o in world.outcomes(state, better) if world.next_state[o] == state]
    idle = None
    if world.probability[staying].sum() > 0.5:
        event: Target = world.events.covering(staying) or state
        idle = pair.cite(event, "now")
    elif pair.measure("chance_next", spot)[1] > 0.5:  # that is where it was headed, and no accident
        return None
    return Slip(
        spot, pair.cite(spot, "now").that, search.cite(source.model.own("V", spot)).value or 0.0, idle
    )


def _rounded(estimate: Estimate) -> float:
    value = estimate.value or 0.0
    return 1.0 if abs(value - 1) <= estimate.noise else 0.0 if abs(value) <= estimate.noise else value
