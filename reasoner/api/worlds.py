"""Whatever a user offers as a world, opened: as a table where there is a true one, and else as an agent."""

import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..language.rulebook import Rulebook
from ..sources.load import is_file, load_environment
from ..world.model import World

if TYPE_CHECKING:
    from ..primitives.learned import Agent

Progress = Callable[[int, int], None]  # steps done, and steps in all


@dataclass(frozen=True, kw_only=True)
class Learning:
    """How to make an environment from its id, and how to learn it if it has no true table."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    steps: int | None = None  # by default, a hundred for each state and action, from 50,000 to 300,000
    seed: int = 0
    weights: Sequence[float] | None = None  # of a vector reward's components; by default, 1 each
    info: Sequence[str] = ()  # the entries of each step's `info` to count as events
    progress: Progress | None = None


def opened(given: object, learning: Learning, book: Rulebook) -> tuple["World | Agent", tuple[str, ...]]:
    """With the notes that every answer about it must carry."""
    from ..primitives.learned import Agent

    if learning.arguments and (is_file(given) or not isinstance(given, str)):
        raise InputError("Environment arguments go with a Gymnasium id only.")
    if isinstance(given, World | Agent):
        return given, ()
    if is_file(given) and not zipfile.is_zipfile(str(given)) and not str(given).endswith(".agent"):
        return World.from_json(str(given)), ()
    if is_file(given):
        from .training import load_agent

        return load_agent(str(given), rules=book), ()

    from ..sources.environment import from_environment
    from ..sources.trial import NoTable

    env = load_environment(given, learning.arguments)
    try:
        return from_environment(env), ()
    except NoTable as lack:
        from .training import train

        agent = train(env, steps=learning.steps, seed=learning.seed, rules=book, progress=learning.progress)
        return agent, (
            f"{lack} So it was learned from real steps, taking each observation for the whole state.",
        )
