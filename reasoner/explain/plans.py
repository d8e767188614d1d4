"""PIReL's posteriors in English."""

from dataclasses import asdict, dataclass, field
from math import exp, floor, inf, log
from typing import Any

from ..files import printable
from ..pirel.inference import Posterior
from .words import listing, percent


@dataclass(frozen=True, repr=False)
class Plan:
    """`posterior` has a number for each action of the world, or is None if the goal cannot be reached."""

    text: str
    posterior: list[float] | None
    likelihood: float
    log_likelihood: float | None
    actions: list[str]
    inference: Posterior = field(compare=False)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "inference"}

    def __str__(self) -> str:
        return printable(self.text)

    __repr__ = __str__


@dataclass(frozen=True)
class Candidate:
    goal: str
    gamma: float
    log_evidence: float
    posterior: float


@dataclass(frozen=True, repr=False)
class Intent:
    """`goals` and `discounts` are posteriors, if all the episodes share one aim. `episodes` has each one's own."""

    text: str
    goals: dict[str, float]
    discounts: dict[float, float]
    models: list[Candidate]  # the best evidence first
    episodes: list[dict[str, float]]
    goal_distribution: dict[str, float]  # over the episodes, fitted by EM

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"posterior": self.goals, "log_likelihood": self.models[0].log_evidence}

    def __str__(self) -> str:
        return printable(self.text)

    __repr__ = __str__


def told_plan(found: Posterior, success: str, prior: str, shares: dict[str, float], notes: list[str]) -> str:
    """`success` finishes "the chance of ...", and `prior` says how the agent is taken to act."""
    weights = found.horizon.weights
    if weights is None:
        when = f"at a random time (on average {round(1 / (1 - found.horizon.gamma), 1):,.10g} steps from now)"
    elif (weights > 0).sum() == 1:
        when = f"after exactly {len(weights):,} step{'s' * (len(weights) > 1)}"
    else:
        when = f"at a random time (at most {len(weights):,} steps from now)"
    if found.log_likelihood == -inf:
        return " ".join(
            [f"That cannot be done from here: {prior}, there is no chance of {success} {when}.", *notes]
        )
    ranked = sorted(shares, key=lambda action: -round(shares[action], 12))
    chances = listing([f"{action} {percent(shares[action], 1 * (shares[action] > 0))}" for action in ranked])
    lines = [
        f"{prior[0].upper()}{prior[1:]}, the chance of {success} {when} is {_chance(found.log_likelihood)}.",
        f"Among the runs that succeed, the first action is {chances}.",
        "This is a posterior, and its likeliest action need not be the best one.",
    ]
    return "\n".join([*lines, *notes])


def _chance(logarithm: float) -> str:
    if logarithm > log(1e-6):
        return percent(min(exp(logarithm), 1), 1 * (logarithm < -1e-9))
    exponent = floor(logarithm / log(10))
    return f"{10 ** (logarithm / log(10) - exponent):.2g}e{exponent}"


def told_intent(
    goals: dict[str, float], discounts: dict[float, float], mixture: dict[str, float], episodes: int
) -> str:
    def leaders(shares: dict[Any, float]) -> list[str]:
        ranked = sorted(shares.items(), key=lambda entry: -entry[1])
        return [
            f"{key} ({'over 99%' if p > 0.99 else percent(p)})"
            for key, p in ranked[:4]
            if p >= 0.02 or key == ranked[0][0]
        ]

    first, *others = leaders(goals)
    lines = [f"Of the {len(goals):,} goals compared, the agent is most likely aiming for {first}."]
    if others:
        lines.append(f"It could also be {listing(others, 'or')}.")
    if len(discounts) > 1:
        flat = max(discounts.values()) < 1.2 / len(discounts)
        patience = "The episodes do not show how patient it is."
        lines.append(
            patience if flat else f"Its discount is most likely {', or else '.join(leaders(discounts))}."
        )
    if episodes > 1 and max(mixture.values()) < 0.8:
        lines.append(
            f"That assumes one goal for all, but the episodes look mixed: {listing(leaders(mixture))}."
        )
    return "\n".join(lines)
