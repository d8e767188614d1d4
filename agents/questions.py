"""Question-driven learning: the agent asks, a teacher answers, and the answer shapes the next question."""

from collections.abc import Callable

from reasoner.api.questions import Reasoner
from reasoner.explain.questions_for_teacher import Query, best_question


def interview(
    reasoner: Reasoner, teacher: Callable[[Query], float | None], count: int, state: object = None
) -> list[str]:
    """The facts taught. It ends early once the agent is sure, or the teacher answers None."""
    facts: list[str] = []
    while len(facts) < count and (question := best_question(reasoner.source, state)):
        if (answer := teacher(question)) is None:
            break
        facts.append(question.answered(answer))
        reasoner.teach(facts[-1:])
    return facts
