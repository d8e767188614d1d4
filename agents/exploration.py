"""Exploration aimed at the least confident segment, as in section 4 of the paper.

Two landmarks m and l cut the agent's most promising way into three segments, which bound its value:

    V(s) >= vdist(s, m) + Gamma(s, m) * (vdist(m, l) + Gamma(m, l) * V(l))

It reads only the learner's intervals, so it serves any learner.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reasoner.primitives.bellman import Bellman
from reasoner.primitives.intervals import Term
from reasoner.primitives.learned import Agent
from reasoner.primitives.source import Source
from reasoner.world.arrays import Floats, Mask, marked, totals
from reasoner.world.model import World

SEGMENTS = 3
FLOOR = 1.0  # a pair with fewer visits than this, times the root of the mean, has no interval worth reading
HASTE = 0.98  # the discount by which to steer, so that a far aim still pulls where the agent's own is small


class Segment(NamedTuple):
    states: list[int]  # from its landmark up to the next
    doubt: float  # the width that its own primitives add to the bound


def segments(source: Source, state: int) -> list[Segment]:
    way = _promising_way(source, state)
    cuts = sorted({len(way) * i // SEGMENTS for i in range(SEGMENTS)})
    found, weight = [], 1.0
    for first, last in pairwise(cuts):
        worth, discount = (
            source.estimate(Term(name, (way[first], way[last]))) for name in ("vdist", "Gamma")
        )
        beyond = abs(source.estimate(Term("V", (way[last],))).value or 0)
        found.append(Segment(way[first:last], weight * (worth.width + discount.width * beyond)))
        weight *= discount.value or 0
    return [*found, Segment(way[cuts[-1] :], weight * source.estimate(Term("V", (way[cuts[-1]],))).width)]


def directed(agent: Agent) -> Callable[[int], int]:
    """How to act for the next few steps: go to the least confident segment, and try what may be best there."""
    if not agent.experience.steps:
        return lambda _: int(agent.random.integers(len(agent.experience.actions)))
    world = agent.experience.world()
    return _Tour(world, cache(lambda: _aims(agent, world)), agent.random)


def _aims(agent: Agent, world: World) -> Mask:
    """The pairs in the least confident segment whose actions the data cannot rule out."""
    source = agent.source(world, agent.book, agent.gamma, None)
    start = int(agent.random.choice(len(world.states), p=world.start))
    weakest = max(segments(source, start), key=lambda segment: segment.doubt)
    if not weakest.doubt:  # as before any reward is seen, when the bound says nothing of where to look
        return _thinnest(world)
    _, low, high = _action_values(source)
    contending = high >= np.maximum.reduceat(low, world.first_pair[:-1])[world.pair_state]
    return np.asarray(contending & marked(weakest.states, len(world.states))[world.pair_state])


def _thinnest(world: World) -> Mask:
    assert world.visits is not None
    acting = world.live[world.pair_state]
    return np.asarray(acting & (world.visits <= world.visits[acting].min()))


def _action_values(source: Source) -> tuple[Floats, Floats, Floats]:
    value = source.book.signatures["V", 1].primitive
    assert value
    return source.general_values(value, (), True)


def _promising_way(source: Source, state: int) -> list[int]:
    """The likeliest states under the actions that could be worth the most, until one ends or repeats."""
    world, high, way = source.world, _action_values(source)[2], {state: None}
    while True:
        actions = world.available(state)
        outcomes = world.outcomes(state, max(actions, key=lambda a: high[world.pair(state, a)]))
        onward = [o for o in outcomes if world.next_state[o] not in way]
        if not onward:
            return list(way)
        state = int(world.next_state[max(onward, key=lambda o: world.probability[o])])
        if world.ended[state]:
            return list(way)
        way[state] = None


class _Tour:
    """Tries each wanted pair once, the nearest first, and then asks for more.

    What has hardly been tried is wanted first: a segment that begins there could be worth anything.
    """

    def __init__(self, world: World, more: Callable[[], Mask], random: np.random.Generator) -> None:
        self.world, self.more, self.random = world, more, random
        assert world.visits is not None
        floor = FLOOR * np.sqrt(world.visits[world.visits > 0].mean())
        self.wanted = (world.visits < floor) & ~world.ended[world.pair_state]
        self.pull = np.zeros(len(self.wanted))  # of each pair, towards the states with wanted pairs
        self.goals = np.ones(len(world.states), bool)

    def __call__(self, state: int) -> int:
        world = self.world
        pairs = slice(*world.first_pair[state : state + 2])
        if world.ended[state]:  # so far it was entered only by ending
            return int(self.random.integers(len(world.actions)))
        if not self.wanted[pairs].any() and self.goals[state]:
            self._steer()
        score = self.wanted[pairs] * 1.0 if self.wanted[pairs].any() else self.pull[pairs]
        pair = pairs.start + self.random.choice(np.flatnonzero(score == score.max()))
        self.wanted[pair] = False
        return int(world.pair_action[pair])

    def _steer(self) -> None:
        world = self.world
        if not (world.untried & world.reachable[world.pair_state]).any() and not self._wanting().any():
            self.wanted |= self.more()
        self.goals = self._wanting()
        arrives = self.goals[world.next_state]
        weight = HASTE * world.probability * ~arrives
        equation = Bellman(world.first_pair, world.first_outcome, world.next_state, weight, HASTE)
        arrival, v = world.expected(arrives.astype(float)), np.zeros(len(world.states))
        equation.sweep(arrival, v, 200)
        self.pull = equation.backup(arrival, v)

    def _wanting(self) -> Mask:
        world = self.world
        return np.asarray(
            (totals(world.pair_state, self.wanted * 1.0, len(world.states)) > 0) & world.reachable
        )
