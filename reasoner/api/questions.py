"""The Reasoner: one world, one discount, one book of rules, and the questions that can be put to them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .. import limits
from ..errors import InputError, ProofError
from ..explain.answer import Answer, explain, summary
from ..explain.questions_for_teacher import Query, best_question
from ..files import Location, read_json
from ..language.diagnostics import error_at
from ..language.nodes import calls
from ..primitives.estimate import ZERO, Estimate
from ..primitives.intervals import Term
from ..primitives.source import Given
from ..reasoning import proof_file
from ..reasoning.checker import check
from ..reasoning.justify import justify
from ..reasoning.metacognition import ESTIMATING, JUSTIFYING
from ..reasoning.proof import Proof
from ..reasoning.search import Metacognition, Search, reason_to
from .auditing import Auditor
from .describing import Describer
from .planning import Planner
from .tables import Tabulator

if TYPE_CHECKING:
    from .asking import Reply


class Reasoner(Planner, Auditor, Describer, Tabulator):
    """The questions that can be put to one agent in one world. Subject says how to make one."""

    def ask(self, question: str, state: object = None) -> "Reply":
        """Answer a question in English. It is about `state`, unless it names a state itself."""
        from .asking import ask

        return ask(self, question, state)

    def question(self, state: object = None) -> Query | None:
        """What the agent most wants to be taught, for one state or for all. None if it is sure."""
        return best_question(self.source, state)

    def why(
        self, state: object, action: object = None, *, versus: object = None, mind: Metacognition = JUSTIFYING
    ) -> Answer:
        """Why this action, which by default is the agent's own; or why it rather than another."""
        world, (subject, s) = self.world, self.at(state)
        a, b = (None if given is None else world.actions.find(given) for given in (action, versus))
        for chosen in {a, b} - {None}:
            world.pair(s, chosen or 0)
        why = justify(
            Search(subject.source, subject.landmarks, mind, self.budget), s, a, b, self._choice(state)
        )
        if why.action == b:
            whose = ", which is the agent's own action," * (a is None)
            raise InputError(f"{world.actions.phrase(b)!r}{whose} cannot be compared with itself.")
        if subject.survey and subject.survey.origin is not None:
            why.proof.observation = subject.survey.origin.tolist()
        return explain(why, subject.source, subject.landmarks)

    def eval(self, formula: str, *, mind: Metacognition = ESTIMATING) -> Estimate:
        """The value of a formula such as "Gamma(0, 15)". States, actions and events go by number or name."""
        expression, built = self.rules.expression(formula)
        search = Search(self.source, self.landmarks, mind, self.budget)

        def estimate(term: Term) -> Estimate:
            return reason_to(self.source.found(term), search)

        if chosen := [name for name, kind in built.variables.items() if kind == "events"]:
            raise InputError(f"{chosen[0]} is no particular set of events. Sum over 'events' or 'states'.")
        binding = {
            name: Given(built.constants.get(name, name)) for name in (*built.variables, *built.constants)
        }
        evaluate = self.source.evaluator(estimate)
        value: Estimate = evaluate(expression, binding)
        if value.value is None:
            for denominator, span in built.denominators:
                names = {name for call in calls(denominator) for name in call.variables}
                if names <= binding.keys() and evaluate(denominator, binding).ties(ZERO):
                    raise error_at(span, "This is 0, and cannot be divided by.")
        return value

    def verify(self, proof: Proof | Mapping[str, Any] | Location) -> bool:
        """True if a proof holds in this world, at its own discount. If not, a ProofError says why."""
        answer: Any = {}
        if not isinstance(proof, Proof):
            saved = dict(proof) if isinstance(proof, Mapping) else read_json(proof)
            answer = saved if isinstance(saved, dict) and "proof" in saved else {}
            origin = "The proof" if isinstance(proof, Mapping) else str(proof)
            proof = proof_file.from_json(answer.get("proof", saved), origin)
        if not 0 <= proof.gamma <= limits.DISCOUNT:
            raise ProofError(f"No proof holds at the discount {proof.gamma}.")
        outside = proof.question.outside if proof.question else self.policy is not None
        if outside and not self.policy:
            raise InputError("This proof is about an outside policy. Give the same one, with --policy.")
        subject = self.at(proof.observation)[0] if proof.observation and self.survey else self
        same = (proof.gamma, outside) == (self.gamma, self.policy is not None)
        source = subject.source if same else subject._source(proof.gamma, subject.policy if outside else None)
        try:
            check(proof, source)
        except ProofError as fault:
            hint = " These values are learned, so give the same --learn, --seed and --policy as when it was made."
            raise ProofError(f"{fault}{hint * (not source.exact)}") from fault
        for key, proved in summary(proof, self.world).items():
            if answer.get(key, proved) != proved:
                raise ProofError(f"The answer's {key!r} is not what its proof shows.")
        return True
