"""The checker's own arithmetic, on plain (low, high, floating-point error) triples."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from math import inf, isfinite
from typing import Any

import sympy as sp

from ..language.nodes import GAMMA, Call, Combined, Formula, Near, Total
from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source

Range = tuple[float, float, float]


class Arithmetic:
    def __init__(self, given: Callable[[Term], Estimate], source: Source) -> None:
        self.given, self.source = given, source
        self.exact = True  # whether all that was looked up so far is

    def range(self, formula: Formula, binding: Mapping[str, Any]) -> Range:
        kind = type(formula)
        if kind is Call:
            estimate = self.given(term_of(formula, binding, self.source))
            self.exact &= estimate.source == "exact"
            return estimate.low, estimate.high, estimate.noise
        if formula.is_Rational:
            return (number := formula.p / formula.q), number, 1e-15 * abs(number)
        if formula is GAMMA:
            return self.source.gamma, self.source.gamma, 0.0
        if kind is sp.Pow:
            return _raised(self.range(formula.base, binding), int(formula.exp))
        if kind is Total:
            return self.total(formula, binding)[0]
        parts = [self.range(part, binding) for part in formula.args]
        if kind is sp.Abs:
            low, high, noise = parts[0]
            return max(low, -high, 0), max(high, -low), noise
        return reduce(_OPERATIONS[kind], parts)

    def total(self, total: Total, binding: Mapping[str, Any]) -> tuple[Range, dict[str, Range]]:
        """A sum, min or max, and each of its parts by name."""
        parts = {
            str(item): self.range(total.body, {**binding, total.variable: item})
            for item in self._items(total, binding)
        }
        if not parts:
            return (0.0, 0.0, 0.0) if total.fold == "sum" else (-inf, inf, 0.0), parts
        return reduce(_OPERATIONS[total.fold], parts.values()), parts

    def _items(self, total: Total, binding: Mapping[str, Any]) -> Iterable[Any]:
        world = self.source.world
        items: Iterable[Any] = (
            range(len(world.states)) if total.domain == "states" else world.events.partition
        )
        if type(total.domain) is Combined:
            members = world.events.required(_argument(total.domain, binding, self.source))
            items = [state for state in range(len(world.states)) if members[state]]
        elif total.domain in binding:
            items = [event for event in items if (event in binding[total.domain]) != total.outside]
        return items

    def sign(self, formula: Formula, binding: Mapping[str, Any]) -> int:
        low, high, noise = self.range(formula, binding)
        return 1 if low > noise else -1 if high < -noise else 0

    def holds(self, condition: Formula, binding: Mapping[str, Any]) -> bool:
        if not condition.args:
            return bool(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(
                [self.holds(c, binding) for c in condition.args]
            )
        left, right, *tolerance = (self.range(side, binding) for side in condition.args)
        least, most, noise = left[0] - right[1], left[1] - right[0], left[2] + right[2]
        if isinstance(condition, Near):
            return max(-least, most) <= tolerance[0][0] + tolerance[0][2] + noise
        facts = {">": least > noise, "<": most < -noise, ">=": least >= -noise, "<=": most <= noise}
        return (facts | {"==": facts[">="] and facts["<="], "!=": facts[">"] or facts["<"]})[condition.rel_op]


def allows(value: float | None, within: Range) -> bool:
    low, high, noise = within
    return low != high if value is None else low - noise <= value <= high + noise


def _sum(x: Range, y: Range) -> Range:
    return x[0] + y[0], x[1] + y[1], x[2] + y[2]


def _least(x: Range, y: Range) -> Range:
    return min(x[0], y[0]), min(x[1], y[1]), max(x[2], y[2])


def _greatest(x: Range, y: Range) -> Range:
    return max(x[0], y[0]), max(x[1], y[1]), max(x[2], y[2])


def _product(x: Range, y: Range) -> Range:
    (a, b, x_noise), (c, d, y_noise) = x, y
    # A factor of 0 gives 0, even beside an open end.
    corners = a and c and a * c, a and d and a * d, b and c and b * c, b and d and b * d
    return min(corners), max(corners), x_noise * _size(c, d) + y_noise * _size(a, b)


_OPERATIONS = {sp.Add: _sum, sp.Mul: _product, sp.Min: _least, sp.Max: _greatest}
_OPERATIONS |= {"sum": _sum, "min": _least, "max": _greatest}


def _raised(base: Range, exponent: int) -> Range:
    low, high, noise = base
    if exponent < 0:
        if low - noise <= 0 <= high + noise:
            return -inf, inf, 0.0
        low, high, noise = 1 / high, 1 / low, noise / min(abs(low), abs(high)) / min(abs(low), abs(high))
    if exponent % 2 == 0:
        low, high = max(low, -high, 0), max(high, -low)
    return reduce(_product, [(low, high, noise)] * abs(exponent), (1.0, 1.0, 0.0))


def _size(low: float, high: float) -> float:
    """That of the larger finite end."""
    return max(abs(low) if isfinite(low) else 0.0, abs(high) if isfinite(high) else 0.0)


def term_of(call: Call, binding: Mapping[str, Any], source: Source) -> Term:
    if call.is_plain:
        return Term(call.name, tuple(map(binding.__getitem__, call.variables)))
    return Term(call.name, tuple(_argument(variable, binding, source) for variable in call.variables))


def _argument(variable: str, binding: Mapping[str, Any], source: Source) -> Any:
    if type(variable) is not Combined:
        return binding[variable]
    parts = [_argument(part, binding, source) for part in variable.parts]
    return source.world.events.combined(variable.operation, parts)
