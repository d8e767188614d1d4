"""What an agent has seen: transitions, tallied."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import InputError
from .arrays import Floats, Ints, Mask, totals
from .layout import Layout
from .listing import Listing, assemble, merged, on_outcomes
from .model import Measure, World
from .names import Names
from .vocabulary import Vocabulary


@dataclass(frozen=True)
class Transitions:
    """Steps in the order taken, with states and actions by position.

    Truncation is not ending: a step cut off by a time limit is an ordinary one, with `ends` false.
    """

    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    ends: Mask
    first: Mask  # of its episode

    @staticmethod
    def of(
        state: Any, action: Any, reward: Any, next_state: Any, ends: Any, first: Any = None
    ) -> "Transitions":
        """Without `first`, an episode begins wherever a step does not follow on from the last."""
        s, a, t = (np.asarray(column, np.int64) for column in (state, action, next_state))
        r, ended = np.asarray(reward, float), np.asarray(ends, bool)
        if len({column.shape for column in (s, a, r, t, ended)}) > 1 or s.ndim != 1:
            raise InputError("The columns of a batch of transitions must be lists of one length.")
        first = np.append(True, ended[:-1] | (t[:-1] != s[1:]))[: len(s)] if first is None else first
        return Transitions(s, a, r, t, ended, np.asarray(first, bool))

    def __len__(self) -> int:
        return len(self.state)

    def listed(self, amounts: Floats) -> Listing:
        return Listing(self.state, self.action, amounts, self.next_state, self.reward, self.ends)


class Reading(NamedTuple):
    """A number of either sign that an environment reports on each step of a batch."""

    amounts: Floats
    weight: float | None  # as a Measure's


class Measured(NamedTuple):
    """The readings so far, with their sizes in place of probabilities."""

    above: Listing  # 0
    below: Listing
    weight: float | None


def _nothing() -> Listing:
    return Listing(*(np.zeros(0, kind) for kind in (np.int64, np.int64, float, np.int64, float, bool)))


@dataclass
class Experience:
    states: Names
    actions: Names
    origin: str  # to finish "Learned from 100 steps of ..."
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    tally: Listing = field(default_factory=_nothing)  # with counts in place of probabilities
    starts: Any = 0.0  # the episodes begun in each state
    layout: Layout | None = None
    notes: tuple[str, ...] = ()
    policies: dict[str, Floats] = field(default_factory=dict)
    measured: dict[str, Measured] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.states) * len(self.actions) > limits.LEARNED_PAIRS:
            raise InputError(
                f"With {len(self.states):,} states and {len(self.actions):,} actions, {self.origin} is over the "
                f"limit of {limits.LEARNED_PAIRS:,} pairs for a learner."
            )

    @property
    def steps(self) -> int:
        return int(self.tally.probability.sum())

    def check(self, batch: Transitions) -> None:
        for name, column, names in [
            ("state", np.append(batch.state, batch.next_state), self.states),
            ("action", batch.action, self.actions),
        ]:
            if (strays := column[(column < 0) | (column >= len(names))]).size:
                raise InputError(f"A transition has {name} {strays[0]}, but there are {len(names)} {name}s.")
        if not (abs(batch.reward) <= limits.REWARD).all():
            raise InputError(f"A reward is not a number within ±{limits.REWARD:g}.")

    def add(self, batch: Transitions) -> None:
        self.check(batch)
        self.tally = merged(self.tally + batch.listed(np.ones(len(batch))))
        starts = totals(batch.state, batch.first.astype(float), len(self.states))
        starts[: np.size(self.starts)] += self.starts  # there may be more states than before
        self.starts = starts

    def measure(self, batch: Transitions, readings: Mapping[str, Reading]) -> None:
        """Add what was read on the steps of a batch that has been added."""
        for name, (amounts, weight) in readings.items():
            if not (abs(amounts) <= limits.REWARD).all():
                raise InputError(f"A value of {name!r} is not a number within ±{limits.REWARD:g}.")
            above, below, _ = self.measured.get(name, (_nothing(), _nothing(), None))
            sizes = batch.listed(abs(amounts))
            self.measured[name] = Measured(
                merged(above + sizes[amounts > 0]), merged(below + sizes[amounts < 0]), weight
            )

    def frequencies(self) -> Floats:
        """How often each action was taken in each state, as a policy. It is uniform where there is no data."""
        S, A = len(self.states), len(self.actions)
        tries = totals(self.tally.state * A + self.tally.action, self.tally.probability, S * A).reshape(S, A)
        tries[~tries.any(axis=1)] = 1
        return np.asarray(tries / tries.sum(axis=1, keepdims=True))

    def world(self) -> World:
        """The world as seen so far. The source's states keep their positions; ended twins follow them."""
        if not self.steps:
            raise InputError("The agent has no experience yet.")
        start = self.starts / max(self.starts.sum(), 1)
        source = f"{self.steps:,} steps of {self.origin}"
        world = assemble(self.tally, start, self.states, self.actions, source, counted=True)
        policies = {name: policy[world.original] for name, policy in self.policies.items()}
        world = replace(world, notes=self.notes, policies=policies, measures=dict(self._measures(world)))
        return world.named(self.vocabulary).placed(self.layout)

    def _measures(self, world: World) -> Iterator[tuple[str, Measure]]:
        """The mean size on each outcome. What has been seen with both signs becomes two events."""
        for name, (above, below, weight) in self.measured.items():
            sides = [side for side in [(1, "gain", above), (-1, "loss", below)] if len(side[2].state)]
            for sign, word, sizes in sides or [(1, "", above)]:
                amounts = on_outcomes(world, sizes) / on_outcomes(world, self.tally)
                called = f"a {word} in {name}" if len(sides) == 2 else name
                yield called, Measure(amounts, weight and sign * weight)
