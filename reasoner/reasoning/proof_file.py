"""Proofs as versioned JSON. docs/formats.md describes the fields."""

from dataclasses import asdict
from math import inf
from typing import Any, Literal

from msgspec import Struct

from ..errors import InputError, ProofError
from ..files import conform
from ..primitives.estimate import Estimate, Provenance
from ..primitives.intervals import Term
from .proof import Proof, Question, Step, Verdict

FORMAT, VERSION = "reasoner-proof", 1


class _Number(Struct, forbid_unknown_fields=True):
    value: float | None
    low: float | None
    high: float | None
    source: Provenance

    @property
    def estimate(self) -> Estimate:
        low, high = -inf if self.low is None else self.low, inf if self.high is None else self.high
        return Estimate(self.value, low, high, self.source)


class _Question(Struct, forbid_unknown_fields=True):
    about: str
    state: int
    action: int
    verdict: Verdict
    outside: bool


class _Claim(_Number):
    about: str
    primitive: str
    arguments: list[int | str]


class _Step(_Number):
    rule: str
    subject: str
    binding: dict[str, int | str | tuple[str, ...]]
    claim: int
    relation: Literal[">=", "<=", "==", "~="]
    premises: list[int]
    tight: bool
    standing: Literal["proved", "tested"]
    parts: dict[str, float | None]
    figures: dict[str, float | None]
    text: str


class _File(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    gamma: float
    question: _Question | None
    claims: list[_Claim]
    steps: list[_Step]
    rules: dict[str, str]
    names: dict[str, str]
    observation: list[float] | None = None


def to_json(proof: Proof) -> dict[str, Any]:
    index = {term: position for position, term in enumerate(proof.claims)}
    return {
        "format": FORMAT,
        "version": VERSION,
        "gamma": proof.gamma,
        "question": proof.question and {"about": str(proof.question.term), **asdict(proof.question)},
        "claims": [
            {
                "about": str(term),
                "primitive": term.name,
                "arguments": list(term.arguments),
                **proof.estimate(term).to_json(),
            }
            for term in index
        ],
        "steps": [
            {
                "rule": step.rule,
                "subject": step.subject,
                "binding": {
                    name: list(to) if isinstance(to, tuple) else to for name, to in step.binding.items()
                },
                "claim": index[step.claim],
                "relation": step.relation,
                **step.bound.to_json(),
                "premises": [index[premise] for premise in step.premises],
                "tight": step.tight,
                "standing": step.standing,
                "parts": dict(step.parts),
                "figures": dict(step.figures),
                "text": step.text,
            }
            for step in proof.steps
        ],
        "rules": dict(proof.formulas),
        "names": {str(state): name for state, name in proof.names.items()},
        **({"observation": proof.observation} if proof.observation else {}),
    }


def from_json(data: object, origin: str = "The proof") -> Proof:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{origin} is not a proof. Save one with 'reasoner why ... --proof FILE'.")
    if data.get("version") != VERSION:
        raise InputError(
            f"{origin} has format version {data.get('version')!r}, and this release reads {VERSION}."
        )
    file = conform(data, _File, origin)
    proof = Proof(gamma=file.gamma)
    proof.observation = file.observation
    if asked := file.question:
        proof.question = Question(asked.state, asked.action, asked.verdict, asked.outside)
        _require_agreement(asked.about, proof.question.term)
    proof.names = {
        int(state): name for state, name in file.names.items() if state.isascii() and state.isdigit()
    }
    terms = dict(enumerate(Term(claim.primitive, tuple(claim.arguments)) for claim in file.claims))
    if len(set(terms.values())) < len(terms):
        raise ProofError("Two claims are about the same thing.")
    for term, claim in zip(terms.values(), file.claims, strict=True):
        _require_agreement(claim.about, term)
        proof.claim(term, claim.estimate)
    for saved in file.steps:
        if not terms.keys() >= {saved.claim, *saved.premises}:
            raise ProofError(f"A step by {saved.rule} refers to a claim that is not in the proof.")
        premises = tuple(terms[premise] for premise in saved.premises)
        kept = "rule", "subject", "binding", "relation", "tight", "standing", "parts", "figures", "text"
        fields = {name: getattr(saved, name) for name in kept}
        step = Step(claim=terms[saved.claim], bound=saved.estimate, premises=premises, **fields)
        proof.support(step, file.rules.get(saved.rule, ""))
    if unused := file.rules.keys() - proof.formulas.keys():
        raise ProofError(f"No step uses the rule {min(unused)}, so some are missing.")
    return proof


def _require_agreement(about: str, term: Term) -> None:
    """What a reader sees must be what the checker checks."""
    if about != str(term):
        raise ProofError(f"The entry about {about} holds {term}.")
