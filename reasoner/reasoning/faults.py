"""Where a policy loses return, and how to mend it.

The loss splits exactly by state (the performance difference lemma): the discounted time that the policy spends
there, times how far its choice falls short of the best.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..language.rearrange import as_written
from ..language.rules import Primitive
from ..primitives.estimate import TIE, Estimate, bonferroni
from ..primitives.exact import Column, ExactSource
from ..primitives.intervals import Term
from ..primitives.source import Source
from ..sources.policies.policy import Tabulated
from ..world.arrays import Floats, Ints, Mask, marked, reached, totals
from .landmarks import Landmarks
from .metacognition import ESTIMATING, candidates
from .proof import Step
from .search import Search

ROUNDS = 10  # of repair in a learned world
CHECKED = 40  # states at which an agent's own values are held against the rules; fewer in a large world
SLACK = 0.02  # of the range of those values, by which they may be off unremarked


class Fault(NamedTuple):
    state: int
    action: int  # the agent's costliest there
    better: int
    cost: float  # of the return from the start


def values(source: Source, name: str, *targets: int | str) -> tuple[Floats, Floats, Floats]:
    """A primitive at every state, or for Q and Q_pi at every pair, with its intervals."""
    signature = next(s for s in source.book.signatures.values() if s.name == name)
    assert signature.primitive
    return source.general_values(signature.primitive, targets, bool(signature.pairs))


def from_the_start(source: Source, name: str) -> Estimate:
    starts = source.world.start > 0
    value, low, high = (float(source.world.start[starts] @ x[starts]) for x in values(source, name))
    if source.exact:
        return Estimate.exact(value, (high - low) / 2)
    return Estimate(None if np.isnan(value) else value, low, high, "learned")


def leaders(source: Source, scores: Floats) -> Ints:
    """Each state's first pair among those that score highest."""
    scores = np.nan_to_num(scores, nan=-1e300)
    return source.model.equation(0).greedy(scores, TIE / 2 * abs(scores))


def regrets(source: Source, name: str) -> tuple[Floats, Ints]:
    """How far each pair falls short of its state's best, by Q or Q_pi; and that best."""
    q, low, high = values(source, name)
    best = leaders(source, q)
    rival = best[source.world.pair_state]
    short = low[rival] > high if source.exact else q[rival] > q
    return np.where(short, q[rival] - q, 0.0), best


def faults(source: Source, name: str, time_spent: Floats | None = None) -> Iterator[Fault]:
    """The costliest first. In a learned world, only those that the data make sure."""
    world, model = source.world, source.model
    regret, best = regrets(source, name)
    lost, time = model.policy * regret, model.time_spent if time_spent is None else time_spent
    cost, worst = time * totals(world.pair_state, lost, len(world.states)), leaders(source, lost)
    # Of hundreds of comparisons some would look sure by luck, so each is widened by Bonferroni's correction.
    compared = int(np.count_nonzero((time * ~world.ended > 0)[world.pair_state] & (model.policy < 1))) or 1
    stretch = bonferroni(compared)

    def sure(gap: Estimate) -> bool:
        return gap.value is not None and gap.value - stretch * (gap.value - gap.low) > gap.noise

    for state in np.argsort(-cost, kind="stable")[: np.count_nonzero(cost > 0)].tolist():
        action, better = world.pair_action[[worst[state], best[state]]].tolist()
        if source.exact or sure(source.estimate(Term(name.replace("Q", "gap"), (state, better, action)))):
            yield Fault(state, action, better, float(cost[state]))


def met(model: ExactSource) -> Mask:
    """The states in which the agent ever acts."""
    world = model.world
    taken = model.policy[world.outcome_pair] > 0
    return reached(world.outcome_state[taken], world.next_state[taken], world.start > 0) & ~world.ended


def trapped(source: Source) -> Mask:
    """The states from which the agent never finishes, though the episode could be brought to an end."""
    world = source.world
    taken, doubt = (
        source.model.policy > 0,
        totals(world.pair_state, world.untried * source.model.policy, len(world.states)),
    )
    ways = taken[world.outcome_pair]
    finishing = reached(world.next_state[ways], world.outcome_state[ways], world.ended | (doubt > 0))
    return ~finishing & reached(world.next_state, world.outcome_state, world.ended)


def only_action(model: ExactSource) -> int | None:
    """The one action that the agent takes in every state, where it has a choice in several."""
    world = model.world
    choosing = (world.reachable & (np.diff(world.first_pair) > 1))[world.pair_state]
    taken = world.pair_action[choosing & (model.policy > 0)]
    return int(taken[0]) if len(taken) > 1 and np.ptp(taken) == 0 else None


def repaired(source: Source, under: Callable[[Tabulated], Source]) -> Source:
    """Wherever the agent's action is worth less than another, the best takes its place. Good choices are kept.

    A learned world mends only sure faults, and looks again, since a new choice leads to new states.
    """
    world, policy, tried = source.world, source.model.outside, [source]
    assert policy
    for _ in range(1 if source.exact else ROUNDS):
        pairs, (regret, best) = source.model.policy, regrets(source, "Q")
        wrong = regret > 0
        if not source.exact:
            wrong = marked([world.pair(f.state, f.action) for f in faults(source, "Q")], len(pairs))
        if not (moved := pairs * wrong).any():
            break
        pairs = pairs - moved + totals(best[world.pair_state], moved, len(pairs))
        tried.append(source := under(replace(policy, pairs=pairs, values=None, unvisited=None, draws=0)))
    return (
        max(reversed(tried), key=lambda each: from_the_start(each, "V_pi").value or 0)
        if not source.exact
        else source
    )


class Believed(ExactSource):
    """The world as it is, but with the agent's own Q-values in place of the true ones."""

    def column(self, primitive: Primitive, targets: tuple[int | str, ...] = ()) -> Column:
        column, world = super().column(primitive, targets), self.world
        if primitive.name != "V":
            return column
        assert self.outside
        assert self.outside.values is not None
        q = believed(self.outside.values, self)
        return replace(column, q=q, v=np.maximum.reduceat(q, world.first_pair[:-1]))


def believed(table: Floats, source: Source) -> Floats:
    """An agent's own Q-values, by pair."""
    world = source.world
    q, acting = np.zeros(len(world.pair_state)), ~world.ended[world.pair_state]
    q[acting] = table[world.pair_state[acting], world.pair_action[acting]]
    return q


def broken_rule(model: ExactSource) -> tuple[Step, float] | None:
    """The worst breach of a rule by the agent's own values, in the states where it spends most time."""
    assert model.outside
    assert model.outside.values is not None
    source = Believed(model.world, model.book, model.gamma)
    source.outside = model.outside
    search = Search(source, Landmarks(model), ESTIMATING)
    worst, found = SLACK * float(np.ptp(believed(model.outside.values, source))), None
    acting = met(model)
    count = min(CHECKED, acting.sum(), 1 + 400_000 // len(model.world.reward))  # each can cost a solve
    busiest = np.argsort(-model.time_spent * acting, kind="stable")[:count]
    for claim in (Term("V", (state,)) for state in busiest.tolist()):
        own = source.estimate(claim).value
        for application in candidates(claim, search, as_written, search.prior.landmarks):
            # Only a rule that relates the agent's values to each other can be broken by them alone.
            related = any(term.name in ("V", "Q") for term in application.needs)
            if own is not None and related and (step := application.step(source.estimate)):
                breach = max(step.interval[0] - own, own - step.interval[1])
                if breach > worst:
                    worst, found = breach, (step, own)
    return found
