"""An agent that acts by REASON_TO when it is unsure, with the two continuation primitives of appendix A."""

import copy
from collections import Counter
from dataclasses import dataclass, replace
from math import inf
from typing import Literal, NamedTuple

from reasoner.api.questions import Reasoner
from reasoner.errors import InputError
from reasoner.explain.answer import Answer, explain
from reasoner.explain.sentences import ESSENTIAL, Sentence
from reasoner.explain.words import Words
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.intervals import Term
from reasoner.primitives.source import Source
from reasoner.reasoning.justify import justify
from reasoner.reasoning.metacognition import ESTIMATING
from reasoner.reasoning.search import Budget, Metacognition, Search, reason_to

from .continuation import Leg, contenders, legs, plan_continuation, reasoning_continuation

PRICE = 0.01
CIRCLES = 3  # visits to one state, at which a plan is taken to be going in circles
Basis = Literal["intuited", "reasoned", "continued"]


class Decision(NamedTuple):
    state: int
    action: int
    search: Search  # whose proof is all the reasoning behind the action


@dataclass(frozen=True)
class Account:
    """Why the last action was taken. For a continued plan, `answer` is about the step that began it."""

    basis: Basis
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
        if not (isinstance(price, int | float) and price >= 0):
            raise InputError(f"The price of thinking must be a number from 0 up, not {price!r}.")
        if reasoner.policy:
            raise InputError(
                "A reasoning agent chooses its own actions. Give it a Reasoner without a policy."
            )
        self.reasoner, self.mind = reasoner, mind
        self.continuation, self.price = continuation, price
        self.applications = 0  # of rules, tried or used, over all its actions
        self.landmarks = reasoner.landmarks
        self._decision: Decision | None = None
        self._plan: list[Leg] = []
        self._met: Counter[int] = Counter()  # since the plan was made
        self._continued: int | None = None  # the last action, if the plan gave it

    def reset(self) -> None:
        """Call this between episodes, since a plan belongs to one."""
        self._decision, self._plan, self._continued = None, [], None

    def act(self, state: object) -> int:
        """The action, by the world's own number, in a state given by number or name."""
        world, s = self.reasoner.world, self.reasoner.acting(state)
        self._continued = self._follow(s)
        if self._continued is not None:
            return world.actions.number(self._continued)
        _, action, search = self._decision = self.decide(s)
        self.applications += search.spent
        self._met = Counter([s])
        self._plan = legs(search, Term("Q", (s, action))) if self.continuation else []
        return world.actions.number(action)

    def decide(self, state: int) -> Decision:
        """Reason to one action's value at a time, the most hopeful first, for as long as that may pay."""
        source, spent = self.reasoner.source, 0
        search = Search(source, self.landmarks, self.mind, self.reasoner.budget)
        values = _values(source, state)
        action, rivals = source.choice(state), contenders(source, state, values)
        for a in () if source.consistent else sorted(rivals, key=lambda a: -values[a].high):
            gain = reasoning_continuation(source, state, action, values)
            if gain <= (self._allowance(values[action].value) if self.continuation else 0):
                break
            search.spent = 0  # each action has a budget of its own
            values[a] = reason_to(Term("Q", (state, a)), search)
            spent += min(search.spent, search.budget.applications)
            rivals = contenders(source, state, values)
            action = max(rivals, key=lambda a: (_worth(values[a]), a == action))
        search.spent = spent
        return Decision(state, action, search)

    def _allowance(self, value: float | None) -> float:
        """An infinite price stays so at a value of 0, so that such an agent never reasons."""
        return inf if self.price == inf else self.price * abs(value or 0)

    def _follow(self, state: int) -> int | None:
        """The plan's action, for as long as the plan holds. New facts end it."""
        source = self.reasoner.source
        if self._plan and self._plan[0].landmark == state:
            self._plan = self._plan[1:]
        if not (self._plan and self._decision and self._decision.search.source is source):
            return None
        leg, own = self._plan[0], source.estimate(Term("V", (state,))).value
        lead = plan_continuation(source, state, leg)
        self.applications += 1  # the check is one landmark bound
        self._met[state] += 1
        if own is None or lead < -self._allowance(own) or self._met[state] >= CIRCLES:
            return None
        action = leg.action(source, state)
        return action if action in contenders(source, state, _values(source, state)) else None

    def why(self) -> Account:
        """The last action, justified by the derivation that really chose it and by no other."""
        if self._decision is None:
            raise InputError("The agent has not acted yet, so there is nothing to explain.")
        state, action, search = self._decision
        search = copy.copy(search)
        search.budget = Budget(applications=0, depth=0)
        why = justify(search, state, action, None, own=action)
        answer = explain(why, search.source, self.landmarks)
        basis, preface = self._basis(self._decision, answer.words)
        return Account(basis, replace(answer, sentences=[Sentence(ESSENTIAL, preface), *answer.sentences]))

    def _basis(self, decision: Decision, words: Words) -> tuple[Basis, str]:
        if self._continued is not None:
            return "continued", (
                f"I took {words.numbered(self._continued)} without reasoning again: it continues my plan to "
                f"head for {words.state(self._plan[0].landmark)}. I made that plan in "
                f"{words.state(decision.state)}, and what follows is my account from there."
            )
        if not decision.search.spent:
            return "intuited", "I intuited this, and did not stop to reason."
        if (intuited := decision.search.source.choice(decision.state)) != decision.action:
            return (
                "reasoned",
                f"I stopped to reason, and that changed my mind from {words.numbered(intuited)}.",
            )
        futile = "" if decision.search.proof.steps else " No rule told me more."
        return "reasoned", f"I stopped to reason, and kept to my first choice.{futile}"


def _values(source: Source, state: int) -> dict[int, Estimate]:
    return {a: source.estimate(Term("Q", (state, a))) for a in source.world.available(state)}


def _worth(estimate: Estimate) -> float:
    return -inf if estimate.value is None else estimate.value
