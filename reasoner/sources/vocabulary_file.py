"""Vocabularies, from TOML and back to plain data."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from ..errors import InputError
from ..files import Location, conform, read_text
from ..world.vocabulary import Event, Vocabulary


class _EventEntry(msgspec.Struct, forbid_unknown_fields=True):
    reward: float | None = None
    action: int | str | list[int | str] | None = None
    leaving: int | str | list[int | str] | None = None
    entering: int | str | list[int | str] | None = None
    stays: bool | None = None
    ends: bool | None = None


class _VocabularyFile(msgspec.Struct, forbid_unknown_fields=True):
    states: dict[str, str] | list[str] = {}
    actions: dict[str, str] | list[str] = {}
    sets: dict[str, list[int | str]] = {}
    events: dict[str, object] = {}
    features: dict[str, list[bool | int | float | str]] = {}


def load_vocabulary(given: Vocabulary | Location) -> Vocabulary:
    if isinstance(given, Vocabulary):
        return given
    try:
        data = tomllib.loads(read_text(given))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{given} is not valid TOML: {error}.") from error
    return vocabulary_from(data, str(given))


def vocabulary_data(vocabulary: Vocabulary) -> dict[str, Any]:
    """As a vocabulary file holds it."""
    plain = msgspec.to_builtins(replace(vocabulary, describe=None), str_keys=True, enc_hook=_as_plain)
    return {key: value for key, value in msgspec.json.decode(msgspec.json.encode(plain)).items() if value}


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def vocabulary_from(data: Mapping[str, Any], given: str) -> Vocabulary:
    file = conform({key.casefold(): value for key, value in data.items()}, _VocabularyFile, given)
    return Vocabulary(
        states=_numbered(file.states),
        actions=_numbered(file.actions),
        sets=file.sets,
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
