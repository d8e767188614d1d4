"""What users call states and actions. Inside, each is its position in an array."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, SupportsIndex
from unicodedata import normalize

import numpy as np

from ..errors import InputError, suggest

Key = int | str


def as_key(given: object) -> Key:
    """A whole number however it is spelled (3, "3", 3.0, a NumPy scalar), and otherwise a name.

    An observation of several numbers is named as "(14, 10, 0)", whether it comes as a tuple or as text.
    """
    if isinstance(given, tuple | list) or (isinstance(given, np.ndarray) and given.ndim):
        given = ",".join(map(str, np.ravel(np.array(given, object)))) + ","
    if (
        isinstance(given, str)
        and "," in given
        and re.fullmatch(r"(?i)[\s(\[]*((-?\d+|true|false)\b[\s,]*)+[\s)\]]*", given)
    ):
        parts = re.findall(r"-?\d+", given.lower().replace("true", "1").replace("false", "0"))
        return f"({', '.join(parts)})"
    if isinstance(given, str):
        return int(given) if re.fullmatch(r"\s*(0|-?[1-9][0-9]{0,17})\s*", given) else normalize("NFC", given)
    if isinstance(given, float) and given.is_integer():
        return int(given)
    if isinstance(given, SupportsIndex) and not isinstance(given, bool):
        try:
            return given.__index__()
        except TypeError:
            pass
    raise InputError(f"{given!r} is neither a whole number nor a name.")


def ordered(keys: Iterable[Key]) -> list[Key]:
    """Numbers in their order, then names as they first appear."""
    return sorted(dict.fromkeys(keys), key=lambda key: (0, key) if isinstance(key, int) else (1, 0))


def numbers_in(key: Key) -> tuple[int, ...] | None:
    """Those of an observation of several numbers."""
    several = isinstance(key, str) and re.fullmatch(r"\(-?\d+(, -?\d+)*\)", key)
    return tuple(map(int, str(key)[1:-1].split(", "))) if several else None


def plain(name: str) -> str:
    """A name without what people vary when they type it."""
    return " ".join(normalize("NFC", name).casefold().split()).removeprefix("the ")


@dataclass(frozen=True)
class Names:
    kind: str
    keys: Sequence[Key]  # as the source has them
    given: Mapping[int, str] = field(default_factory=dict)  # by a vocabulary
    describe: Callable[[int], str | None] | None = None
    observe: Callable[[int], Any] | None = None  # what a policy is shown, where that is not the key

    def __len__(self) -> int:
        return len(self.keys)

    def name(self, index: int) -> str | None:
        key = self.keys[index]
        if index in self.given:
            return self.given[index]
        return (self.describe and self.describe(index)) or (key if isinstance(key, str) else None)

    def observation(self, index: int) -> Any:
        """What the environment shows an agent in a state."""
        if self.observe:
            return self.observe(index)
        return numbers_in(self.keys[index]) or self.keys[index]

    def number(self, index: int) -> int:
        """The source's own number, or the position where the source uses names."""
        key = self.keys[index]
        return key if isinstance(key, int) else index

    def phrase(self, index: int) -> str:
        return self.name(index) or f"{self.kind} {self.keys[index]}"

    def find(self, given: object) -> int:
        key = as_key(given)
        if key in self._by_key:
            return self._by_key[key]
        if isinstance(key, int):
            if 0 <= key < len(self) and isinstance(self.keys[key], str):
                return key
            numbers = [self.number(index) for index in range(len(self))]
            raise InputError(
                f"There is no {self.kind} {key}. The {len(self):,} {self.kind}s "
                f"are numbered from {min(numbers)} to {max(numbers)}."
            )
        found = self._by_name.get(plain(key), [])
        exact = [index for index in found if self.name(index) == key]
        if len(exact or found) == 1:
            return (exact or found)[0]
        if found:
            raise InputError(f"Several {self.kind}s are called {key!r}. Give the number of one.")
        raise InputError(f"There is no {self.kind} called {key!r}.{self._hint(key)}")

    def _hint(self, key: str) -> str:
        known = [name for index in range(min(len(self), 2_000)) if (name := self.name(index))]
        if not known:
            return f" The {self.kind}s of this world have numbers only."
        listing = f" The {self.kind}s are: {', '.join(known)}." if len(self) <= 12 else ""
        return suggest(key, [*known, *self.given.values()]) or listing

    @cached_property
    def _by_key(self) -> dict[Key, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys):
            for name in {plain(self.phrase(index)), plain(str(key))}:
                found.setdefault(name, []).append(index)
        return found
