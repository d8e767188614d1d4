"""The steps that an agent is trained on: live ones that it steers, or recorded ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..primitives.learned import Agent
from ..sources.environment import family_of, from_environment
from ..sources.live import Behaviour, Live, LiveEnvironment, LiveWorld
from ..sources.load import LIVE_ONLY, is_file, is_frame, kind_of_file, load_environment, read_model
from ..sources.observations import Stray
from ..sources.trial import NoTable
from ..world.experience import Experience, Reading, Transitions
from ..world.model import World
from ..world.names import Names
from ..world.vocabulary import Vocabulary
from .worlds import Progress

if TYPE_CHECKING:
    from ..sources.recording import Stretch

Explorer = Callable[[Agent], Behaviour]


class Lessons(ABC):
    steerable = growing = False  # by an explorer; and whether states are numbered as they are seen

    def __init__(self, blank: Experience, steps: int, progress: Progress | None) -> None:
        self.blank, self.steps, self.progress = blank, steps, progress

    @abstractmethod
    def stretches(self, agent: Agent, explorer: Explorer | None, stop: Event) -> Iterator["Stretch"]: ...

    def finish(self, seen: Experience) -> None:  # noqa: B027
        """What can be done only after the last step."""

    def teach(self, agent: Agent, explorer: Explorer | None, words: Vocabulary, stop: Event) -> None:
        seen, done = agent.experience, 0
        if not self.growing:
            seen.vocabulary |= words
        for batch, readings in self.stretches(agent, explorer, stop):
            agent.learn(batch)
            seen.measure(batch, readings)
            if not done and not self.growing:
                seen.world().events  # noqa: B018  (a faulty vocabulary shows now, not at the end)
            done += len(batch)
            if self.progress:
                self.progress(done, self.steps)
        self.finish(seen)
        if self.growing:
            seen.vocabulary |= words

    def scouted(self, scout: Agent, stop: Event) -> "Lessons":
        """The steps that another agent takes, for one whose tables cannot grow."""
        kept = []
        for batch, readings in self.stretches(scout, None, stop):
            scout.learn(batch)
            kept.append((batch, readings))
            if self.progress:
                self.progress(scout.experience.steps, self.steps)
        self.finish(scout.experience)
        blank = replace(scout.experience, tally=scout.experience.tally[:0], starts=0.0)
        return Recorded(blank, scout.experience.steps, iter(kept), self.progress)


class Recorded(Lessons):
    def __init__(
        self, blank: Experience, steps: int, recorded: Iterator["Stretch"], progress: Progress | None
    ) -> None:
        super().__init__(blank, steps, progress)
        self.recorded = recorded

    def stretches(self, agent: Agent, explorer: Explorer | None, stop: Event) -> Iterator["Stretch"]:
        return self.recorded  # all of them even after Ctrl-C, since they would be lost


class Logged(Recorded):
    def stretches(self, agent: Agent, explorer: Explorer | None, stop: Event) -> Iterator["Stretch"]:
        for stretch in self.recorded:
            yield stretch
            if stop.is_set():
                return

    def finish(self, seen: Experience) -> None:
        seen.policies["logged"] = seen.frequencies()


class Steered(Lessons):
    def __init__(self, live: Live, known: Agent | None, steps: int | None, progress: Progress | None) -> None:
        self.live, self.env = live, live if isinstance(live, LiveEnvironment) else None
        self.growing = bool(self.env and self.env.observations.growing)
        self.steerable = not self.growing
        if known and self.env:
            self.env.observations.recall(known.experience.states.keys)
        blank = live.experience()
        if known and _keys(blank) != _keys(known.experience):
            # With states of several numbers, it may only be that the earlier run numbered them as seen.
            retry = self.env and not self.growing and blank.origin == known.experience.origin
            raise (Stray if retry else InputError)(
                f"This agent learned {known.experience.origin}, which has other states or actions."
            )
        pairs = 1_000 if self.growing else len(blank.states) * len(blank.actions)
        super().__init__(blank, min(max(100 * pairs, 50_000), 300_000) if steps is None else steps, progress)

    def stretches(self, agent: Agent, explorer: Explorer | None, stop: Event) -> Iterator["Stretch"]:
        seen, done = agent.experience, 0
        while done < self.steps and not stop.is_set():
            # Short stretches at first, when each step changes what is worth exploring.
            stretch = min(max(100, seen.steps // 20), 10_000, self.steps - done)
            batch = (
                self._grow(agent, stretch)
                if self.growing
                else self.live.run(explorer(agent) if explorer else agent.behaviour(), stretch)
            )
            readings = self.live.readings()
            if seen.steps and not done:
                self._compare(seen, readings)
            yield batch, readings
            done += stretch

    def finish(self, seen: Experience) -> None:
        if self.env and self.steps:
            self.env.meter.check()
        if self.growing:
            named = self.live.experience()
            seen.states, seen.vocabulary = named.states, seen.vocabulary | named.vocabulary
            seen.layout = named.layout

    def _grow(self, agent: Agent, steps: int) -> Transitions:
        """In a state that is new to the agent, any action is as good as another."""
        assert self.env
        seen = agent.experience
        known, act = len(seen.states), agent.behaviour() if seen.steps else int
        batch = self.live.run(
            lambda state: act(state) if state < known else int(agent.random.integers(len(seen.actions))),
            steps,
        )
        seen.states = Names("state", range(len(self.env.observations.position)))
        return batch

    def _compare(self, seen: Experience, readings: dict[str, Reading]) -> None:
        """Counts that cover only some of an agent's steps would be wrong."""
        asked = set(self.env.meter.info if self.env else ())
        before = {name.partition(" being ")[0] for name, each in seen.measured.items() if each.weight is None}
        weights = [
            {name: each.weight for name, each in counted.items() if each.weight is not None}
            for counted in (seen.measured, readings)
        ]
        if weights[0] != weights[1] or asked != before - set(self.env.meter.components if self.env else ()):
            raise InputError(
                "This agent was trained with other weights or info entries. Give the same again."
            )


def lessons_for(
    world: Any,
    known: Agent | None,
    steps: int | None,
    seed: int,
    weights: Sequence[float] | None,
    info: Sequence[str],
    progress: Progress | None,
    as_seen: bool,
) -> Lessons:
    """With `as_seen`, an environment's observations are numbered as they are seen, however few."""
    if is_file(world) and kind_of_file(world) == "agent":
        raise InputError(f"{world} is an agent. To train it further, name its world and use --resume.")
    if is_file(world):
        world = read_model(world) or world
    elif not (is_frame(world) or isinstance(world, World | Live)):
        world = load_environment(world)
        # MiniGrid's observations are not its states, and ICU-Sepsis has its words with its dynamics.
        if family_of(world) == "minigrid" or (family_of(world) == "icu_sepsis" and not info):
            with suppress(NoTable):
                world = from_environment(world, known.seed if known else seed, progress)
    # A resumed run must not replay the episodes that it has already seen.
    seed += known.experience.steps if known else 0
    if not (is_file(world) or is_frame(world) or isinstance(world, World | Live)):
        return Steered(LiveEnvironment(world, seed, weights, info, as_seen), known, steps, progress)
    if weights is not None or info:
        raise InputError(LIVE_ONLY)
    if isinstance(world, World | Live):
        return Steered(world if isinstance(world, Live) else LiveWorld(world, seed), known, steps, progress)
    from ..sources.recording import from_log

    return Logged(*from_log(world, steps, known.experience if known else None, progress), progress)


def _keys(experience: Experience) -> list[list[Any]]:
    return [list(names.keys) for names in (experience.states, experience.actions)]
