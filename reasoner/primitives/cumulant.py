"""The quantity that a primitive sums, over arrays of steps."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ..language.evaluate import Evaluator
from ..language.nodes import Formula
from ..language.rules import Primitive


class Cumulant(Evaluator):
    def __init__(self, primitive: Primitive, gamma: Any, *, rational: bool = False) -> None:
        self.primitive, self.gamma, self.rational = primitive, gamma, rational

    def on_steps(self, reward: Any, arrival: Any, counts: Callable[[str], Any]) -> Any:
        """`counts` gives I(s, x) on each step, from the name of the parameter x."""
        self._counts, self._known = counts, {"reward": reward, "arrival": arrival}
        return self(self.primitive.cumulant, {name: name for name in self.primitive.parameters})

    def at_the_end(self, visits: Callable[[str], Any]) -> Any:
        """No step is taken from an end state, so all that counts there is its one visit."""
        return self.on_steps(0, 0, visits) - self.on_steps(0, 0, lambda _: 0)

    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        return self._counts(arguments[1]) if name == "I" else self._known[name]

    def number(self, rational: Formula) -> Any:
        return Fraction(rational.p, rational.q) if self.rational else super().number(rational)
