"""Formulas evaluated over estimates, by interval arithmetic."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import inf, isfinite
from operator import add
from typing import Any, NamedTuple

from ..language.evaluate import Evaluator
from ..language.nodes import Formula
from .estimate import UNDEFINED, Estimate, Provenance

ROUNDING = 1e-15


class Term(NamedTuple):
    """A primitive applied to states and actions by position, and to sets and events by name."""

    name: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.arguments))})"


class Intervals(Evaluator):
    """A condition comes out true only if it holds throughout the intervals."""

    def __init__(
        self, estimate: Callable[[Term], Estimate], gamma: float, events: Sequence[str], states: int
    ) -> None:
        self.estimate, self.gamma = estimate, Estimate.exact(gamma)
        self.events, self.states = events, range(states)

    def call(self, name: str, arguments: tuple[Any, ...]) -> Estimate:
        return self.estimate(Term(name, arguments))

    def number(self, rational: Formula) -> Estimate:
        return _number(rational.p / rational.q)

    def add(self, x: Estimate, y: Estimate) -> Estimate:
        return _monotone(add, x, y, x.noise + y.noise)

    def least(self, x: Estimate, y: Estimate) -> Estimate:
        return _monotone(min, x, y, max(x.noise, y.noise))

    def greatest(self, x: Estimate, y: Estimate) -> Estimate:
        return _monotone(max, x, y, max(x.noise, y.noise))

    def multiply(self, x: Estimate, y: Estimate) -> Estimate:
        value = None if x.value is None or y.value is None else x.value * y.value + 0.0
        noise = x.noise * abs(y.value or 0) + y.noise * abs(x.value or 0)
        if value is not None and x.low == x.high == x.value and y.low == y.high == y.value:
            return _result(value, value, value, noise, x, y)
        # All four corners count: a lower bound on Gamma gives an upper one on Gamma * V where V < 0.
        corners = [a * b if a and b else 0.0 for a in (x.low, x.high) for b in (y.low, y.high)]
        return _result(value, min(corners), max(corners), noise, x, y)

    def magnitude(self, x: Estimate) -> Estimate:
        size: Estimate = super().magnitude(x)
        return size._replace(low=max(size.low, 0.0))

    def power(self, x: Estimate, exponent: int) -> Estimate:
        if exponent < 0:
            if x.low - x.noise <= 0 <= x.high + x.noise:
                return UNDEFINED._replace(source=x.source)
            value = 1 / x.value if x.value else None
            x = _result(value, 1 / x.high, 1 / x.low, x.noise * abs(value or 0) * abs(value or 0), x, x)
        factor = x if exponent % 2 else self.magnitude(x)
        return reduce(self.multiply, [factor] * abs(exponent), Estimate.exact(1.0))

    def compare(self, relation: str, x: Estimate, y: Estimate) -> bool:
        if relation[0] == "<":
            x, y = y, x
        if relation in ("==", "!="):
            return x.ties(y) if relation == "==" else x.exceeds(y) or y.exceeds(x)
        return y.high - x.low <= x.noise + y.noise if relation.endswith("=") else x.exceeds(y)


@lru_cache(maxsize=1024)
def _number(value: float) -> Estimate:
    return Estimate.exact(value, ROUNDING * abs(value))


def _monotone(operation: Callable[[float, float], float], x: Estimate, y: Estimate, noise: float) -> Estimate:
    value = None if x.value is None or y.value is None else operation(x.value, y.value)
    return _result(value, operation(x.low, y.low), operation(x.high, y.high), noise, x, y)


def _result(value: float | None, low: float, high: float, noise: float, x: Estimate, y: Estimate) -> Estimate:
    source: Provenance = "exact" if x.source == y.source == "exact" else "derived"
    if not (low < inf and high > -inf and isfinite(value or 0) and isfinite(noise)):  # an overflow
        return UNDEFINED._replace(source=source)
    return Estimate(value, low, high, source, noise)
