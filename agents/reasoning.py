"""An agent that acts by REASON_TO when it is unsure, with the two continuation primitives of appendix A."""

import copy
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Literal, NamedTuple

from reasoner.api.questions import Reasoner
from reasoner.errors import InputError
from reasoner.explain.answer import Answer, explain
from reasoner.explain.words import Words
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.intervals import Term
from reasoner.reasoning.justify import justify
from reasoner.reasoning.landmarks import Landmarks
from reasoner.reasoning.metacognition import ESTIMATING
from reasoner.reasoning.search import Budget, Metacognition, Search, reason_to

from .continuation import Leg, contenders, legs, plan_continuation, reasoning_continuation

PRICE = 0.01


class Decision(NamedTuple):
    state: int
    action: int
    search: Search  # whose proof is all the reasoning behind the action


@dataclass(frozen=True)
class Account:
    """Why the last action was taken. For a continued plan, `answer` is about the step that began it."""

    basis: Literal["intuited", "reasoned", "continued"]
    answer: Answer

    def __str__(self) -> str:
        return str(self.answer)


class ReasoningAgent:
    """`price` is the share of a state's value that thinking must promise, or that keeping to a plan may cost.

    Without `continuation` it reasons at every step where it is unsure, about every action that may be best.
    """

    def __init__(
        self,
        reasoner: Reasoner,
        *,
        continuation: bool = True,
        price: float = PRICE,
        mind: Metacognition = ESTIMATING,
    ) -> None:
        if not (isinstance(price, Real) and float(price) >= 0):
            raise InputError(f"The price of thinking must be a number from 0 up, not {price!r}.")
        self.reasoner, self.continuation, self.price, self.mind = reasoner, continuation, price, mind
        self.applications = 0  # of rules, tried or used, over all its actions
        self._landmarks = Landmarks(reasoner.source.model)
        self.reset()

    def reset(self) -> None:
        """Call this between episodes, since a plan belongs to one."""
        self._decision: Decision | None = None
        self._plan: list[Leg] = []
        self._continued: int | None = None  # the last action, if the plan gave it

    def act(self, state: object) -> int:
        """The action, by the world's own number, in a state given by number or name."""
        world = self.reasoner.world
        s = world.states.find(state)
        if world.ended[s]:
            raise InputError(
                f"The episode has ended in state {world.label(s)!r}, so no action is taken there."
            )
        self._continued = self._follow(s)
        if self._continued is not None:
            return world.actions.number(self._continued)
        _, action, search = self._decision = self.decide(s)
        self.applications += search.spent
        self._plan = legs(search, Term("Q", (s, action))) if self.continuation else []
        return world.actions.number(action)

    def decide(self, state: int) -> Decision:
        """Reason to one action's value at a time, the most hopeful first, for as long as that may pay."""
        source, spent = self.reasoner.source, 0
        search = Search(source, self._landmarks, self.mind, self.reasoner.budget)
        values = {a: source.estimate(Term("Q", (state, a))) for a in source.world.available(state)}
        action, rivals = source.choice(state), contenders(source, state, values)
        for a in () if source.consistent else sorted(rivals, key=lambda a: -values[a].high):
            gain = reasoning_continuation(source, state, action, values)
            if gain <= (self.price * abs(values[action].value or 0) if self.continuation else 0):
                break
            search.spent = 0  # each action has a budget of its own
            values[a] = reason_to(Term("Q", (state, a)), search)
            spent += min(search.spent, search.budget.applications)
            rivals = contenders(source, state, values)
            action = max(rivals, key=lambda a: (_worth(values[a]), a == action))
        search.spent = spent
        return Decision(state, action, search)

    def _follow(self, state: int) -> int | None:
        """The plan's action, for as long as the plan holds. New facts end it."""
        source = self.reasoner.source
        if self._plan and self._plan[0].landmark == state:
            self._plan = self._plan[1:]
        if not (self._plan and self._decision and self._decision.search.source is source):
            return None
        leg, own = self._plan[0], source.estimate(Term("V", (state,))).value
        lead = plan_continuation(source, state, leg)
        return None if own is None or lead < -self.price * abs(own) else leg.action(source, state)

    def why(self) -> Account:
        """The last action, justified by the derivation that really chose it and by no other."""
        if self._decision is None:
            raise InputError("The agent has not acted yet, so there is nothing to explain.")
        state, action, search = self._decision
        search = copy.copy(search)
        search.budget = Budget(applications=0, depth=0)
        why = justify(search, state, action, None)
        why = replace(why, best=sorted(why.best, key=lambda a: a != action))
        answer, words = explain(why, search.source, self._landmarks), Words(search.source, why.proof)
        if self._continued is not None:
            text = (
                f"I took {words.numbered(self._continued)} without reasoning again: it continues my plan to "
                f"head for {words.state(self._plan[0].landmark)}. I made that plan in {words.state(state)}, "
                f'and would have said there: "{answer.text}"'
            )
            return Account("continued", replace(answer, text=text))
        if self._decision.search.spent:
            return Account(
                "reasoned", replace(answer, text=f"{_reasoned(self._decision, words)} {answer.text}")
            )
        return Account(
            "intuited", replace(answer, text=f"I intuited this, and applied no rule. {answer.text}")
        )


def _worth(estimate: Estimate) -> float:
    return -inf if estimate.value is None else estimate.value


def _reasoned(decision: Decision, words: Words) -> str:
    intuited = decision.search.source.choice(decision.state)
    if intuited != decision.action:
        return f"I stopped to reason, and that changed my mind from {words.numbered(intuited)}."
    if decision.search.proof.steps:
        return "I stopped to reason, and kept to my first choice."
    return "I stopped to reason, but no rule told me more, so I kept to my first choice."
