"""Whatever a user offers as a world or a vocabulary, read."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from ..files import Location, conform, read_text
from ..world.model import World
from ..world.vocabulary import Event, Vocabulary


def load_world(given: object, arguments: Mapping[str, Any] | None = None) -> World:
    """From a World, a Gymnasium environment or id, or the path of a JSON file."""
    is_file = isinstance(given, os.PathLike) or (
        isinstance(given, str) and (given.lower().endswith(".json") or os.path.isfile(given))
    )
    if arguments and (is_file or not isinstance(given, str)):
        raise InputError("Environment arguments go with a Gymnasium id only.")
    if isinstance(given, World):
        return given
    if is_file:
        return World.from_json(Path(str(given)))

    import gymnasium as gym

    from .environment import from_environment, make

    if isinstance(given, str):
        return from_environment(make(given, arguments or {}))
    if isinstance(given, gym.Env):
        return from_environment(given)
    raise InputError(
        f"A world is a World, one Gymnasium environment, its id or a JSON file, not a {type(given).__name__}."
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
    file = conform({key.casefold(): value for key, value in data.items()}, _VocabularyFile, str(given))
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
