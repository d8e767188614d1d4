"""Vocabularies for Gymnasium's toy-text worlds."""

from typing import Any

import numpy as np

from ..world.layout import Layout
from ..world.names import Key
from ..world.vocabulary import Event, Vocabulary

STOCK = "gymnasium.envs.toy_text"
STANDS = ["Red", "Green", "Yellow", "Blue"]
ABOARD = len(STANDS)


def vocabulary_of(env: Any) -> Vocabulary:
    """The words for an unwrapped environment, if it is of a kind that we know."""
    known = {"TaxiEnv": _taxi, "FrozenLakeEnv": _lake, "CliffWalkingEnv": _cliff, "BlackjackEnv": _cards}
    # A subclass may give the same numbers other meanings, and wrong words are worse than none.
    return known[type(env).__name__](env) if type(env).__module__.startswith(STOCK) else Vocabulary()


def layout_of(env: Any) -> Layout | None:
    known = {"TaxiEnv": _taxi_map, "FrozenLakeEnv": _lake_map, "CliffWalkingEnv": _cliff_map}
    return known[type(env).__name__](env) if is_stock(env) else None


def is_stock(env: Any) -> bool:
    return type(env).__module__.startswith(STOCK) and hasattr(env, "P")


def _taxi(env: Any) -> Vocabulary:
    def describe(state: int) -> str:
        row, column, passenger, destination = env.decode(state)
        place = "aboard" if passenger == ABOARD else f"at {STANDS[passenger]}"
        return f"row {row}, column {column} with the passenger {place}, bound for {STANDS[destination]}"

    events = {
        "an ordinary step": Event(reward=-1),
        "an illegal pickup or drop-off": Event(reward=-10),
        "the delivery": Event(reward=20),
        "driving into a wall": Event(action=[0, 1, 2, 3], stays=True),
    }
    for stand, (name, cell) in enumerate(zip(STANDS, env.locs, strict=True)):
        aboard = [env.encode(*cell, ABOARD, destination) for destination in range(len(STANDS))]
        events[f"picking up the passenger at {name}"] = Event(action=4, entering=aboard, stays=False)
        events[f"delivering the passenger to {name}"] = Event(leaving=aboard[stand], ends=True)
        events[f"leaving the passenger at {name}, the wrong stand"] = Event(
            action=5, leaving=aboard, ends=False
        )
    rows, columns, passengers, destinations = zip(*map(env.decode, env.P), strict=True)
    return Vocabulary(
        actions=dict(enumerate(["south", "north", "east", "west", "pickup", "dropoff"])),
        events=events,
        features={
            "row": rows,
            "column": columns,
            "passenger": [[*STANDS, "aboard"][place] for place in passengers],
            "destination": [STANDS[stand] for stand in destinations],
        },
        describe=describe,
    )


def _lake(env: Any) -> Vocabulary:
    letters = np.ravel(env.desc)
    cells: dict[str, list[Key]] = {c: list(np.flatnonzero(letters == c.encode()).tolist()) for c in "SGH"}
    kinds = {b"S": "the start at ", b"G": "the goal at ", b"H": "the hole at "}
    return Vocabulary(
        states={
            cells[c][0]: name for c, name in [("S", "the start"), ("G", "the goal")] if len(cells[c]) == 1
        },
        actions=dict(enumerate(["left", "down", "right", "up"])),
        sets={"the holes": cells["H"]},
        events={
            "reaching the goal": Event(entering=cells["G"]),
            "falling into a hole": Event(entering="the holes"),
            "bumping into the wall": Event(stays=True),
        },
        features=_places(env.nrow, env.ncol),
        describe=lambda state: kinds.get(letters[state], "") + _cell(state, env.ncol),
    )


def _cliff(env: Any) -> Vocabulary:
    start, goal = int(env.start_state_index), int(env.nS) - 1
    return Vocabulary(
        states={start: "the start", goal: "the goal"},
        actions=dict(enumerate(["up", "right", "down", "left"])),
        sets={"the cliff": range(start + 1, goal)},
        events={
            "an ordinary step": Event(reward=-1),
            "falling off the cliff": Event(reward=-100),
            "bumping into the wall": Event(reward=-1, stays=True),
        },
        features=_places(*env.shape),
        describe=lambda state: _cell(state, env.shape[1]),
    )


def _cards(env: Any) -> Vocabulary:
    hands = np.argwhere(np.ones([space.n for space in env.observation_space]))

    def describe(state: int) -> str:
        total, shown, soft = hands[state]
        return f"a {'soft' if soft else 'hard'} {total} against the dealer's {'ace' if shown == 1 else shown}"

    return Vocabulary(
        actions={0: "stick", 1: "hit"},
        events={"losing the hand": Event(reward=-1), "winning the hand": Event(reward=1)},
        features=dict(zip(["total", "dealer's card", "usable ace"], hands.T.tolist(), strict=True)),
        describe=describe,
    )


def _taxi_map(env: Any) -> Layout:
    stands = {tuple(cell): name[0] for name, cell in zip(STANDS, env.locs, strict=True)}
    bars = env.desc[1:-1, 2:-2:2] == b"|"
    return Layout(
        np.array([list(env.decode(state))[:2] for state in env.P]),
        [[stands.get((row, column), "") for column in range(bars.shape[1] + 1)] for row in range(len(bars))],
        [(row, column, row, column + 1) for row, column in np.argwhere(bars).tolist()],
    )


def _lake_map(env: Any) -> Layout:
    kinds = {b"S": "start", b"G": "goal", b"H": "hole"}
    return _grid([[kinds.get(letter, "") for letter in row] for row in env.desc.tolist()])


def _cliff_map(env: Any) -> Layout:
    rows, columns = env.shape
    return _grid([*[[""] * columns] * (rows - 1), ["start", *["cliff"] * (columns - 2), "goal"]])


def _grid(marks: list[list[str]]) -> Layout:
    """One state for each cell, row by row."""
    return Layout(np.argwhere(np.ones((len(marks), len(marks[0])))), marks)


def _places(rows: int, columns: int) -> dict[str, list[int]]:
    return dict(zip(["row", "column"], np.indices((rows, columns)).reshape(2, -1).tolist(), strict=True))


def _cell(state: int, columns: int) -> str:
    return f"row {state // columns}, column {state % columns}"
