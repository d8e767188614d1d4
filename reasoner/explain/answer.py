"""The answer to "why?": English, rendered from a proof only once the checker has accepted it."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..files import printable
from ..primitives.intervals import Term
from ..primitives.source import Source
from ..reasoning.checker import check
from ..reasoning.contrast import Contrast
from ..reasoning.justify import Justification
from ..reasoning.landmarks import Landmarks
from ..reasoning.proof import Proof, Verdict
from ..world.events import END
from ..world.model import World
from ..world.names import numbers_in
from . import pictures
from .english import english, thin_data
from .sentences import Sentence
from .tree import Derivation
from .words import Words

WIDTH = 100


@dataclass(frozen=True, repr=False)
class Answer:
    sentences: list[Sentence]
    notes: list[str]
    why: Justification
    words: Words
    landmarks: Landmarks

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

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

    @property
    def alike(self) -> list[list[Contrast]]:
        """Rivals that lose by the same parts have the same derivation, so the first of each group stands for all."""
        groups: dict[object, list[Contrast]] = {}
        for found in self.why.contrasts:
            parts = [(event, f"{x:.6g}") for event, x in found.parts.items()]
            groups.setdefault((found.better, f"{found.gap:.6g}", *parts), []).append(found)
        return list(groups.values())

    @property
    def roots(self) -> list[Term]:
        """The claims that the derivation is told from."""
        proof, why = self.proof, self.why
        repeats = {why.question.about("gap", c.better, c.worse) for group in self.alike for c in group[1:]}
        roots = [
            t for t in proof.claims if proof.steps_for(t) and not proof.in_degree(t) and t not in repeats
        ]
        roots.sort(key=lambda term: term != why.question.term)
        return [*(roots or [why.question.term]), *filter(None, [why.passes])]

    @cached_property
    def tree(self) -> str:
        return Derivation(self.words).text(self.roots)

    @property
    def footer(self) -> str:
        world, state = self.words.world, self.why.state
        name = world.states.name(state)
        place = f"State {world.label(state)} is {name}. " if name and name != world.label(state) else ""
        return (
            f'{place}"Worth" is the expected total reward, each step counting {self.proof.gamma} times '
            f"as much as the one before. {self.words.source.provenance()}"
        )

    def html(self) -> str:
        """One page that needs nothing else."""
        return pictures.pages.page("answer", answer=self)

    def dot(self) -> str:
        """The proof, for Graphviz."""
        return pictures.proofs.dot(self)

    def svg(self) -> str:
        """The proof, drawn."""
        return pictures.pages.proof_svg(self)

    def latex(self) -> str:
        """The English and the derivation, for amsmath or MathJax."""
        return pictures.notation.derivation_latex(self)

    def _repr_html_(self) -> str:
        return pictures.pages.cell("answer", answer=self)

    _repr_latex_ = latex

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
        grid = pictures.terminal.drawn(self) if self.words.world.layout else ""
        parts = [textwrap.fill(self.text, WIDTH), grid, self.tree, textwrap.fill(self.footer, WIDTH)]
        return printable("\n\n".join(filter(None, parts)))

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
    return Answer(english(why, words, notes), [*notes, *source.notes], why, words, landmarks)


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
            if not event or not (
                event in (END, *world.vocabulary.events)
                or event in world.measures
                or _is_numbered(world, state)
            ):
                continue
            if landmarks.coincide(state, event, *origin):
                proof.names[state] = event
            elif (
                event in world.events.partition
                and world.events.reward(event) > 0
                and not world.states.name(state)
            ):
                proof.names[state] = f"{world.states.phrase(state)} (where {event} can be won)"


def _is_numbered(world: World, state: int) -> bool:
    return isinstance(key := world.label(state), int) or bool(numbers_in(key))
