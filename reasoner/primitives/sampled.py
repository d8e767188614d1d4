"""Primitives over regions, from whole rollouts.

Regions are not Markov, so a model of them would chain steps that no real episode takes. A value here is the
mean of real sums instead. Its interval is meant for one observation in the region: it spans the sums seen
there, and is widened until it holds 95% of those in fresh rollouts.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..world.arrays import Floats, Ints, Mask, offsets, totals
from ..world.events import Target
from ..world.experience import Transitions
from ..world.model import World
from .bellman import Bellman
from .exact import summed
from .learned import LearnedSource, RewardRange, Values

if TYPE_CHECKING:
    from ..sources.survey import Survey


class SampledSource(LearnedSource):
    consistent = True

    def __init__(
        self, survey: "Survey", world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None
    ) -> None:
        super().__init__(world, book, gamma, reward_range, "rollouts")
        self.survey = survey

    def describe(self) -> str:
        survey = self.survey
        fidelity = f"predict {survey.fidelity:.1%} of the agent's actions in fresh episodes"
        if survey.origin is not None:
            told = (
                f"From {self.world.source}, run from this very observation with no time limit, "
                f"at discount {self.gamma}. The {len(survey.regions)} regions {fidelity}."
            )
        else:
            told = (
                f"Estimated from {self.world.source}, at discount {self.gamma}. Its {len(survey.regions)} regions "
                f"{fidelity}. Ranges are widened until they hold 95% of the returns in fresh rollouts."
            )
        return told + survey.regions.legend(" ".join(survey.regions.scores))

    def learned(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        world, survey = self.world, self.survey
        if primitive.follow != "policy":  # no rollout shows another policy, so the model's guess is unchecked
            column = self.model.column(primitive, targets)
            value = column.q if by_action else column.v
            return value, value - np.inf, value + np.inf

        sums, fresh_sums = self._sums(primitive, targets)
        size = len(world.pair_state if by_action else world.states)
        cell, fresh_cell = (
            world.first_pair[steps.state] + steps.action if by_action else steps.state
            for steps in survey.steps
        )
        usable = ~np.isnan(sums) & (by_action | ~survey.fit.nudged)
        cell, tail, sums = cell[usable], survey.fit.tail[usable], sums[usable]
        with np.errstate(invalid="ignore"):
            value = totals(cell, sums, size) / np.bincount(cell, minlength=size)
        kinds = world.pair_action if by_action else np.zeros(size, np.int64)
        low, high = _spans(cell, tail, sums - value[cell], kinds, survey.enough)
        margin: Any = survey.doubt * abs(sums).max(initial=0) * (primitive.discount is None)
        if survey.origin is None:
            # The agent's usual actions have far more data than the others, so each sort is checked apart.
            usual = self.model.policy >= 0.5 if by_action else np.ones(size, bool)
            error = fresh_sums - value[fresh_cell]
            miss = np.maximum(low[fresh_cell] - error, error - high[fresh_cell])
            checked = ~np.isnan(miss) & (by_action | ~survey.fresh.nudged) & survey.fresh.clear
            own, other = (
                _margin(miss[among], len(np.unique(survey.fresh.tail[among])))
                for among in (checked & usual[fresh_cell], checked & ~usual[fresh_cell])
            )
            margin = margin + np.where(usual, own, max(own, other))
        low, high = value + low - margin, value + high + margin
        if by_action and survey.origin is None:
            # Other actions are seen mostly after nudges. One that cannot be told from the usual takes in its span.
            chosen = (world.first_pair[:-1] + survey.usual * ~world.ended)[world.pair_state]
            alike = (low <= high[chosen]) & (high >= low[chosen])
            low, high = (
                np.where(alike, np.minimum(low, low[chosen]), low),
                np.where(alike, np.maximum(high, high[chosen]), high),
            )
        ended = world.ended[world.pair_state] if by_action else world.ended
        value, low, high = (np.where(ended, 0.0, x) for x in (value, low, high))
        return value, low, high

    def _sums(self, primitive: Primitive, targets: tuple[Target, ...]) -> tuple[Floats, Floats]:
        """From each step onward, in both sets of rollouts."""
        world, survey = self.world, self.survey
        amounts, final, stops = summed(primitive, targets, world, self.gamma)
        discount = self.gamma if primitive.discount is None else float(primitive.discount)
        amounts = amounts + discount * final[world.first_pair[world.next_state]] * ~stops

        def ahead(which: int, amounts: Floats) -> tuple[Floats, Floats, Ints]:
            """The sum up to where the run is broken off, the weight of the rest, and the region there."""
            steps, last, outcome = (
                survey.steps[which],
                (survey.fit, survey.fresh)[which].last,
                self._outcomes[which],
            )
            weight, count = discount * ~(stops[outcome] | steps.ends), len(steps)
            run = Bellman(
                np.arange(count + 1),
                np.arange(count + 1),
                (np.arange(count) + 1) % count,
                weight * ~last,
                discount,
            )
            total, rest = np.zeros(count), np.zeros(count)
            run.sweep(amounts[outcome], total, 1)
            run.sweep(weight * last, rest, 1)
            return total, rest, steps.next_state[last][(survey.fit, survey.fresh)[which].tail]

        def completed(amounts: Floats) -> list[Floats]:
            runs = [ahead(i, amounts) for i in (0, 1)]
            v = (
                self._beyond(*runs[0])
                if discount < 1
                else self._to_the_end(
                    runs[1][0], ahead(1, stops.astype(float))[0] > 0 if primitive.given_arrival else True
                )
            )
            return [total + rest * v[place] for total, rest, place in runs]

        sums, fresh = completed(amounts)
        if primitive.given_arrival:
            runs = [ahead(i, stops.astype(float)) for i in (0, 1)]
            chance = self._to_the_end(runs[1][0], True)
            sums, fresh = (
                np.where(total + rest * chance[place] > 0.5, x, np.nan)
                for (total, rest, place), x in zip(runs, (sums, fresh), strict=True)
            )
        return sums, fresh

    def _to_the_end(self, total: Floats, counted: Mask | bool) -> Floats:
        """Each region's mean, over the fresh runs that last to the end of their episodes.

        Without a discount a slight risk would add up to certainty, so these sums go no further.
        """
        fresh, size = self.survey.fresh, len(self.world.states)
        if self.survey.origin is not None:  # one action's run says nothing of how another's would go on
            return np.zeros(size)
        whole = fresh.clear & ~fresh.nudged & counted
        state = self.survey.steps[1].state[whole]
        count = np.bincount(state, minlength=size)
        return np.where(
            count > 0,
            totals(state, total[whole], size) / np.maximum(count, 1),
            total[whole].sum() / max(whole.sum(), 1),
        )

    def _beyond(self, total: Floats, rest: Floats, place: Ints) -> Floats:
        """Each region's value, given that a run which is broken off goes on as runs from there do."""
        own, size = ~self.survey.fit.nudged, len(self.world.states)
        state = self.survey.steps[0].state[own]
        share = 1 / np.bincount(state)[state]
        steps = totals(state * size + place[own], share * rest[own], size * size).reshape(size, size)
        return np.asarray(
            np.linalg.solve(np.eye(size) - steps, totals(state, share * total[own], size)), float
        )

    @cached_property
    def _outcomes(self) -> list[Ints]:
        """The world's outcome that each step was."""
        world = self.world
        rewards = np.unique(world.reward)

        def code(pair: Ints, steps: World | Transitions) -> Ints:
            return (pair * len(world.states) + steps.next_state) * len(rewards) + np.searchsorted(
                rewards, steps.reward
            )

        known = code(world.outcome_pair, world)
        return [
            np.searchsorted(known, code(world.first_pair[s.state] + s.action, s)) for s in self.survey.steps
        ]


def _margin(misses: Floats, runs: int) -> float:
    """What covers 95% of such misses, allowing a standard error for having seen only so many separate runs."""
    if not runs:
        return np.inf
    return max(float(np.quantile(misses, min(0.95 + (0.95 * 0.05 / runs) ** 0.5, 1), method="higher")), 0)


def _spans(cell: Ints, tail: Ints, error: Floats, kinds: Ints, enough: int) -> tuple[Floats, Floats]:
    """The middle 95% of each cell's errors, taking each run once. Cells of one kind lend to their neighbours."""
    first = np.unique(cell * (tail.max(initial=0) + 1) + tail, return_index=True)[1]
    low, high = np.full(len(kinds), -np.inf), np.full(len(kinds), np.inf)
    for kind in np.unique(kinds):
        own = first[kinds[cell[first]] == kind]
        starts = offsets(cell[own], len(kinds))
        for c in np.unique(cell[own]) if len(own) >= enough else ():
            lack = max(0, enough - (starts[c + 1] - starts[c]) + 1) // 2
            near = error[own[max(0, starts[c] - lack) : starts[c + 1] + lack]]
            low[c], high[c] = np.quantile(near, [0.025, 0.975])
    return low, high
