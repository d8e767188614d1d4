"""A justification in at most 120 words. What is worse, tied or unsure is said first."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..primitives.intervals import Term
from ..primitives.sampled import SampledSource
from ..reasoning.contrast import Contrast
from ..reasoning.justify import Justification, route
from ..reasoning.landmarks import least_known
from ..world.events import END
from .reasons import because, clause, slipping
from .words import Words, listing, number, percent

LIMIT = 120
GOING_ON = ", if the agent goes on as it does"
ESSENTIAL, USEFUL, EXTRA = range(3)


class Sentence(NamedTuple):
    need: int
    text: str
    claim: Term | None = None  # what it rests on in the proof


def english(why: Justification, words: Words, notes: list[str]) -> list[Sentence]:
    sentences = [s._replace(claim=s.claim or why.question.term) for s in _sentences(why, words) if s.text]
    sentences += [Sentence(ESSENTIAL, note) for note in notes]
    # The least needed goes first, and of those the last.
    while len(sentences) > 1 and sum(len(sentence.text.split()) for sentence in sentences) > LIMIT:
        sentences.remove(max(reversed(sentences), key=lambda sentence: sentence.need))
    return [sentence._replace(text=" ".join(sentence.text.split()[:LIMIT])) for sentence in sentences]


def thin_data(why: Justification, words: Words) -> Iterator[str]:
    """Where the source of a table filled in what its data did not show."""
    world = words.world
    told = {why.action, why.own, why.optimal, *(a for c in why.contrasts for a in (c.better, c.worse))}
    if world.borrowed is not None and (
        thin := [
            words.action(a) for a in why.values if a in told and world.borrowed[world.pair(why.state, a)]
        ]
    ):
        names = listing(thin) if len(thin) < 3 else "several of these actions"
        yield f"The data is thin: the outcomes of {names} here are filled in from other actions."


def _sentences(why: Justification, words: Words) -> Iterator[Sentence]:
    outside = why.question.outside
    verdict, *rest = {"unsure": _unsure, "worse": _worse}.get(why.verdict, _good)(why, words)
    yield verdict
    if outside and words.source.exact and words.world.ended.any() and why.verdict != "worse":
        finishes = Term("chance_pi", (why.state, why.action, END))
        if not why.proof.estimate(finishes).value:
            yield Sentence(
                ESSENTIAL, f"After {words.action(why.action)}, the agent never finishes.", finishes
            )
    yield from rest
    if outside:
        yield from _about_the_agent(why, words)


def _subject(why: Justification, words: Words) -> str:
    """The action asked about, to open a sentence."""
    subject = words.numbered(why.action).replace("action", "Action", 1)
    return f"{subject}, {_choice(why, words)}," if why.question.outside and why.action == why.own else subject


def _choice(why: Justification, words: Words) -> str:
    if not why.question.outside:
        return "my choice"
    model = words.source.model
    wavers = model.policy[words.world.pair(why.state, why.own)] < 1 and not words.regional
    return "the agent's likeliest choice" if wavers else "the agent's choice"


def _good(why: Justification, words: Words) -> Iterator[Sentence]:
    subject, worth, outside = (
        _subject(why, words),
        words.estimate(why.values[why.action]),
        why.question.outside,
    )
    if len(why.values) == 1:
        yield Sentence(ESSENTIAL, f"{subject} is the only action here, and it is worth {worth}.")
    elif why.verdict == "best":
        lead = subject if outside else f"I took {words.numbered(why.action)} because it"
        yield Sentence(
            ESSENTIAL, f"{lead} is worth the most here: {worth} in expected reward{GOING_ON * outside}."
        )
    else:
        tie = f"ties for best with {listing([words.action(a) for a in why.close])}"
        if len(why.best) == len(why.values) > 2 and why.versus is None:
            tie = "ties with every other action"
        yield Sentence(ESSENTIAL, f"{subject} {tie}: each is worth {worth}{GOING_ON * outside}.")
        chosen = "it" if why.own == why.action else words.action(why.own)
        ground = "it is listed first" if why.own == min(why.best) else "it is ahead by a hair"
        yield Sentence(USEFUL, "" if outside else f"I take {chosen} only because {ground}.")
    ambiguous = why.verdict == "tied" and why.own != why.action
    way = list(_way(why, why.action, words, f"Choosing {words.action(why.action)}" if ambiguous else "It"))
    yield from way
    yield Sentence(EXTRA, _passing(why, words) if way else "", why.passes)
    yield from _rivals(why, words)


def _about_the_agent(why: Justification, words: Words) -> Iterator[Sentence]:
    """We cannot know an outside agent's motives: only what it does, and what that leads to."""
    outside, estimate = words.source.model.outside, why.proof.estimate
    assert outside
    if why.own != why.action and why.own not in (found.better for found in why.contrasts):
        yield Sentence(ESSENTIAL, f"{_choice(why, words).capitalize()} is {words.numbered(why.own)}.")
    if words.regional and why.values[why.action].value is not None:
        yield from _in_the_region(why, words)
    if outside.unvisited is not None and outside.unvisited[why.state]:
        yield Sentence(
            ESSENTIAL, "Its table is blank for this state, so it has probably never learned about it."
        )
    if why.optimal is not None:
        best, own = (number(estimate(Term("Q", (why.state, a))).value) for a in (why.optimal, why.own))
        yield Sentence(
            ESSENTIAL,
            f"An optimal agent would take {words.numbered(why.optimal)}, worth {best} with the best play "
            f"afterwards, against {own} for {words.action(why.own)}.",
            Term("Q", (why.state, why.optimal)),
        )


def _in_the_region(why: Justification, words: Words) -> Iterator[Sentence]:
    """What rollouts showed on average, even where single observations differ too much for a verdict."""
    assert isinstance(words.source, SampledSource)
    survey, known = words.source.survey, [q.value for q in why.values.values() if q.value is not None]
    if len(known) == len(why.values) and why.close and np.ptp(known) <= 0.002 * max(map(abs, known)):
        yield Sentence(
            USEFUL, "The choice hardly matters here: the agent fares about the same after any action."
        )
    if (region := why.state if survey.home is None else survey.home) < len(survey.regions):
        usual = int(survey.usual[region])
        habit = "usually takes" if usual == why.own else "more often takes"
        yield Sentence(
            EXTRA, f"The agent {habit} {words.action(usual)} in {survey.regions.describe(region)}."
        )
    if not why.close:
        return
    ends = {a: why.proof.estimate(Term("chance_pi", (why.state, a, END))).value for a in why.values}
    shares = [
        (a, p) for a, p in ends.items() if p is not None and a in (why.action, why.versus, *why.close[:1])
    ]
    event = words.world.events.covering(np.flatnonzero(words.world.events.masks[END])) or END
    if len(shares) > 1 and abs(shares[0][1] - shares[1][1]) >= 0.1:
        told = listing([f"about {percent(p)} after {words.action(a)}" for a, p in shares])
        yield Sentence(
            USEFUL,
            f"From here, the chance of {event} is {told}.",
            Term("chance_pi", (why.state, shares[0][0], END)),
        )


def _unsure(why: Justification, words: Words) -> Iterator[Sentence]:
    """What the data cannot separate, and what is missing."""
    value = why.values[why.action]
    untried = [a for a in (why.action, *why.close) if why.values[a].value is None]
    if value.value is None:
        lacking = "any action" if len(untried) == len(why.values) else words.numbered(why.action)
        yield Sentence(ESSENTIAL, f"I cannot say: I have no data on {lacking} in this state.")
        if why.question.outside and why.own == why.action:
            yield Sentence(ESSENTIAL, f"The agent takes {words.numbered(why.own)}.")
        yield Sentence(
            USEFUL, f"It could be worth anything from {number(value.low)} to {number(value.high)}."
        )
        return
    rival = why.versus if why.versus in why.close else max(why.close, key=lambda a: why.values[a].high)
    assert rival is not None
    others = listing([words.action(a) for a in why.close])
    subject = _subject(why, words).replace("Action", "action", 1)
    yield Sentence(
        ESSENTIAL, f"I am not sure that {subject} is best: my data cannot separate it from {others}."
    )
    against = "" if rival in untried else f", and {words.action(rival)} {words.estimate(why.values[rival])}"
    yield Sentence(ESSENTIAL, f"It is worth {words.estimate(value)}{against}.")
    if untried:
        yield Sentence(
            ESSENTIAL, f"I have never tried {listing(list(map(words.action, untried)), 'or')} here."
        )
    elif not words.world.reward.any():
        yield Sentence(ESSENTIAL, "I have never seen a reward.")
    elif not words.regional and (gap := _missing(why, rival, words)):
        yield Sentence(ESSENTIAL, gap)
    if why.own != why.action and not why.question.outside:
        yield Sentence(USEFUL, f"My best guess is {words.action(why.best[0])}.")
    yield from _rivals(why, words)


def _missing(why: Justification, rival: int, words: Words) -> str:
    thinnest = least_known(words.source.model, why.state, (why.action, rival))
    if not thinnest:
        return ""
    state, action, tries = thinnest
    place = "here" if state == why.state else f"in {words.state(state)}"
    if tries:
        return f"What would help most is more tries of {words.action(action)} {place}."
    return f"What would help most is to try {words.action(action)} {place}, which I have never done."


def _worse(why: Justification, words: Words) -> Iterator[Sentence]:
    own = next(found.better for found in reversed(why.contrasts) if found.worse == why.action)
    subject, outside = _subject(why, words), why.question.outside
    worth, whose = number(why.values[why.action].value), f"{_choice(why, words)}, " * (own == why.own)
    yield Sentence(ESSENTIAL, f"{subject} is worse than {whose}{words.numbered(own)}{GOING_ON * outside}.")
    compared = [found for found in why.contrasts if why.versus in (found.better, found.worse)]
    for found in sorted(why.contrasts, key=lambda found: found.better != own):
        gap, told = number(found.gap), found in compared or not compared
        reasons, claim = because([found], words) if told else "", _gap(why, found)
        if found.worse != why.action:
            rival = words.numbered(found.worse)
            yield Sentence(ESSENTIAL, f"Still, it beats {rival}, which is worth {gap} less{reasons}.", claim)
        elif found.better == own:
            best = number(why.values[own].value)
            both = f" ({worth} against {best})" * (worth != best)
            yield Sentence(ESSENTIAL, f"It is worth {gap} less{both}{reasons}.", claim)
        else:
            yield Sentence(
                ESSENTIAL, f"It is also worth {gap} less than {words.numbered(found.better)}{reasons}.", claim
            )
        if told:
            yield from _details(why, [found], words)
    if why.versus is None:
        told_of = why.action if outside else own
        chosen = "My choice" if whose and not outside else f"Choosing {words.action(told_of)}"
        yield from _way(why, told_of, words, chosen, USEFUL if outside else EXTRA)
    elif not compared:
        same = "are worth the same" if words.source.exact else "are too close for my data to separate"
        yield Sentence(ESSENTIAL, f"{subject} and {words.numbered(why.versus)} {same}.")


def _rivals(why: Justification, words: Words) -> Iterator[Sentence]:
    """Rivals that lose for the same reasons share a sentence."""
    alike = groupby(
        why.contrasts, key=lambda found: [clause(reason, words, True) for reason in found.reasons]
    )
    groups = [list(group) for _, group in alike]
    for rank, group in enumerate(groups[:2]):
        plural, last = len(group) > 1, why.values[group[-1].worse]
        # Only a few rivals are compared in detail, and others may be just as good as the last of them.
        compared = {found.worse for found in why.contrasts}
        more = why.versus is None and any(last.ties(v) for a, v in why.values.items() if a not in compared)
        names = listing([words.action(action) for action in sorted(found.worse for found in group)])
        gaps = " to ".join(dict.fromkeys(number(found.gap) for found in (group[0], group[-1])))
        if why.versus is not None:
            subject = words.numbered(why.versus).replace("action", "Action", 1)
        elif more:
            subject = f"Among the next best, {names}"
        elif len(group) == len(why.values) - len(why.best):
            subject = f"The other actions ({names})" if plural else f"The alternative ({names})"
        else:
            subject = f"The next best ({names})" if rank == 0 else f"After that, {names}"
        text = f"{subject} {'are' if plural else 'is'} worth {gaps} less{because(group, words)}."
        yield Sentence(EXTRA if rank else ESSENTIAL, text, _gap(why, group[0]))
        if rank == 0:
            details = list(_details(why, group, words))
            yield from details
            if details:
                return


def _gap(why: Justification, found: Contrast) -> Term:
    return why.question.about("gap", found.better, found.worse)


def _details(why: Justification, group: list[Contrast], words: Words) -> Iterator[Sentence]:
    """What holds of every action in a group: a point in its favour, and where it can slip to."""
    first, better = group[0], words.action(group[0].better)
    if first.slip and all(found.slip and found.slip.state == first.slip.state for found in group):
        risk = Term("chance_next", (why.state, first.worse, first.slip.state))
        yield Sentence(USEFUL, slipping(first.slip, better, words, plural=len(group) > 1), risk)
    objections = {found.objection and clause(found.objection, words, plural=False) for found in group}
    if first.objection and len(objections) == 1:
        ground = "after discounting that" if (first.objection.due or 1) > 1 else "that"
        yield Sentence(
            USEFUL,
            f"It is true that {better} {objections.pop()}, but {ground} matters less.",
            _gap(why, first),
        )


def _passing(why: Justification, words: Words) -> str:
    """Why a place is worth naming. Something that happens, such as a pickup, speaks for itself."""
    share = (why.passes and why.proof.estimate(why.passes).value) or 0
    if (
        not why.passes
        or share <= 0.5
        or (place := words.state(why.passes.arguments[2])) in words.world.events.masks
    ):
        return ""
    place = "that bottleneck" if place.startswith("a bottleneck") else place
    return (
        f"All successful routes pass {place}."
        if share > 1 - 1e-9
        else f"Most successful routes pass {place} ({percent(share)})."
    )


def told_route(why: Justification, action: int, words: Words) -> str:
    return " ".join(sentence.text for sentence in _way(why, action, words))


def _way(
    why: Justification, action: int, words: Words, subject: str = "It", need: int = USEFUL
) -> Iterator[Sentence]:
    """The English of the rule that accounts for an action's worth by a landmark, and the landmarks after it."""
    legs = list(route(why.proof, why.question.about("Q", action)))
    if not legs:
        return
    first = legs[0][0]
    yield Sentence(
        need, subject + first.text[2:] if first.text.startswith("It ") else first.text, first.claim
    )
    names = dict.fromkeys(words.state(landmark) for _, landmark in legs)
    further = [
        name
        for name in list(names)[1:]
        if name in words.world.events.masks or name in words.world.states.given.values()
    ]
    sure = "comes" if words.world.deterministic else "it heads for"
    if further:
        yield Sentence(need, f"Then {sure} {', and then '.join(further)}.", legs[1][0].claim)
