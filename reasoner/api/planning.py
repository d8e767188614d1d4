"""Planning as inference, and inferring what an agent is aiming for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError
from ..explain.plans import Candidate, Intent, Plan, told_intent, told_plan
from ..files import Location
from ..pirel.em import Fit, em
from ..pirel.inference import Posterior, Weighting
from ..pirel.model import Chain, Goal, Horizon
from ..world.arrays import Floats, Ints, marked, reached
from ..world.events import Target
from .subject import Subject

REWARDS = "the world's own rewards"
DISCOUNTS = (0.5, 0.9, 0.99)
Episodes = Location | Iterable[Iterable[Sequence[Any]]]


class Planner(Subject):
    """A goal is a state, a set, an event, a map of states to p(z = 1 | s), or None for the rewards."""

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.source.world)

    def plan(
        self,
        state: object,
        goal: Any = None,
        *,
        steps: int | None = None,
        horizon: Any = None,
        prior: Any = "uniform",
        weighting: Weighting = "bayes",
    ) -> Plan:
        """The posterior of the first action, given success.

        The horizon is `steps` actions, or follows the weights in `horizon`, or else is geometric. The prior
        policy is "uniform", the "agent"'s own, or an (S, A) array of probabilities.
        """
        world, s = self.world, self.acting(state)
        aim, success = self._goal(goal)
        policy, manner = self._prior(prior)
        start = marked([s], len(world.states)).astype(float)
        found = Posterior(aim, self._horizon(steps, horizon), start, policy)
        possible = found.log_likelihood > -inf
        if not possible and found.horizon.weights is None and found.horizon.gamma:
            moves = policy[aim.chain.pair] > 0
            if reached(aim.chain.state[moves], aim.chain.successor[moves], start > 0)[
                aim.chain.state[moves & (aim.success > 0)]
            ].any():
                raise InputError(
                    "At this discount the goal is too far off for floating point. Give a number of steps."
                )
        shares = np.zeros(len(world.actions))
        if possible:
            shares[world.available(s)] = found.weighted(weighting).first_action()[world.pair_state == s]
        names = [world.actions.phrase(a) for a in range(len(shares))]
        notes = ["The horizons are weighted by their prior, as the paper prints it."] * (
            weighting == "printed"
        )
        if not self.source.exact:
            notes += [f"It rests on {world.source}, and leaves out what was never tried.", *self.source.notes]
        text = told_plan(found, success, manner, {names[a]: shares[a] for a in world.available(s)}, notes)
        return Plan(
            text,
            shares.tolist() if possible else None,
            found.likelihood,
            found.log_likelihood if possible else None,
            names,
            found,
        )

    def em(
        self,
        *goals: Any,
        state: object = None,
        steps: int | None = None,
        horizon: Any = None,
        fit: Collection[str] = ("policy",),
    ) -> Fit:
        """Raise the likelihood from the uniform policy, over any of "policy", "horizon" and "goal"."""
        world = self.source.world
        start = (
            world.start
            if state is None
            else marked([world.states.find(state)], len(world.states)).astype(float)
        )
        aims = [self._goal(goal)[0] for goal in goals or [None]]
        return em(aims, self._horizon(steps, horizon), start, self._chain.uniform, fit)

    def infer(
        self,
        episodes: Episodes,
        goals: Sequence[Any] = (),
        *,
        discounts: Sequence[float] = DISCOUNTS,
        progress: Callable[[int, int], None] | None = None,
    ) -> Intent:
        """From a log, or from lists of (state, action): what the agent is aiming for, and how patient it is."""
        from ..pirel.selection import Evidence, log_likelihoods

        world, book = self.source.world, self.source.book
        pairs, episode = self._observed(episodes)
        targets = (
            list(dict.fromkeys(None if g in (None, REWARDS) else world.events.find(g) for g in goals))
            or self._candidates()
        )
        discounts = list(dict.fromkeys(discounts))
        if len(targets) * len(discounts) * (episode.max() + 1) * 20 > limits.TABLE_ENTRIES or not discounts:
            raise InputError(
                "That is too many goals, discounts and episodes at once, or no discount. Name fewer."
            )
        models, table = [self.source.model.at(gamma) for gamma in discounts], []
        for done, target in enumerate(targets, 1):
            primitive = book.signatures[("V", 1) if target is None else ("Gamma", 2)].primitive
            assert primitive
            columns = (model.column(primitive, () if target is None else (target,)) for model in models)
            table.append([log_likelihoods(world, column.q, pairs, episode) for column in columns])
            if progress:
                progress(done, len(targets))

        evidence, names = Evidence(np.moveaxis(np.array(table), 2, 0)), list(map(self._name, targets))
        posterior, (mixture, alone) = evidence.posterior, evidence.fitted_goals()

        def by_goal(shares: Floats) -> dict[str, float]:
            return dict(zip(names, shares.tolist(), strict=True))

        ranked = [
            Candidate(names[g], discounts[d], float(score), float(posterior[g, d]))
            for (g, d), score in sorted(np.ndenumerate(evidence.models), key=lambda entry: -entry[1])
        ]
        aims, patience = (
            by_goal(posterior.sum(axis=1)),
            dict(zip(discounts, posterior.sum(axis=0).tolist(), strict=True)),
        )
        text = told_intent(aims, patience, by_goal(mixture), len(alone))
        return Intent(text, aims, patience, ranked, list(map(by_goal, alone)), by_goal(mixture))

    def _name(self, target: Target | None) -> str:
        return (
            REWARDS
            if target is None
            else target
            if isinstance(target, str)
            else self.source.world.states.phrase(target)
        )

    def _candidates(self) -> list[Target | None]:
        """What the vocabulary names, or failing that every state; and the rewards, unless they say the same."""
        world, events = self.source.world, self.source.world.events
        moving = world.next_state != world.outcome_state
        named = [n for n in events.notable if n in world.vocabulary.events and moving[events.masks[n]].all()]
        found: list[Target] = [
            *(state for state in world.states.given if not world.start[state]),
            *named,
            *events.sets,
        ]
        if len(found) < 2:
            if len(world.states) > limits.CANDIDATE_GOALS:
                raise InputError(
                    f"This world has over {limits.CANDIDATE_GOALS:,} states. Name the goals to compare."
                )
            found = [*range(len(world.states)), *named]
        distinct: dict[bytes, Target] = {}
        for target in found:
            distinct.setdefault(np.packbits(events.arrivals(target)).tobytes(), target)
        paid = np.packbits(world.reward != 0).tobytes()
        repeated = not world.reward.any() or (
            paid in distinct and len(events.partition) == 1 and world.reward.max() > 0
        )
        return [*distinct.values(), *[None] * (not repeated)]

    def _observed(self, episodes: Episodes) -> tuple[Ints, Ints]:
        """The pair and the episode of each step."""
        world = self.source.world
        if isinstance(episodes, str) or not isinstance(episodes, Iterable):
            from ..sources.logs import Log, positions

            log = Log(episodes, required=("state", "action"))
            batches = list(log)
            state, action, first = (
                np.concatenate([getattr(b, c) for b in batches]) for c in ("state", "action", "first")
            )
            state, action = (
                positions(log.states, world.states)[state],
                positions(log.actions, world.actions)[action],
            )
        else:
            rows = [
                (world.states.find(step[0]), world.actions.find(step[1]), t == 0)
                for steps in episodes
                for t, step in enumerate(steps)
            ]
            if not rows:
                raise InputError("There are no episodes to infer from.")
            state, action, first = np.array(rows, np.int64).T
        if world.ended[state].any():
            raise InputError(
                f"An episode acts in state {world.label(state[world.ended[state]][0])!r}, where it has ended."
            )
        distinct, back = np.unique(np.stack([state, action], 1), axis=0, return_inverse=True)
        return np.array([world.pair(s, a) for s, a in distinct.tolist()])[back], np.cumsum(
            first, dtype=np.int64
        ) - 1

    def _goal(self, goal: Any) -> tuple[Goal, str]:
        """With the words that finish "the chance of"."""
        world = self.source.world
        if goal is None:
            return Goal.from_rewards(self._chain), "success (the reward, rescaled from 0 to 1)"
        if isinstance(goal, Mapping | np.ndarray | list):
            chances = goal
            if isinstance(goal, Mapping):
                chances = np.zeros(len(world.states))
                chances[[world.states.find(state) for state in goal]] = list(goal.values())
            return Goal.soft(self._chain, chances), "being in a good state"
        target = world.events.find(goal)
        place = world.events.members(target) is not None
        return Goal.at(self._chain, target), f"being at {self._name(target)}" if place else self._name(target)

    def _horizon(self, steps: int | None, weights: Any) -> Horizon:
        if steps is not None and weights is not None:
            raise InputError("Give either the steps or a prior over the horizon, not both.")
        if weights is not None:
            return Horizon.from_discounts(weights)
        return Horizon.geometric(self.source.gamma) if steps is None else Horizon.fixed(steps)

    def _prior(self, prior: Any) -> tuple[Floats, str]:
        world = self.source.world
        if isinstance(prior, str) and prior in ("uniform", "agent"):
            own = prior == "agent"
            return (
                (self.source.model.policy, "acting as the agent does")
                if own
                else (self._chain.uniform, "acting at random")
            )
        return world.pair_policy(prior), "acting by the given policy"
