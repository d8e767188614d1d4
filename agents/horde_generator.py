"""A generator of landmarks, given two endpoints. Its training target is the Horde's own xdist.

xdist(s, l, g) says how far l lies on the way from s to g, but a table of it would have states³ entries. So it
is learned for a few goals, and a model carries that to all goals:

    xdist(s, l, g) ~ Gamma(s, l) * share[the detour by l, the shorter leg] * appeal[l]

`share` learns how large a detour the ways tolerate, and `appeal` which states they favour, such as doorways.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from reasoner.world.arrays import Floats, Ints, totals

if TYPE_CHECKING:
    from .horde import Horde

GOALS, STARTS = 8, 400  # that it is trained on
STEPS = np.array([0.1, 0.25, 0.5, 1.5, 2.5, 4.5, 8.5, 16.5])  # the edges of the bins of lengths
ROUNDS = 5


class Generator:
    def __init__(self, horde: "Horde") -> None:
        horde.catch_up()
        family = horde.family_of("Gamma")
        assert family
        self.Gamma, self.landmarks, self.gamma = family.q[:, :, 0], family.goals, horde.gamma
        random, steps = np.random.default_rng(horde.seed), horde.log()[0]
        goals = random.permutation(np.unique(steps.next_state))[:GOALS]
        starts = random.permutation(np.unique(steps.state))[:STARTS]
        first, lessons = self._nearness(starts), []
        for goal in goals.tolist():
            way = horde.way(goal, self.landmarks.tolist())
            nearness, action = way.table(0)
            xdist = way.q[starts, action[starts], 1]
            kind = self._kind(starts[:, None], first, nearness.max(axis=1))
            between = (self.landmarks != starts[:, None]) & (self.landmarks != goal)
            lessons.append([kind[between], np.nonzero(between)[1], first[between], xdist[between]])
        self.share, self.appeal = self._fitted(*map(np.concatenate, zip(*lessons, strict=True)))

    def offer(self, state: int, goal: int, to_goal: Floats, count: int) -> list[int]:
        """The likeliest landmarks, given Gamma to the goal from every state. Those next door tell little."""
        first = self._nearness(np.array([state]))[0]
        xdist = first * self.share[self._kind(state, first, to_goal)] * self.appeal
        merit = xdist * (1 - first) * (self.landmarks != state) * (self.landmarks != goal)
        best = np.argsort(-merit, kind="stable")[:count]
        return [int(landmark) for landmark in self.landmarks[best[merit[best] > 0]]]

    def _nearness(self, states: Ints) -> Floats:
        """Gamma, from each of some states to each landmark."""
        return np.asarray(self.Gamma[states].max(axis=1), float)

    def _kind(self, state: Any, first: Floats, to_goal: Floats) -> Ints:
        with np.errstate(divide="ignore", invalid="ignore"):
            out, on, direct = (
                np.log(nearness) / np.log(self.gamma)
                for nearness in (first, to_goal[self.landmarks], to_goal[state])
            )
            detour, leg = np.digitize(out + on - direct, STEPS), np.digitize(np.minimum(out, on), STEPS)
        return np.asarray(detour * (len(STEPS) + 1) + leg)

    def _fitted(self, kind: Ints, landmark: Ints, first: Floats, xdist: Floats) -> tuple[Floats, Floats]:
        """Poisson regression by proportional fitting. One notional pass keeps each appeal near 1."""
        kinds, size = (len(STEPS) + 1) ** 2, len(self.landmarks)
        appeal = np.ones(size)
        for _ in range(ROUNDS):
            share = totals(kind, xdist, kinds) / (totals(kind, first * appeal[landmark], kinds) + 1e-12)
            appeal = (totals(landmark, xdist, size) + 1) / (totals(landmark, first * share[kind], size) + 1)
        return share, appeal
