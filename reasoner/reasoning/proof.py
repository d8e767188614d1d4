"""The proof graph: claims, the rule applications that support them, and primitive leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal

import networkx as nx

from ..language.rules import Template
from ..primitives.estimate import Estimate
from ..primitives.intervals import Term

Verdict = Literal["best", "tied", "worse", "unsure"]


@dataclass(frozen=True)
class Question:
    """An action in a state, both by position, and how it fares against the other actions."""

    state: int
    action: int
    verdict: Verdict
    outside: bool = False  # whether the agent is an outside policy, whose actions are valued by Q_pi

    @property
    def term(self) -> Term:
        return self.about("Q", self.action)

    def about(self, name: str, *actions: int) -> Term:
        return Term(name + "_pi" * self.outside, (self.state, *actions))


@dataclass(eq=False)
class Step:
    """One application of a rule: claim RELATION bound."""

    rule: str
    subject: str  # the call in the rule that the claim stands for
    binding: Mapping[str, Any]
    claim: Term
    relation: str
    bound: Estimate  # for ~=, with the tolerance already in its interval
    premises: tuple[Term, ...]
    tight: bool
    standing: str = "proved"  # of the rule: proved, or merely tested
    parts: Mapping[str, float | None] = field(default_factory=dict)  # of a bound that sums over events
    figures: Mapping[str, float | None] = field(default_factory=dict)  # that the rule's English quotes
    text: str = ""
    template: Template | None = None  # from which the text is rendered, once the step is checked

    @property
    def interval(self) -> tuple[float, float]:
        """Where this step puts the claim."""
        return (
            -inf if self.relation == "<=" else self.bound.low,
            inf if self.relation == ">=" else self.bound.high,
        )


class Proof(nx.DiGraph):
    """Edges run from a claim (a Term) to each Step that supports it, and from a step to its premises."""

    def __init__(self, *data: Any, gamma: float = 0.0, **attributes: Any) -> None:
        super().__init__(*data, **attributes)
        self.gamma = gamma
        self.question: Question | None = None
        self.observation: list[float] | None = None  # from which the rollouts behind it were run
        self.formulas: dict[str, str] = {}  # of the rules used
        self.names: dict[int, str] = {}  # what the English calls each state

    def claim(self, term: Term, estimate: Estimate) -> None:
        self.add_node(term, kind="claim", estimate=estimate)

    def support(self, step: Step, formula: str) -> None:
        self.add_node(step, kind="step", rule=step.rule)
        self.add_edges_from([(step.claim, step), *((step, premise) for premise in step.premises)])
        self.formulas[step.rule] = formula

    def estimate(self, term: Term) -> Estimate:
        estimate: Estimate = self._node[term]["estimate"]
        return estimate

    @property
    def claims(self) -> list[Term]:
        return [node for node in self if type(node) is Term]

    @property
    def steps(self) -> list[Step]:
        return [node for node in self if type(node) is Step]

    def steps_for(self, term: Term) -> list[Step]:
        return list(self._succ.get(term, ()))

    def to_json(self) -> dict[str, Any]:
        from .proof_file import to_json

        return to_json(self)
