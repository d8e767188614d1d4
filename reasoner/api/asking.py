"""Questions in English, each answered by the call that it stands for."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..explain import replies
from ..explain.answer import WIDTH, Answer
from ..explain.habits import Description
from ..explain.reader import Reader
from ..explain.reading import Reading
from ..explain.words import Words
from ..files import printable
from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..reasoning.metacognition import ESTIMATING
from ..reasoning.proof import Proof
from ..reasoning.search import Search, reason_to
from ..world.names import Key
from .subject import Subject

if TYPE_CHECKING:
    from .questions import Reasoner


@dataclass(frozen=True, repr=False)
class Reply:
    text: str
    data: Mapping[str, Any]  # as the command that the question stands for gives it
    body: str  # the text as it is printed, with any derivation
    answer: Answer | None = None  # of `why`, where the reply rests on one
    passed: bool = True  # False for a rule that did not pass
    question: Mapping[str, Any] = field(default_factory=dict)  # what it was read as

    def to_json(self) -> Any:
        data = {**self.data, "text": self.text, "question": dict(self.question)}
        return [data] if self.question["kind"] == "rule" else data  # `validate` gives a list

    @property
    def brief(self) -> str:
        """Without the derivation."""
        return str(replace(self, body=_paragraphs(self.text, self.answer.footer)) if self.answer else self)

    def __str__(self) -> str:
        return printable(f"{self.question['text']}\n\n{self.body}")

    __repr__ = __str__


def ask(reasoner: "Reasoner", text: str, state: object = None) -> Reply:
    if not isinstance(text, str):
        raise InputError(f"A question is text, not {text!r:.60}.")
    reading = Reader(reasoner.world, partial(state_key, reasoner)).read(text)
    stateless = ("when", "critical", "rule", "eval", *["curious"] * (state is None))
    if reading.state is None and reading.kind not in stateless:
        reading = replace(reading, state=state_key(reasoner, state))
    return replace(_reply(reasoner, reading), question=reading.to_json(reasoner.world))


def state_key(subject: Subject, given: object) -> Key:
    """A state's label, or an observation as text. With none given, the one in which episodes start."""
    world = subject.world
    if subject.survey and (observation := subject.survey.observation(given)) is not None:
        return json.dumps(observation.tolist())
    if given is not None:
        return world.label(world.states.find(given))
    if len(starts := np.flatnonzero(world.start)) > 1 or subject.survey:
        raise InputError(
            "Episodes here start in many states, so say which state you mean: "
            f'give --state, or end the question with "in state {world.states.number(int(starts[0]))}".'
        )
    return world.label(int(starts[0]))


def _reply(reasoner: "Reasoner", reading: Reading) -> Reply:
    keys = reasoner.world.actions.keys
    action, versus = (None if a is None else keys[a] for a in (reading.action, reading.versus))
    match reading.kind:
        case "when":
            return _described(reasoner.when(action))
        case "flip":
            return _described(reasoner.flip(reading.state, action))
        case "critical":
            return _described(reasoner.critical())
        case "curious":
            return _curious(reasoner, reading)
        case "rule":
            return _rule(reasoner, reading)
        case "eval":
            value = reasoner.eval(reading.formula or "")
            return _valued(reasoner, value, [f"{reading.formula} = {value}."])
        case "value" | "chance" | "steps":
            return _quantity(reasoner, reading)
    return _explained(reasoner, reading, reasoner.why(reading.state, action, versus=versus))


def _explained(reasoner: "Reasoner", reading: Reading, answer: Answer) -> Reply:
    data, why = answer.to_json(), answer.why
    if reading.kind in ("why", "why_not"):
        return Reply(answer.text, data, str(answer), answer)
    subject = reasoner.at(reading.state)[0]
    estimate = partial(_estimate, subject)
    match reading.kind:
        case "choice":
            sentences = replies.choice(answer)
        case "sure":
            sentences = replies.sureness(answer)
        case "what_if":
            sentences = replies.consequences(answer, estimate)
        case _:
            places = replies.landmarks(answer, subject.landmarks.goal(why.state, why.own))
            data["landmarks"] = list(map(subject.world.states.number, places))
            sentences = replies.heading(answer, places, estimate)
    text = " ".join([*sentences, *(note for note in answer.notes if note not in subject.source.notes)])
    return Reply(text, data, _paragraphs(text, answer.footer), answer)


def _quantity(reasoner: "Reasoner", reading: Reading) -> Reply:
    if reasoner.survey or reading.kind != "value":
        subject, s = reasoner.at(reading.state)
    else:  # an end state has a value too
        subject, s = reasoner, reasoner.world.states.find(reading.state)
    words, estimate = Words(subject.source, Proof()), partial(_estimate, subject)
    if (target := reading.target) is None:
        term = subject.source.model.own("V", s)
        return _valued(subject, estimate(term), replies.worth(term, words, estimate))
    if isinstance(target, int):
        target = subject.world.states.find(reasoner.world.label(target))
    first = () if reading.action is None else (reading.action,)
    term = Term(f"{reading.kind}_pi", (s, *first, target))
    return _valued(subject, estimate(term), replies.prospect(term, words, estimate))


def _curious(reasoner: "Reasoner", reading: Reading) -> Reply:
    state = None if reading.state is None else reasoner.world.label(reasoner.acting(reading.state))
    query, lead = reasoner.question(state), ""
    if not query and state is not None:
        query, lead = reasoner.question(), "Nothing about the choice here. "
    if query:
        text = f"{lead}{query.text} Tell me as a fact: {query.term} = NUMBER."
    else:
        text = "Nothing: this world is known exactly." if reasoner.source.exact else "No one fact would help."
    data = {"term": query and query.term, "estimate": query and query.estimate.to_json()}
    return Reply(text, data, _paragraphs(text, reasoner.source.provenance()))


def _rule(reasoner: "Reasoner", reading: Reading) -> Reply:
    """A rule claims every world, unless it names this one's states or the question says otherwise."""
    from .rules import validate, with_names

    formula = with_names(reading.formula or "", reasoner)
    local = reading.in_world or reasoner.rules.statement(formula, formula, constants=True).constants
    report = validate(formula, within=reasoner if local else None, rules=reasoner.rules)
    return Reply(str(report), report.to_json(), str(report), passed=report.passed)


def _estimate(subject: Subject, term: Term) -> Estimate:
    return reason_to(term, Search(subject.source, subject.landmarks, ESTIMATING, subject.budget))


def _valued(subject: Subject, value: Estimate, sentences: Iterable[str]) -> Reply:
    text, source = " ".join(sentences), subject.source
    data = {**value.to_json(), "gamma": subject.gamma, "notes": source.notes}
    return Reply(text, data, _paragraphs(text, source.provenance()))


def _described(found: Description) -> Reply:
    return Reply(found.text, found.to_json(), str(found))


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(textwrap.fill(text, WIDTH) for text in texts)
