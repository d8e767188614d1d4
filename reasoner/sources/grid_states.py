"""The true states of a MiniGrid environment, whose observations show too little to be states."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from .. import limits
from ..errors import InputError
from ..world.listing import Listing
from .trial import SPOT_CHECK, is_harmless, layers, name_of, private_copy

WALK = 3_000  # real steps, to check an environment that is not one of MiniGrid's own, bare
TRACKED = {"agent_pos", "agent_dir", "carrying", "step_count", "gen_obs"}


class Scene(NamedTuple):
    """Objects are told apart by identity, as the environments' own rules do."""

    cells: tuple[Any, ...]  # row by row
    doors: tuple[tuple[bool, bool], ...]  # whether each is open, and whether it is locked


class State(NamedTuple):
    row: int
    column: int
    heading: int
    carried: Any
    scene: int  # by position
    ended: bool


class Grid:
    """A copy of an environment that can be put in any state. One that was never reset gets the seed's layout."""

    def __init__(self, env: gym.Env[Any, Any], seed: int) -> None:
        self.name, self.env = name_of(env), private_copy(env)
        self.core: Any = self.env.unwrapped
        self.wrappers = [layer for layer in layers(self.env) if not is_harmless(layer)]
        self.actions = range(int(self.env.action_space.n))
        self.seed = seed if self.core.agent_pos is None else None
        if self.seed is not None:
            self.env.reset(seed=seed)
        self.core._reward = lambda: 1.0  # in place of one that depends on the time
        self.doors = [thing for thing in self.core.grid.grid if thing and thing.type == "door"]
        self.scenes: list[Scene] = []
        self._scene_at: dict[Scene, int] = {}
        self.states = [self._read(False)]
        self._shows_state = True

    def explore(self, progress: Callable[[int, int], None] | None) -> Listing:
        """Take every action in every state that can be reached. Then check the result against real episodes."""
        if hasattr(self.core, "instrs"):
            self._refuse("its mission keeps a memory of its own")
        index, rows = {self.states[0]: 0}, []
        for s, a, successor, reward in self._steps(progress):
            t = index.setdefault(successor, len(index))
            rows.append((s, a, t, reward, successor.ended))
            if t == len(self.states):
                self.states.append(successor)
            if t == limits.GRID_STATES:
                raise InputError(
                    f"This layout of {self.name} has over the limit of {limits.GRID_STATES:,} states."
                )
        table = np.array(rows, float).T
        state, action, entered = table[:3].astype(np.int64)
        listing = Listing(state, action, np.ones(len(rows)), entered, table[3], table[4] > 0)
        self._check(listing)
        return listing

    def observe(self, state: int) -> Any:
        """What the environment, with its wrappers, shows in a state."""
        if not self._shows_state:
            raise InputError(
                f"What the wrappers of {self.name} show depends on more than the state, so a policy cannot be asked."
            )
        self._place(self.states[state])
        return self._shown()

    def _steps(self, progress: Callable[[int, int], None] | None) -> Iterator[tuple[int, int, State, float]]:
        core, env = self.core, self.env
        if all(isinstance(wrapper, gym.ObservationWrapper) for wrapper in self.wrappers):
            env, core.gen_obs = core, dict  # drawing the view is nine tenths of a step
        chance = core.np_random.bit_generator.state
        others = {name: value for name, value in vars(core).items() if name not in TRACKED}
        for s, state in enumerate(self.states):  # which grows meanwhile
            for a in () if state.ended else self.actions:
                self._place(state)
                _, reward, ends, *_ = env.step(a)
                yield s, a, self._read(bool(ends)), reward
            if core.np_random.bit_generator.state != chance:
                self._refuse("its steps are random")
            for name in (name for name, value in others.items() if vars(core)[name] is not value):
                self._refuse(f"it also keeps track of {name!r}")
            if progress and s % 500 == 0:
                progress(s * len(self.actions), len(self.states) * len(self.actions))
        vars(core).pop("gen_obs", None)

    def _check(self, listing: Listing) -> None:
        """Memory and chance may also lie in a wrapper or an object, and only whole episodes can show that."""
        stock = type(self.core).__module__.startswith("minigrid.") and not self.wrappers
        draws = np.random.default_rng(0).integers(len(self.actions), size=SPOT_CHECK if stock else WALK)
        s, over = 0, True
        for step, a in enumerate(draws.tolist()):
            if over:
                self._place(self.states[s := 0])
            shown, reward, ends, *_ = self.env.step(a)
            outcome = np.searchsorted(listing.state, s) + a
            s, over = listing.next_state[outcome], ends or self.core.step_count >= self.core.max_steps
            if (self._read(bool(ends)), reward) != (self.states[s], listing.reward[outcome]):
                self._refuse("the same action in the same state did not always do the same")
            if self.wrappers and step < SPOT_CHECK:
                self._shows_state &= data_equivalence(copy.deepcopy(shown), self._shown(), exact=True)

    def _refuse(self, cause: str) -> NoReturn:
        names = ", ".join(type(wrapper).__name__ for wrapper in self.wrappers)
        raise InputError(
            f"{self.name}{f' under {names}' if names else ''} cannot be explained: {cause}. A MiniGrid step "
            "must follow from the position, the direction, the carried object and the grid."
        )

    def _shown(self) -> Any:
        shown = self.core.gen_obs()
        for wrapper in reversed(self.wrappers):
            shown = wrapper.observation(shown) if isinstance(wrapper, gym.ObservationWrapper) else shown
        return shown

    def _read(self, ended: bool) -> State:
        core = self.core
        scene = Scene(tuple(core.grid.grid), tuple([(door.is_open, door.is_locked) for door in self.doors]))
        if (at := self._scene_at.setdefault(scene, len(self.scenes))) == len(self.scenes):
            self.scenes.append(scene)
        column, row = core.agent_pos
        return State(int(row), int(column), int(core.agent_dir), core.carrying, at, ended)

    def _place(self, state: State) -> None:
        core, scene = self.core, self.scenes[state.scene]
        core.agent_pos, core.agent_dir, core.carrying = (
            (state.column, state.row),
            state.heading,
            state.carried,
        )
        core.grid.grid[:], core.step_count = scene.cells, 0
        for door, condition in zip(self.doors, scene.doors, strict=True):
            door.is_open, door.is_locked = condition
