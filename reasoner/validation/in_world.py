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
from ..language.nodes import Call, Formula, Near, Total
from ..language.printer import written
from ..language.rules import Rule, Signature
from ..primitives.source import Source
from ..world.events import Target
from .cases import Ball, Cases, bindings
from .refute import quantities

BINDINGS = 1_000_000
WORK = 30_000_000  # outcomes, added up over the goals solved for one primitive
SOLVES = 5_000
SUMMED_STATES = 1_000


@dataclass(frozen=True)
class Trial:
    bindings: int  # that meet the guard
    exhaustive: bool
    violations: int  # beyond the intervals
    noise: int  # violations of the estimates, within their intervals
    tight: float | None  # the share of bindings at which the two sides are equal
    worst: dict[str, Any] | None  # the binding, its slack, and the values of its terms


class WorldCases(Cases):
    """Arrays have one axis, the binding. An event is a number past the last state."""

    def __init__(self, source: Source, binding: Binding, names: list[str], intervals: bool) -> None:
        super().__init__(source.book, binding)
        self.source, self.world, self.names, self.intervals = source, source.world, names, intervals
        self.gamma, self.S = Ball(source.gamma, 1e-15), len(source.world.states)
        self._seen: dict[Any, tuple[Ball, Any]] = {}

    def target(self, code: int) -> Target:
        return code if code < self.S else self.names[code - self.S]

    def pair(self, states: Any, actions: Any) -> Any:
        """The index of each pair, or -1 where the action is not available."""
        width = len(self.world.actions) + 1
        codes, wanted = self.world.pair_state * width + self.world.pair_action, states * width + actions
        found = np.minimum(np.searchsorted(codes, wanted), len(codes) - 1)
        return np.where(codes[found] == wanted, found, -1)

    def primitive(self, signature: Signature, arguments: tuple[Any, ...]) -> Ball:
        if signature.name == "I":
            return Ball((arguments[0] == arguments[1]) * 1.0, 0)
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
        codes = reduce(lambda code, target: code * (self.S + len(self.names)) + target, targets, 0 * places)
        order = np.argsort(codes, kind="stable")
        value, low, high = np.empty((3, len(places)))
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            chosen = tuple(self.target(int(target[rows[0]])) for target in targets)
            column = self.source.general_values(signature.primitive, chosen, bool(form))
            value[rows], low[rows], high[rows] = (array[places[rows]] for array in column)
        known = np.isfinite(value)
        value, radius = np.where(known, value, 0), np.where(known, np.maximum(high - value, value - low), 0)
        return Ball(value, radius if self.intervals else 1e-9 * abs(value)), known

    def total(self, total: Total, binding: Binding) -> Any:
        def summands() -> Iterator[Ball]:
            first, count = (
                (0, self.S) if total.domain == "states" else (self.S, len(self.world.events.partition))
            )
            for i in range(count):
                counted = (binding[total.domain] >> i & 1) != total.outside if total.domain in binding else 1
                body = self(total.body, {**binding, total.variable: np.array([first + i])})
                yield Ball(body.value * counted, body.radius * counted)

        if total.domain == "states" and self.S > SUMMED_STATES:
            raise InputError(f"A sum over states is tried in worlds of at most {SUMMED_STATES:,} states.")
        return reduce(self.add, summands(), Ball(0.0, 0.0))


def try_in(rule: Rule, source: Source, seed: int = 0) -> Trial:
    world = source.world
    names = [
        *world.events.partition,
        *(n for n in (*world.events.masks, *world.events.sets) if n not in world.events.partition),
    ]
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
            else names[code - cases.S]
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


def _bindings(rule: Rule, source: Source, names: list[str], seed: int) -> tuple[dict[str, Any], bool]:
    """Every binding if that is affordable. Otherwise goals come from a pool, since each costs a solve."""
    world, book, S = source.world, source.book, len(source.world.states)
    used = [
        (part, book.signature(part)) for part in book.expanded(rule.claim, rule.guard) if type(part) is Call
    ]
    targets = [
        {
            name
            for name, kind in zip(call.variables, signature.kinds, strict=True)
            if kind in ("goal", "event")
        }
        for call, signature in used
        if signature.primitive
    ]
    most = max((len(found & rule.variables.keys()) for found in targets), default=0)
    affordable = max(2, int(min(SOLVES, WORK / len(world.reward)) ** (1 / max(most, 1))))
    pool = np.sort(np.random.default_rng(seed).permutation(S)[:affordable])
    events = len(world.events.partition)

    def choices(name: str) -> Any:
        states = pool if any(name in found for found in targets) else np.arange(S)
        return {
            "state": states,
            "event": np.append(states, S + np.arange(events)),
            "action": np.arange(len(world.actions)),
            "events": np.arange(2 ** min(events, 16)),
        }[rule.variables[name]]

    options = [choices(name) for name in rule.variables]
    rows = bindings.__wrapped__(tuple(map(len, options)), BINDINGS)
    binding = {name: option[row] for name, option, row in zip(rule.variables, options, rows, strict=True)}
    for call, signature in used:
        for name, kind in zip(call.variables, signature.kinds, strict=True):
            if name in rule.constants:
                find = {"state": world.states.find, "action": world.actions.find}.get(kind, world.events.find)
                found = find(rule.constants[name])
                binding[name] = np.array([found if isinstance(found, int) else S + names.index(found)])
    return binding, (not most or len(pool) == S) and prod(map(len, options)) <= BINDINGS
