"""Training agents, and keeping them in files."""

import inspect
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any

from ..errors import InputError, suggest
from ..files import Location
from ..language.rulebook import Rulebook, RuleFiles, book_of
from ..primitives.learned import Agent
from ..primitives.source import DISCOUNT
from ..sources.agent_file import SavedAgent, read_agent, write_agent
from ..sources.live import Live, LiveEnvironment, LiveWorld
from ..sources.load import is_file, load_environment
from ..sources.vocabulary_file import load_vocabulary
from ..validation.gate import admitted
from ..world.experience import Experience
from ..world.model import World
from ..world.vocabulary import Vocabulary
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
    progress: Progress | None = None,
    **options: Any,
) -> Agent:
    """Train a new agent by name, or go on training one. With `out`, it is saved even after Ctrl-C."""
    if seed < 0 or (steps is not None and steps < 0):
        raise InputError("The steps and the seed must be 0 or more.")
    # A resumed run must not replay the episodes that it has already seen.
    live = _live(world, seed + (0 if isinstance(agent, str) else agent.experience.steps))
    blank = live.experience()
    if isinstance(agent, str):
        agent = _made(agent, blank, admitted(book_of(rules)), gamma, seed, options)
    elif [list(names.keys) for names in (blank.states, blank.actions)] != [
        list(names.keys) for names in (agent.experience.states, agent.experience.actions)
    ]:
        raise InputError(f"This agent learned {agent.experience.origin}, which has other states or actions.")
    if vocabulary is not None:
        agent.experience.vocabulary |= load_vocabulary(vocabulary)
    if steps is None:
        steps = min(max(100 * len(blank.states) * len(blank.actions), 50_000), 300_000)

    done, behaviour = 0, _plugin("explorer", explore) if explore else type(agent).behaviour
    with _interruptible() as interrupted:
        while done < steps and not interrupted.is_set():
            # Short stretches at first, when each step changes what is worth exploring.
            stretch = min(max(100, agent.experience.steps // 20), 10_000, steps - done)
            agent.learn(live.run(behaviour(agent), stretch))
            if not done:
                agent.experience.world().events  # noqa: B018  (a faulty vocabulary shows now, not at the end)
            done += stretch
            if progress:
                progress(done, steps)
        if out is not None:
            save_agent(agent, out)
    if interrupted.is_set():
        raise Interrupted
    return agent


def save_agent(agent: Agent, path: Location) -> None:
    write_agent(
        path, SavedAgent(agent.name, agent.gamma, agent.seed, agent.options, agent.experience, agent.arrays())
    )


def load_agent(path: Location, *, rules: RuleFiles = (), **options: Any) -> Agent:
    saved = read_agent(path)
    book = admitted(book_of(rules))
    agent = _made(saved.name, saved.experience, book, saved.gamma, saved.seed, {**saved.options, **options})
    try:
        agent.restore(saved.arrays)
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path} is damaged: its arrays do not fit a {saved.name} agent ({error})."
        ) from error
    return agent


def _made(
    name: str, experience: Experience, book: Rulebook, gamma: float, seed: int, options: dict[str, Any]
) -> Agent:
    kind: type[Agent] = _plugin("agent", name)
    accepted = list(inspect.signature(kind).parameters)[4:]
    for option in options.keys() - accepted:
        raise InputError(
            f"{name} has no option {option!r}. Its options are: {', '.join(accepted) or 'none'}."
        )
    return kind(experience, book, gamma, seed, **options)


def _plugin(kind: str, name: str) -> Any:
    known = entry_points(group=f"reasoner.{kind}s")
    if name not in known.names:
        hint = suggest(name, known.names) or f" The {kind}s are: {', '.join(sorted(known.names))}."
        raise InputError(f"There is no {kind} called {name!r}.{hint}")
    return known[name].load()


def _live(world: object, seed: int) -> Live:
    if isinstance(world, Live):
        return world
    if isinstance(world, World) or is_file(world):
        return LiveWorld(world if isinstance(world, World) else World.from_json(str(world)), seed)
    return LiveEnvironment(load_environment(world), seed)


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
