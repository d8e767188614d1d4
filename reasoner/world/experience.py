"""What an agent has seen: transitions, tallied."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError
from .arrays import Floats, Ints, Mask, totals
from .layout import Layout
from .listing import Listing, assemble, merged
from .model import World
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
        seen = Listing(
            batch.state, batch.action, np.ones(len(batch)), batch.next_state, batch.reward, batch.ends
        )
        self.tally = merged(self.tally + seen)
        self.starts = self.starts + totals(batch.state, batch.first.astype(float), len(self.states))

    def world(self) -> World:
        """The world as seen so far. The source's states keep their positions; ended twins follow them."""
        if not self.steps:
            raise InputError("The agent has no experience yet.")
        start = self.starts / max(self.starts.sum(), 1)
        source = f"{self.steps:,} steps of {self.origin}"
        world = assemble(self.tally, start, self.states, self.actions, source, counted=True)
        return world.named(self.vocabulary).placed(self.layout)
