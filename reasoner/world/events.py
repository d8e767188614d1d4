"""What can happen in a world: its events, its sets of states, and the partition of its reward."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

from ..errors import InputError, suggest
from .arrays import Floats, Mask, marked
from .model import World
from .names import Key, as_key, plain
from .vocabulary import Event, Selection

END = "the end of the episode"
REWARD_CLASSES = 12  # more distinct rewards than this are pooled into gains and losses
RARE = 0.2  # an event on a larger share of the outcomes is routine

Target = int | str  # a state by position, or a set or an event by name


class Events:
    """An event is a number on each outcome: 1 where it happens, or the size of a pooled reward."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.sets: dict[str, Mask] = {}
        for name, members in world.vocabulary.sets.items():
            self.sets[name] = self._states(members, f"set {name!r}")
        named = {name: self._select(name, event) for name, event in world.vocabulary.events.items()}
        if clash := named.keys() & self.sets.keys():
            raise InputError(f"The vocabulary uses {min(clash)!r} for both a set and an event.")
        measured = {name: measure.amounts > 0 for name, measure in world.measures.items()}
        self.masks: dict[str, Mask] = {**named, **measured, **dict(self._changes())}
        self.masks.setdefault(END, world.ended[world.next_state])
        self._pooled: dict[str, float] = {}
        self.partition = tuple(self._partition(named))
        if (fruitless := self.masks[END] & (world.reward == 0)).any() and world.reward.max() > 0:
            self._add("ending with no reward", fruitless)

    def find(self, given: object) -> Target:
        """A state, a set or an event, from its number or name."""
        key = as_key(given)
        names = [*self.sets, *self.masks]
        if isinstance(key, str) and key in names and key not in self._world.states.keys:
            return key
        try:
            return self._world.states.find(key)
        except InputError as error:
            if isinstance(key, int):
                raise
            if alike := [name for name in names if plain(name) == plain(key)]:
                return alike[0]
            hint = suggest(key, names)
            raise InputError(f"There is no state, set or event {key!r}.{hint}" if hint else error) from error

    def members(self, target: Target) -> Mask | None:
        """The states that a target stands for, or None if it is an event."""
        return self.sets.get(target) if isinstance(target, str) else marked([target], len(self._world.states))

    def arrivals(self, target: Target) -> Mask:
        """The outcomes that arrive at a state or a set, or on which an event happens."""
        if isinstance(target, int):
            return np.asarray(self._world.next_state == target)
        return self.sets[target][self._world.next_state] if target in self.sets else self.masks[target]

    def amounts(self, target: Target) -> Floats:
        """The paper's I(s, x) on each outcome. A visit counts on the step that leaves the state."""
        if (members := self.members(target)) is not None:
            return members[self._world.outcome_state].astype(float)
        if isinstance(target, str) and target in self._world.measures:
            return self._world.measures[target].amounts
        return np.where(
            self.arrivals(target), abs(self._world.reward) if target in self._pooled else 1.0, 0.0
        )

    def reward(self, target: Target) -> float:
        """The paper's r(x): the mean reward of the outcomes on which x counts."""
        if isinstance(target, str) and target in self._pooled:
            return self._pooled[target]
        if (measure := self._world.measures.get(str(target))) and measure.weight is not None:
            return measure.weight
        counted = self.amounts(target) > 0
        rewards = self._world.reward[counted]
        if len(rewards) == 0 or np.ptp(rewards) == 0:
            return float(rewards[:1].sum())
        return float(np.average(rewards, weights=self._world.probability[counted]))

    def covering(self, outcomes: Iterable[int]) -> str | None:
        """The most specific event, routine ones aside, that happens on all of these outcomes."""
        chosen = list(outcomes)
        return next((name for name in self.notable if self.masks[name][chosen].all()), None)

    @cached_property
    def notable(self) -> list[str]:
        """The events that are not routine: the vocabulary's first, and the rarest first among those."""
        vocabulary, count = self._world.vocabulary.events, {n: int(m.sum()) for n, m in self.masks.items()}
        usual = self._world.reward == self.usual_reward
        routine = {
            name
            for name in self.partition
            if name in self._pooled or (count[name] > RARE * len(usual) and usual[self.masks[name]].all())
        }
        ranked = sorted(count, key=lambda name: (name not in vocabulary, name == END, count[name]))
        return [name for name in ranked if count[name] and name not in routine]

    @cached_property
    def usual_reward(self) -> float:
        """The commonest reward among the outcomes that go on, or 0 if none stands out."""
        values, counts = np.unique(self._world.reward[~self.masks[END]], return_counts=True)
        common = (counts > RARE * counts.sum()) & (counts == counts.max(initial=0))
        return float(values[common][0]) if common.sum() == 1 else 0.0

    def _partition(self, named: dict[str, Mask]) -> Iterator[str]:
        """Events whose amounts times their rewards add up to the reward of every outcome."""
        if components := [name for name, (_, weight) in self._world.measures.items() if weight is not None]:
            yield from components
            return
        reward = self._world.reward
        left = reward != 0
        for name, mask in named.items():
            if mask.any() and left[mask].all() and np.ptp(reward[mask]) == 0:
                left = left & ~mask
                yield name
        values = np.unique(reward[left]).tolist()
        if len(values) <= REWARD_CLASSES:
            for value in values:
                yield self._add(reward_name(value), left & (reward == value))
            return
        for name, sign in [("gains", 1.0), ("losses", -1.0)]:
            if (mask := left & (reward * sign > 0)).any():
                self._pooled[added := self._add(name, mask)] = sign
                yield added

    def is_pooled(self, name: str) -> bool:
        return name in self._pooled

    def _add(self, name: str, mask: Mask) -> str:
        while name in self.masks or name in self.sets:
            name += "'"
        self.masks[name] = mask
        return name

    def _changes(self) -> Iterator[tuple[str, Mask]]:
        """A feature that seldom changes gives an event for each value that it can take on."""
        world = self._world
        listed = int(world.original.max()) + 1
        for feature, given in world.vocabulary.features.items():
            if len(given) != listed:
                raise InputError(f"The feature {feature!r} has {len(given)} values for {listed} states.")
            values, codes = np.unique(np.asarray(given)[world.original], return_inverse=True)
            after = codes[world.next_state]
            changes = after != codes[world.outcome_state]
            if changes.mean() <= RARE and len(values) <= REWARD_CLASSES:
                for code in np.unique(after[changes]):
                    yield f"{feature} becoming {values[code]}", changes & (after == code)

    def _select(self, name: str, event: Event) -> Mask:
        world, what = self._world, f"event {name!r}"
        entered = world.original[world.next_state]
        mask = np.ones(len(entered), bool)
        if event.reward is not None:
            mask &= np.isclose(world.reward, event.reward, rtol=1e-6, atol=0)
        if event.action is not None:
            actions = [_found(world.actions.find, key, what) for key in _listed(event.action)]
            mask &= np.isin(world.pair_action[world.outcome_pair], actions)
        if event.leaving is not None:
            mask &= self._states(event.leaving, what)[world.outcome_state]
        if event.entering is not None:
            entering = self._states(event.entering, what)
            mask &= entering[entered] | entering[world.next_state]
        if event.stays is not None:
            mask &= (entered == world.outcome_state) == event.stays
        if event.ends is not None:
            mask &= world.ended[world.next_state] == event.ends
        return mask

    def _states(self, selection: Selection, what: str) -> Mask:
        mask = np.zeros(len(self._world.states), bool)
        for key in _listed(selection):
            is_set = isinstance(key, str) and key in self.sets
            mask[self.sets[str(key)] if is_set else _found(self._world.states.find, key, what)] = True
        return mask


def reward_name(value: float) -> str:
    return f"a {'reward' if value > 0 else 'penalty'} of {abs(value):.10g}"


def _listed(selection: Selection) -> Iterable[Key]:
    return selection if isinstance(selection, Iterable) and not isinstance(selection, str) else [selection]


def _found(find: Callable[[Key], int], key: Key, what: str) -> int:
    try:
        return find(key)
    except InputError as error:
        raise InputError(f"The vocabulary's {what} is wrong. {error}") from error
