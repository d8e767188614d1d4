"""REASON_TO, as in the paper's Algorithm Sketch 1, recording a proof as it goes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from .application import Application
from .proof import Proof, Step


@dataclass(frozen=True, kw_only=True)
class Budget:
    applications: int = 500  # of rules, tried or used
    depth: int = 4


class Stop(Enum):
    """Why reasoning about a claim ended."""

    CONFIDENT = "it was confident"
    EXHAUSTED = "no further rule applied"
    DEPTH = "the budget of depth was spent"
    APPLICATIONS = "the budget of rule applications was spent"


class Prior(Protocol):
    """Which states are worth trying as landmarks, the likeliest first."""

    def landmarks(self, state: int, action: int | None) -> Sequence[int]:
        """Those that would mean something to a reader."""

    def waypoints(self, state: int, action: int | None) -> Sequence[int]:
        """Any that lie on the way."""

    def goal(self, state: int, action: int | None) -> int | None:
        """The state that successful routes most likely end in."""


@dataclass(frozen=True, kw_only=True)
class Metacognition:
    confident: Callable[[Term, Estimate, "Search"], bool]
    generate: Callable[[Term, "Search"], Iterable[Application]]
    resolve: Callable[[Estimate, list[Step], "Search"], tuple[Estimate, list[Step]]]


@dataclass
class Search:
    source: Source
    prior: Prior
    mind: Metacognition
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        self.proof = Proof(gamma=self.source.gamma)
        self.open: list[Term] = []  # the claims being reasoned to, which no step may rest on
        self.spent = 0
        self.stops: dict[Term, Stop] = {}

    def spend(self) -> bool:
        """Pay for one rule application, if the budget allows."""
        self.spent += 1
        return self.spent <= self.budget.applications

    def cite(self, term: Term) -> Estimate:
        """A term's estimate, entered as a leaf if the proof does not hold it yet."""
        if term not in self.proof:
            self.proof.claim(term, self.source.estimate(term))
        return self.proof.estimate(term)

    def record(self, step: Step, application: Application) -> None:
        """Enter a step, with the figures that its English quotes and the leaves behind them."""
        if template := application.template():
            figures = {slot.text: slot.formula for slot in template.figures}
            step.figures = {text: self.source.evaluate(f, step.binding).value for text, f in figures.items()}
            quoted = application.terms(*figures.values())
            cited = [
                term for term in quoted if term not in (*self.open, *step.premises) and self._exists(term)
            ]
            step.premises += tuple(cited)
            step.template = template
        for premise in step.premises:
            self.cite(premise)
        self.proof.support(step, application.form.rule.text)

    def _exists(self, term: Term) -> bool:
        pairs = self.source.book.signatures[term.name, len(term.arguments)].pairs
        return all(term.arguments[a] in self.source.world.available(term.arguments[s]) for s, a in pairs)


def reason_to(prim: Term, search: Search) -> Estimate:
    if prim in search.proof:
        return search.proof.estimate(prim)
    own, mind = search.source.estimate(prim), search.mind
    confident = mind.confident(prim, own, search)
    if confident or len(search.open) >= search.budget.depth:
        search.stops[prim] = Stop.CONFIDENT if confident else Stop.DEPTH
        search.proof.claim(prim, own)
        return own

    search.open.append(prim)
    estimates: dict[Step, Application] = {}
    for application in mind.generate(prim, search):
        if not set(search.open).isdisjoint(application.premises):
            continue
        if not search.spend():
            break
        if step := application.step(lambda premise: reason_to(premise, search)):
            estimates[step] = application
    estimate, kept = mind.resolve(own, list(estimates), search)
    search.proof.claim(prim, estimate)
    for step in kept:
        search.record(step, estimates[step])
    search.open.pop()
    search.stops[prim] = Stop.APPLICATIONS if search.spent > search.budget.applications else Stop.EXHAUSTED
    return estimate
