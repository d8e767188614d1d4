"""Live steps, from a Gymnasium environment with finitely many observations or from a world's own table."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ..errors import InputError
from ..world.experience import Experience, Reading, Transitions
from ..world.model import World
from ..world.names import Names
from .meter import Meter
from .multi_objective import deep_sea, kind_of
from .observations import Observations
from .rollouts import EPISODE
from .toy_text import layout_of, vocabulary_of
from .trial import layers, name_of, private_copy

Behaviour = Callable[[int], int]  # a state's position to an action's


class Live(ABC):
    """Episodes go on from one call of `run` to the next."""

    def __init__(self) -> None:
        self._state: int | None = None
        self._age, self.episode = 0, EPISODE

    @abstractmethod
    def experience(self) -> Experience:
        """The names of this world, with nothing seen yet."""

    @abstractmethod
    def reset(self) -> int: ...

    @abstractmethod
    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        """The next state, the reward, whether the episode ended, and whether it was truncated."""

    def readings(self) -> dict[str, Reading]:
        """What else was counted on the steps of the last run."""
        return {}

    def run(self, behaviour: Behaviour, steps: int) -> Transitions:
        rows, state, age = [], self._state, self._age
        for _ in range(steps):
            if state is None:
                state, age = self.reset(), 0
            action = behaviour(state)
            successor, reward, ends, truncated = self.step(state, action)
            rows.append((state, action, reward, successor, ends, age == 0))
            age += 1
            state = None if ends or truncated or age == self.episode else successor
        self._state, self._age = state, age
        return Transitions.of(*np.array(rows, float).reshape(-1, 6).T)


class LiveEnvironment(Live):
    """It steps a copy, so the user's environment is left as it was."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int,
        weights: Sequence[float] | None = None,
        info: Sequence[str] = (),
        as_seen: bool = False,
    ) -> None:
        super().__init__()
        self.name, self.seed = name_of(env), seed
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise InputError(
                f"{self.name} has the actions {env.action_space}, and only discrete ones can be learned."
            )
        self.actions = range(int(env.action_space.start), int(env.action_space.start + env.action_space.n))
        self.observations = Observations(env.observation_space, self.name, as_seen)
        self.env = private_copy(env)
        self.meter = Meter(self.env.unwrapped, self.name, weights, info)
        self.episode = max(EPISODE, (env.spec and env.spec.max_episode_steps) or 0)
        self._seeded = False

    def experience(self) -> Experience:
        seen, core = self.observations, self.env.unwrapped
        words, layout = seen.vocabulary(), None
        # The shipped words describe the bare environment's observations and actions, not a wrapper's.
        if not is_remapped(self.env):
            shipped, layout = vocabulary_of(core), layout_of(core)
            if kind_of(core) == "DeepSeaTreasure":
                shipped, layout = deep_sea(core, list(seen.position))
            words = shipped if shipped.actions else words
        return Experience(seen.names(), Names("action", self.actions), self.name, words, layout=layout)

    def readings(self) -> dict[str, Reading]:
        return self.meter.readings()

    def reset(self) -> int:
        observation, _ = self.env.reset(seed=None if self._seeded else self.seed)
        self._seeded = True
        return self.observations.index(observation)

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        observation, reward, terminated, truncated, info = self.env.step(self.actions[action])
        return self.observations.index(observation), self.meter.read(reward, info), terminated, truncated


class LiveWorld(Live):
    """Steps drawn from a table. An ended twin is a state like any other here."""

    def __init__(self, world: World, seed: int) -> None:
        super().__init__()
        self.world, self.random = world, np.random.default_rng(seed)
        if len(world.pair_state) - world.ended.sum() != (~world.ended).sum() * len(world.actions):
            raise InputError(
                "A learner takes every action to be available everywhere, and here they differ by state."
            )
        self._starts, self._passed = np.cumsum(world.start), np.cumsum(world.probability).tolist()
        self._first_pair, self._first_outcome = world.first_pair.tolist(), world.first_outcome.tolist()
        columns = world.next_state, world.reward, world.ended[world.next_state]
        self._outcomes = list(zip(*(column.tolist() for column in columns), strict=True))

    def experience(self) -> Experience:
        world = self.world
        blank = Experience(world.states, world.actions, world.source, world.vocabulary)
        return replace(blank, layout=world.layout, notes=world.notes, policies=dict(world.policies))

    def reset(self) -> int:
        return int(np.searchsorted(self._starts, self.random.random() * self._starts[-1], side="right"))

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        pair = self._first_pair[state] + action
        first, last = self._first_outcome[pair], self._first_outcome[pair + 1] - 1
        chosen = bisect(self._passed, self._passed[last] - self.random.random(), first, last)
        successor, reward, ends = self._outcomes[chosen]
        return successor, reward, ends, False


def is_remapped(env: Any) -> bool:
    core = env.unwrapped
    return any(
        (
            isinstance(layer, gym.ObservationWrapper | gym.ActionWrapper)
            and type(layer).__name__ != "StickyAction"
        )
        or (layer.observation_space, layer.action_space) != (core.observation_space, core.action_space)
        for layer in layers(env)
    )
