"""Bars on a common scale: values with their intervals, and reasons as a waterfall."""

from collections.abc import Sequence
from itertools import accumulate
from math import isfinite
from typing import NamedTuple

from ...primitives.estimate import Estimate
from ...reasoning.contrast import Contrast
from ..answer import Answer
from ..audit import Audit
from ..words import number

ROWS = 12


class Bar(NamedTuple):
    label: str
    figure: str
    kind: str
    span: tuple[float, float] | None
    interval: tuple[float, float] | None = None
    action: int | None = None


class Chart:
    def __init__(self, bars: Sequence[Bar]) -> None:
        self.bars = bars
        ends = [0, *(x for bar in bars for x in (*(bar.span or ()), *(bar.interval or ())) if isfinite(x))]
        self._low, self._range = min(ends), (max(ends) - min(ends)) or 1

    def at(self, x: float) -> float:
        """As a percentage of the width. An open end runs off the edge."""
        return round(min(max(2 + 96 * (x - self._low) / self._range, 0), 100), 2)


def bar(label: str, estimate: Estimate, kind: str, action: int | None = None) -> Bar:
    value, low, high = estimate[:3]
    figure = "no data" if value is None else number(value)
    if number(low) == number(high):
        return Bar(label, figure, kind, None if value is None else (0, value), None, action)
    figure += f" ({number(low)} to {number(high)})"
    return Bar(label, figure, kind, None if value is None else (0, value), (low, high), action)


def values(answer: Answer, rival: int | None) -> Chart:
    """The best first. Of very many actions, only the best and those asked about."""
    why, kinds = answer.why, {rival: "rival", answer.why.action: "route"}
    ranked = sorted(
        why.values, key=lambda a: (why.values[a].value is None, -float(f"{why.values[a].value or 0:.9g}"))
    )
    shown = [a for place, a in enumerate(ranked) if place < ROWS or a in kinds]
    return Chart(
        [bar(answer.words.world.actions.phrase(a), why.values[a], kinds.get(a, ""), a) for a in shown]
    )


def waterfall(found: Contrast) -> Chart:
    parts = sorted(found.parts.items(), key=lambda part: -part[1])
    parts = [part for part in parts if abs(part[1]) > 1e-9 * found.gap]
    if parts and abs(rest := found.gap - sum(found.parts.values())) > 1e-6 * found.gap:
        parts.append(("the remainder", rest))
    return _stacked(parts, found.gap, good=True)


def standing(audit: Audit) -> Chart:
    best = [bar("the best achievable", audit.best, "")] if audit.best else []
    return Chart([bar("the policy", audit.worth, "route"), *best])


def losses(audit: Audit) -> Chart:
    world = audit.source.world
    parts = [
        (f"{i}. state {world.label(f.answer.why.state)}", f.cost) for i, f in enumerate(audit.findings, 1)
    ]
    if more := len(audit.costs) - len(parts):
        parts.append((f"{more:,} more", audit.loss - sum(cost for _, cost in parts)))
    return _stacked(parts, audit.loss, good=False)


def _stacked(parts: list[tuple[str, float]], total: float, *, good: bool) -> Chart:
    """Each part starts where the one before it stopped, and together they reach the total."""
    bars = [
        Bar(
            label,
            f"{'+' * (x > 0 and good)}{number(x)}",
            "gain" if (x > 0) == good else "loss",
            (end - x, end),
        )
        for (label, x), end in zip(parts, accumulate(x for _, x in parts), strict=True)
    ]
    return Chart([*bars, Bar("in all", number(total), "total", (0, total))])
