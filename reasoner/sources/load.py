"""Whatever a user offers as a world or a vocabulary, read."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from ..errors import InputError
from ..files import Location, conform, read_text
from ..world.vocabulary import Event, Vocabulary

if TYPE_CHECKING:
    import gymnasium as gym


def is_file(given: object) -> bool:
    named = isinstance(given, str) and (
        given.lower().endswith((".json", ".agent", ".npz")) or os.path.isfile(given)
    )
    return named or isinstance(given, os.PathLike)


def load_environment(given: object, arguments: Mapping[str, Any] | None = None) -> "gym.Env[Any, Any]":
    import gymnasium as gym

    from .environment import make

    if isinstance(given, str):
        return make(given, arguments or {})
    if isinstance(given, gym.Env):
        return given
    raise InputError(
        "A world is a World, one Gymnasium environment, its id, an agent or a file, "
        f"not a {type(given).__name__}."
    )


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
