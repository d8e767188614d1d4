"""What more there is to say of an outside agent."""

from collections.abc import Iterator

import numpy as np

from ..primitives.intervals import Term
from ..primitives.sampled import SampledSource
from ..reasoning.justify import Justification
from ..world.events import END
from .sentences import ESSENTIAL, EXTRA, USEFUL, Sentence, choice
from .words import Words, listing, number, percent


def about_the_agent(why: Justification, words: Words) -> Iterator[Sentence]:
    """We cannot know an outside agent's motives: only what it does, and what that leads to."""
    outside, estimate = words.source.model.outside, why.proof.estimate
    assert outside
    if why.own != why.action and why.own not in (found.better for found in why.contrasts):
        yield Sentence(ESSENTIAL, f"{choice(why, words).capitalize()} is {words.numbered(why.own)}.")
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
    if (due := Term("steps_pi", (why.state, why.action, END))) in why.proof and set(ends.values()) == {1}:
        when = words.steps(why.proof.estimate(due).value or 0)
        yield Sentence(
            USEFUL, f"Every action leads to {event}: after {words.action(why.action)}, in {when}.", due
        )
    elif len(shares) > 1 and abs(shares[0][1] - shares[1][1]) >= 0.1:
        told = listing([f"about {percent(p)} after {words.action(a)}" for a, p in shares])
        yield Sentence(
            USEFUL,
            f"From here, the chance of {event} is {told}.",
            Term("chance_pi", (why.state, shares[0][0], END)),
        )
