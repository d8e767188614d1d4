"""The answer to "why?": English, rendered from a proof only once the checker has accepted it."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..files import printable
from ..primitives.source import Source
from ..reasoning.checker import check
from ..reasoning.justify import Justification
from ..reasoning.landmarks import Landmarks
from ..reasoning.proof import Proof, Verdict
from ..world.model import World
from .english import english, thin_data
from .tree import Derivation
from .words import Words

WIDTH = 100


@dataclass(frozen=True, repr=False)
class Answer:
    text: str
    notes: list[str]
    why: Justification
    words: Words

    @property
    def verdict(self) -> Verdict:
        return self.why.verdict

    @property
    def proof(self) -> Proof:
        return self.why.proof

    @property
    def action(self) -> int:
        return self.words.world.actions.number(self.why.action)

    @property
    def optimal_action(self) -> int | None:
        """What an optimal agent would do here instead, if that surely differs from an outside agent's choice."""
        return None if self.why.optimal is None else self.words.world.actions.number(self.why.optimal)

    @property
    def values(self) -> list[dict[str, Any]]:
        return list(summary(self.proof, self.words.world)["values"])

    @property
    def comparisons(self) -> list[dict[str, Any]]:
        """For each pair of actions compared, the gap and the reasons that sum to it."""
        number = self.words.world.actions.number
        return [
            {
                "better": number(found.better),
                "worse": number(found.worse),
                "gap": found.gap,
                "reasons": found.parts,
            }
            for found in self.why.contrasts
        ]

    @cached_property
    def tree(self) -> str:
        proof, why = self.proof, self.why
        # Rivals that lose by the same parts have the same derivation, so one stands for all.
        distinct = {
            tuple(f"{x:.6g}" for x in found.parts.values()): found for found in reversed(why.contrasts)
        }
        repeats = {
            why.question.about("gap", c.better, c.worse) for c in why.contrasts if c not in distinct.values()
        }
        roots = [
            t for t in proof.claims if proof.steps_for(t) and not proof.in_degree(t) and t not in repeats
        ]
        roots = roots or [why.question.term]
        return Derivation(self.words).text([*roots, *filter(None, [why.passes])])

    def to_json(self) -> dict[str, Any]:
        return {
            **summary(self.proof, self.words.world),
            "comparisons": self.comparisons,
            "optimal_action": self.optimal_action,
            "text": self.text,
            "notes": self.notes,
            "proof": self.proof.to_json(),
        }

    def __str__(self) -> str:
        world, state = self.words.world, self.why.state
        name = world.states.name(state)
        place = f"State {world.label(state)} is {name}. " if name and name != world.label(state) else ""
        footer = (
            f'{place}"Worth" is the expected total reward, each step counting {self.proof.gamma} times '
            f"as much as the one before. {self.words.source.provenance()}"
        )
        return printable(
            "\n\n".join([textwrap.fill(self.text, WIDTH), self.tree, textwrap.fill(footer, WIDTH)])
        )

    __repr__ = __str__


def summary(proof: Proof, world: World) -> dict[str, Any]:
    """What a proof shows, in the world's own numbers."""
    if not (asked := proof.question):
        return {}
    actions = world.actions
    values = {a: proof.estimate(asked.about("Q", a)).to_json() for a in world.available(asked.state)}
    return {
        "state": world.states.number(asked.state),
        "action": actions.number(asked.action),
        "verdict": asked.verdict,
        "gamma": proof.gamma,
        "values": [{"action": actions.number(a), "name": actions.phrase(a), **q} for a, q in values.items()],
    }


def explain(why: Justification, source: Source, landmarks: Landmarks) -> Answer:
    check(why.proof, source)
    words = Words(source, why.proof)
    _name_landmarks(why.proof, source, landmarks)
    for step in why.proof.steps:
        step.text = words.caption(step)
    notes = list(thin_data(why, words))
    if not source.exact:
        notes.append("These are estimates from experience.")
    elif not source.world.reachable[why.state]:
        notes.append("Note that this state is unreachable from the start.")
    return Answer(english(why, words, notes), [*notes, *source.notes], why, words)


def _name_landmarks(proof: Proof, source: Source, landmarks: Landmarks) -> None:
    """A landmark without a name of its own is called after what happens on arriving there."""
    world = source.world
    for step in proof.steps:
        signature, here = (
            source.book.signatures[step.claim.name, len(step.claim.arguments)],
            step.claim.arguments,
        )
        for variable, kind in source.book.rules[step.rule].variables.items():
            state = step.binding[variable]
            if kind != "state" or state in here[:1] or state in world.states.given or state in proof.names:
                continue
            origin = here[0], here[1] if (0, 1) in signature.pairs else None
            passage = landmarks.passage(*origin)
            event = passage.entrances.get(state)
            if state == passage.bottleneck:
                proof.names[state] = f"a bottleneck ({world.states.phrase(state)})"
            if not event or not (event in world.vocabulary.events or isinstance(world.label(state), int)):
                continue
            if landmarks.coincide(state, event, *origin):
                proof.names[state] = event
            elif (
                event in world.events.partition
                and world.events.reward(event) > 0
                and not world.states.name(state)
            ):
                proof.names[state] = f"{world.states.phrase(state)} (where {event} can be won)"
