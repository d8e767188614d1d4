"""What is known about a number."""

from math import inf
from statistics import NormalDist
from typing import Literal, NamedTuple

TIE = 1e-9  # values within this share of each other count as equal
NEAR = 0.02  # a bound within this share of a learned value counts as tight
Provenance = Literal["exact", "learned", "taught", "derived"]


def bonferroni(comparisons: int) -> float:
    """The factor that widens 95% intervals enough for so many to hold together."""
    return NormalDist().inv_cdf(1 - 0.025 / comparisons) / NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A value, if there is one, and a 95% interval around it."""

    value: float | None
    low: float
    high: float
    source: Provenance
    noise: float = 0.0  # how far floating point may have moved it; two values this near are tied

    @staticmethod
    def exact(value: float, noise: float = 0.0) -> "Estimate":
        return Estimate(value, value, value, "exact", noise)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def point(self) -> "Estimate":
        """The value alone, as if it were sure."""
        value = self.value
        return (
            self if value is None or self.low == self.high == value else self._replace(low=value, high=value)
        )

    def exceeds(self, other: "Estimate") -> bool:
        """Whether this is surely the greater of the two."""
        return self.low - other.high > self.noise + other.noise

    def ties(self, other: "Estimate") -> bool:
        """Whether the two are surely equal."""
        return max(self.high - other.low, other.high - self.low) <= self.noise + other.noise

    def __str__(self) -> str:
        value = "no value" if self.value is None else f"{self.value:.10g}"
        return value if self.source == "exact" else f"{value}, within [{self.low:.6g}, {self.high:.6g}]"

    def to_json(self) -> dict[str, float | str | None]:
        """Strict JSON has no infinities, so an open end is null."""
        low, high = (None if abs(end) == inf else end for end in (self.low, self.high))
        return {"value": self.value, "low": low, "high": high, "source": self.source}


ZERO = Estimate.exact(0.0)
UNDEFINED = Estimate(None, -inf, inf, "exact")
