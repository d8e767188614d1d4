"""The route to draw for an action: at each fork, the way that most successful episodes go."""

from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ...reasoning.justify import route

if TYPE_CHECKING:
    from ..answer import Answer

STEPS = 200  # far more than a picture has room for


class Journey(NamedTuple):
    action: int
    states: list[int]  # from the one asked about
    landmarks: dict[int, str]  # those of the proof, with their names, in the order of arrival
    label: str


def journeys(answer: "Answer") -> list[Journey]:
    """That of the action asked about, and that of the action which it is set against, if there is one."""
    why = answer.why
    beaters = [found.better for found in reversed(why.contrasts) if found.worse == why.action]
    rivals = [why.versus, *beaters, why.own, *(why.values if answer.words.regional else ())]
    actions = [a for a in dict.fromkeys([why.action, *rivals]) if a is not None]
    return [journey(answer, action) for action in actions[:2]]


def landmarks_of(routes: list[Journey]) -> dict[int, tuple[int, str]]:
    """Each landmark's number and name."""
    names = {state: name for each in routes for state, name in each.landmarks.items()}
    return {state: (i, name) for i, (state, name) in enumerate(names.items(), 1)}


def journey(answer: "Answer", action: int) -> Journey:
    """The likeliest single path would mislead: on ice, it is the short and deadly one that few episodes take."""
    why, words, world, policy = answer.why, answer.words, answer.words.world, answer.words.source.model.policy
    passed = answer.landmarks.posterior.routes(why.state, action).passed

    def outcomes(state: int) -> range:
        return range(*world.first_outcome[world.first_pair[state : state + 2]])

    @cache
    def flow(state: int) -> dict[int, float]:
        found = defaultdict[int, float](float)
        for outcome in outcomes(state):
            found[int(world.next_state[outcome])] += passed[outcome]
        return found

    def traffic(outcome: int) -> tuple[bool, float, float]:
        """Steps that are undone cancel out."""
        here, there = states[-1], int(world.next_state[outcome])
        if not states[1:]:
            return True, passed[outcome], world.probability[outcome]
        chance = world.probability[outcome] * policy[world.outcome_pair[outcome]]
        return bool(passed[outcome]), flow(here)[there] - flow(there)[here], chance

    states, options, sure = [why.state], list(world.outcomes(why.state, action)), words.source.exact
    while options and len(states) <= STEPS:
        fresh = [outcome for outcome in options if world.next_state[outcome] not in states[1:]]
        moving = [outcome for outcome in fresh if passed[outcome] and world.next_state[outcome] != states[-1]]
        sure &= len(options) == 1
        states.append(int(world.next_state[max(moving or fresh or options, key=traffic)]))
        options = [
            outcome for outcome in outcomes(states[-1]) if fresh and policy[world.outcome_pair[outcome]]
        ]
    stops = [landmark for _, landmark in route(why.proof, why.question.about("Q", action))]
    names = {stop: why.proof.names.get(stop) or world.states.phrase(stop) for stop in stops}
    kind = "route" if sure else "usual successful route" if passed.any() else "usual route"
    return Journey(action, states, names, f"the {kind} after {words.action(action)}")
