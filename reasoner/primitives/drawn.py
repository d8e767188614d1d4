"""A world that is known exactly, and a policy that is known only from the actions that it drew."""

from dataclasses import replace
from functools import cached_property
from math import isnan

import numpy as np

from ..language.nodes import Call
from ..language.rules import Primitive
from ..sources.policies.policy import Tabulated
from ..world.arrays import Floats, totals
from ..world.events import Target
from .estimate import Estimate
from .exact import ExactSource
from .source import Source

MEMBERS = 32
T = 2.04  # Student's, for 95% from so many
UNSEEN = 0.5  # draws credited to every action, since a rare one may not have come up


class DrawnSource(Source):
    """What follows the policy gets an interval, from solving again with its probabilities redrawn."""

    consistent = True

    def __init__(self, solved: ExactSource, policy: Tabulated) -> None:
        super().__init__(solved.world, solved.book, solved.gamma)
        self._solved, self._policy, self.notes = solved, policy, solved.notes

    @property
    def model(self) -> ExactSource:
        return self._solved

    def choice(self, state: int) -> int:
        return self._solved.choice(state)

    def describe(self) -> str:
        return (
            f"Estimated from {self.world.source} and a sample of the policy's actions, at discount "
            f"{self.gamma}. Ranges are 95% intervals."
        )

    def general_value(
        self, primitive: Primitive, targets: tuple[Target, ...], state: int, action: int | None
    ) -> Estimate:
        known = self._solved.general_value(primitive, targets, state, action)
        if not self._follows_policy(primitive):
            return known
        place = state if action is None else self.world.pair(state, action)
        _, low, high = (float(a[place]) for a in self.general_values(primitive, targets, action is not None))
        if isnan(low):
            return known._replace(source="learned", low=-np.inf, high=np.inf)
        return known._replace(source="learned", low=low, high=high)

    def general_values(
        self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool
    ) -> tuple[Floats, Floats, Floats]:
        value, low, high = self._solved.general_values(primitive, targets, by_action)
        if not self._follows_policy(primitive):
            return value, low, high
        errors = np.array(
            [each.general_values(primitive, targets, by_action)[0] - value for each in self._members]
        )
        bias, margin = errors.mean(axis=0), T * errors.std(axis=0, ddof=1)
        return value, low - margin + np.minimum(bias, 0), high + margin + np.maximum(bias, 0)

    def _follows_policy(self, primitive: Primitive) -> bool:
        if not isinstance(primitive.follow, Call):
            return primitive.follow == "policy"
        leader = self.book.signature(primitive.follow).primitive
        return leader is not None and self._follows_policy(leader)

    @cached_property
    def _members(self) -> list[ExactSource]:
        world, policy, members = self.world, self._policy, []
        for drawn in np.random.default_rng(0).gamma(
            policy.pairs * policy.draws + UNSEEN, size=(MEMBERS, len(policy.pairs))
        ):
            members.append(member := self._solved.at(self.gamma))
            member.outside = replace(
                policy, pairs=drawn / totals(world.pair_state, drawn, 0)[world.pair_state]
            )
        return members
