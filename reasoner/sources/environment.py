"""Worlds from Gymnasium environments that publish a transition table."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from ..errors import InputError
from ..world.model import World
from ..world.table import from_table
from .toy_text import layout_of, vocabulary_of
from .trial import NoTable, check_table, name_of, sample_starts


def make(name: str, arguments: Mapping[str, Any]) -> gym.Env[Any, Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return gym.make(name, **arguments)
    except Exception as error:  # an environment's constructor can raise anything
        cause = str(error).split(" was raised from the environment creator")[0]
        raise InputError(f"Gymnasium cannot make {name!r}: {cause:.300}") from error


def from_environment(env: gym.Env[Any, Any]) -> World:
    core: Any = env.unwrapped
    name = name_of(env)
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise InputError(
            f"{name} has the actions {env.action_space}, and only discrete ones can be explained."
        )
    if not isinstance(getattr(core, "P", None), Mapping | list):
        raise NoTable(f"{name} has no transition table.")
    try:
        start = getattr(core, "initial_state_distrib", None)
        table = f"the transition table of {name}"
        world = from_table(core.P, sample_starts(env) if start is None else start, table)
        check_table(env, world)
    except InputError:
        raise
    except Exception as error:  # so can its reset and step
        raise InputError(f"{name} failed while its table was being checked: {error!r}") from error
    return world.named(vocabulary_of(core)).placed(layout_of(core))
