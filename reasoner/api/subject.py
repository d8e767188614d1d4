"""What questions are about: one world, one agent, one discount and one book of rules."""

import copy
from collections.abc import Iterable
from typing import Self

from ..errors import InputError
from ..files import Location
from ..language.rulebook import RuleFiles, book_of
from ..primitives.drawn import DrawnSource
from ..primitives.exact import ExactSource
from ..primitives.learned import LearnedSource
from ..primitives.sampled import SampledSource
from ..primitives.source import DISCOUNT, Source, checked_discount
from ..primitives.taught import Facts
from ..reasoning.landmarks import Landmarks
from ..reasoning.search import Budget
from ..sources.load import is_file, load_environment
from ..sources.policies.policy import Tabulated
from ..sources.survey import Survey, is_continuous
from ..sources.vocabulary_file import load_vocabulary
from ..validation.gate import admitted
from ..world.model import World
from ..world.vocabulary import Vocabulary
from .worlds import Learning, opened


class Subject:
    """`world` is a World, an agent, a Gymnasium environment or id, or the path of a model, a log or an agent.

    `policy` is your own agent, as an object or a file; without one the agent is the optimal one. `rules` are
    files to add to the shipped ones, or a whole Rulebook to use in their place. The discount is 0.99, or an
    agent's own. An environment without a true table is learned, as `learning` says.
    """

    def __init__(
        self,
        world: object,
        *,
        policy: object = None,
        gamma: float | None = None,
        rules: RuleFiles = (),
        vocabulary: Vocabulary | Location | None = None,
        facts: Location | Iterable[str] = (),
        reward_range: tuple[float, float] | None = None,
        budget: Budget | None = None,
        learning: Learning | None = None,
    ) -> None:
        self.rules, self.budget = admitted(book_of(rules)), budget or Budget()
        self._learning, self._reward_range, self._facts = learning or Learning(), reward_range, Facts()
        words = self._vocabulary = Vocabulary() if vocabulary is None else load_vocabulary(vocabulary)
        self.survey = self._surveyed(world, policy, DISCOUNT if gamma is None else checked_discount(gamma))
        self._known, self._notes = (
            (self.survey.world, ()) if self.survey else opened(world, self._learning, self.rules)
        )
        known = self._known
        self.world = (known if isinstance(known, World) else known.experience.world()).named(words)
        self.world = self.world.only_seen() if self._learning.only_seen and not self.survey else self.world
        if vocabulary is not None:
            self.world.events  # noqa: B018  (a faulty vocabulary shows now)
        self.policy = self.survey.policy if self.survey else None if policy is None else self._read(policy)
        self.gamma = gamma if gamma is not None else DISCOUNT if isinstance(known, World) else known.gamma
        self.source = self._source(self.gamma, self.policy)
        self.landmarks = Landmarks(self.source.model)
        if facts:
            self.teach(facts)

    def teach(self, facts: Location | Iterable[str]) -> None:
        """Take a teacher's facts, such as "vdist(3, 7) = -4", from a file or as texts. Proofs cite them."""
        self._facts = self._facts.extended(facts, self.source)
        if not self.source.exact:
            self.source = self._facts.over(self.source)

    def _surveyed(self, world: object, policy: object, gamma: float) -> Survey | None:
        """Continuous observations are cut into regions, by watching the policy."""
        if policy is None or is_file(world) or not (isinstance(world, str) or hasattr(world, "action_space")):
            return None
        learning = self._learning
        env = load_environment(world, learning.arguments)
        if not is_continuous(env):
            return None
        return Survey(env, policy, gamma, learning.steps, learning.seed, learning.progress)

    def _read(self, policy: object) -> Tabulated:
        from ..sources.policies.load import tabulate

        return tabulate(policy, self.world)

    def _source(self, gamma: float, policy: Tabulated | None) -> Source:
        source: Source
        if self.survey:
            source = SampledSource(self.survey, self.world, self.rules, gamma, self._reward_range)
        elif isinstance(self._known, World):
            source = ExactSource(self.world, self.rules, gamma)
        else:
            from .training import plugin

            # Only a model can value a policy that it has not watched, or do without some actions.
            known = self._known
            learner = (
                plugin("agent", "counts")(known.experience, self.rules, gamma, known.seed)
                if policy or self.policy or self._learning.only_seen
                else known
            )
            source = learner.source(self.world, self.rules, gamma, self._reward_range)
        source.notes += self._notes
        if policy:
            assert isinstance(source, ExactSource | LearnedSource)
            source.outside = policy
            source.notes += (f"The agent is {policy.name}.", *policy.notes)
            if policy.draws and isinstance(source, ExactSource):
                source = DrawnSource(source, policy)
        return source if source.exact else self._facts.over(source)

    def at(self, state: object) -> tuple[Self, int]:
        """The subject that knows most about a state, and the state's position in it.

        Where a continuous world can be put at the very observation, rollouts from there beat any region.
        """
        origin = self.survey.observation(state) if self.survey else None
        if not self.survey or origin is None or not (survey := self.survey.around(origin)):
            return self, self.acting(state)
        local = copy.copy(self)
        local.survey, local.policy, local.world = survey, survey.policy, survey.world.named(self._vocabulary)
        local._facts = Facts()
        local.source = local._source(self.gamma, survey.policy)
        local.landmarks = Landmarks(local.source.model)
        return local, len(survey.regions)

    def acting(self, state: object) -> int:
        """The position of a state in which an action is taken."""
        s = self.survey.locate(state) if self.survey else self.world.states.find(state)
        if self.world.ended[s]:
            raise InputError(
                f"The episode has ended in state {self.world.label(s)!r}, so no action is taken there."
            )
        return s

    def _choice(self, state: object) -> int | None:
        """An agent need not do the same throughout a region, so it is asked about the very observation."""
        return self.survey.choice(state) if self.survey else None
