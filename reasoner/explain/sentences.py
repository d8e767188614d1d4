"""The sentences of an answer, and how they refer to the agent."""

from typing import NamedTuple

from ..primitives.intervals import Term
from ..reasoning.justify import Justification
from .words import Words

GOING_ON = ", if the agent goes on as it does"
ESSENTIAL, USEFUL, EXTRA = range(3)


class Sentence(NamedTuple):
    need: int
    text: str
    claim: Term | None = None  # what it rests on in the proof


def subject_of(why: Justification, words: Words) -> str:
    """The action asked about, to open a sentence."""
    subject = words.numbered(why.action).replace("action", "Action", 1)
    return f"{subject}, {choice(why, words)}," if why.question.outside and why.action == why.own else subject


def choice(why: Justification, words: Words) -> str:
    if not why.question.outside:
        return "my choice"
    return "the agent's likeliest choice" if words.wavers(why.state, why.own) else "the agent's choice"
