"""A MiniGrid layout as an exact world, with its words and its map."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ..world.arrays import marked
from ..world.layout import HEADINGS, Layout
from ..world.listing import Listing, assemble
from ..world.model import World
from ..world.names import Key, Names
from ..world.vocabulary import Event, Vocabulary
from .grid_states import Grid

ACTIONS = ["turn left", "turn right", "forward", "pick up", "drop", "toggle", "done"]
ARRIVALS = {"goal": "reaching the goal", "lava": "falling into the lava"}


def from_minigrid(env: gym.Env[Any, Any], seed: int, progress: Callable[[int, int], None] | None) -> World:
    grid = Grid(env, seed)
    listing, size, core = grid.explore(progress), len(grid.states), grid.core
    states, actions = Names("state", range(size), observe=grid.observe), Names("action", grid.actions)
    world = assemble(listing, marked([0], size).astype(float), states, actions, f"every step of {grid.name}")
    which = "the layout that the environment had" if grid.seed is None else f"the layout of seed {grid.seed}"
    note = (
        f"This is {which}, with the whole grid known. Success pays 1 here, in place of MiniGrid's "
        f"1 - 0.9 * steps / {core.max_steps}: the discount stands in for the time, and there is no time limit."
    )
    marks = np.reshape([thing.type if thing else "" for thing in grid.scenes[0].cells], (core.height, -1))
    places = np.array([state[:3] for state in grid.states])
    layout = Layout(places[:, :2], marks.tolist(), headings=places[:, 2])
    return replace(world, notes=(note,)).named(_Words(grid).vocabulary(listing)).placed(layout)


class _Words:
    def __init__(self, grid: Grid) -> None:
        self.grid, self.states, self.width = grid, grid.states, grid.core.width
        found = {thing: at for scene in grid.scenes[::-1] for at, thing in enumerate(scene.cells) if thing}
        found |= {state.carried: -1 for state in grid.states if state.carried and state.carried not in found}
        things = {thing: at for thing, at in found.items() if thing.can_pickup() or thing in grid.doors}
        alike = Counter((thing.color, thing.type) for thing in things)
        self.names: dict[Any, str] = {None: "nothing"}
        for thing, at in things.items():
            origin = f" {'at' if thing in grid.doors else 'from'} {self._cell(at)}"
            self.names[thing] = f"the {thing.color} {thing.type}" + origin * (
                alike[thing.color, thing.type] > 1
            )

    def vocabulary(self, listing: Listing) -> Vocabulary:
        states, scenes = self.states, self.grid.scenes
        features: dict[str, list[Any]] = {
            "row": [state.row for state in states],
            "column": [state.column for state in states],
            "facing": [HEADINGS[state.heading] for state in states],
            "carrying": [self.names[state.carried] for state in states],
        }
        events: dict[str, Event] = {}

        def change(holds: Any, making: str, undoing: str) -> None:
            before, after = holds[listing.state], holds[listing.next_state]
            for name, steps in [(making, after & ~before), (undoing, before & ~after)]:
                if steps.any():
                    ends = (np.unique(end[steps]).tolist() for end in (listing.state, listing.next_state))
                    events[name] = Event(leaving=next(ends), entering=next(ends))

        carried = np.array(features["carrying"])
        for name in sorted(set(features["carrying"]) - {"nothing"}):
            change(carried == name, f"picking up {name}", f"dropping {name}")
        for i, name in enumerate(map(self.names.__getitem__, self.grid.doors)):
            features[name] = [_condition(*scenes[state.scene].doors[i]) for state in states]
            change(np.array(features[name]) == "open", f"opening {name}", f"closing {name}")
        under = (scenes[state.scene].cells[state.row * self.width + state.column] for state in states)
        ground = np.array([thing.type if thing else "" for thing in under])
        for kind, name in ARRIVALS.items():
            change(ground == kind, name, f"leaving the {kind}")
        if (won := listing.ends & (listing.reward > 0) & (ground[listing.next_state] != "goal")).any():
            events["completing the mission"] = Event(reward=float(listing.reward[won].max()), ends=True)
        remapped = any(isinstance(wrapper, gym.ActionWrapper) for wrapper in self.grid.wrappers)
        actions: dict[Key, str] = {} if remapped else dict(zip(self.grid.actions, ACTIONS, strict=False))
        return Vocabulary(
            states={0: "the start"}, actions=actions, events=events, features=features, describe=self.describe
        )

    def describe(self, index: int) -> str:
        """The place, and whatever differs from the start."""
        state, first = self.states[index], self.grid.scenes[0]
        scene = self.grid.scenes[state.scene]
        changes = [f"{self.names[state.carried]} in hand"] * bool(state.carried)
        for at, (now, then) in enumerate(zip(scene.cells, first.cells, strict=True)):
            if now is not then and now is not None and now in self.names:
                changes.append(f"{self.names[now]} at {self._cell(at)}")
        for door, now, then in zip(self.grid.doors, scene.doors, first.doors, strict=True):
            changes += [f"{self.names[door]} {_condition(*now)}"] * (now != then)
        place = f"row {state.row}, column {state.column}, facing {HEADINGS[state.heading]}"
        return place + f" with {' and '.join(changes)}" * bool(changes) + " (ended)" * state.ended

    def _cell(self, at: int) -> str:
        return "row {}, column {}".format(*divmod(at, self.width))


def _condition(is_open: bool, is_locked: bool) -> str:
    return "open" if is_open else "locked" if is_locked else "closed"
