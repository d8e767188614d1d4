"""The error that ten true answers remove from a Horde's values, when it chooses the questions or not."""

from collections.abc import Iterator, Sequence
from itertools import product
from textwrap import fill

import numpy as np

from reasoner import Budget, Reasoner, train
from reasoner.agents.questions import interview
from reasoner.explain.questions_for_teacher import query
from reasoner.language.rules import Name
from reasoner.primitives.intervals import Term
from reasoner.primitives.taught import Facts
from reasoner.world.arrays import Floats

from ..worlds import grid, rooms
from .harness import Row, mean, over_seeds, plot, ratio

STEPS, GAMMA, ANSWERS = 10_000, 0.95, 10
BUDGET = Budget(depth=1)
PRIMITIVES = ("Gamma", 2), ("vdist", 2), ("xdist", 3), ("maxsr", 2), ("V", 1)  # the paper's Table 1
ASKERS = "its own", "random", "random states", "random states on its way"


def time_spent(reasoner: Reasoner) -> Floats:
    """Each state's share of the discounted time, under the policy that is best in the reasoner's model."""
    time = reasoner.source.model.occupancy(int(reasoner.world.start.argmax()), None)
    time = np.bincount(reasoner.world.pair_state, time) * ~reasoner.world.ended
    return time / time.sum()


def about(name: Name, reasoner: Reasoner, shares: Floats, random: np.random.Generator) -> str:
    """A question about a primitive, with its arguments drawn at random."""
    draws = {
        "action": lambda: int(random.integers(len(reasoner.world.actions))),
        "event": lambda: reasoner.world.events.partition[0],
    }
    kinds = reasoner.rules.signatures[name].kinds
    arguments = (draws.get(kind, lambda: int(random.choice(len(shares), p=shares)))() for kind in kinds)
    return query(Term(name[0], tuple(arguments)), reasoner.source).term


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
        # The columns that the untaught source has solved serve every asker.
        pupil.source = Facts().extended(facts, untaught).over(untaught)
        return weights @ abs(np.array([pupil.eval(f"V({s})").value or 0 for s in states]) - values)

    def at_random(names: list[Name], shares: Floats) -> list[str]:
        terms: list[str] = []
        while len(terms) < len(names):
            if (term := about(names[len(terms)], pupil, shares, random)) not in terms:
                terms.append(term)
        return [f"{term} = {truth.eval(term).value}" for term in terms]

    own = interview(pupil, lambda question: truth.eval(question.term).value, ANSWERS)
    # The harder rivals are told which primitives the agent asked about, and draw only their arguments.
    same = [(fact.split("(")[0], fact.count(",") + 1) for fact in own]
    drawn = [PRIMITIVES[i] for i in random.integers(len(PRIMITIVES), size=ANSWERS)]
    rivals = at_random(drawn, evenly), at_random(same, evenly), at_random(same, time_spent(pupil))
    return np.array([error(facts) for facts in ([], own, *rivals)])


def run(seeds: Sequence[int]) -> Iterator[Row]:
    errors = np.array(over_seeds(trial, seeds))
    removed = errors[:, :1] - errors[:, 1:]
    measures = "weighted by time spent", "over all states evenly"
    with plot("questions", 2) as panels:
        for i, axes in enumerate(panels):
            middle, width = mean(errors[..., i])
            axes.bar(["none", *(fill(name, 8) for name in ASKERS)], middle, yerr=width)
            axes.set(xlabel="questions answered", ylabel="error of V", title=measures[i])
    for i, rival in product(range(2), range(1, len(ASKERS))):
        own, other = removed[:, 0, i], removed[:, rival, i]
        shares = " against ".join(f"{each.mean() / errors[:, 0, i].mean():.0%}" for each in (own, other))
        yield Row(
            f"Error removed by {ANSWERS} answers, {measures[i]}: its own questions against {ASKERS[rival]}",
            "2x" if rival < 3 else "shown beside",
            f"{ratio(own, other)}: {shares} of the error",
        )
