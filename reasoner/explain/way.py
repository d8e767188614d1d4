"""What an action leads to, told by its landmarks."""

from collections.abc import Iterator

from ..reasoning.justify import Justification, route
from .sentences import USEFUL, Sentence
from .words import Words, percent


def told_route(why: Justification, action: int, words: Words) -> str:
    return " ".join(sentence.text for sentence in way_of(why, action, words))


def way_of(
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


def passing(why: Justification, words: Words) -> str:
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
