"""The question that would help the agent most, in English and in the syntax of a fact."""

import json
from dataclasses import dataclass

from ..errors import InputError
from ..language.rules import Kind
from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from ..reasoning.inquiry import most_helpful
from ..reasoning.landmarks import Landmarks
from ..reasoning.metacognition import ESTIMATING
from ..reasoning.proof import Proof
from ..reasoning.search import Search
from .words import Words


@dataclass(frozen=True)
class Query:
    text: str
    term: str  # as `eval` takes it, and as a fact begins
    estimate: Estimate  # the agent's own, so far

    def answered(self, value: float) -> str:
        """The fact to teach."""
        return f"{self.term} = {value}"

    def __str__(self) -> str:
        return self.text


def best_question(source: Source, state: object = None) -> Query | None:
    """For the choice of action in a state, or else for the agent's values as a whole. None if it is sure."""
    world = source.world
    s = None if state is None else world.states.find(state)
    if s is not None and world.ended[s]:
        raise InputError(f"The episode has ended in state {world.label(s)!r}, so there is nothing to ask.")
    found = None if source.exact else most_helpful(Search(source, Landmarks(source.model), ESTIMATING), s)
    return query(found, source) if found else None


def query(term: Term, source: Source) -> Query:
    signature, words = source.book.signatures[term.name, len(term.arguments)], Words(source, Proof())
    binding = dict(zip(signature.parameters, term.arguments, strict=True))
    kinds = dict(zip(signature.parameters, signature.kinds, strict=True))

    def typed(argument: int | str, kind: Kind) -> str:
        names = source.world.actions if kind == "action" else source.world.states
        return json.dumps(names.keys[argument] if isinstance(argument, int) else argument, ensure_ascii=False)

    formula, own = (
        f"{term.name}({', '.join(map(typed, term.arguments, signature.kinds))})",
        source.estimate(term),
    )
    first = f" and taking {words.numbered(term.arguments[1])} first" if signature.pairs else ""
    asked = words.fill(signature.gloss, binding, kinds, {}) if signature.gloss else formula
    belief = "I have no data, so it could be" if own.value is None else "I make it"
    text = f"Starting from {words.state(term.arguments[0])}{first}, what is {asked}? {belief} {words.estimate(own)}."
    return Query(text, formula, own)
