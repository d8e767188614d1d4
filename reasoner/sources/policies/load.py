"""Policies from objects and files."""

import numpy as np

from ...world.model import World
from ...world.names import Names
from .policy import Actor, Tabulated


def tabulate(given: object, world: World) -> Tabulated:
    values = np.asarray(given, float)
    return Tabulated("the given policy", world.pair_policy(np.eye(values.shape[1])[values.argmax(1)]), values)


def actor(given: object, actions: Names) -> Actor:
    assert callable(given)
    return Actor("the given policy", lambda batch: np.eye(len(actions))[[int(given(o)) for o in batch]])
