"""Which states are most like one another. A cell of a map holds many, and a picture can show only one."""

from weakref import WeakKeyDictionary

import numpy as np

from ...world.arrays import Ints
from ...world.model import World

_codes: WeakKeyDictionary[World, Ints] = WeakKeyDictionary()


def likest(world: World, state: int, among: Ints) -> Ints:
    """Some states, with this one first and then those that differ from it in the fewest features."""
    if world not in _codes:
        columns = [np.unique(values, return_inverse=True)[1] for values in world.vocabulary.features.values()]
        _codes[world] = np.array(columns or [world.original * 0]).T[world.original]
    codes = _codes[world]
    return among[np.lexsort(((codes[among] != codes[state]).sum(axis=1), among != state))]
