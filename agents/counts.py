"""A model from counts, solved exactly.

Its intervals come from an ensemble. Each member is the same model with every pair's one-step target
moved by a draw from that target's sampling error, and solved again. That is the delta method, except that
a member may change its policy. What was never tried is bounded apart, by the best and worst feasible.
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Primitive
from reasoner.primitives.bellman import Bellman
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.exact import Column
from reasoner.primitives.intervals import Term
from reasoner.primitives.learned import Agent, Guess, LearnedSource, RewardRange, Values
from reasoner.primitives.source import Source
from reasoner.world.arrays import Floats, totals
from reasoner.world.events import Target
from reasoner.world.model import World

MEMBERS = 24
Z = 2.07  # Student's t at 97.5%, for a spread measured from that many members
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
        extremes = np.array([value, *map(solved, self._extremes)])
        below, above = _margins(np.array([solved(member) for member in self._members]) - value)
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
        draws = np.random.default_rng(0).normal(size=(MEMBERS // 2, len(self.world.pair_state)))
        return [_Member(self, draw) for draw in (*draws, *-draws)]

    @cached_property
    def _extremes(self) -> list["_Extreme"]:
        matters = (self.world.untried & self.world.reachable[self.world.pair_state]).any()
        return [_Extreme(self, *leaning) for leaning in product([0, 1], repeat=2)] if matters else []

    @cached_property
    def novelty(self) -> float:
        """How readily a pair shows a new outcome: near 0 where the world has proved deterministic."""
        visits, kinds = self.world.visits, np.diff(self.world.first_outcome)
        assert visits is not None
        repeated = visits > 1
        return float(
            ((kinds[repeated] > 1).sum() + 1 / max(visits[repeated].sum(), 1)) / max(repeated.sum(), 1)
        )

    def error(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Floats:
        """The standard error of each pair's one-step target."""
        world, visits = self.world, self.world.visits
        assert visits is not None
        v = np.nan_to_num(self._guess.column(primitive, targets).v)
        target = amounts + equation.weight / world.probability * v[world.next_state]
        mean = world.expected(target)
        spread = world.expected((target - mean[world.outcome_pair]) ** 2)
        # An outcome not yet seen is taken to be like those seen from the same state, or anywhere.
        states, weight = (
            len(world.states),
            visits / np.maximum(totals(world.pair_state, visits, len(world.states)), 1)[world.pair_state],
        )
        centre = totals(world.pair_state, weight * mean, states)[world.pair_state]
        nearby = totals(world.pair_state, weight * (spread + (mean - centre) ** 2), states)[world.pair_state]
        unseen = self.novelty * DOUBT * (nearby + (mean - centre) ** 2 + nearby[visits > 0].mean())
        return np.asarray(np.sqrt((visits * spread + unseen) / np.maximum(visits, 1) ** 2) * (visits > 0))


class _Member(Guess):
    def __init__(self, source: CountsSource, draw: Floats) -> None:
        super().__init__(source)
        self.source, self.draw = source, draw

    def shift(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Any:
        moved = self.draw * self.source.error(primitive, targets, amounts, equation)
        return super().shift(primitive, targets, amounts, equation) + moved


class _Extreme(Guess):
    """Untried pairs are as bad (0) or as good (1) as can be: for the policy followed, and for the sum."""

    def __init__(self, source: CountsSource, policy: int, sums: int) -> None:
        super().__init__(source)
        self.leaning = policy, sums

    def shift(
        self, primitive: Primitive, targets: tuple[Target, ...], amounts: Floats, equation: Bellman
    ) -> Any:
        return self.world.untried * np.clip(
            self.feasible(primitive)[self.leaning[primitive.follow != "best"]], -1e30, 1e30
        )


def _margins(deviations: Floats) -> tuple[Any, Any]:
    """How far the truth may lie below and above a value, from which members err as it does from it."""
    bias, spread = deviations.mean(axis=0), Z * deviations.std(axis=0, ddof=1)
    return spread + np.maximum(bias, 0), spread + np.maximum(-bias, 0)
