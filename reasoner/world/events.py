"""What can happen in a world: its events, its sets of states, and the partition of its reward."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from ..errors import InputError, suggest
from .arrays import Floats, Mask, marked
from .model import World
from .names import as_key, plain
from .sets import StateSets, Target, blaming, listed
from .vocabulary import Event

END = "the end of the episode"
REWARD_CLASSES = 12  # more distinct rewards than this are pooled into gains and losses
RARE = 0.2  # an event on a larger share of the outcomes is routine
ENTERING = "entering "  # before the name of a set, this names the event of coming into it from outside

__all__ = ["END", "Events", "Target", "reward_name"]


class Events:
    """An event is a number on each outcome: 1 where it happens, or the size of a pooled reward."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.state_sets = StateSets(world)
        self.sets = self.state_sets.named
        named = {}
        for name, event in world.vocabulary.events.items():
            with blaming(f"event {name!r}"):
                named[name] = self._first_steps(event) if event.once else self._select(event)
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
            if self.state_sets.is_condition(key.removeprefix(ENTERING)):
                return key
            hint = suggest(key, names)
            raise InputError(f"There is no state, set or event {key!r}.{hint}" if hint else error) from error

    def members(self, target: Target) -> Mask | None:
        """The states that a target stands for, or None if it is an event."""
        if isinstance(target, int):
            return marked([target], len(self._world.states))
        is_event = target in self.masks or (target not in self.sets and target.startswith(ENTERING))
        return None if is_event else self.state_sets.mask(target)

    def combined(self, operation: str, parts: list[Target]) -> Target:
        """The name of the union, intersection, complement or entering of some sets and states."""
        for part in parts:
            self.required(part)
        if operation == "entering":
            return ENTERING + self.state_sets.operand(parts[0])
        return self.state_sets.combined(operation, parts)

    def required(self, target: Target) -> Mask:
        """The members of what must not be an event."""
        if (members := self.members(target)) is None:
            raise InputError(f"{target!r} is an event, but a set of states is needed here.")
        return members

    def arrivals(self, target: Target) -> Mask:
        """The outcomes that arrive at a state or a set, or on which an event happens."""
        if isinstance(target, int):
            return np.asarray(self._world.next_state == target)
        if target in self.masks:
            return self.masks[target]
        if (members := self.members(target)) is not None:
            return members[self._world.next_state]
        members = self.state_sets.mask(target.removeprefix(ENTERING))
        return members[self._world.next_state] & ~members[self._world.outcome_state]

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
        values = np.unique(reward[left])
        values = values[
            np.diff(values, prepend=-np.inf) > 1e-14 * abs(values)
        ].tolist()  # 1/3 comes out in several ways
        if len(values) <= REWARD_CLASSES:
            for value in values:
                yield self._add(reward_name(value), left & (abs(reward - value) <= 1e-13 * abs(value)))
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
        for feature, given in self.state_sets.features.items():
            if world.layout and feature in ("row", "column"):  # on a map that is no event, however rare
                continue
            values, codes = np.unique(given, return_inverse=True)
            after = codes[world.next_state]
            changes = after != codes[world.outcome_state]
            if changes.mean() <= RARE and len(values) <= REWARD_CLASSES:
                for code in np.unique(after[changes]):
                    yield f"{feature} becoming {values[code]}", changes & (after == code)

    def _select(self, event: Event) -> Mask:
        world = self._world
        entered = world.original[world.next_state]
        mask = np.ones(len(entered), bool)
        if event.reward is not None:
            mask &= np.isclose(world.reward, event.reward, rtol=1e-6, atol=0)
        if event.action is not None:
            actions = [world.actions.find(key) for key in listed(event.action)]
            mask &= np.isin(world.pair_action[world.outcome_pair], actions)
        if event.leaving is not None:
            mask &= self.state_sets.selected(event.leaving)[world.outcome_state]
        if event.entering is not None:
            entering = self.state_sets.selected(event.entering)
            mask &= entering[entered] | entering[world.next_state]
        if event.stays is not None:
            mask &= (entered == world.outcome_state) == event.stays
        if event.ends is not None:
            mask &= world.ended[world.next_state] == event.ends
        return mask

    def _first_steps(self, event: Event) -> Mask:
        """The outcomes on which an event happens, when it did not on the step before."""
        world, happens = self._world, self._select(event)
        if event.entering is not None and event == Event(entering=event.entering, once=True):
            return happens & ~self.state_sets.selected(event.entering)[world.outcome_state]
        # As with end states, a reachable state is judged by the reachable outcomes alone.
        real = world.reachable[world.outcome_state] | ~world.reachable[world.next_state]
        during, afresh = (
            marked(world.next_state[real & side], len(world.states)) for side in (happens, ~happens)
        )
        unclear = happens & (during & (afresh | (world.start > 0)) & world.reachable)[world.outcome_state]
        if unclear.any():
            raise InputError(
                f"It cannot be counted once: state {world.label(world.outcome_state[unclear.argmax()])!r} is "
                "reached both with it and without it, so that state cannot tell whether it has just begun. "
                "Describe it by 'entering' a set alone, or make it part of the state."
            )
        return happens & ~during[world.outcome_state]


def reward_name(value: float) -> str:
    return f"a {'reward' if value > 0 else 'penalty'} of {abs(value):.10g}"
