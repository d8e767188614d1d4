"""The checker's own arithmetic, on plain (low, high, floating-point error) triples."""

from collections.abc import Callable, Iterable, Mapping
from math import inf, isfinite, prod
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
        if formula is GAMMA:
            return self.source.gamma, self.source.gamma, 0.0
        if formula.is_Rational:
            return (number := formula.p / formula.q), number, 1e-15 * abs(number)
        if kind is sp.Pow:
            return _raised(self.range(formula.base, binding), int(formula.exp))
        if kind is Total:
            parts = [self.range(formula.body, inner) for inner in self.summed(formula, binding)]
            kind = {"sum": sp.Add, "min": sp.Min, "max": sp.Max}[formula.fold]
            if not parts and kind is not sp.Add:
                return -inf, inf, 0.0
        else:
            parts = [self.range(part, binding) for part in formula.args]
        if kind is sp.Mul:
            return _product(parts)
        lows, highs, noises = zip(*parts, strict=True) if parts else ((), (), ())
        if kind is sp.Abs:
            return max(lows[0], -highs[0], 0), max(highs[0], -lows[0]), noises[0]
        if kind in (sp.Min, sp.Max):
            choose = min if kind is sp.Min else max
            return choose(lows), choose(highs), max(noises)
        return sum(lows), sum(highs), sum(noises)

    def summed(self, total: Total, binding: Mapping[str, Any]) -> list[dict[str, Any]]:
        world = self.source.world
        items: Iterable[Any] = (
            range(len(world.states)) if total.domain == "states" else world.events.partition
        )
        if type(total.domain) is Combined:
            members = world.events.required(_argument(total.domain, binding, self.source))
            items = [state for state in range(len(world.states)) if members[state]]
        elif total.domain in binding:
            items = [event for event in items if (event in binding[total.domain]) != total.outside]
        return [{**binding, total.variable: item} for item in items]

    def sign(self, formula: Formula, binding: Mapping[str, Any]) -> int:
        low, high, noise = self.range(formula, binding)
        return 1 if low > noise else -1 if high < -noise else 0

    def allows(self, value: float | None, formula: Formula, binding: Mapping[str, Any]) -> bool:
        low, high, noise = self.range(formula, binding)
        return low != high if value is None else low - noise <= value <= high + noise

    def holds(self, condition: Formula, binding: Mapping[str, Any]) -> bool:
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(
                [self.holds(c, binding) for c in condition.args]
            )
        if not condition.args:
            return bool(condition)
        left, right, *tolerance = (self.range(side, binding) for side in condition.args)
        least, most, noise = left[0] - right[1], left[1] - right[0], left[2] + right[2]
        if isinstance(condition, Near):
            return max(-least, most) <= tolerance[0][0] + tolerance[0][2] + noise
        facts = {">": least > noise, "<": most < -noise, ">=": least >= -noise, "<=": most <= noise}
        return (facts | {"==": facts[">="] and facts["<="], "!=": facts[">"] or facts["<"]})[condition.rel_op]


def _product(factors: list[Range]) -> Range:
    low, high, noise = factors[0]
    for other_low, other_high, other_noise in factors[1:]:
        noise = noise * _size(other_low, other_high) + other_noise * _size(low, high)
        corners = [
            prod(pair) if all(pair) else 0.0
            for x in (low, high)
            for pair in ((x, other_low), (x, other_high))
        ]
        low, high = min(corners), max(corners)
    return low, high, noise


def _raised(base: Range, exponent: int) -> Range:
    low, high, noise = base
    if exponent < 0:
        if low - noise <= 0 <= high + noise:
            return -inf, inf, 0.0
        low, high, noise = 1 / high, 1 / low, noise / min(abs(low), abs(high)) / min(abs(low), abs(high))
    if exponent % 2 == 0:
        low, high = max(low, -high, 0), max(high, -low)
    return _product([(1.0, 1.0, 0.0)] + [(low, high, noise)] * abs(exponent))


def _size(low: float, high: float) -> float:
    return max((abs(end) for end in (low, high) if isfinite(end)), default=0.0)


def term_of(call: Call, binding: Mapping[str, Any], source: Source) -> Term:
    return Term(call.name, tuple([_argument(variable, binding, source) for variable in call.variables]))


def _argument(variable: str, binding: Mapping[str, Any], source: Source) -> Any:
    if type(variable) is not Combined:
        return binding[variable]
    parts = [_argument(part, binding, source) for part in variable.parts]
    return source.world.events.combined(variable.operation, parts)
