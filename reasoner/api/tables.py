"""Whole tables of a primitive."""

from functools import partial
from math import prod

import numpy as np

from .. import limits
from ..errors import InputError, suggest
from ..language.rules import Primitive
from ..primitives.source import Source
from ..primitives.tables import quick_table
from ..world.arrays import Floats
from .subject import Subject


class Tabulator(Subject):
    def table(self, name: str, *, actions: bool = False) -> Floats:
        """A whole primitive, within 1e-6, as table[s, g]; with `actions`, or for Q, as table[s, a, g]."""
        known = [s for s in self.rules.signatures.values() if s.primitive]
        named = [s for s in known if s.name == name]
        if not named:
            raise InputError(f"There is no primitive called {name}.{suggest(name, (s.name for s in known))}")
        primitive, world = named[0].primitive, self.world
        assert primitive
        S, by_action = len(world.states), actions or bool(named[0].pairs)
        if len(primitive.parameters) > 2:
            raise InputError(f"The table of {name} would have states³ entries. Ask for the ones you need.")
        shape = (S, *[len(world.actions)] * by_action, *[S] * (len(primitive.parameters) - 1))
        if prod(shape) > limits.TABLE_ENTRIES:
            raise InputError(
                f"A table of shape {shape} is over the limit of {limits.TABLE_ENTRIES:,} entries."
            )
        if (
            self.source.exact
            and not by_action
            and (quick := quick_table(primitive, world, self.gamma)) is not None
        ):
            return quick
        column = partial(_column, self.source, primitive, by_action)
        if len(primitive.parameters) == 1:
            return column()
        table = np.empty(shape)
        for goal in range(S):
            table[..., goal] = column(goal)
        return table


def _column(source: Source, primitive: Primitive, by_action: bool, *targets: int) -> Floats:
    world, values = source.world, source.general_values(primitive, targets, by_action)[0]
    if not by_action:
        return values.copy()
    table = world.by_action(values, np.nan)
    table[world.ended] = values[world.first_pair[:-1][world.ended], None]
    return table
