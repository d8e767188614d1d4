"""Every primitive of a batch of tiny worlds at once, in floating point or in exact fractions.

The sparse solver could do neither. Arrays have the axes world, one per goal or event of the primitive,
state, action and outcome. Along a goal or event axis come the states, and then the rewards seen. Sets are
too many for that, so with them all the goals and events share one axis, of just the choices asked for.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..language.nodes import Call
from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..primitives.cumulant import Cumulant
from .tiny import Worlds


@dataclass(frozen=True)
class Table:
    """Each tuple holds the state form, then the state-action form."""

    value: tuple[Any, Any]
    size: tuple[Any, Any]  # of the terms summed, which rounding errors are in proportion to
    policy: Any
    defined: tuple[Any, Any] | None = None


def bits(codes: Any, states: int) -> Any:
    """The members of each target, a bit to a state. A set is coded as the negative number ~bits.

    One bit past the last state turns a set into the event of entering it.
    """
    return np.where(codes < 0, ~codes, (codes < states) << np.clip(codes, 0, states))


class Solved:
    def __init__(self, worlds: Worlds) -> None:
        self.worlds = worlds
        # A worker gets a new copy of the book with each job, and the old copy's tables go when it does.
        self._tables: WeakKeyDictionary[Primitive, dict[Any, Table]] = WeakKeyDictionary()

    @cached_property
    def rounding(self) -> Any:
        """Each world's relative error in floating point, generously."""
        return 0 * self.worlds.gamma if self.worlds.is_exact else 2e-14 / (1 - self.worlds.gamma)

    @cached_property
    def rewards(self) -> Any:
        """r(x), for each state and then each event."""
        worlds = self.worlds
        actions = np.maximum(worlds.available.sum(axis=-1), 1).astype(worlds.p.dtype)
        return np.concatenate([(worlds.p * worlds.reward).sum(axis=(2, 3)) / actions, worlds.palette], axis=1)

    def table(self, primitive: Primitive, book: Rulebook, events: bool) -> Table:
        if events not in (known := self._tables.setdefault(primitive, {})):
            known[events] = self.solve(primitive, book, events, {})
        return known[events]

    def over_sets(self, primitive: Primitive, book: Rulebook) -> Table:
        """A primitive with one goal or event, for every set in the order of its bits."""
        if "sets" not in (known := self._tables.setdefault(primitive, {})):
            every = {primitive.parameters[1]: ~np.arange(2**self.worlds.states)}
            known["sets"] = self.solve(primitive, book, False, every)
        return known["sets"]

    def marks(self, codes: Any) -> list[Any]:
        """For each target, 1 on the outcomes that arrive, on those that count, and at the states visited."""
        worlds, S = self.worlds, self.worlds.states
        inside = (bits(codes, S)[:, None] >> np.arange(S + 1) & 1).astype(bool)
        here, entering = inside[None, :, :S, None, None], inside[:, S, None, None, None]
        there = inside[:, worlds.successor].swapaxes(0, 1)
        palette = np.concatenate([worlds.palette, 0 * worlds.gamma[:, None]], axis=1)
        reward = palette[:, np.where(codes >= S, codes - S, -1), None, None, None]
        happens = (worlds.reward[:, None] == reward) & (reward != 0) | entering & there & ~here
        found = happens | there & ~entering, happens | here & ~entering, here & ~entering
        return [marks.astype(np.int8).astype(worlds.p.dtype) for marks in found]

    def mean_reward(self, codes: Any) -> Any:
        """r(x), for any targets."""
        counted = self.marks(codes)[1] * self.worlds.p[:, None]
        weight = counted.sum(axis=(2, 3, 4))
        return (counted * self.worlds.reward[:, None]).sum(axis=(2, 3, 4)) / np.where(weight > 0, weight, 1)

    def solve(self, primitive: Primitive, book: Rulebook, events: bool, chosen: Mapping[str, Any]) -> Table:
        """`chosen` has a row of targets for each parameter after the state, or is empty for all of them."""
        worlds, names = self.worlds, primitive.parameters[1:]
        own = np.arange(worlds.states)

        def spread(array: Any, *axes: str) -> Any:
            """An array whose axes after the first are the given targets, with room made for the others."""
            array = _laid_out(array)
            if chosen:
                return array if axes else array[:, None]
            array = np.moveaxis(
                array, range(1, len(axes) + 1), [1 + sorted(axes, key=names.index).index(a) for a in axes]
            )
            return np.expand_dims(array, [1 + i for i, name in enumerate(names) if name not in axes])

        every = np.arange(len(own) + (worlds.palette.shape[1] if events else 0))
        marks = {name: self.marks(chosen.get(name, every)) for name in names}
        p, gamma = spread(worlds.p), spread(worlds.gamma[:, None, None, None])
        stops = spread(marks[primitive.until][0], primitive.until) if primitive.until else 0
        cumulant = Cumulant(primitive, gamma, rational=worlds.is_exact)
        amounts = cumulant.on_steps(spread(worlds.reward), stops, lambda x: spread(marks[x][1], x))
        final = cumulant.at_the_end(lambda x: spread(marks[x][2], x))
        final = (final * spread(worlds.ended[..., None, None]))[..., 0]
        lands = spread(_taking(worlds.successor[..., None], own, p.dtype))
        going = p * (1 - stops)
        P = _apply(lands.swapaxes(-1, -2), going)
        discounted = P * (gamma if primitive.discount is None else primitive.discount)
        c, size = (p * amounts).sum(axis=-1) + final, (p * abs(amounts)).sum(axis=-1) + abs(final)

        if primitive.follow == "best":
            allowed = worlds.available | (worlds.ended[..., None] & (np.arange(p.shape[-2]) == 0))
            return _best(discounted, c, size, spread(allowed), 0 if worlds.is_exact else 1e-13)
        if isinstance(primitive.follow, Call):
            leader = book.signature(primitive.follow).primitive
            assert leader
            aims = primitive.follow.variables[1:]
            if chosen and aims:
                aimed = {name: chosen[aim] for name, aim in zip(leader.parameters[1:], aims, strict=True)}
                policy = self.solve(leader, book, events, aimed).policy
            else:
                policy = spread(self.table(leader, book, events).policy, *aims)
        else:
            policy = spread(worlds.policy + worlds.ended[..., None] * (np.arange(p.shape[-2]) == 0))
        arriving = (p * stops).sum(axis=-1)
        undiscounted = primitive.discount == 1
        if not primitive.given_arrival:
            return _evaluate(discounted, c, size, policy, arriving if undiscounted else None)
        chance = _evaluate(P, arriving, arriving, policy, arriving).value
        weighted = (
            p * amounts * (stops + (1 - stops) * (lands * chance[0][..., None, None, None, :]).sum(axis=-1))
        )
        joint = _evaluate(discounted, weighted.sum(axis=-1), abs(weighted).sum(axis=-1), policy, arriving)
        v, q = (np.where(form > 0, form, 1) for form in chance)
        value, size = ((pair[0] / v, pair[1] / q) for pair in (joint.value, joint.size))
        return Table(value, size, policy, (chance[0] > 0, chance[1] > 0))


def _laid_out(array: Any) -> Any:
    """With the worlds side by side in memory. NumPy's inner loops would otherwise run over two or three items."""
    return np.asfortranarray(array)


def _best(P: Any, c: Any, size: Any, allowed: Any, tie: float) -> Table:
    """Policy iteration. Of the best actions the lowest is taken, but only once none is better."""
    actions = np.arange(allowed.shape[-1])
    choice = allowed.argmax(axis=-1)[..., None]
    for _ in range(1_000):
        table = _evaluate(P, c, size, _taking(choice, actions, P.dtype), None)
        q = np.where(allowed, table.value[1], table.value[1].min() - 1 - abs(table.value[1].min()))
        choice = np.broadcast_to(choice, (*q.shape[:-1], 1))
        near = allowed & (
            q + tie * (table.size[1] + table.size[0][..., None]) >= q.max(axis=-1, keepdims=True)
        )
        settled = np.take_along_axis(near, choice, axis=-1)
        if settled.all():
            break
        choice = np.where(settled, choice, q.argmax(axis=-1)[..., None])
    lowest = _taking(near.argmax(axis=-1)[..., None], actions, P.dtype)
    return Table(table.value, table.size, lowest)


def _taking(choice: Any, actions: Any, kind: Any) -> Any:
    return _laid_out(choice == actions).astype(np.int8).astype(kind)


def _evaluate(P: Any, c: Any, size: Any, policy: Any, arriving: Any) -> Table:
    """Given `arriving`, the states that never arrive are cut off, since their equations may be singular."""
    step = _apply(P.swapaxes(-1, -2), policy)
    if arriving is not None:
        live = (policy * arriving).sum(axis=-1) > 0
        for _ in range(step.shape[-1]):
            live = live | ((step > 0) & live[..., None, :]).any(axis=-1)
        step = step * live[..., None]
    occupancy = _series(step)

    def forms(amount: Any) -> tuple[Any, Any]:
        v = _apply(occupancy, (policy * amount).sum(axis=-1))
        return v, amount + _apply(P, v[..., None, :])

    value = forms(c)
    return Table(value, value if (c == size).all() else forms(size), policy)


def _series(step: Any) -> Any:
    """1 + step + step² + ..., by Kleene's elimination, in place. It never subtracts, so zeros stay exactly zero."""
    for k in range(step.shape[-1]):
        step += step[..., :, k, None] * (step[..., None, k, :] / (1 - step[..., k, k, None, None]))
    for k in range(step.shape[-1]):
        step[..., k, k] += 1
    return step


def _apply(matrix: Any, v: Any) -> Any:
    return np.einsum("...st,...t->...s", matrix, v, order="F")
