"""Check an environment's table against its real steps, since wrappers and hidden state are not in it."""

import copy
import warnings
from collections import Counter
from collections.abc import Iterator
from math import isclose, log
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np

from .. import limits
from ..errors import InputError
from ..world.model import World
from .toy_text import is_stock

# These only watch, draw or truncate.
HARMLESS = {
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}
SPOT_CHECK = 300  # steps, for one of Gymnasium's own worlds with nothing around it
WALK = 30_000  # steps, for anything else
TRIES = 12  # how often each outcome of a wrapped world is due to come up
SURPRISE = 25  # a count this many nats less likely than the table says is no accident


class NoTable(InputError):
    """An environment has no table to be trusted, so it can only be learned. The message says why."""


def check_table(env: gym.Env[Any, Any], world: World) -> None:
    """Raise if the environment is seen to differ from its table. The environment is left untouched."""
    wrappers = [type(layer).__name__ for layer in layers(env) if not is_harmless(layer)]
    trial = _Trial(env, world, wrappers)
    if getattr(env.unwrapped, "fickle_passenger", False):
        trial.refuse("the fickle passenger changes destination by a rule that the table leaves out")
    trial.walk(SPOT_CHECK if is_stock(env.unwrapped) and not wrappers else WALK)
    if wrappers:
        # A wrapper may touch one rare outcome only, so every reachable one must be tried.
        trial.cover()
    trial.compare_frequencies()


def sample_starts(env: gym.Env[Any, Any]) -> dict[Any, float]:
    """The start distribution of an environment that does not publish it, from many resets."""
    core = private_copy(env).unwrapped
    core.reset(seed=0)
    return {state: count / WALK for state, count in Counter(core.reset()[0] for _ in range(WALK)).items()}


def name_of(env: gym.Env[Any, Any]) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def layers(env: Any) -> Iterator[Any]:
    """An environment's wrappers, from the outside in."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def is_harmless(wrapper: Any) -> bool:
    return type(wrapper).__name__ in HARMLESS and type(wrapper).__module__.startswith("gymnasium.")


def private_copy(env: Any) -> Any:
    """A copy that shares the table, draws nothing, and does without the outer recording wrappers."""
    while isinstance(env, gym.Wrapper) and is_harmless(env) and type(env).__name__ != "TimeLimit":
        env = env.env
    core = env.unwrapped
    screens = [getattr(core, name, None) for name in ("window", "window_surface", "clock")]
    shared = {id(core.P): core.P} if hasattr(core, "P") else {}
    with warnings.catch_warnings(action="ignore"):  # some are copied by being made again
        copied = copy.deepcopy(env, shared | {id(screen): None for screen in screens if screen})
    copied.unwrapped.render_mode = None
    return copied


class _Trial:
    def __init__(self, env: gym.Env[Any, Any], world: World, wrappers: list[str]) -> None:
        self.world, self.wrappers = world, wrappers
        self.name = name_of(env)
        self.env = private_copy(env)
        self.tries: Counter[tuple[int, int]] = Counter()
        self.seen = np.zeros(len(world.reward))
        self.random = np.random.default_rng(0)
        self.state = self.reset(seed=0)

    def refuse(self, cause: str) -> NoReturn:
        wrapped = (
            f" The table does not know of the wrapper {', '.join(self.wrappers)}." if self.wrappers else ""
        )
        raise NoTable(f"The transition table of {self.name} cannot be trusted: {cause}.{wrapped}")

    def reset(self, seed: int | None = None) -> int:
        observation, _ = self.env.reset(seed=seed)
        state = self.observed(observation)
        if self.world.start[state] == 0:
            self.refuse(f"an episode began in state {observation}, which it does not list as a start")
        return state

    def observed(self, observation: object) -> int:
        try:
            return self.world.states.find(observation)
        except InputError:
            self.refuse(f"the observation {observation!r:.60} is none of its states")

    def step(self, action: int) -> bool:
        """Take one real step and find it in the table. Say whether the episode goes on."""
        world, state = self.world, self.state
        observation, reward, terminated, truncated, _ = self.env.step(world.actions.number(action))
        entered = self.observed(observation)
        matches = [
            outcome
            for outcome in world.outcomes(state, action)
            if world.original[world.next_state[outcome]] == entered
            and world.ended[world.next_state[outcome]] == terminated
            and isclose(world.reward[outcome], reward, rel_tol=1e-6)
        ]
        if not matches:
            self.refuse(
                f"in state {world.label(state)}, action {world.actions.number(action)} really led to state "
                f"{observation} with reward {float(reward):g}{' and ended' if terminated else ''}, "
                "which the table does not allow"
            )
        self.seen[min(matches, key=lambda outcome: abs(world.reward[outcome] - reward))] += 1
        self.tries[state, action] += 1
        self.state = entered
        return not (terminated or truncated)

    def walk(self, steps: int) -> None:
        """Play whole episodes, which alone can show a dependence on history."""
        for draw in self.random.random(steps):
            actions = self.world.available(self.state)
            untried = [action for action in actions if not self.tries[self.state, action]]
            choices = untried or actions
            if not self.step(choices[int(draw * len(choices))]):
                self.state = self.reset()

    def cover(self) -> None:
        world = self.world
        live = np.flatnonzero(world.reachable[world.pair_state] & ~world.ended[world.pair_state])
        pairs = list(zip(world.pair_state[live].tolist(), world.pair_action[live].tolist(), strict=True))
        if not is_stock(self.env.unwrapped):
            # Only in Gymnasium's own worlds do we know how to place the agent, so go on foot.
            for _ in range(limits.TRIAL_STEPS // WALK):
                if all(self.tries[pair] >= TRIES for pair in pairs):
                    return
                self.walk(WALK)
            if not all(self.tries[pair] for pair in pairs):
                self.refuse("real episodes did not reach all of its states, so it could not be checked")
            return
        due = [int(TRIES / max(world.probability[world.outcomes(*pair)].min(), 0.01)) for pair in pairs]
        if sum(due) > limits.TRIAL_STEPS:
            self.refuse(f"checking it would take over {limits.TRIAL_STEPS:,} real steps")
        for (state, action), times in zip(pairs, due, strict=True):
            for _ in range(times - self.tries[state, action]):
                self.state = self.env.unwrapped.s = state
                if not self.step(action):
                    self.reset()

    def compare_frequencies(self) -> None:
        """A Chernoff bound on each outcome's count, then on counts pooled by their probability."""
        world = self.world
        tries = np.bincount(world.outcome_pair, self.seen)[world.outcome_pair]
        tried = np.flatnonzero((tries > 0) & (world.probability < 1))
        pools: dict[tuple[float, int], list[int]] = {}
        for outcome in tried.tolist():
            shift = int(world.next_state[outcome] - world.outcome_state[outcome])
            pools.setdefault((world.probability[outcome], shift), []).append(outcome)
        for pool in [[outcome] for outcome in tried.tolist()] + list(pools.values()):
            p, hits, total = world.probability[pool[0]], self.seen[pool].sum(), tries[pool].sum()
            counts = [(hits, p * total), (total - hits, (1 - p) * total)]
            if sum(count * log(count / due) for count, due in counts if count) > SURPRISE:
                self.refuse(
                    f"in state {world.label(world.outcome_state[pool[0]])}, an outcome that it gives "
                    f"probability {p:.3g} came up {hits / total:.0%} of the time"
                )
