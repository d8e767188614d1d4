"""A rule tried in the user's own world, against exact or learned primitives."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any

import numpy as np
import sympy as sp

from ..errors import InputError
from ..language.evaluate import Binding
from ..language.nodes import STATES, Call, Combined, Formula, Near, Total, combined_in, within
from ..language.printer import written
from ..language.rules import Kind, Rule, Signature
from ..primitives.source import Source
from ..world.events import Target
from ..world.model import World
from .cases import Ball, Cases, bindings
from .refute import quantities

BINDINGS = 1_000_000
WORK = 300_000_000  # for one primitive. A goal costs the outcomes times the sweeps, which go as √states
SOLVES = 5_000
SUMMED_STATES = 1_000
SET_BINDINGS = 50_000
SAMPLED = (1, 2, 4, 8, 16)  # the sizes of the sets sampled; each includes the one before


@dataclass(frozen=True)
class Trial:
    bindings: int  # that meet the guard
    exhaustive: bool
    violations: int  # beyond the intervals
    noise: int  # violations of the estimates, within their intervals
    tight: float | None  # the share of bindings at which the two sides are equal
    worst: dict[str, Any] | None  # the binding, its slack, and the values of its terms


class Codes:
    """Numbers for targets: the states, then the events that partition the reward, then others as they come."""

    def __init__(self, world: World) -> None:
        self._states, self._names = len(world.states), list(world.events.partition)
        self._codes = {name: self._states + i for i, name in enumerate(self._names)}

    def __len__(self) -> int:
        return self._states + len(self._names)

    def code(self, target: Target) -> int:
        if isinstance(target, str) and target not in self._codes:
            self._codes[target] = len(self)
            self._names.append(target)
        return target if isinstance(target, int) else self._codes[target]

    def target(self, code: int) -> Target:
        return code if code < self._states else self._names[code - self._states]


class WorldCases(Cases):
    """Arrays have one axis, the binding. An event or a set is a number past the last state."""

    def __init__(self, source: Source, binding: Binding, names: Codes, intervals: bool) -> None:
        super().__init__(source.book, binding)
        self.source, self.world, self.names, self.intervals = source, source.world, names, intervals
        self.gamma, self.S = Ball(source.gamma, 1e-15), len(source.world.states)
        self.target = names.target
        self._seen: dict[Any, tuple[Ball, Any]] = {}

    def combine(self, operation: str, parts: list[Any]) -> Any:
        if not parts:
            return np.array([self.names.code(self.world.events.combined(operation, []))])
        rows, back = np.unique(np.broadcast_arrays(*parts), axis=1, return_inverse=True)
        made = (self.world.events.combined(operation, list(map(self.target, row))) for row in rows.T.tolist())
        return np.array(list(map(self.names.code, made)))[back.ravel()]

    def masks(self, sets: Any) -> tuple[Any, Any]:
        """A row of members for each different set, and the row of each of those given."""
        codes, back = np.unique(sets, return_inverse=True)
        return np.array([self.world.events.required(self.target(code)) for code in codes.tolist()]), back

    def pair(self, states: Any, actions: Any) -> Any:
        """The index of each pair, or -1 where the action is not available."""
        width = len(self.world.actions) + 1
        codes, wanted = self.world.pair_state * width + self.world.pair_action, states * width + actions
        found = np.minimum(np.searchsorted(codes, wanted), len(codes) - 1)
        return np.where(codes[found] == wanted, found, -1)

    def primitive(self, signature: Signature, arguments: tuple[Any, ...]) -> Ball:
        if signature.name == "I" and (arguments[1] < self.S).all():
            return Ball((arguments[0] == arguments[1]) * 1.0, 0)
        if signature.name in ("I", "size"):
            masks, row = self.masks(arguments[-1])
            return Ball(
                (masks[row, arguments[0]] if signature.name == "I" else masks.sum(axis=1)[row]) * 1.0, 0
            )
        if not signature.primitive:
            codes, back = np.unique(arguments[0], return_inverse=True)
            return Ball(
                np.array([self.world.events.reward(self.target(code)) for code in codes.tolist()])[back], 0
            )
        key = signature, *(argument.tobytes() for argument in arguments)
        if key not in self._seen:
            self._seen[key] = self._gather(signature, np.broadcast_arrays(*arguments))
        ball, defined = self._seen[key]
        self.defined = self.defined & defined
        return ball

    def _gather(self, signature: Signature, arguments: Any) -> tuple[Ball, Any]:
        assert signature.primitive
        form = len(signature.pairs)
        places, targets = self.pair(*arguments[:2]) if form else arguments[0], arguments[1 + form :]
        codes = reduce(lambda code, target: code * len(self.names) + target, targets, 0 * places)
        order = np.argsort(codes, kind="stable")
        value, low, high = np.empty((3, len(places)))
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            chosen = tuple(self.target(int(target[rows[0]])) for target in targets)
            column = self.source.general_values(signature.primitive, chosen, bool(form))
            value[rows], low[rows], high[rows] = (array[places[rows]] for array in column)
        known = np.isfinite(value)
        value, radius = np.where(known, value, 0), np.where(known, np.maximum(high - value, value - low), 0)
        return Ball(value, radius if self.intervals else 1e-9 * abs(value)), known

    def items(self, total: Total, binding: Binding) -> Iterator[tuple[int, Any]]:
        if type(total.domain) is Combined or total.domain == "states":
            masks, row = self.masks(
                self.argument(STATES if total.domain == "states" else total.domain, binding)
            )
            if len(states := np.flatnonzero(masks.any(axis=0)).tolist()) > SUMMED_STATES:
                raise InputError(f"A sum, a min or a max is tried over at most {SUMMED_STATES:,} states.")
            yield from ((x, masks[row, x]) for x in states)
            return
        for i in range(len(self.world.events.partition)):
            chosen = total.domain in binding
            yield self.S + i, (binding[total.domain] >> i & 1) != total.outside if chosen else np.True_


def try_in(rule: Rule, source: Source, seed: int = 0) -> Trial:
    world = source.world
    names = Codes(world)
    binding, exhaustive = _bindings(rule, source, names, seed)
    cases = WorldCases(source, binding, names, intervals=True)
    size = max(map(len, binding.values()), default=1)
    applies = np.full(size, all(map(world.meets, rule.assumptions)))
    applies &= cases.admits(rule.guard, None if source.exact else False)
    for s, a in rule.pairs:
        applies &= cases.pair(binding[s], binding[a]) >= 0
    if not applies.any():
        return Trial(0, exhaustive, 0, 0, None, None)

    beyond = applies & ~cases.holds(rule.claim, None if source.exact else True)
    points = cases if source.exact else WorldCases(source, binding, names, intervals=False)
    broken = applies & ~points.holds(rule.claim)
    tight = applies & ~broken & ~points.holds(rule.claim, benefit=False)
    slack = np.where(applies, _slack(rule.claim, points), np.inf)
    worst = int(np.where(beyond if beyond.any() else applies, slack, np.inf).argmin())

    def at(values: Any) -> Any:
        return np.broadcast_to(values, size)[worst].item()

    def shown(name: str) -> Any:
        kind, code = rule.variables[name], at(binding[name])
        if kind == "events":
            return [event for i, event in enumerate(world.events.partition) if code >> i & 1]
        return (
            world.actions.keys[code]
            if kind == "action"
            else names.target(code)
            if code >= cases.S
            else world.label(code)
        )

    details = {
        "binding": {name: shown(name) for name in rule.variables},
        "slack": 0.0 if tight[worst] or not np.isfinite(slack[worst]) else float(slack[worst]),
        "values": {written(part): at(points.of(part).value) for part in quantities(rule)},
    }
    count = int(applies.sum())
    return Trial(
        count,
        exhaustive,
        int(beyond.sum()),
        int((broken & ~beyond).sum()),
        float(tight.sum() / count),
        details,
    )


def _slack(claim: Formula, cases: Cases) -> Any:
    """By how much a claim holds. It is negative where the claim fails."""
    if isinstance(claim, sp.And | sp.Or):
        return reduce(
            np.minimum if isinstance(claim, sp.And) else np.maximum, (_slack(c, cases) for c in claim.args)
        )
    if not claim.args:
        return 0.0
    cases.defined = np.True_
    lhs, rhs, *tolerance = (cases.of(side).value for side in claim.args)
    if isinstance(claim, Near):
        return np.where(cases.defined, tolerance[0] - abs(lhs - rhs), np.inf)
    slack = {">": lhs - rhs, "<": rhs - lhs, "=": -abs(lhs - rhs), "!": abs(lhs - rhs)}[claim.rel_op[0]]
    return np.where(cases.defined, slack, np.inf)


def _bindings(rule: Rule, source: Source, names: Codes, seed: int) -> tuple[dict[str, Any], bool]:
    """Every binding if that is affordable. Otherwise goals come from a pool, since each costs a solve."""
    world, book, S = source.world, source.book, len(source.world.states)
    used = [
        (part, book.signature(part)) for part in book.expanded(rule.claim, rule.guard) if type(part) is Call
    ]
    targets = [
        {
            name
            for argument, kind in zip(call.variables, signature.kinds, strict=True)
            for name in within(argument)
            if kind in ("goal", "event")
        }
        for call, signature in used
        if signature.primitive
    ]
    most = max((len(found & rule.variables.keys()) for found in targets), default=0)
    affordable = max(2, int(min(SOLVES, WORK / len(world.reward) / S**0.5) ** (1 / max(most, 1))))
    pool = np.sort(np.random.default_rng(seed).permutation(S)[:affordable])
    events = len(world.events.partition)

    def choices(name: str) -> Any:
        if rule.variables[name] == "set":
            return np.array(list(map(names.code, _sets(world, affordable, seed))))
        states = pool if any(name in found for found in targets) else np.arange(S)
        return {
            "state": states,
            "event": np.append(states, S + np.arange(events)),
            "action": np.arange(len(world.actions)),
            "events": np.arange(2 ** min(events, 16)),
        }[rule.variables[name]]

    options = [choices(name) for name in rule.variables]
    sampled = "set" in rule.variables.values()
    rows = bindings.__wrapped__(tuple(map(len, options)), SET_BINDINGS if sampled else BINDINGS)
    binding = {name: option[row] for name, option, row in zip(rule.variables, options, rows, strict=True)}
    made = (each for part in book.expanded(rule.claim, rule.guard) for each in combined_in(part))
    kinds: dict[str, Kind] = {name: "set" for each in made for name in each.parts}
    for call, signature in used:
        kinds.update(zip(call.variables, signature.kinds, strict=True))
    for name in rule.constants.keys() & kinds.keys():
        find = {"state": world.states.find, "action": world.actions.find}.get(kinds[name], world.events.find)
        binding[name] = np.array([names.code(find(rule.constants[name]))])
    return binding, not sampled and (not most or len(pool) == S) and prod(map(len, options)) <= BINDINGS


def _sets(world: World, affordable: int, seed: int) -> list[Target]:
    """The vocabulary's sets, and as many others as can be afforded: no state, every state, and samples."""
    events, random = world.events, np.random.default_rng(seed)
    others = [events.combined("union", [])]
    others += [events.combined("intersection", [])] * (len(world.states) <= SUMMED_STATES)
    for _ in range(3):
        order = random.permutation(len(world.states))[: SAMPLED[-1]].tolist()
        others += [events.combined("union", sorted(order[:size])) for size in SAMPLED]
    return [*events.sets, *list(dict.fromkeys(others))[: max(affordable - len(events.sets), 6)]]
