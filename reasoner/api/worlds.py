"""Whatever a user offers as a world, opened: as a table where there is a true one, and else as an agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..language.rulebook import Rulebook
from ..sources.load import LIVE_ONLY, is_file, is_frame, kind_of_file, load_environment, read_model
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
    only_seen: bool = False  # whether an action never taken in a state is not available there
    progress: Progress | None = None


def opened(given: object, learning: Learning, book: Rulebook) -> tuple["World | Agent", tuple[str, ...]]:
    """With the notes that every answer about it must carry."""
    from ..primitives.learned import Agent

    stored = is_file(given) or is_frame(given) or isinstance(given, World | Agent)
    if learning.arguments and (stored or not isinstance(given, str)):
        raise InputError("Environment arguments go with a Gymnasium id only.")
    if stored and (learning.weights is not None or learning.info):
        raise InputError(LIVE_ONLY)
    if isinstance(given, World | Agent):
        return given, ()
    if is_file(given) and kind_of_file(str(given)) == "agent":
        from .training import load_agent

        return load_agent(str(given), rules=book), ()
    if is_file(given) and (model := read_model(str(given))):
        return model, ()

    notes: tuple[str, ...] = ()
    if not stored:
        from ..sources.environment import from_environment
        from ..sources.trial import NoTable

        given = load_environment(given, learning.arguments)
        try:
            if learning.weights is not None or learning.info:
                raise NoTable("No transition table holds the info or the reward's components.")
            return from_environment(given, learning.seed, learning.progress), ()
        except NoTable as lack:
            notes = (
                f"{lack} So it was learned from real steps, taking each observation for the whole state.",
            )
    from .training import train

    return train(
        given,
        steps=learning.steps,
        seed=learning.seed,
        rules=book,
        weights=learning.weights,
        info=learning.info,
        progress=learning.progress,
    ), notes
