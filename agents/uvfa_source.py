"""What the network has learned, served: the mean of its members, with their spread for an interval."""

from math import inf, nan
from typing import Any

import numpy as np
from scipy.stats import t as student

from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Primitive
from reasoner.primitives.learned import LearnedSource, RewardRange, Values
from reasoner.world.events import Target
from reasoner.world.model import World

from .counts import CountsSource
from .uvfa_network import SLIGHT, Network, Weights, arrival_chance, head, label
from .uvfa_replay import Replay
from .uvfa_torch import torch

MEANING = "members", "arrivals", "amounts"  # what tells one set or event from another


class UVFASource(LearnedSource):
    def __init__(
        self,
        world: World,
        book: Rulebook,
        gamma: float,
        reward_range: RewardRange | None,
        weights: Weights,
        replay: Replay,
    ) -> None:
        super().__init__(world, book, gamma, reward_range, "uvfa")
        self._weights, self._replay, self._trained = weights, replay, set(weights.named)
        self._settled = CountsSource(world, book, gamma, reward_range, "uvfa")

    def learned(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        world, positions = self.world, [self._position(target) for target in targets]
        state = world.pair_state if by_action else np.arange(len(world.states))
        if head(primitive, self.book) not in self._trained or None in positions:
            return np.full(len(state), nan), np.full(len(state), -inf), np.full(len(state), inf)
        members, n = self._members(primitive, positions, by_action), self._weights.members
        if primitive.given_arrival and primitive.cumulant.is_positive:  # arrival takes at least one step
            members = np.maximum(members, float(primitive.cumulant))
        value = members.mean(axis=0)
        # The truth is taken to be one more member, since their errors do not cancel in the mean.
        margin = (
            student.ppf(0.975, n - 1) * members.std(axis=0, ddof=1) if n > 1 else np.full_like(value, inf)
        )
        margin[world.ended[state]] = 0
        low, high = value - margin, value + margin
        if primitive.given_arrival:
            value[self._members(arrival_chance(primitive), positions, by_action).mean(axis=0) <= SLIGHT] = nan
        # Members share errors that their spread cannot show, so the interval also takes in what the counts allow.
        _, least, most = self._settled.general_values(primitive, targets, by_action)
        return value, np.fmin(low, least), np.fmax(high, most)

    def _members(self, primitive: Primitive, positions: list[Any], by_action: bool) -> Any:
        world, tensor = self.world, self._replay.tensor
        network = Network(self._weights, self._replay, self.book, self.gamma)
        states, targets = (
            tensor(np.arange(len(world.states))[:, None]),
            tuple(tensor([[p]]) for p in positions),
        )
        with torch.no_grad():
            actions = tensor(np.arange(len(world.actions))[None]) if by_action else None
            values = network.value(primitive, states, targets, actions).cpu().numpy().astype(float)
        network.close()
        return values[:, world.pair_state, world.pair_action] if by_action else values[..., 0]

    def _position(self, target: Target) -> int | None:
        """A set or an event is known by what happens on it, whatever the asker's vocabulary calls it."""
        if isinstance(target, int):
            return target
        asked, own = self.world.events, self._replay.world.events
        for name in sorted(self._replay.names, key=lambda name: name != target):
            same = (
                np.array_equal(getattr(asked, part)(target), getattr(own, part)(name)) for part in MEANING
            )
            if label(name) in self._trained and all(same):
                return self._replay.targets.index(name)
        return None
