"""A justification in at most 120 words. What is worse, tied or unsure is said first."""

from collections.abc import Iterator

from ..primitives.intervals import Term
from ..reasoning.justify import Justification
from ..reasoning.landmarks import least_known
from ..world.events import END
from .outside import about_the_agent
from .reasons import because
from .rivals import details_of, gap_of, rivals
from .sentences import ESSENTIAL, EXTRA, GOING_ON, USEFUL, Sentence, choice, subject_of
from .way import passing, way_of
from .words import Words, listing, number

LIMIT = 120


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
        yield from about_the_agent(why, words)


def _good(why: Justification, words: Words) -> Iterator[Sentence]:
    subject, worth, outside = (
        subject_of(why, words),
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
    way = list(way_of(why, why.action, words, f"Choosing {words.action(why.action)}" if ambiguous else "It"))
    yield from way
    yield Sentence(EXTRA, passing(why, words) if way else "", why.passes)
    yield from rivals(why, words)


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
    subject = subject_of(why, words).replace("Action", "action", 1)
    yield Sentence(
        ESSENTIAL, f"I am not sure that {subject} is best: my data cannot separate it from {others}."
    )
    against = (
        ""
        if rival in untried
        else f", and {words.action(rival)} is worth {words.estimate(why.values[rival])}"
    )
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
    yield from rivals(why, words)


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
    subject, outside = subject_of(why, words), why.question.outside
    worth, whose = number(why.values[why.action].value), f"{choice(why, words)}, " * (own == why.own)
    yield Sentence(ESSENTIAL, f"{subject} is worse than {whose}{words.numbered(own)}{GOING_ON * outside}.")
    compared = [found for found in why.contrasts if why.versus in (found.better, found.worse)]
    for found in sorted(why.contrasts, key=lambda found: found.better != own):
        gap, told = number(found.gap), found in compared or not compared
        reasons, claim = (
            because([found], words, "it" if found.worse == why.action else words.action(found.worse))
            if told
            else "",
            gap_of(why, found),
        )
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
            yield from details_of(why, [found], words)
    if why.versus is None:
        told_of = why.action if outside else own
        chosen = "My choice" if whose and not outside else f"Choosing {words.action(told_of)}"
        yield from way_of(why, told_of, words, chosen, USEFUL if outside else EXTRA)
    elif not compared:
        same = "are worth the same" if words.source.exact else "are too close for my data to separate"
        yield Sentence(ESSENTIAL, f"{subject} and {words.numbered(why.versus)} {same}.")
