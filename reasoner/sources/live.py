"""Live steps, from a Gymnasium environment with finitely many observations or from a world's own table."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Callable
from itertools import product
from math import prod
from typing import Any

import gymnasium as gym
import numpy as np

from .. import limits
from ..errors import InputError
from ..world.experience import Experience, Transitions
from ..world.model import World
from ..world.names import Key, Names
from .toy_text import layout_of, vocabulary_of
from .trial import name_of, private_copy

Behaviour = Callable[[int], int]  # a state's position to an action's
EPISODE = 1_000  # steps, after which an episode is truncated if nothing else does it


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

    def __init__(self, env: gym.Env[Any, Any], seed: int) -> None:
        super().__init__()
        self.name, self.seed = name_of(env), seed
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise InputError(
                f"{self.name} has the actions {env.action_space}, and only discrete ones can be learned."
            )
        self.actions = _range(env.action_space)
        self.ranges = _ranges(env.observation_space, self.name)
        if (count := prod(map(len, self.ranges))) > limits.LEARNED_STATES:
            raise InputError(
                f"{self.name} has {count:,} observations, over the limit of {limits.LEARNED_STATES:,}."
            )
        self.env = private_copy(env)
        self.episode = max(EPISODE, (env.spec and env.spec.max_episode_steps) or 0)
        self.single = isinstance(env.observation_space, gym.spaces.Discrete)
        observations = self.ranges[0] if self.single else product(*self.ranges)
        self.position: dict[Any, int] = {observation: index for index, observation in enumerate(observations)}
        self._seeded = False

    def experience(self) -> Experience:
        keys: list[Key] = [o if self.single else f"({', '.join(map(str, o))})" for o in self.position]
        core = self.env.unwrapped
        # The shipped words describe the bare environment's observations and actions, not a wrapper's.
        words = vocabulary_of(core) if not _is_remapped(self.env) else None
        experience = Experience(Names("state", keys), Names("action", self.actions), self.name)
        experience.vocabulary = words or experience.vocabulary
        experience.layout = words and layout_of(core)
        return experience

    def reset(self) -> int:
        observation, _ = self.env.reset(seed=None if self._seeded else self.seed)
        self._seeded = True
        return self._index(observation)

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        observation, reward, terminated, truncated, _ = self.env.step(self.actions[action])
        return self._index(observation), reward, terminated, truncated

    def _index(self, observation: Any) -> int:
        try:
            return self.position[int(observation) if self.single else _flat(observation)]
        except (KeyError, TypeError):
            raise InputError(
                f"{self.name} gave the observation {observation!r:.60}, outside its space."
            ) from None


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
        return Experience(world.states, world.actions, world.source, world.vocabulary, layout=world.layout)

    def reset(self) -> int:
        return int(np.searchsorted(self._starts, self.random.random() * self._starts[-1], side="right"))

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        pair = self._first_pair[state] + action
        first, last = self._first_outcome[pair], self._first_outcome[pair + 1] - 1
        chosen = bisect(self._passed, self._passed[last] - self.random.random(), first, last)
        successor, reward, ends = self._outcomes[chosen]
        return successor, reward, ends, False


def _range(space: Any) -> range:
    return range(int(space.start), int(space.start + space.n))


def _ranges(space: gym.Space[Any], name: str) -> list[range]:
    """The values of each number in an observation."""
    if isinstance(space, gym.spaces.Discrete):
        return [_range(space)]
    if isinstance(space, gym.spaces.Tuple | gym.spaces.Dict):
        parts = space.spaces if isinstance(space, gym.spaces.Tuple) else map(space.get, sorted(space.spaces))
        return [each for part in parts for each in _ranges(part, name)]  # type: ignore[arg-type]
    if isinstance(space, gym.spaces.MultiDiscrete):
        return [range(low, low + n) for low, n in zip(space.start.flat, space.nvec.flat, strict=True)]
    if isinstance(space, gym.spaces.MultiBinary):
        return [range(2)] * prod(space.shape)
    if isinstance(space, gym.spaces.Box) and np.issubdtype(space.dtype, np.integer):
        return [
            range(int(low), int(high) + 1) for low, high in zip(space.low.flat, space.high.flat, strict=True)
        ]
    raise InputError(f"{name} has the observations {space!s:.80}, and only discrete ones can be learned.")


def _flat(observation: Any) -> tuple[int, ...]:
    if isinstance(observation, dict):
        observation = tuple(observation[key] for key in sorted(observation))
    if not isinstance(observation, tuple):
        return tuple(np.ravel(observation).tolist())
    if all(type(part) is int for part in observation):
        return observation
    return tuple(number for part in observation for number in _flat(part))


def _is_remapped(env: Any) -> bool:
    core = env.unwrapped
    while isinstance(env, gym.Wrapper):
        remaps = (
            isinstance(env, gym.ObservationWrapper | gym.ActionWrapper)
            and type(env).__name__ != "StickyAction"
        )
        if remaps or (env.observation_space, env.action_space) != (core.observation_space, core.action_space):
            return True
        env = env.env
    return False
