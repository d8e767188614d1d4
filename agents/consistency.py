"""Consistency-based learning: where a Horde's tables break a rule, the less confident side gives way.

A rule is solved for each primitive in it. Under a binding that breaks it, that gives the distance that each
would have to move to mend it alone. Each moves a share of its distance, in proportion to the square of its
doubt over that distance: the likeliest repair, if errors are normal. So a lower bound lifts a value that
lags, and the same rule read as an upper bound lowers a value that a maximum over noise has inflated.
"""

from collections.abc import Iterable
from functools import cache
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sympy as sp

from reasoner.errors import InputError
from reasoner.language.evaluate import Evaluator
from reasoner.language.nodes import Formula, Total, calls, walk
from reasoner.language.rearrange import Form, forms, relations
from reasoner.language.rules import Rule
from reasoner.primitives.cumulant import Cumulant
from reasoner.world.arrays import Floats, Ints, Mask
from reasoner.world.model import World

from .horde_demons import Family

if TYPE_CHECKING:
    from .horde import Horde

BINDINGS = 2_000_000  # of a rule, drawn afresh in each round
BREACHES = 50_000  # of a rule, mended in each round
NOISE = 0.3  # the standard error of a value after one visit, as a share of it
ROUNDING = 1e-5  # a smaller breach, as a share of the value, is none


def absorb(horde: "Horde", rules: Iterable[Rule] | None = None, *, rounds: int = 1) -> dict[str, float]:
    """Move the online tables toward some rules, by default all of the horde's that speak only of them.

    Returns the share of each rule's bindings that it found broken, in the last round.
    """
    world = horde.experience.world()
    for rule in (rules := None if rules is None else list(rules)) or ():
        if reason := _obstacle(rule, horde, world):
            raise InputError(f"The rule {rule.name} cannot be absorbed: {reason}.")
    if rules is None:
        rules = [rule for rule in horde.book.rules.values() if not _obstacle(rule, horde, world)]
    horde.revise()
    random, shares = np.random.default_rng([horde.seed, horde.experience.steps, horde.revisions]), {}
    # A rule about actions says which of them to move, so it goes first.
    for rule in sorted(rules, key=lambda rule: not rule.pairs) * rounds:
        with np.errstate(all="ignore"):
            grid = _grid(rule, horde, world, random)
            broken = Tables(horde, world, grid).broken(rule)
            shares[rule.name] = len(found := np.flatnonzero(broken)) / max(broken.size, 1)
            if len(found):
                chosen = found if len(found) <= BREACHES else random.choice(found, BREACHES)
                axes = zip(grid.items(), np.unravel_index(chosen, broken.shape), strict=True)
                _mend(rule, Tables(horde, world, {name: axis.ravel()[i] for (name, axis), i in axes}))
    return shares


class Entries(NamedTuple):
    family: Family
    place: tuple[Any, ...]
    value: Floats  # NaN where there is no data


class Tables(Evaluator):
    """A horde's online tables, over a grid of bindings with an axis for each variable."""

    def __init__(self, horde: "Horde", world: World, grid: dict[str, Ints]) -> None:
        self.horde, self.world, self.gamma, self.grid = horde, world, horde.gamma, grid
        self.kept = _kept(horde)
        self.entries = cache(self._entries)

    def of(self, formula: Formula) -> Any:
        return self(formula, {variable: variable for variable in self.grid})

    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        if name == "I":
            return np.float32(1) * (self.grid[arguments[0]] == self.grid[arguments[1]])
        return self.entries(name, arguments).value

    def _entries(self, name: str, variables: tuple[str, ...]) -> Entries:
        (family, member), signature = (
            self.kept[name, len(variables)],
            self.horde.book.signatures[name, len(variables)],
        )
        state, goal = self.grid[variables[0]], self.grid[variables[-1]]
        column = family.column[goal] if len(family.goals) else 0
        action = self.grid[variables[1]] if signature.pairs else family.greedy(state, column)
        value = np.where(family.tried[state, action], family.q[state, action, member, column], np.nan)
        if (ended := self.world.ended[state]).any():
            last = Cumulant(family.members[member], self.gamma).at_the_end(lambda _: 1.0 * (state == goal))
            value = np.where(ended, last, value)
        return Entries(family, (state, action, member, column), value)

    def doubt(self, entries: Entries, distance: Floats) -> Floats:
        """How far some entries may be off, in the direction of that distance.

        The part of a value that still rests on the initial 0 may turn out like any value in its table.
        """
        q, (state, action, member, column) = entries.family.q, entries.place
        room = np.where(distance > 0, q[:, :, member].max(initial=0), q[:, :, member].min(initial=0))
        noise = NOISE * entries.value / np.sqrt(self.horde.visits[state, action])
        doubt = np.hypot((1 - q[state, action, -1, column]) * room, noise)
        return np.where(self.world.ended[state], 0, doubt)

    def broken(self, rule: Rule) -> Mask:
        """Which bindings break a rule. One that lacks data breaks nothing."""
        broken = np.zeros([axis.size for axis in self.grid.values()], bool)
        for lhs, relation, rhs, tolerance in relations(rule.claim):
            left, right = self.of(lhs), self.of(rhs)
            slack = self.of(tolerance) + ROUNDING * abs(left)
            if relation != "<=":
                broken |= right > left + slack
            if relation != ">=":
                broken |= right < left - slack
        return broken if rule.guard is sp.true else broken & self.of(rule.guard)


def _mend(rule: Rule, tables: Tables) -> None:
    """Move each side of a rule, under bindings that break it."""
    sides = []
    for form in forms(rule):
        if (form.subject.name, len(form.subject.variables)) in tables.kept:
            entries = tables.entries(form.subject.name, form.subject.variables)
            distance = _distance(form, entries.value, tables)
            weight = np.where(distance != 0, (tables.doubt(entries, distance) / distance) ** 2, 0)
            sides.append((entries, distance, weight))
    total = sum(weight for *_, weight in sides)
    for entries, distance, weight in sides:
        q, move = entries.family.q, np.nan_to_num(weight / total * distance, posinf=0, neginf=0)
        places, place = np.unique(np.ravel_multi_index(entries.place, q.shape), return_inverse=True)
        # An entry that is in many breaches heeds the strongest pull each way.
        up, down = np.zeros((2, len(places)))
        np.maximum.at(up, place, move)
        np.minimum.at(down, place, move)
        q.reshape(-1)[places] += up + down


def _distance(form: Form, value: Floats, tables: Tables) -> Floats:
    """How far the subject must move to meet its bound: 0 if it does already, or if no move would do."""
    distance, tolerance = tables.of(form.bound) - value, tables.of(form.tolerance)
    distance = distance - np.clip(distance, -tolerance, tolerance)
    sign = {">=": 1, "<=": -1}.get(form.relation, 0) * np.sign(tables.of(form.slope))
    return np.where(np.isfinite(distance) & (sign * distance >= 0), distance, 0)


def _grid(rule: Rule, horde: "Horde", world: World, random: np.random.Generator) -> dict[str, Ints]:
    """Values for each variable: all of them, or as many as the budget allows, drawn at random."""
    listed, kept = len(horde.experience.states), _kept(horde)
    # A table does not tell a state from its ended twin, and has columns for the landmarks alone.
    goals = np.setdiff1d(horde.landmarks, world.original[listed:]).astype(np.int64)
    aimed = {
        call.variables[-1]
        for call in _calls(rule)
        if (key := (call.name, len(call.variables))) in kept and len(kept[key][0].goals)
    }
    seen = np.unique(np.append(world.outcome_state, world.original[world.next_state]))
    domains = [
        np.arange(len(world.actions))
        if kind == "action"
        else np.intersect1d(goals, seen)
        if name in aimed
        else seen
        for name, kind in rule.variables.items()
    ]
    most = max(map(len, domains), default=0)
    while prod(min(len(domain), most) for domain in domains) > BINDINGS:
        most = most * 9 // 10
    drawn = (np.sort(random.permutation(domain)[:most]) for domain in domains)
    return dict(zip(rule.variables, np.ix_(*drawn), strict=True))


def _kept(horde: "Horde") -> dict[tuple[str, int], tuple[Family, int]]:
    """The family that holds each primitive that is kept online, and its place there."""
    places = {p: (family, i) for family in horde.families for i, p in enumerate(family.members)}
    return {name: places[s.primitive] for name, s in horde.book.signatures.items() if s.primitive in places}


def _obstacle(rule: Rule, horde: "Horde", world: World) -> str | None:
    """Why a rule cannot be learned from, if it cannot."""
    if rule.standing is None:
        return "it has not passed validation"
    if not all(map(world.meets, rule.assumptions)):
        return "experience cannot show that its assumptions hold"
    sums = any(type(node) is Total for node in (*walk(rule.claim), *walk(rule.guard)))
    if sums or horde.book.sets_in(rule) or not set(rule.variables.values()) <= {"state", "action"}:
        return "it speaks of events or sums, and the online tables are of single states"
    kept = _kept(horde)
    for call in sorted(_calls(rule), key=str):
        if (call.name, len(call.variables)) not in kept and call.name != "I":
            return f"{call.name} is not kept online"
    return None


def _calls(rule: Rule) -> set[Formula]:
    return {*calls(rule.claim), *calls(rule.guard)}
