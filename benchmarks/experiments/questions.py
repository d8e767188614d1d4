"""The error that ten true answers remove from a Horde's values, when it chooses the questions or not."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoner import Budget, Reasoner, train
from reasoner.agents.questions import interview
from reasoner.explain.questions_for_teacher import query
from reasoner.primitives.intervals import Term
from reasoner.primitives.taught import Facts
from reasoner.world.arrays import Floats

from ..worlds import grid, rooms
from .harness import Row, mean, over_seeds, plot, ratio

STEPS, GAMMA, ANSWERS = 10_000, 0.95, 10
BUDGET = Budget(depth=1)
ASKERS = "its own", "random", "random, on its way"


def time_spent(reasoner: Reasoner) -> Floats:
    """Each state's share of the discounted time, under the policy that is best in the reasoner's model."""
    time = reasoner.source.model.occupancy(int(reasoner.world.start.argmax()), None)
    time = np.bincount(reasoner.world.pair_state, time) * ~reasoner.world.ended
    return time / time.sum()


def like(fact: str, reasoner: Reasoner, shares: Floats, random: np.random.Generator) -> str:
    """A question about the same primitive as a fact, with its states and actions drawn afresh."""
    name, commas = fact.split("(")[0], fact.count(",")
    draws = {
        "action": lambda: int(random.integers(len(reasoner.world.actions))),
        "event": lambda: reasoner.world.events.partition[0],
    }
    kinds = reasoner.rules.signatures[name, commas + 1].kinds
    arguments = (draws.get(kind, lambda: int(random.choice(len(shares), p=shares)))() for kind in kinds)
    return query(Term(name, tuple(arguments)), reasoner.source).term


def trial(seed: int) -> Floats:
    """The error before any answer and after each asker's, as [asker, weighted by time or evenly]."""
    world, random = grid(rooms(seed, 2, 3), slip=0.2), np.random.default_rng(seed)
    truth, agent = Reasoner(world, gamma=GAMMA), train(world, "horde", steps=STEPS, seed=seed, gamma=GAMMA)
    states = np.flatnonzero(~world.ended)
    evenly = ~world.ended / len(states)
    weights, values = np.array([time_spent(truth), evenly])[:, states], truth.table("V")[states]
    pupil = Reasoner(agent, budget=BUDGET)
    untaught = pupil.source

    def error(facts: list[str]) -> Floats:
        pupil.source = (
            Facts().extended(facts, untaught).over(untaught)
        )  # its solved columns serve every asker
        return weights @ abs(np.array([pupil.eval(f"V({s})").value or 0 for s in states]) - values)

    def at_random(shares: Floats) -> list[str]:
        terms: list[str] = []
        for fact in own:
            terms.append(
                next(t for t in iter(lambda: like(fact, pupil, shares, random), None) if t not in terms)
            )
        return [f"{term} = {truth.eval(term).value}" for term in terms]

    own = interview(pupil, lambda question: truth.eval(question.term).value, ANSWERS)
    return np.array([error(facts) for facts in ([], own, at_random(evenly), at_random(time_spent(pupil)))])


def run(seeds: Sequence[int]) -> Iterator[Row]:
    errors = np.array(over_seeds(trial, seeds))
    removed = errors[:, :1] - errors[:, 1:]
    measures = "weighted by time spent", "over all states evenly"
    with plot("questions", 2) as panels:
        for i, axes in enumerate(panels):
            middle, width = mean(errors[..., i])
            axes.bar(["none", *(name.replace(", ", ",\n") for name in ASKERS)], middle, yerr=width)
            axes.set(xlabel="questions answered", ylabel="error of V", title=measures[i])
    for i, rival, target in [(0, 1, "2x"), (0, 2, "shown beside"), (1, 1, "shown beside")]:
        own, other = removed[:, 0, i], removed[:, rival, i]
        shares = " against ".join(f"{each.mean() / errors[:, 0, i].mean():.0%}" for each in (own, other))
        yield Row(
            f"Error removed by {ANSWERS} answers, {measures[i]}: its own questions against {ASKERS[rival]}",
            target,
            f"{ratio(own, other)}: {shares} of the error",
        )
