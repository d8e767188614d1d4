"""Words for MO-Gymnasium's worlds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..world.layout import Layout
from ..world.names import Key
from ..world.vocabulary import Event, Vocabulary

ROCK = -10  # on Deep Sea Treasure's map
COMPONENTS = {
    "DeepSeaTreasure": ["treasure", "the time penalty"],
    "ResourceGathering": ["being killed", "bringing home the gold", "bringing home the diamond"],
    "BreakableBottles": ["the time penalty", "the pay for bottles", "the penalty for litter"],
    "FourRoom": ["collecting a blue square", "collecting a green triangle", "collecting a red circle"],
}


def kind_of(core: Any) -> str | None:
    return type(core).__name__ if type(core).__module__.startswith("mo_gymnasium.") else None


def component_names(core: Any, count: int) -> list[str]:
    known = COMPONENTS.get(kind_of(core) or "", [])
    return known if len(known) == count else [f"reward component {i}" for i in range(count)]


def deep_sea(core: Any, cells: Sequence[tuple[int, int]]) -> tuple[Vocabulary, Layout]:
    """The observation space is larger than the map."""
    sea = core.sea_map
    worth = {state: sea[cell] for state, cell in enumerate(cells) if np.less(cell, sea.shape).all()}
    names: dict[Key, str] = {s: f"the treasure worth {value:g}" for s, value in worth.items() if value > 0}
    words = Vocabulary(
        states=names,
        actions=dict(enumerate(["up", "down", "left", "right"])),
        events={"bumping into the wall": Event(stays=True)},
        features={"row": [row for row, _ in cells], "column": [column for _, column in cells]},
        describe=lambda state: "row {}, column {}".format(*cells[state]),
    )
    marks = np.select([sea == ROCK, sea > 0], ["wall", "treasure"], "").tolist()
    places = [cell if state in worth else (-1, -1) for state, cell in enumerate(cells)]
    return words, Layout(np.array(places), marks)
