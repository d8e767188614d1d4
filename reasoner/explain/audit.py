"""An audit: findings, each of which costs return, and notes, which cost none."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..files import printable
from ..primitives.estimate import Estimate
from ..primitives.source import Source
from ..reasoning import faults
from ..reasoning.proof import Proof
from . import pictures
from .answer import WIDTH, Answer
from .habits import place
from .reasons import because
from .way import told_route
from .words import Words, listing, number, percent

Kind = Literal["better route", "loop", "one action"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    state: int
    action: int
    better: int
    cost: float
    text: str
    answer: Answer = field(repr=False)  # which compares the two actions in full

    @property
    def proof(self) -> Proof:
        return self.answer.proof

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "answer"} | {
            "proof": self.proof.to_json()
        }


@dataclass(frozen=True, repr=False)
class Audit:
    """`value` and `optimal` are from the start distribution. `costs` has every faulty state's share of the loss."""

    worth: Estimate
    best: Estimate | None  # None where it cannot be known
    findings: list[Finding]
    notes: list[str]
    costs: dict[int, float]
    source: Source

    @property
    def value(self) -> float | None:
        return self.worth.value

    @property
    def optimal(self) -> float | None:
        return self.best and self.best.value

    @property
    def loss(self) -> float:
        """All that the findings cost, listed or not."""
        return sum(self.costs.values())

    def exceeds(self, allowed: float, *, share: bool = False) -> bool:
        """Whether the loss is over an amount, or over a share of the best value's size."""
        best = (self.value or 0) + self.loss if self.optimal is None else self.optimal
        return self.loss > allowed * (abs(best) if share else 1)

    @property
    def text(self) -> str:
        words = Words(self.source, Proof())
        lead = f"From the start, the policy is worth {words.estimate(self.worth)}"
        best = "." if self.best is None else f", and the best achievable is {words.estimate(self.best)}."
        if not self.findings:
            return f"{lead}{best} {'It is optimal' if self.source.exact else 'The data show no sure fault'}."
        count, shown = len(self.costs), {finding.state for finding in self.findings}
        rest = sum(cost for state, cost in self.costs.items() if state not in shown)
        more = f" The {count - len(shown):,} not listed cost {number(rest)} together." * (count > len(shown))
        loses = "It loses" if self.source.exact else "Its sure faults cost about"
        return f"{lead}{best} {loses} {number(self.loss)} in {count:,} state{'s' * (count > 1)}.{more}"

    def to_json(self) -> dict[str, Any]:
        return {
            "value": self.value,
            "optimal": self.optimal,
            "intervals": {"value": self.worth.to_json(), "optimal": self.best and self.best.to_json()},
            "gamma": self.source.gamma,
            "text": self.text,
            "findings": [finding.to_json() for finding in self.findings],
            "costs": self.costs,
            "notes": self.notes,
        }

    def __str__(self) -> str:
        findings = (f"{i}. Costs {number(f.cost)}. {f.text}" for i, f in enumerate(self.findings, 1))
        parts = [self.text, *findings, *(f"Note: {note}" for note in self.notes), self.source.provenance()]
        return printable("\n\n".join(textwrap.fill(part, WIDTH) for part in parts))

    __repr__ = __str__

    def html(self) -> str:
        """One page that needs nothing else."""
        return pictures.pages.page("audit", audit=self)

    def _repr_html_(self) -> str:
        return pictures.pages.cell("audit", audit=self)


def finding(fault: faults.Fault, answer: Answer, source: Source, *, trapped: bool, always: bool) -> Finding:
    why, words, world = answer.why, answer.words, source.world
    found = next(c for c in why.contrasts if (c.better, c.worse) == (fault.better, fault.action))
    where = place(world, fault.state)
    often = "sometimes " * bool(source.model.policy[world.pair(fault.state, fault.action)] < 1)
    action, better = words.numbered(fault.action), words.numbered(fault.better)
    stuck = ", and from there it never finishes" * trapped
    lead = f"In {where} the agent {often}takes {action}{stuck}."
    if always:
        lead = f"The agent takes {action} in every state. In {where} that is a mistake{stuck}."
    kind: Kind = "one action" if always else "loop" if trapped else "better route"
    after = "If it goes on as it does" if why.question.outside else "Even if it played perfectly from then on"
    route = told_route(why, fault.better, words)
    sentences = [
        lead,
        f"{after}, that step would be worth {number(found.gap)} less than {better}{because([found], words)}.",
        f"Choosing {words.action(fault.better)} {route[3:].partition('. ')[0].rstrip('.')}."
        if route.startswith("It ")
        else "",
        *(note for note in answer.notes if note.startswith("The data is thin")),
    ]
    actions = world.actions.number(fault.action), world.actions.number(fault.better)
    return Finding(
        kind,
        world.states.number(fault.state),
        *actions,
        fault.cost,
        " ".join(filter(None, sentences)),
        answer,
    )


def notes(source: Source, optimal: Source | None) -> Iterator[str]:
    world, model, policy = source.world, source.model, source.model.outside
    assert policy
    met, live = faults.met(model), world.live

    def states(mask: Any) -> str:
        found = np.flatnonzero(mask)
        return f"{len(found):,} state{'s' * (len(found) > 1)} ({listing([str(world.label(s)) for s in found[:7]])})"

    if policy.gamma is not None and policy.gamma != source.gamma:
        yield f"The policy was trained at discount {policy.gamma:g}, and is audited at {source.gamma:g}."
    if policy.unvisited is not None and (blank := policy.unvisited & live).any():
        yield f"Its table is blank in {states(blank)}, which it probably never visited in training."
    if optimal and (unmet := live & ~met).any():
        wrong = np.add.reduceat(model.policy * faults.regrets(source, "Q")[0], world.first_pair[:-1]) > 0
        mistakes = f" Among those it would choose badly in {states(unmet & wrong)}." * bool(
            source.exact and (unmet & wrong).any()
        )
        yield f"It never visits {unmet.sum():,} of the {live.sum():,} states that can be reached.{mistakes}"
    if (untried := world.untried & met[world.pair_state] & (model.policy > 0)).any() and optimal:
        yield f"There is no data on its action in {states(np.add.reduceat(untried, world.first_pair[:-1]))}."
    if world.borrowed is not None and optimal:
        own, best = (percent(_share(each.model, world.borrowed)) for each in (source, optimal))
        yield (
            f"The data is thin: {own} of the policy's steps, and {best} of the optimal policy's, "
            "have outcomes that were filled in from other actions."
        )
    if (
        policy.values is not None
        and source.exact
        and not np.isnan(faults.believed(policy.values, source)).any()
    ):
        yield from _beliefs(source)


def _share(model: Any, pairs: Any) -> float:
    time = (model.time_spent * ~model.world.ended)[model.world.pair_state] * model.policy
    return float(time @ pairs / time.sum())


def _beliefs(source: Source) -> Iterator[str]:
    """What is wrong with an agent's own Q-values, whether or not it changes a choice."""
    world, model = source.world, source.model
    assert model.outside
    assert model.outside.values is not None
    own, real = faults.believed(model.outside.values, source), faults.values(source, "Q_pi")[0]
    taken = faults.met(model)[world.pair_state] & (model.policy > 0)
    pair = int((abs(own - real) * taken).argmax())
    if abs(own[pair] - real[pair]) > faults.SLACK * max(np.ptp(own), abs(real[taken]).max()):
        yield (
            f"Its Q-values disagree with its real returns. At the worst, it expects {number(own[pair])} from "
            f"{world.actions.phrase(world.pair_action[pair])} in state {world.label(world.pair_state[pair])}, "
            f"and gets {number(real[pair])}."
        )
    if broken := faults.broken_rule(model):
        step, value = broken
        bound = {">=": "at least ", "<=": "at most "}.get(step.relation, "")
        yield (
            f"Its Q-values break the rule {step.rule}. It rates state {world.label(step.claim.arguments[0])} at "
            f"{number(value)}, but by its own values elsewhere that must be {bound}{number(step.bound.value)}."
        )
