"""Whole tables of a primitive."""

from math import prod

import numpy as np

from .. import limits
from ..errors import InputError, suggest
from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..parallel import Workers
from ..primitives.exact import ExactSource
from ..primitives.source import Source
from ..primitives.tables import quick_table
from ..world.arrays import Floats
from ..world.model import World
from .subject import Subject

GOALS = 32  # to a task


class Tabulator(Subject):
    def table(self, name: str, *, actions: bool = False, jobs: int = 1, cluster: str | None = None) -> Floats:
        """A whole primitive, within 1e-6, as table[s, g]; with `actions`, or for Q, as table[s, a, g]."""
        workers = Workers(jobs, cluster)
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
        source = self.source
        if len(primitive.parameters) == 1:
            return _column(source, primitive, by_action)
        table = np.empty(shape)
        if not isinstance(source, ExactSource):  # a learner stays in this process
            for goal in range(S):
                table[..., goal] = _column(source, primitive, by_action, goal)
            return table
        blocks = [range(S)[first : first + GOALS] for first in range(0, S, GOALS)]
        with workers.sharing((world, self.rules, self.gamma, source.policy, primitive, by_action)) as spread:
            for goals, columns in zip(blocks, spread(_columns, blocks), strict=True):
                table[..., goals.start : goals.stop] = columns
        return table


def _columns(shared: tuple[World, Rulebook, float, Floats, Primitive, bool], goals: range) -> Floats:
    """A solver starts from its earlier work, which shows in the last digits. So each block gets a new one."""
    world, book, gamma, policy, primitive, by_action = shared
    source = ExactSource(world, book, gamma)
    source.policy = policy
    return np.stack([_column(source, primitive, by_action, goal) for goal in goals], axis=-1)


def _column(source: Source, primitive: Primitive, by_action: bool, *targets: int) -> Floats:
    world, values = source.world, source.general_values(primitive, targets, by_action)[0]
    if not by_action:
        return values.copy()
    table = world.by_action(values, np.nan)
    table[world.ended] = values[world.first_pair[:-1][world.ended], None]
    return table
