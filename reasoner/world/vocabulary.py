"""The words for one world. States and actions are referred to by number or by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .arrays import Mask
from .names import Key

Selection = Key | Sequence[Key]  # states and named sets of states, or actions
# Members, a condition on features, the values that some features must have, a mask, or a test of observations.
Members = Sequence[Key] | str | Mapping[str, Any] | Mask | Callable[[Any], object]


@dataclass(frozen=True, kw_only=True)
class Event:
    """The outcomes that meet every condition given."""

    reward: float | None = None
    action: Selection | None = None
    leaving: Selection | None = None
    entering: Selection | None = None
    stays: bool | None = None
    ends: bool | None = None
    once: bool = False  # if it lasts several steps, only the first counts


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """Names should read well after "it leads to": "the door", "falling off the cliff"."""

    states: Mapping[Key, str] = field(default_factory=dict)  # these serve as landmarks
    actions: Mapping[Key, str] = field(default_factory=dict)
    sets: Mapping[str, Members] = field(default_factory=dict)
    events: Mapping[str, Event] = field(default_factory=dict)
    features: Mapping[str, Sequence[float | str]] = field(default_factory=dict)  # a value per state
    describe: Callable[[int], str | None] | None = None  # words for any other state, from its position

    def __or__(self, other: "Vocabulary") -> "Vocabulary":
        """Both vocabularies. Where they differ the right one wins, and its events come first."""
        return Vocabulary(
            states={**self.states, **other.states},
            actions={**self.actions, **other.actions},
            sets={**self.sets, **other.sets},
            events={**other.events, **self.events} | dict(other.events),
            features={**self.features, **other.features},
            describe=other.describe or self.describe,
        )
