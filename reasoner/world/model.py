"""A finite MDP, held sparsely.

States own consecutive *pairs* (a state with one of its actions), and pairs own consecutive
*outcomes*. An end state owns one pair, with no action and no outcomes, so that nothing which walks
these arrays needs a special case for it.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from .arrays import Floats, Ints, Mask, offsets, reached, totals
from .layout import Layout
from .names import Key, Names
from .vocabulary import Vocabulary

if TYPE_CHECKING:
    from ..files import Location
    from .events import Events

NO_ACTION = -1


class Measure(NamedTuple):
    """An event that the source itself counts, such as a component of the reward."""

    amounts: Floats  # on each outcome, none negative
    weight: float | None = None  # if given, the measures times their weights add up to the reward


@dataclass(frozen=True, eq=False, repr=False)
class World:
    pair_state: Ints
    pair_action: Ints
    first_outcome: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    start: Floats
    original: Ints  # for an ended twin the state that it copies, for any other state itself
    states: Names
    actions: Names
    source: str  # where the model came from, to finish "Exact, from ..."
    visits: Floats | None = None  # of each pair, if the world is known only from experience
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    measures: Mapping[str, Measure] = field(default_factory=dict)
    policies: Mapping[str, Floats] = field(default_factory=dict)  # (S, A) arrays that come with it, by name
    borrowed: Mask | None = None  # the pairs whose outcomes the source filled in, for want of data
    notes: tuple[str, ...] = ()  # that every answer must carry
    layout: Layout | None = None

    @staticmethod
    def from_arrays(P: Any, R: Any, *, start: Any = None) -> "World":
        """P is one (S, S) matrix per action, dense or sparse; R is (S, A), (S,) or (A, S, S)."""
        from .matrices import from_matrices

        return from_matrices(P, R, start)

    @staticmethod
    def from_table(P: Mapping[Any, Any] | Sequence[Any], *, start: Any = None) -> "World":
        """P[state][action] lists (probability, next state, reward, ends), as in Gymnasium."""
        from .table import from_table

        return from_table(P, start)

    @staticmethod
    def from_json(path: "Location") -> "World":
        from .table import from_json

        return from_json(path)

    def named(self, vocabulary: Vocabulary) -> "World":
        """The same world, with these words added."""
        if not any(vars(vocabulary).values()):
            return self
        states = {self.states.find(key): name for key, name in vocabulary.states.items()}
        actions = {self.actions.find(key): name for key, name in vocabulary.actions.items()}
        listed, words = self.listed, vocabulary.describe
        describe = (
            self.states.describe if words is None else lambda state: words(state) if state < listed else None
        )
        return replace(
            self,
            states=replace(self.states, given={**self.states.given, **states}, describe=describe),
            actions=replace(self.actions, given={**self.actions.given, **actions}),
            vocabulary=self.vocabulary | vocabulary,
        )

    def placed(self, layout: Layout | None) -> "World":
        """The same world on a map, which need not list the ended twins."""
        return replace(self, layout=layout and layout.of(self.original))

    def only_seen(self) -> "World":
        """Less the untried actions of each state in which some action was tried."""
        if self.visits is None:
            return self
        kept = ~self.untried | np.logical_and.reduceat(self.untried, self.first_pair[:-1])[self.pair_state]
        return replace(
            self,
            pair_state=self.pair_state[kept],
            pair_action=self.pair_action[kept],
            first_outcome=self.first_outcome[np.append(kept, True)],
            visits=self.visits[kept],
            notes=(*self.notes, "An action never taken in a state is taken to be unavailable there."),
        )

    def reweighted(self, probability: Floats) -> "World":
        """The same outcomes and events, at other probabilities."""
        world = copy.copy(self)
        vars(world).update(probability=probability, events=self.events)
        return world

    def __repr__(self) -> str:
        return f"<World of {len(self.states):,} states and {len(self.actions)} actions, from {self.source}>"

    @cached_property
    def events(self) -> "Events":
        from .events import Events

        return Events(self)

    @cached_property
    def first_pair(self) -> Ints:
        return offsets(self.pair_state, len(self.states))

    @cached_property
    def outcome_pair(self) -> Ints:
        return np.repeat(np.arange(len(self.pair_state)), np.diff(self.first_outcome))

    @cached_property
    def outcome_state(self) -> Ints:
        return self.pair_state[self.outcome_pair]

    @cached_property
    def ended(self) -> Mask:
        """Which states are end states."""
        return np.asarray(self.pair_action[self.first_pair[:-1]] == NO_ACTION)

    @cached_property
    def reachable(self) -> Mask:
        return reached(self.outcome_state, self.next_state, self.start > 0)

    @cached_property
    def live(self) -> Mask:
        """The reachable states in which an action is taken."""
        return self.reachable & ~self.ended

    @cached_property
    def listed(self) -> int:
        """How many states the source has. Their ended twins come after them."""
        return int(self.original.max()) + 1

    @cached_property
    def deterministic(self) -> bool:
        return bool((self.probability == 1).all())

    @cached_property
    def untried(self) -> Mask:
        """The pairs of which there is no data. They have an action, but no outcomes."""
        return np.asarray((np.diff(self.first_outcome) == 0) & (self.pair_action != NO_ACTION))

    def meets(self, assumption: str) -> bool:
        """Whether a rule that makes this assumption applies here."""
        return (
            self.visits is None
            and {  # experience cannot show that something never happens
                "deterministic": self.deterministic,
                "endless": not self.ended.any(),
                "nonnegative_rewards": bool(self.reward.min() >= 0),
                "nonpositive_rewards": bool(self.reward.max() <= 0),
            }[assumption]
        )

    def available(self, state: int) -> list[int]:
        actions = self.pair_action[self.first_pair[state] : self.first_pair[state + 1]]
        return [] if self.ended[state] else actions.tolist()

    def pair(self, state: int, action: int) -> int:
        available = self.available(state)
        if available and action not in available:
            raise InputError(
                f"{self.actions.phrase(action)!r} is not available in {self.states.phrase(state)!r}. "
                f"There the actions are: {', '.join(map(self.actions.phrase, available))}."
            )
        return int(self.first_pair[state]) + (available.index(action) if available else 0)

    def outcomes(self, state: int, action: int) -> range:
        pair = self.pair(state, action)
        return range(self.first_outcome[pair], self.first_outcome[pair + 1])

    def expected(self, amounts: Floats) -> Floats:
        """Each pair's mean of a number given per outcome."""
        return totals(self.outcome_pair, self.probability * amounts, len(self.pair_state))

    def by_action(self, of_pairs: Floats, missing: float) -> Floats:
        """A number for each pair, as an (S, A) array."""
        table, acting = np.full((len(self.states), len(self.actions)), missing), self.pair_action != NO_ACTION
        table[self.pair_state[acting], self.pair_action[acting]] = of_pairs[acting]
        return table

    def pair_policy(self, table: Any) -> Floats:
        """Each pair's probability, from an (S, A) array. The rows of end states may be left off, or be anything."""
        shape, acting = (len(self.states), len(self.actions)), self.pair_action != NO_ACTION
        try:
            table = np.asarray(table, float)
            if table.ndim != 2 or table.shape[1] != shape[1] or len(table) > shape[0]:
                raise IndexError
            policy = np.ones(len(acting))
            policy[acting] = table[self.pair_state[acting], self.pair_action[acting]]
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"A policy must be an array of probabilities with the shape {shape}.") from error
        sums = totals(self.pair_state, np.where(policy >= 0, policy, np.nan), shape[0])
        if not (fine := abs(sums - 1) <= 1e-5).all():
            state = self.label(int(fine.argmin()))
            raise InputError(
                f"In state {state!r}, the policy's probabilities for the available actions do not sum to 1."
            )
        return policy / sums[self.pair_state]

    def to_json(self) -> dict[str, Any]:
        """In the layout of a world file."""
        table: dict[str, dict[str, list[Any]]] = {}
        for pair, p, t, r in zip(
            self.outcome_pair, self.probability, self.next_state, self.reward, strict=True
        ):
            rows = table.setdefault(str(self.label(self.pair_state[pair])), {})
            outcome = [float(p), self.label(t), float(r), bool(self.ended[t])]
            rows.setdefault(str(self.actions.keys[self.pair_action[pair]]), []).append(outcome)
        starts = {str(self.label(state)): float(p) for state, p in enumerate(self.start) if p}
        return {"start": starts, "P": table}

    def label(self, state: int) -> Key:
        """The shortest way to refer to a state in a formula."""
        return self.states.keys[state]
