"""A policy as a whole: when it takes an action, what would flip it, where it matters, how two differ."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..primitives.source import Source
from ..world.arrays import Floats, Ints, Mask, totals
from ..world.conditions import Condition, Features, meets, pick_out
from ..world.model import World
from .faults import leaders, met, values

HELD_OUT = 0.3
FEW = 40  # examples, too few to hold any out
EXAMPLES = 20_000


class Habit(NamedTuple):
    conditions: list[Condition]
    precision: float | None  # of the examples that meet them, the share that is wanted
    coverage: float | None  # of the wanted examples, the share that meets them
    held_out: int  # the examples on which those were measured; 0 if on the very ones fitted


def features_of(world: World, states: Ints) -> Features:
    given = world.vocabulary.features
    return {name: np.asarray(column)[world.original[states]] for name, column in given.items()}


def habit(wanted: Mask, features: Features, held: Mask | None = None) -> Habit:
    """Conditions found on some of the examples, and measured on those `held` out: by default, a random few."""
    random = np.random.default_rng(0)
    held = random.random(len(wanted)) < HELD_OUT * (len(wanted) >= FEW) if held is None else held
    fitted = random.permutation(np.flatnonzero(~held))[:EXAMPLES]
    conditions = pick_out(wanted[fitted], {name: column[fitted] for name, column in features.items()})
    judged = held if held.any() else ~held
    met, wanted = meets(conditions, features)[judged], wanted[judged]
    precision, coverage = (float((met & wanted).sum() / x.sum()) if x.any() else None for x in (met, wanted))
    return Habit(conditions, precision, coverage, int(held.sum()))


def nearest_state(world: World, state: int, among: Mask) -> int | None:
    """The one with the fewest features changed, and then by least. Without features, the fewest steps away."""
    from scipy.sparse import csgraph, csr_array

    size, candidates = len(world.states), np.flatnonzero(among)
    if not len(candidates):
        return None
    moves = csr_array((np.ones(len(world.reward)), (world.outcome_state, world.next_state)), (size, size))
    steps = csgraph.dijkstra(moves, directed=False, indices=state, unweighted=True)[candidates]
    changed, distance = np.zeros(len(candidates)), np.zeros(len(candidates))
    for column in features_of(world, np.append(candidates, state)).values():
        differs = column[:-1] != column[-1]
        changed += differs
        distance += (
            abs(column[:-1] - column[-1] * 1.0) / (np.ptp(column) or 1)
            if column.dtype.kind in "iuf"
            else differs
        )
    return int(candidates[np.lexsort((steps, distance, changed))[0]])


def nearest_observation(here: Floats, seen: Floats, flips: Callable[[Floats], Mask]) -> Floats | None:
    """The least change of one number, within the range seen and in units of its spread; else of several."""
    spread, shares = seen.std(axis=0) + 1e-12, np.geomspace(1e-4, 1, 400)[:, None]
    ends = [
        np.where(np.arange(len(here)) == i, end, here)
        for end in (seen.min(0), seen.max(0))
        for i in range(len(here))
    ]
    others = seen[:: max(1, len(seen) // EXAMPLES)]
    for targets in (np.array(ends), None):
        if targets is None:
            others = others[flips(others)]
            targets = others[np.argsort(abs((others - here) / spread).sum(axis=1))[:8]]
        tried = np.reshape([_rounded(here + shares * (end - here), here) for end in targets], (-1, len(here)))
        if len(tried) and len(found := tried[flips(tried)]):
            return np.asarray(found[abs((found - here) / spread).sum(axis=1).argmin()])
    return None


def _rounded(points: Floats, here: Floats) -> Any:
    """To three digits, before the agent is asked, so that the numbers told are the ones checked."""
    return np.where(points == here, here, np.char.mod("%.3g", points).astype(float))


def stakes(source: Source) -> tuple[Floats, Ints]:
    """In each state that the agent meets, what a random other action would lose; and the worst such pair."""
    world, model = source.world, source.model
    q = values(source, "Q_pi")[0]
    own = leaders(source, model.policy)
    other = ~np.isnan(q - q[own][world.pair_state]) & (np.arange(len(q)) != own[world.pair_state])
    loss = np.where(other, q[own][world.pair_state] - q, 0)
    count = totals(world.pair_state, other * 1.0, len(own))
    return met(model) * totals(world.pair_state, loss, len(own)) / np.maximum(count, 1), leaders(
        source, np.where(other, loss, np.nan)
    )


def changes(before: Source, after: Source) -> tuple[Mask, Floats]:
    """The states in which two policies differ, and what each adds to the second's return. Those sum to its gain."""
    world, shift = before.world, after.model.policy - before.model.policy
    q = np.nan_to_num(values(before.model, "Q_pi")[0])
    differ = (totals(world.pair_state, abs(shift), len(world.states)) > 1e-6) & world.reachable
    return differ, after.model.time_spent * totals(world.pair_state, shift * q, len(world.states)) * differ
