"""An agent's experience as tensors on one device: its replay memory, and what the network is shown of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from reasoner.world.arrays import Floats, totals
from reasoner.world.events import Target
from reasoner.world.model import NO_ACTION, World

from .uvfa_torch import torch

LEVELS = 32  # the most inputs that one feature takes
NAMED = 0.3  # the share of sets and events among the targets replayed
DRAWS = 65_521  # a prime


class Replay:
    """Targets go by position: the world's states, and then its sets and events."""

    def __init__(
        self, world: World, held_out: Mapping[str, Sequence[int]], members: int, seed: int, device: Any
    ) -> None:
        self.world, self.device, events, S = world, device, world.events, len(world.states)
        self.names = [*events.sets, *events.masks]
        self.targets: list[Target] = [*range(S), *self.names]
        # Values are learned in units of the typical reward, so that its scale does not matter.
        self.unit = float(np.median(abs(world.reward[world.reward != 0]))) if world.reward.any() else 1.0

        self.state, self.next_state = self.tensor(world.outcome_state), self.tensor(world.next_state)
        self.action, self.reward = (
            self.tensor(world.pair_action[world.outcome_pair]),
            self.tensor(world.reward),
        )
        self.share = self.tensor(_resampled(world, members, seed))
        self.ended, self.original = self.tensor(world.ended), self.tensor(world.original)
        tried = np.zeros((S, len(world.actions)), bool)
        seen = ~world.untried & (world.pair_action != NO_ACTION)
        tried[world.pair_state[seen], world.pair_action[seen]] = True
        self.tried = self.tensor(tried)
        self.known = self.tensor(tried.any(axis=1) | world.ended)

        # Row 0 of each table is blank, and serves the targets that are single states.
        nowhere, never = np.zeros(S, bool), np.zeros(len(world.reward))
        self._members = self.tensor([nowhere, *(events.sets.get(name, nowhere) for name in self.names)])
        self._arrivals = self.tensor([never > 0, *map(events.arrivals, self.names)])
        self._amounts = self.tensor([never, *map(events.amounts, self.names)])

        met = np.union1d(world.outcome_state, world.next_state)
        self.met = self.tensor(met)
        self._odds = {}
        for role, excluded in held_out.items():
            states = met[~np.isin(world.original[met], excluded)]
            odds = np.append(np.zeros(S), np.full(len(self.names), NAMED / len(self.names)))
            odds[states] = (1 - NAMED) / max(len(states), 1)
            self._odds[role] = self.tensor(odds)

        code = np.array([*_inputs(world)], float).reshape(-1, world.listed).T
        self.code, self.distinct = self.tensor(code), len(np.unique(code, axis=0)) == len(code)
        self.features = repr([*world.vocabulary.features, code.shape])

    def tensor(self, array: Any) -> Any:
        array = np.asarray(array)
        return torch.tensor(
            array.astype(np.float32) if array.dtype.kind == "f" else array, device=self.device
        )

    @cached_property
    def rewards(self) -> Any:
        """r(x) for each target. For a state, that is the mean reward of leaving it."""
        world, S = self.world, len(self.world.states)
        paid = totals(world.outcome_state, world.probability * world.reward, S)
        leaving = paid / np.maximum(totals(world.outcome_state, world.probability, S), 1)
        return self.tensor([*leaving, *map(world.events.reward, self.names)])

    def odds(self, slot: str) -> Any:
        """The chance that each target is replayed, as a goal or as an event."""
        return self._odds["goal" if slot == "goal" else "event"]

    def trained(self, target: Any, slot: str) -> Any:
        return self.odds(slot)[target] > 0

    def visit(self, state: Any, target: Any) -> Any:
        return ((state == target) | self._members[self._row(target), state]).float()

    def arrival(self, outcome: Any, target: Any) -> Any:
        return ((self.next_state[outcome] == target) | self._arrivals[self._row(target), outcome]).float()

    def count(self, outcome: Any, target: Any) -> Any:
        return (self.state[outcome] == target) + self._amounts[self._row(target), outcome]

    def _row(self, target: Any) -> Any:
        return (target - len(self.world.states) + 1).clamp(min=0)


def _resampled(world: World, members: int, seed: int) -> Floats:
    """Each member's chance of each outcome, by the Bayesian bootstrap.

    The draw is tied to what the outcome is, so a member keeps its leaning as the counts grow.
    """
    assert world.visits is not None
    pair = world.outcome_pair
    key = (world.outcome_state * 7_919 + world.pair_action[pair]) * 613 + world.original[world.next_state]
    key = key * 31 + world.reward.view(np.int64) % DRAWS
    draws = np.random.default_rng(seed).uniform(1e-6, 1, (members, DRAWS))[:, key % DRAWS]
    weights = gammaincinv(world.probability * world.visits[pair], draws)
    resampled = np.array([row / totals(pair, row, 0)[pair] for row in weights])
    return resampled if members > 1 else world.probability[None]


def _inputs(world: World) -> Iterator[Any]:
    """A word is one input for each value. A number is one for each threshold, so near ones look alike."""
    features = list(world.vocabulary.features.values())
    keys = [str(key) for key in world.states.keys[: world.listed]]
    if all(re.fullmatch(r"\(-?\d+(, -?\d+)*\)", key) for key in keys):
        numbers = [[float(part) for part in key[1:-1].split(",")] for key in keys]
        features += zip(*numbers, strict=False)
    for feature in map(np.asarray, features):
        values = np.unique(feature)
        for value in values[:: -(-len(values) // LEVELS)]:
            yield feature == value if feature.dtype.kind == "U" else feature > value
