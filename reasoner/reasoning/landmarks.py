"""Which states to offer GENERATE as landmarks: those that successful routes pass, and that mean something."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from ..pirel.waypoints import Routes, Waypoints
from ..primitives.estimate import ZERO
from ..primitives.exact import ExactSource
from ..primitives.intervals import Term
from ..world.arrays import Mask, marked, totals
from ..world.events import END

OFFERED = 3
DOORWAYS = 50  # candidates looked at
MOST, FEW = 0.5, 0.05  # shares of the successful routes


class Passage(NamedTuple):
    """Where successful routes from one place go."""

    entrances: dict[int, str | None]  # the landmarks, each with the event that arriving there amounts to
    bottleneck: int | None
    goal: int | None  # the likeliest state to succeed in


class Landmarks:
    def __init__(self, source: ExactSource) -> None:
        self.source, self.world, self.posterior = source, source.world, Waypoints(source)
        self._found: LRUCache[tuple[int, int | None], Passage] = LRUCache(4096)

    def landmarks(self, state: int, action: int | None) -> list[int]:
        return list(self.passage(state, action).entrances)

    def goal(self, state: int, action: int | None) -> int | None:
        return self.passage(state, action).goal

    def waypoints(self, state: int, action: int | None) -> list[int]:
        visits = self.posterior.visits(state, action)
        busiest = np.argsort(-visits, kind="stable")[: 2 * OFFERED]
        return list(
            dict.fromkeys([*self.landmarks(state, action), *busiest[visits[busiest] > 0].tolist(), state])
        )

    def passage(self, state: int, action: int | None) -> Passage:
        if (state, action) not in self._found:
            world, routes = self.world, self.posterior.routes(state, action)
            passed = np.flatnonzero(self._milestones & (routes.passed > 0))
            entered = world.next_state[passed]
            share, nearness = (np.bincount(entered, flow[passed]) for flow in (routes.passed, routes.forward))
            # The nearest of those that most routes pass comes first, so that a story is told in order.
            ranked = sorted(
                np.flatnonzero(share >= FEW).tolist(),
                key=lambda place: (-nearness[place] if share[place] >= MOST else 0, -share[place]),
            )
            found = {place: world.events.covering(passed[entered == place]) for place in ranked[:OFFERED]}
            goal = int(world.next_state[routes.last.argmax()]) if routes.last.any() else None
            goal = goal if goal is not None and self._milestones[world.next_state == goal].any() else None
            narrow = (
                self._bottleneck(state, routes)
                if goal is not None and next(iter(found), goal) == goal
                else None
            )
            self._found[state, action] = Passage(
                found if narrow is None else {narrow: None, **found}, narrow, goal
            )
        return self._found[state, action]

    def _bottleneck(self, state: int, routes: Routes) -> int | None:
        """The nearest doorway that most successful routes pass: a narrow place between two that are not close."""
        world = self.world

        def around(place: int) -> set[int]:
            first, last = world.first_outcome[world.first_pair[place : place + 2]]
            return set(world.next_state[first:last].tolist()) - {place}

        moves = world.next_state != world.outcome_state
        visits, nearness = (
            totals(world.next_state, flow * moves, len(world.states))
            for flow in (routes.passed, routes.forward)
        )
        busy = np.flatnonzero((visits >= MOST) & self._two_ways)
        for place in busy[np.argsort(-nearness[busy], kind="stable")][:DOORWAYS].tolist():
            one, other = map(around, around(place))
            if (
                min(len(one), len(other)) > 2
                and one & other == {place}
                and place not in {state, *around(state)}
            ):
                return int(place)
        return None

    @cached_property
    def _two_ways(self) -> Mask:
        """The states that lead to exactly two others."""
        world, size = self.world, len(self.world.states)
        edges = np.sort(
            (world.outcome_state * size + world.next_state)[world.next_state != world.outcome_state]
        )
        return np.asarray(np.bincount(edges[np.diff(edges, prepend=-1) > 0] // size, minlength=size) == 2)

    def coincide(self, landmark: int, event: str, state: int, action: int | None) -> bool:
        """Whether an event may stand for a landmark, because from here the two first happen together."""
        here = (state,) if action is None else (state, action)
        arrival, happening = (self.source.estimate(Term("Gamma_pi", (*here, g))) for g in (landmark, event))
        return arrival.ties(happening) and not arrival.ties(ZERO)

    @cached_property
    def _milestones(self) -> Mask:
        """The outcomes that a reader would call progress."""
        world, events = self.world, self.world.events
        moves = world.next_state != world.outcome_state
        named = marked(list(world.states.given), len(world.states)) & (world.start == 0)
        welcome = [name for name in events.notable if name not in events.partition or events.reward(name) > 0]
        notable = np.any([named[world.next_state], *(events.masks[name] for name in welcome)], axis=0)
        for members in events.sets.values():
            notable |= members[world.next_state] & ~members[world.outcome_state]
        fair = (world.reward >= events.usual_reward) & moves | (world.reward > max(events.usual_reward, 0))
        return np.asarray(
            notable & fair & ~self._drains(notable & fair)[world.next_state] | events.masks[END]
        )

    def _drains(self, progress: Mask) -> Mask:
        """The states that are never left, and mostly entered by failing: arrays often send every ending to one."""
        world, size = self.world, len(self.world.states)
        moves = world.next_state != world.outcome_state
        entries, fruitful = (
            np.bincount(world.next_state[moves & each], minlength=size) for each in (True, progress)
        )
        return np.asarray(~marked(world.outcome_state[moves], size) & (2 * fruitful < entries))


def least_known(model: ExactSource, state: int, actions: tuple[int, int]) -> tuple[int, int, int] | None:
    """The state and action, with its tries so far, that the comparison of two actions most needs data on."""
    world = model.world
    if world.visits is None:
        return None
    reliance = abs(model.occupancy(state, actions[0]) - model.occupancy(state, actions[1]))
    # Wherever either goes, an untried action might turn out better than the one now taken.
    passing = totals(world.pair_state, reliance, len(world.states))[world.pair_state]
    doubt = np.where(world.untried, passing, reliance / np.sqrt(np.maximum(world.visits, 1)) / 2)
    pair = int((doubt * ~world.ended[world.pair_state]).argmax())
    return int(world.pair_state[pair]), int(world.pair_action[pair]), int(world.visits[pair])
