"""Which states to offer GENERATE as landmarks: those that successful routes pass, and that mean something."""

from functools import cached_property

import numpy as np
from cachetools import LRUCache

from ..primitives.estimate import ZERO
from ..primitives.exact import ExactSource
from ..primitives.intervals import Term
from ..world.arrays import Floats, Mask, marked, totals
from ..world.events import END

OFFERED = 3
MOST, FEW = 0.5, 0.05  # shares of the successful routes


class Landmarks:
    def __init__(self, source: ExactSource) -> None:
        self.source, self.world = source, source.world
        self._found: LRUCache[tuple[int, int | None], dict[int, str | None]] = LRUCache(4096)
        self._prospects: dict[int, Floats] = {}

    def landmarks(self, state: int, action: int | None) -> list[int]:
        return list(self.entrances(state, action))

    def waypoints(self, state: int, action: int | None) -> list[int]:
        flow, shares = self._routes(state, action)
        passing = totals(self.world.next_state, shares if shares.any() else flow, len(self.world.states))
        busiest = np.argsort(-passing, kind="stable")[: 2 * OFFERED]
        return list(
            dict.fromkeys([*self.landmarks(state, action), *busiest[passing[busiest] > 0].tolist(), state])
        )

    def entrances(self, state: int, action: int | None) -> dict[int, str | None]:
        """The landmarks, each with the event that arriving there amounts to, if there is one."""
        if (state, action) not in self._found:
            world = self.world
            flow, shares = self._routes(state, action)
            passed = np.flatnonzero(self._milestones & (shares > 0))
            states, entered = np.unique(world.next_state[passed], return_inverse=True)
            share, nearness = np.bincount(entered, shares[passed]), np.bincount(entered, flow[passed])
            # The nearest of those that most routes pass comes first, so that a story is told in order.
            order = np.lexsort((-share, -nearness * (share >= MOST)))[:OFFERED]
            self._found[state, action] = {
                int(states[i]): world.events.covering(passed[entered == i]) for i in order if share[i] >= FEW
            }
        return self._found[state, action]

    def coincide(self, landmark: int, event: str, state: int, action: int | None) -> bool:
        """Whether an event may stand for a landmark, because from here the two first happen together."""
        here = (state,) if action is None else (state, action)
        arrival, happening = (self.source.estimate(Term("Gamma_pi", (*here, g))) for g in (landmark, event))
        return arrival.ties(happening) and not arrival.ties(ZERO)

    def _routes(self, state: int, action: int | None) -> tuple[Floats, Floats]:
        """Each outcome's discounted count from here, and the share of all success that passes it."""
        world, source = self.world, self.source
        flow = source.occupancy(state, action)[world.outcome_pair] * world.probability
        for tier, success in enumerate(self._successes):
            if (total := flow @ success) > 0:
                if tier not in self._prospects:
                    cumulant = totals(
                        world.pair_state, source.policy * world.expected(success), len(world.states)
                    )
                    self._prospects[tier] = (
                        success + source.gamma * source.chain.evaluate(cumulant)[world.next_state]
                    )
                return flow, flow * self._prospects[tier] / total
        return flow, np.zeros(len(flow))

    @cached_property
    def _successes(self) -> list[Floats]:
        """Success is an unusual gain or, where there is none ahead and staying does not pay, finishing."""
        events = self.world.events
        gains = np.maximum(self.world.reward - max(events.usual_reward, 0), 0)
        return [gains, events.masks[END] * float(events.usual_reward <= 0)]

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
        return np.asarray(notable & fair | events.masks[END])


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
