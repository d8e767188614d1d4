"""The states of an environment whose observations are whole numbers, alone or in arrays, tuples and dicts."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from .. import limits
from ..errors import InputError
from ..world.names import Key, Names, numbers_in
from ..world.vocabulary import Vocabulary
from .components import component_words, names_of

LISTED = 10_000  # with more combinations than this, states are numbered as they are seen


class Stray(InputError):
    """An observation of whole numbers that its space does not allow. Numbering states as seen takes it in."""


class Observations:
    def __init__(self, space: Space[Any], name: str, as_seen: bool = False) -> None:
        self.space, self.name, self.single = space, name, isinstance(space, spaces.Discrete)
        components = list(self._components(space, ""))
        self.components, self.ranges = [name for name, _ in components], [span for _, span in components]
        room = limits.LEARNED_STATES if self.single else LISTED
        self.growing = (as_seen and not self.single) or prod(
            span.stop - span.start for span in self.ranges
        ) > room
        listed: Any = () if self.growing else self.ranges[0] if self.single else product(*self.ranges)
        self.position: dict[Any, int] = {numbers: index for index, numbers in enumerate(listed)}

    def index(self, observation: Any) -> int:
        try:
            numbers: Any = int(observation) if self.single else _flat(observation)
            if numbers not in self.position and self.growing:
                self._admit(numbers)
            return self.position[numbers]
        except (KeyError, TypeError):
            raise (InputError if self.growing or self.single else Stray)(
                f"{self.name} gave the observation {observation!r:.60}, outside its space."
            ) from None

    def recall(self, keys: Sequence[Key]) -> None:
        """Go on from the numbering of an earlier run, as far as it fits this space."""
        for key in keys if self.growing else ():
            self._admit(key if self.single else numbers_in(key) or ())

    def names(self) -> Names:
        if self.single:
            return Names("state", list(self.position))
        seen = list(self.position)
        keys = [f"({', '.join(map(str, numbers))})" for numbers in seen]
        return Names("state", keys, observe=lambda state: _shaped(self.space, iter(seen[state])))

    def vocabulary(self) -> Vocabulary:
        return Vocabulary() if self.single else component_words(list(self.position), self.components)

    def _admit(self, numbers: Any) -> None:
        parts, count = (numbers,) if self.single else numbers, len(self.position)
        if count >= min(limits.LEARNED_STATES, limits.KEPT_NUMBERS // len(self.ranges)):
            raise InputError(
                f"{self.name} has shown {count:,} distinct observations of {len(self.ranges):,} numbers, "
                "which is the limit. Wrap it so that it shows less."
            )
        if len(parts) == len(self.ranges) and all(part % 1 == 0 for part in parts):
            self.position.setdefault(numbers if self.single else tuple(map(int, numbers)), count)

    def _components(self, space: Any, name: str) -> Iterator[tuple[str, range]]:
        """The name and the values of each number in an observation."""
        if isinstance(space, spaces.Tuple | spaces.Dict):
            keys: Any = sorted(space.spaces) if isinstance(space, spaces.Dict) else range(len(space))
            for key in keys:
                stem = name or ("obs" if isinstance(key, int) else "")
                yield from self._components(space[key], f"{stem}_{key}" if stem else str(key))
            return
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            low = space.start
            high = low + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
        elif isinstance(space, spaces.MultiBinary):
            low, high = np.zeros(space.shape, int), np.ones(space.shape, int)
        elif isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind in "biu":
            low, high = space.low, space.high
        else:
            raise InputError(
                f"{self.name} has the observations {space!s:.80}, and only discrete ones can be learned."
            )
        spans = [range(int(a), int(b) + 1) for a, b in zip(np.ravel(low), np.ravel(high), strict=True)]
        yield from zip(names_of(name or "obs", len(spans)), spans, strict=True)


def _flat(observation: Any) -> tuple[int, ...]:
    if isinstance(observation, dict):
        observation = tuple(observation[key] for key in sorted(observation))
    if not isinstance(observation, tuple):
        return tuple(np.ravel(observation).tolist())
    if all(type(part) is int for part in observation):
        return observation
    return tuple(number for part in observation for number in _flat(part))


def _shaped(space: Any, numbers: Iterator[int]) -> Any:
    """The reverse of `_flat`."""
    if isinstance(space, spaces.Dict):
        return {key: _shaped(space[key], numbers) for key in sorted(space.spaces)}
    if isinstance(space, spaces.Tuple):
        return tuple(_shaped(part, numbers) for part in space.spaces)
    if isinstance(space, spaces.Discrete):
        return next(numbers)
    return np.array(list(islice(numbers, prod(space.shape))), space.dtype).reshape(space.shape)
