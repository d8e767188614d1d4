"""Sets of states: those that a vocabulary names, and those made from them.

A made set is named by a condition, such as "'the holes' or 15", so that its name alone can rebuild it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import LRUCache

from .. import limits
from ..errors import InputError, suggest
from .arrays import Mask, marked
from .model import World
from .names import Key, Names, plain
from .vocabulary import Members, Selection

if TYPE_CHECKING:
    from .membership import Conditions

Target = int | str  # a state by position, or a set or an event by name


class StateSets:
    def __init__(self, world: World) -> None:
        self._world = world
        self.features: dict[str, Any] = {}  # an ended twin has those of the state that it copies
        for feature, given in world.vocabulary.features.items():
            if len(given) != world.listed:
                raise InputError(
                    f"The feature {feature!r} has {len(given)} values for {world.listed} states."
                )
            self.features[feature] = np.asarray(given)[world.original]
            if self.features[feature].dtype == object and not all(isinstance(value, str) for value in given):
                raise InputError(
                    f"The feature {feature!r} must be all text, or all numbers of ordinary size."
                )
        self.parts: LRUCache[Target, list[Target]] = LRUCache(4096)  # of the sets lately made
        self._made: LRUCache[str, Mask] = LRUCache(
            limits.CACHE_BYTES // 4, getsizeof=lambda m: m.nbytes + 5_000
        )
        self.named: dict[str, Mask] = {}
        for name, members in world.vocabulary.sets.items():
            with blaming(f"set {name!r}"):
                self.named[name] = self._declared(members)

    def mask(self, name: str) -> Mask:
        """Of a named set, or of a condition."""
        if name in self.named:
            return self.named[name]
        if name not in self._made:
            self._made[name] = self._conditions.meeting(name)
        return self._made[name]

    def is_condition(self, text: str) -> bool:
        """A faulty one is an error only if it could not be a mistyped name."""
        try:
            self.mask(text)
        except InputError:
            if re.search(r"""[<>=≤≥≠]|\bin *[(\[]|^(not |\()*['"]""", text):
                raise
            return False
        return True

    def selected(self, selection: Selection) -> Mask:
        """The states of some keys, each of which is a set, a state or a condition."""
        mask = np.zeros(len(self._world.states), bool)
        for key in listed(selection):
            try:
                mask[self._place(key) if isinstance(key, str) else self._world.states.find(key)] = True
            except InputError:
                if not (isinstance(key, str) and self.is_condition(key)):
                    raise
                mask |= self.mask(key)
        return mask

    def combined(self, operation: str, parts: list[Target]) -> Target:
        if operation == "complement":
            name = f"not {self.operand(parts[0])}"
        elif not parts:
            return "(nowhere)" if operation == "union" else "(everywhere)"
        elif len(parts) == 1:
            return parts[0]
        else:
            name = (" or " if operation == "union" else " and ").join(map(self.operand, parts))
        self.parts[name] = parts
        return name

    def operand(self, target: Target) -> str:
        """A set or a state, as it is written inside a condition."""
        if isinstance(target, str) and target not in self.named:
            return f"({target})"
        key = target if isinstance(target, str) else self._world.label(target)
        if isinstance(key, int) or (isinstance(target, int) and key in self.named):
            return str(key if isinstance(key, int) else target)
        return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", key)) if "'" in key else f"'{key}'"

    def _place(self, key: Key) -> Mask:
        if isinstance(key, str) and key in self.named:
            return self.named[key]
        try:
            return marked([self._world.states.find(key)], len(self._world.states))
        except InputError as error:
            if alike := [name for name in self.named if plain(name) == plain(str(key))]:
                return self.named[alike[0]]
            if hint := suggest(str(key), self.named):
                raise InputError(f"There is no state or set {key!r}.{hint}") from error
            raise

    def _declared(self, members: Members) -> Mask:
        world = self._world
        if callable(members):
            members = passing(members, world.states, world.listed)
        if isinstance(members, Mapping):
            if "once" in members and "once" not in self.features:
                raise InputError("'once' belongs to an event. Give one that has 'entering' this set.")
            tests = [self._conditions.having(name, list(listed(values))) for name, values in members.items()]
            return np.asarray(np.all([np.ones(len(world.states), bool), *tests], axis=0))
        keys = list(listed(members))
        if not keys or not all(isinstance(key, bool | np.bool_) for key in keys):
            return self.selected(keys)
        if len(keys) not in (world.listed, len(world.states)):
            raise InputError(f"It has {len(keys)} trues and falses for {world.listed} states.")
        return np.array(keys) if len(keys) == len(world.states) else np.array(keys)[world.original]

    @cached_property
    def _conditions(self) -> "Conditions":
        from .membership import Conditions

        return Conditions(self.features, self._place, len(self._world.states))


def passing(test: Callable[[Any], object], states: Names, count: int) -> Mask:
    """Which of the first states have an observation that passes a user's test."""
    mask = np.zeros(count, bool)
    for state in range(count):
        try:
            mask[state] = bool(test(states.observation(state)))
        except Exception as error:
            raise InputError(f"Its function fails at state {states.keys[state]!r}: {error!r}.") from error
    return mask


def listed(selection: Any) -> Iterable[Any]:
    return selection if isinstance(selection, Iterable) and not isinstance(selection, str) else [selection]


@contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The vocabulary's {what} is wrong. {error}") from error
