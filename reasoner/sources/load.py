"""Whatever a user offers as a world, read."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..errors import InputError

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
