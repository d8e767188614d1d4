"""Training agents, and keeping them in files."""

import inspect
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from ..files import Location
from ..language.rulebook import Rulebook, RuleFiles, book_of
from ..primitives.learned import Agent
from ..primitives.source import DISCOUNT
from ..sources.agent_file import SavedAgent, read_agent, write_agent
from ..sources.observations import Stray
from ..sources.vocabulary_file import load_vocabulary
from ..validation.gate import admitted
from ..world.experience import Experience
from ..world.vocabulary import Vocabulary
from .lessons import lessons_for
from .worlds import Progress


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, heeded once the agent was whole, and saved if it was to be."""


def train(
    world: object,
    agent: str | Agent = "counts",
    *,
    steps: int | None = None,
    seed: int = 0,
    gamma: float = DISCOUNT,
    rules: RuleFiles = (),
    vocabulary: Vocabulary | Location | None = None,
    explore: str | None = None,
    out: Location | None = None,
    weights: Sequence[float] | None = None,
    info: Sequence[str] = (),
    progress: Progress | None = None,
    **options: Any,
) -> Agent:
    """Train a new agent by name, or go on training one. With `out`, it is saved even after Ctrl-C.

    From a log it learns the first `steps` rows, by default all. `weights` and `info` are as in Learning.
    """
    if seed < 0 or (steps is not None and steps < 0):
        raise InputError("The steps and the seed must be 0 or more.")
    book = admitted(book_of(rules))
    words = Vocabulary() if vocabulary is None else load_vocabulary(vocabulary)
    name, known = (agent, None) if isinstance(agent, str) else (agent.name, agent)
    _check_options(name, options)
    explorer = plugin("explorer", explore) if explore else None

    def taught(as_seen: bool) -> Agent:
        lessons = lessons_for(world, known, steps, seed, weights, info, progress, as_seen)
        if explorer and not lessons.steerable:
            raise InputError("An explorer needs live steps in a world whose states are known in advance.")
        if lessons.growing and name != "counts":
            if known:
                raise InputError(
                    f"Only a counts agent can take on new states, so this {name} cannot resume here."
                )
            lessons = lessons.scouted(_made("counts", lessons.blank, book, gamma, seed, {}), interrupted)
        learner = known or _made(name, lessons.blank, book, gamma, seed, options)
        lessons.teach(learner, explorer, words, interrupted)
        return learner

    with _interruptible() as interrupted:
        try:
            learner = taught(as_seen=False)
        except Stray:  # many environments overstep their own space
            learner = taught(as_seen=True)
        if out is not None:
            save_agent(learner, out)
    if interrupted.is_set():
        raise Interrupted
    return learner


def save_agent(agent: Agent, path: Location) -> None:
    write_agent(
        path, SavedAgent(agent.name, agent.gamma, agent.seed, agent.options, agent.experience, agent.arrays())
    )


def load_agent(path: Location, *, rules: RuleFiles = (), **options: Any) -> Agent:
    saved = read_agent(path)
    book = admitted(book_of(rules))
    agent = _made(saved.name, saved.experience, book, saved.gamma, saved.seed, {**saved.options, **options})
    try:
        with np.errstate(invalid="raise"):
            agent.restore(saved.arrays)
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, FloatingPointError) as error:
        raise InputError(
            f"{path} is damaged: its arrays do not fit a {saved.name} agent ({error})."
        ) from error
    return agent


def _made(
    name: str, experience: Experience, book: Rulebook, gamma: float, seed: int, options: dict[str, Any]
) -> Agent:
    _check_options(name, options)
    kind: type[Agent] = plugin("agent", name)
    return kind(experience, book, gamma, seed, **options)


def _check_options(name: str, options: dict[str, Any]) -> None:
    accepted = list(inspect.signature(plugin("agent", name)).parameters)[4:]
    for option in options.keys() - accepted:
        raise InputError(
            f"{name} has no option {option!r}. Its options are: {', '.join(accepted) or 'none'}."
        )


def plugin(kind: str, name: str) -> Any:
    known = entry_points(group=f"reasoner.{kind}s")
    if name not in known.names:
        hint = suggest(name, known.names) or f" The {kind}s are: {', '.join(sorted(known.names))}."
        raise InputError(f"There is no {kind} called {name!r}.{hint}")
    return known[name].load()


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Ctrl-C waits for the end of a stretch, so that the agent is never left half updated."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def notice(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, before)  # a second Ctrl-C stops at once

    before = signal.signal(signal.SIGINT, notice)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
