"""Worlds from Gymnasium environments whose every step is known."""

import io
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import gymnasium as gym

from ..errors import InputError, extra
from ..world.model import World
from ..world.table import from_table
from .toy_text import layout_of, vocabulary_of
from .trial import NoTable, check_table, is_harmless, layers, name_of, sample_starts

# Each module that registers ids, with its extra and how those ids begin.
PROVIDERS = {
    "minigrid": ("minigrid", "MiniGrid-|BabyAI-"),
    "icu_sepsis": ("sepsis", "Sepsis/"),
    "mo_gymnasium": (
        "mo",
        "mo-|deep-sea-treasure|resource-gathering|four-room|fruit-tree|fishwood|breakable-bottles|minecart"
        "|water-reservoir",
    ),
}


def make(name: str, arguments: Mapping[str, Any]) -> gym.Env[Any, Any]:
    for module, (package, prefixes) in PROVIDERS.items():
        if re.match(f"{module}:|{prefixes}", name, re.IGNORECASE) and name not in gym.registry:
            with redirect_stderr(io.StringIO()), redirect_stdout(io.StringIO()):  # their greetings
                extra(module, package, name)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # The checker objects to a reward that is a vector.
            return gym.make(name, **{"disable_env_checker": True, **arguments})
    except Exception as error:  # an environment's constructor can raise anything
        cause = str(error).split(" was raised from the environment creator")[0]
        raise InputError(f"Gymnasium cannot make {name!r}: {cause:.300}") from error


def family_of(env: gym.Env[Any, Any]) -> str | None:
    """Which of the libraries above an environment is built on."""
    roots = (kind.__module__.partition(".")[0] for kind in type(env.unwrapped).__mro__)
    return next((root for root in roots if root in PROVIDERS), None)


def from_environment(
    env: gym.Env[Any, Any], seed: int = 0, progress: Callable[[int, int], None] | None = None
) -> World:
    """The seed chooses the layout of a MiniGrid that has none yet."""
    core: Any = env.unwrapped
    name = name_of(env)
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise InputError(
            f"{name} has the actions {env.action_space}, and only discrete ones can be explained."
        )
    if family_of(env) == "minigrid":
        from .grid_world import from_minigrid

        return from_minigrid(env, seed, progress)
    if type(core).__module__.startswith("icu_sepsis."):
        from .sepsis import from_sepsis

        for layer in layers(env):
            if not (is_harmless(layer) or type(layer).__module__.startswith("icu_sepsis.")):
                raise NoTable(f"The dynamics of {name} do not know of the wrapper {type(layer).__name__}.")
        return from_sepsis(core, name)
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
