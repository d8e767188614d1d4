"""Vocabularies, from TOML and back to plain data."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import msgspec

from ..errors import InputError
from ..files import Location, conform, read_text
from ..world.names import Names
from ..world.sets import passing
from ..world.vocabulary import Event, Vocabulary

_Value = bool | int | float | str
_SetEntry = list[bool | int | str] | str | dict[str, _Value | list[_Value]]


class _EventEntry(msgspec.Struct, forbid_unknown_fields=True):
    reward: float | None = None
    action: int | str | list[int | str] | None = None
    leaving: int | str | list[int | str] | None = None
    entering: int | str | list[int | str] | None = None
    stays: bool | None = None
    ends: bool | None = None
    once: bool = False


class _VocabularyFile(msgspec.Struct, forbid_unknown_fields=True):
    states: dict[str, str] | list[str] = {}
    actions: dict[str, str] | list[str] = {}
    sets: dict[str, object] = {}
    events: dict[str, object] = {}
    features: dict[str, list[_Value]] = {}


def load_vocabulary(given: Vocabulary | Location) -> Vocabulary:
    if isinstance(given, Vocabulary):
        return given
    text = read_text(given)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{given} is not valid TOML: {error}.") from error
    return vocabulary_from(data, str(given))


def vocabulary_data(vocabulary: Vocabulary, states: Names | None = None) -> dict[str, Any]:
    """As a vocabulary file holds it. A file holds no code, so a function is saved as the states that pass it."""
    sets = dict(vocabulary.sets)
    for name, members in sets.items():
        if callable(members):
            if states is None:
                raise InputError(f"The set {name!r} is a function, which cannot be saved. Give its members.")
            sets[name] = passing(members, states, len(states))
    plain = msgspec.to_builtins(
        replace(vocabulary, describe=None, sets=sets), str_keys=True, enc_hook=_as_plain
    )
    return {key: value for key, value in json.loads(json.dumps(plain)).items() if value}


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def vocabulary_from(data: Mapping[str, Any], given: str) -> Vocabulary:
    file = conform({key.casefold(): value for key, value in data.items()}, _VocabularyFile, given)
    return Vocabulary(
        states=_numbered(file.states),
        actions=_numbered(file.actions),
        sets={
            name: conform(entry, cast(Any, _SetEntry), f"The set {name!r} in {given}")
            for name, entry in file.sets.items()
        },
        events={
            name: Event(
                **msgspec.structs.asdict(conform(entry, _EventEntry, f"The event {name!r} in {given}"))
            )
            for name, entry in file.events.items()
        },
        features=file.features,
    )


def _numbered(names: dict[str, str] | list[str]) -> dict[int | str, str]:
    return dict(names.items() if isinstance(names, dict) else enumerate(names))
