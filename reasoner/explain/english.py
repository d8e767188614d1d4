"""A justification in at most 120 words. What is worse, tied or unsure is said first."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..primitives.intervals import Term
from ..reasoning.contrast import Contrast
from ..reasoning.justify import Justification
from ..reasoning.landmarks import least_known
from .reasons import because, clause, slipping
from .words import Words, listing, number, percent

LIMIT = 120
ESSENTIAL, USEFUL, EXTRA = range(3)


class Sentence(NamedTuple):
    need: int
    text: str


def english(why: Justification, words: Words, notes: list[str]) -> str:
    sentences = [*_sentences(why, words), *(Sentence(ESSENTIAL, note) for note in notes)]
    sentences = [sentence for sentence in sentences if sentence.text]
    # The least needed goes first, and of those the last.
    while len(sentences) > 1 and sum(len(sentence.text.split()) for sentence in sentences) > LIMIT:
        sentences.remove(max(reversed(sentences), key=lambda sentence: sentence.need))
    return " ".join(" ".join(sentence.text for sentence in sentences).split()[:LIMIT])


def _sentences(why: Justification, words: Words) -> Iterator[Sentence]:
    action, worth = words.numbered(why.action), words.estimate(why.values[why.action])
    subject, own = action.replace("action", "Action", 1), why.best[0]
    others = listing([words.action(a) for a in why.close])
    if why.verdict == "unsure":
        yield from _unsure(why, words)
        return
    if why.verdict == "worse":
        yield from _worse(why, words, subject)
        return
    if len(why.values) == 1:
        yield Sentence(ESSENTIAL, f"{subject} is the only action here, and it is worth {worth}.")
    elif why.verdict == "best":
        yield Sentence(
            ESSENTIAL, f"I took {action} because it is worth the most here: {worth} in expected reward."
        )
    else:
        tie = f"ties for best with {others}: each is worth {worth}"
        if len(why.best) == len(why.values) > 2 and why.versus is None:
            tie = f"ties with every other action: each is worth {worth}"
        chosen = "it" if own == why.action else words.action(own)
        yield Sentence(ESSENTIAL, f"{subject} {tie}.")
        ground = "it is listed first" if own == min(why.best) else "it is ahead by a hair"
        yield Sentence(USEFUL, f"I take {chosen} only because {ground}.")
    route = _route(why, why.action)
    if why.verdict == "tied" and own != why.action and route.startswith("It "):  # "it" would be ambiguous
        route = f"Choosing {words.action(why.action)} {route[3:]}"
    yield Sentence(USEFUL, route)
    yield Sentence(EXTRA, _passing(why, words) if route else "")
    yield from _rivals(why, words)


def _unsure(why: Justification, words: Words) -> Iterator[Sentence]:
    """What the data cannot separate, and what is missing."""
    value = why.values[why.action]
    untried = [a for a in (why.action, *why.close) if why.values[a].value is None]
    if value.value is None:
        lacking = "any action" if len(untried) == len(why.values) else words.numbered(why.action)
        yield Sentence(ESSENTIAL, f"I cannot say: I have no data on {lacking} in this state.")
        yield Sentence(
            USEFUL, f"It could be worth anything from {number(value.low)} to {number(value.high)}."
        )
        return
    rival = why.versus if why.versus in why.close else max(why.close, key=lambda a: why.values[a].high)
    assert rival is not None
    others = listing([words.action(a) for a in why.close])
    yield Sentence(
        ESSENTIAL,
        f"I am not sure that {words.numbered(why.action)} is best: my data cannot separate it from {others}.",
    )
    against = "" if rival in untried else f", and {words.action(rival)} {words.estimate(why.values[rival])}"
    yield Sentence(ESSENTIAL, f"It is worth {words.estimate(value)}{against}.")
    if untried:
        yield Sentence(
            ESSENTIAL, f"I have never tried {listing(list(map(words.action, untried)), 'or')} here."
        )
    elif not words.world.reward.any():
        yield Sentence(ESSENTIAL, "I have never seen a reward.")
    elif gap := _missing(why, rival, words):
        yield Sentence(ESSENTIAL, gap)
    if why.best[0] != why.action:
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


def _worse(why: Justification, words: Words, subject: str) -> Iterator[Sentence]:
    own = next(found.better for found in reversed(why.contrasts) if found.worse == why.action)
    worth, whose = number(why.values[why.action].value), "my choice, " * (own == why.best[0])
    yield Sentence(ESSENTIAL, f"{subject} is worse than {whose}{words.numbered(own)}.")
    compared = [found for found in why.contrasts if why.versus in (found.better, found.worse)]
    for found in sorted(why.contrasts, key=lambda found: found.better != own):
        gap, told = number(found.gap), found in compared or not compared
        reasons = because([found], words) if told else ""
        if found.worse != why.action:
            rival = words.numbered(found.worse)
            yield Sentence(ESSENTIAL, f"Still, it beats {rival}, which is worth {gap} less{reasons}.")
        elif found.better == own:
            best = number(why.values[own].value)
            both = f" ({worth} against {best})" * (worth != best)
            yield Sentence(ESSENTIAL, f"It is worth {gap} less{both}{reasons}.")
        else:
            yield Sentence(
                ESSENTIAL, f"It is also worth {gap} less than {words.numbered(found.better)}{reasons}."
            )
        if told:
            yield from _details([found], words)
    if why.versus is None:
        route = _route(why, own)
        yield Sentence(EXTRA, f"My choice {route[3:]}" if route.startswith("It ") and whose else route)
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
        yield Sentence(EXTRA if rank else ESSENTIAL, text)
        if rank == 0:
            details = list(_details(group, words))
            yield from details
            if details:
                return


def _details(group: list[Contrast], words: Words) -> Iterator[Sentence]:
    """What holds of every action in a group: a point in its favour, and where it can slip to."""
    first, better = group[0], words.action(group[0].better)
    if first.slip and all(found.slip and found.slip.state == first.slip.state for found in group):
        yield Sentence(USEFUL, slipping(first.slip, better, words, plural=len(group) > 1))
    objections = {found.objection and clause(found.objection, words, plural=False) for found in group}
    if first.objection and len(objections) == 1:
        ground = "after discounting that" if (first.objection.due or 1) > 1 else "that"
        yield Sentence(USEFUL, f"It is true that {better} {objections.pop()}, but {ground} matters less.")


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
        f"All my successful routes pass {place}."
        if share > 1 - 1e-9
        else f"Most of my successful routes pass {place} ({percent(share)})."
    )


def _route(why: Justification, action: int) -> str:
    """The English of the rule that accounts for an action's worth, if it tells of a landmark."""
    steps = why.proof.steps_for(Term("Q", (why.state, action)))
    telling = (step for step in steps if step.tight and len(step.binding) > 2 and not step.parts)
    return next((step.text for step in telling if step.text), "")
