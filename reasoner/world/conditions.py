"""Conditions on features, and a search for the few that best pick out some examples."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from .arrays import Mask

CONDITIONS, TERMS = 4, 4  # at most so many alternatives, each on at most so many features
CUTS = 32  # tried on each numeric feature
BEAM = 6

Features = Mapping[str, Any]  # an array of values for each name


class Range(NamedTuple):
    """Above `low`, and up to `high`."""

    feature: str
    low: float = -inf
    high: float = inf
    whole: bool = False

    @property
    def binds(self) -> bool:
        return self.low > -inf or self.high < inf

    def holds(self, features: Features) -> Mask:
        return np.asarray((features[self.feature] > self.low) & (features[self.feature] <= self.high))

    def __str__(self) -> str:
        ends = self.low + self.whole, self.high
        # Two digits, or as many as it takes to show how far apart the ends are.
        digits = next(
            (
                d
                for d in range(2, 9)
                if all(
                    abs(float(f"{x:.{d}g}") - x) <= (self.high - self.low) / 10 for x in ends if abs(x) < inf
                )
            ),
            9,
        )
        low, high = (f"{x:.0f}" if self.whole else f"{float(f'{x:.{digits}g}'):g}" for x in ends)
        if self.low == -inf or self.high == inf:
            bound = f"at most {high}" if self.low == -inf else f"{'at least' if self.whole else 'over'} {low}"
            return f"{self.feature} is {bound}"
        return f"{self.feature} is {low}" + f" to {high}" * (low != high)


class Equal(NamedTuple):
    feature: str
    value: Any
    negated: bool = False

    def holds(self, features: Features) -> Mask:
        return np.asarray((features[self.feature] == self.value) != self.negated)

    def __str__(self) -> str:
        return f"{self.feature} is {'not ' * self.negated}{self.value}"


Condition = tuple[Range | Equal, ...]  # all of which hold


def described(condition: Sequence[Range | Equal]) -> str:
    *first, last = [str(term) for term in condition] or ["anything holds"]
    return " and ".join(filter(None, [", ".join(first), last]))


def meets(conditions: Sequence[Condition], features: Features) -> Mask:
    """Where any of the conditions holds."""
    found = np.zeros(len(next(iter(features.values()))), bool)
    for condition in conditions:
        found |= np.logical_and.reduce([np.ones_like(found), *(term.holds(features) for term in condition)])
    return found


def pick_out(wanted: Mask, features: Features) -> list[Condition]:
    """One condition at a time, each by a beam search for the most examples gained, less twice the strays."""
    terms = list(_terms(features))
    table = np.array([term.holds(features) for term in terms], np.float32).reshape(len(terms), len(wanted))
    found: list[Condition] = []
    while len(found) < CONDITIONS and terms:
        worth = (np.where(wanted, 1, -2) * ~meets(found, features)).astype(np.float32)
        best: tuple[float, tuple[int, ...]] = (max(1, wanted.sum() / 50), ())
        beam: list[tuple[int, ...]] = [()]
        for _ in range(TERMS + 2):
            inside = np.array([table[list(chosen)].prod(axis=0) for chosen in beam])
            gained, lost = ((inside * part) @ table.T for part in (worth.clip(min=0), -worth.clip(max=0)))
            b, t = np.unravel_index((gained - lost).argmax(), gained.shape)
            if gained[b, t] - lost[b, t] > best[0]:
                best = float(gained[b, t] - lost[b, t]), (*beam[b], int(t))
            # A term can pay only after others, so the beam goes by how far it concentrates the examples.
            promise = gained / np.sqrt(gained + lost + 1)
            order = zip(
                *np.unravel_index(np.argsort(-promise, axis=None, kind="stable"), promise.shape), strict=True
            )
            grown = ((promise[b, t], tuple(sorted({*beam[b], int(t)}))) for b, t in order if t not in beam[b])
            distinct: dict[float, tuple[int, ...]] = {}
            for score, chosen in grown:
                if len(distinct) == BEAM:
                    break
                if len({terms[i].feature for i in chosen}) <= TERMS:
                    distinct.setdefault(score, chosen)
            beam = list(distinct.values()) or beam
        if not best[1]:
            break
        found.append(_merged([terms[i] for i in best[1]], features))
    return found


def _terms(features: Features) -> Iterator[Range | Equal]:
    for name, column in features.items():
        values = np.unique(column)
        if column.dtype.kind not in "iuf":
            for value in values[:CUTS].tolist():
                yield from (Equal(name, value, negated) for negated in (False, True)[: len(values) - 1])
            continue
        whole = bool((values == values.round()).all())
        cuts = (
            values[:-1]
            if len(values) <= CUTS
            else np.quantile(column, np.linspace(0, 1, CUTS)[1:-1], method="lower")
        )
        # A cut is rounded before it is judged, so the words are exactly what was measured.
        for cut in sorted({float(cut if whole else f"{cut:.2g}") for cut in cuts}):
            yield from (Range(name, high=cut, whole=whole), Range(name, low=cut, whole=whole))
        if whole and len(values) <= CUTS:
            yield from (Range(name, value - 1, value, whole) for value in values.tolist())


def _merged(terms: list[Range | Equal], features: Features) -> Condition:
    """One term for each numeric feature, in the features' order."""
    merged: list[Range | Equal] = []
    for name in features:
        own = [term for term in terms if term.feature == name]
        if ranges := [term for term in own if isinstance(term, Range)]:
            low, high, column = max(r.low for r in ranges), min(r.high for r in ranges), features[name]
            if ranges[0].whole:  # "at most 0" is "0", where there is nothing less
                low, high = (
                    high - 1 if high == column.min() else low,
                    low + 1 if low + 1 == column.max() else high,
                )
            merged.append(ranges[0]._replace(low=low, high=high))
        else:
            merged += [term for term in own if isinstance(term, Equal) and not term.negated][:1] or own
    return tuple(merged)
