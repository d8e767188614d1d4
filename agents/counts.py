"""A model from counts, solved exactly.

Its intervals come from an ensemble. Each member redraws every pair's probabilities from their counts (the
Bayesian bootstrap), adds an error for outcomes not yet seen, and is solved again. What was never tried is
bounded apart, by the best and the worst that are feasible.
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from cachetools import LRUCache

from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Primitive
from reasoner.primitives.bellman import Bellman
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.exact import Column
from reasoner.primitives.intervals import Term
from reasoner.primitives.learned import Agent, Guess, LearnedSource, RewardRange, Values
from reasoner.primitives.source import Source
from reasoner.world.arrays import Floats, Mask, totals
from reasoner.world.events import Target
from reasoner.world.model import World

MEMBERS = 32
Z = 2.3  # Student's t would be 2.04; values are skewed, and on held-out seeds that covered only 90%
FEW = 4  # visits, which in a random world say next to nothing
DOUBT = 1.0  # pseudo-visits that a pair owes to outcomes it has not shown yet


class Counts(Agent):
    name = "counts"

    def source(self, world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None) -> Source:
        return CountsSource(world, book, gamma, reward_range, self.name)


class CountsSource(LearnedSource):
    consistent = True

    def learned(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        def solved(model: Guess) -> Floats:
            column: Column = model.column(primitive, targets)
            return column.q if by_action else column.v

        value = solved(self._guess)
        if primitive.discount == 1 and self._extremes:  # nothing bounds what a thin pair does to these
            return value, value - np.inf, value + np.inf
        extremes = np.array([value, *map(solved, self._extremes)])
        members = np.clip([solved(member) for member in self._members], *self.feasible(primitive))
        below, above = _margins(members - value)
        return value, extremes.min(axis=0) - below, extremes.max(axis=0) + above

    def _estimate(self, term: Term) -> Estimate:
        """Within a member the terms of a definition err together, so their shared error cancels."""
        estimate = super()._estimate(term)
        if self.book.signatures[term.name, len(term.arguments)].definition is None or estimate.value is None:
            return estimate

        def bounded(part: Term) -> Estimate:
            values = np.array([model.estimate(part).value for model in (self._guess, *self._extremes)], float)
            known = Estimate(values[0], values.min(), values.max(), "learned")
            return self.estimate(part) if np.isnan(values).any() else known

        signature = self.book.signatures[term.name, len(term.arguments)]
        span = self.evaluator(bounded)(
            signature.definition, dict(zip(signature.parameters, term.arguments, strict=True))
        )
        below, above = _margins(
            np.array([member.estimate(term).value for member in self._members], float) - estimate.value
        )
        low, high = np.fmax(estimate.low, span.low - below), np.fmin(estimate.high, span.high + above)
        return estimate._replace(low=float(min(low, estimate.value)), high=float(max(high, estimate.value)))

    @cached_property
    def _guess(self) -> Guess:
        assert isinstance(self.model, Guess)
        return self.model

    @cached_property
    def _members(self) -> list["_Member"]:
        return [_Member(self, np.random.default_rng(index)) for index in range(MEMBERS)]

    @cached_property
    def thin(self) -> Mask:
        """The pairs that could do anything: untried, or hardly tried in a world that is seen to be random."""
        assert self.world.visits is not None
        return np.asarray(
            (self.world.visits <= FEW * (self.novelty > 0.2)) & ~self.world.ended[self.world.pair_state]
        )

    @cached_property
    def _extremes(self) -> list["_Extreme"]:
        matters = (self.thin & self.world.reachable[self.world.pair_state]).any()
        return [_Extreme(self, *leaning) for leaning in product([0, 1], repeat=2)] if matters else []

    @cached_property
    def novelty(self) -> float:
        """How readily a pair shows a new outcome: near 0 where the world has proved deterministic."""
        visits, kinds = self.world.visits, np.diff(self.world.first_outcome)
        assert visits is not None
        repeated = visits > 1
        surprises = (kinds[repeated] > 1).sum() + 1 / max(visits[repeated].sum(), 1)
        return float(surprises / max(repeated.sum(), 1))

    def unseen(self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats) -> Floats:
        """The error in each pair's one-step target from outcomes that it has not shown yet.

        They are taken to be like those seen from the same state, or from anywhere.
        """
        if (known := self._unseen.get((primitive, targets))) is not None:
            return known
        world, visits, states = self.world, self.world.visits, len(self.world.states)
        assert visits is not None
        v = np.nan_to_num(self._guess.column(primitive, targets).v)[world.next_state]
        if primitive.until:
            v = v * ~world.events.arrivals(targets[primitive.parameters.index(primitive.until) - 1])
        target = amounts + (self.gamma if primitive.discount is None else primitive.discount) * v
        share = visits / np.maximum(totals(world.pair_state, visits, states), 1)[world.pair_state]

        def by_state(of_pairs: Floats) -> Floats:
            return totals(world.pair_state, share * of_pairs, states)[world.pair_state]

        mean = world.expected(target)
        centre = by_state(mean)
        spread = by_state(world.expected((target - centre[world.outcome_pair]) ** 2))
        variance = self.novelty * DOUBT * (spread + (mean - centre) ** 2 + np.median(spread[visits > 0]))
        error = self._unseen[primitive, targets] = np.sqrt(variance) / np.maximum(visits, 1) * (visits > 0)
        return np.asarray(error)

    @cached_property
    def _unseen(self) -> LRUCache[Any, Floats]:
        """The members ask in turn, each for a primitive and for those that it follows."""
        return LRUCache(8)


class _Member(Guess):
    def __init__(self, source: CountsSource, random: np.random.Generator) -> None:
        super().__init__(source)
        world, self.source = source.world, source
        assert world.visits is not None
        drawn = random.gamma(world.probability * world.visits[world.outcome_pair])
        self.world = world.reweighted(drawn / totals(world.outcome_pair, drawn, 0)[world.outcome_pair])
        self.draw = random.normal(size=len(world.pair_state))

    def shift(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Any:
        # Without a discount, an error on a loop would add up for ever.
        unseen = self.source.unseen(primitive, targets, amounts) if equation.discount < 1 else 0
        return super().shift(primitive, targets, amounts, equation) + self.draw * unseen

    def _column(
        self, equation: Bellman, v: Floats, q: Floats, cumulant: Floats, magnitude: Floats, policy: Floats
    ) -> Column:
        """Only its spread matters, so it is spared the second solve that would size its rounding."""
        return Column(v, q, None, policy)


class _Extreme(Guess):
    """Thin pairs are as bad (0) or as good (1) as can be: for the policy followed, and for the sum."""

    def __init__(self, source: CountsSource, policy: int, sums: int) -> None:
        super().__init__(source)
        self.thin, self.leaning = source.thin, (policy, sums)

    def shift(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Any:
        ends, side = np.clip(self.feasible(primitive), -1e30, 1e30), self.leaning[primitive.follow != "best"]
        # A pair that was tried keeps its outcome, so it takes the whole range to outweigh that.
        return np.where(self.world.untried, ends[side], self.thin * (ends[side] - ends[1 - side]))


def _margins(deviations: Floats) -> tuple[Any, Any]:
    """How far the truth may lie below and above a value.

    Members err from the value as it does from the truth, so where they are biased upward, it lies lower. A near
    tie in the policy followed makes a few members jump, which their variance understates, so the
    margins also span 95% of the members, with half their bias removed: a share chosen on held-out seeds.
    """
    bias, variance = deviations.mean(axis=0), deviations.var(axis=0, ddof=1)
    below, above = (Z * np.sqrt(variance + np.maximum(side * bias, 0) ** 2) for side in (1, -1))
    least, most = np.quantile(deviations - bias / 2, [0.025, 0.975], axis=0)
    return np.maximum(below, -least), np.maximum(above, most)
