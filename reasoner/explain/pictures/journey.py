"""The route to draw for an action: the likeliest one under the agent's policy, by way of the proof's landmarks."""

from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csgraph, csr_array

from ...primitives.exact import ExactSource
from ...reasoning.justify import route

if TYPE_CHECKING:
    from ..answer import Answer

AIMLESS = 60  # steps drawn past the last landmark
STEP = 1e-6  # the cost of a sure step, so that of equally likely routes the shortest wins

_graphs: WeakKeyDictionary[ExactSource, Any] = WeakKeyDictionary()


class Journey(NamedTuple):
    action: int
    states: list[int]  # from the one asked about
    landmarks: dict[int, str]  # with their names, in the order of arrival
    label: str


def journeys(answer: "Answer") -> list[Journey]:
    """That of the action asked about, and that of the action which it is set against, if there is one."""
    why, words = answer.why, answer.words
    beater = next((found.better for found in reversed(why.contrasts) if found.worse == why.action), None)
    rival = beater if why.versus is None else why.versus
    actions = [why.action] if rival is None else [why.action, rival]
    stops = [[l for _, l in route(why.proof, why.question.about("Q", a))] for a in actions]
    found = []
    for action, own in zip(actions, stops, strict=True):
        states = _states(words.source.model, why.state, action, own or max(stops, key=len))
        names = {l: why.proof.names.get(l) or words.world.states.phrase(l) for l in own if l in states[1:]}
        sure = words.source.exact and words.world.deterministic and _is_sure(words.source.model, states[1:-1])
        label = f"{'the' if sure else 'the likeliest'} route after {words.action(action)}"
        found.append(Journey(action, states, names, label))
    return found


def landmarks_of(routes: list[Journey]) -> dict[int, tuple[int, str]]:
    """Each landmark's number and name."""
    names = {state: name for journey in routes for state, name in journey.landmarks.items()}
    return {state: (i, name) for i, (state, name) in enumerate(names.items(), 1)}


def _is_sure(model: ExactSource, states: list[int]) -> bool:
    return all(model.policy[model.world.pair(s, model.choice(s))] == 1 for s in states)


def _states(model: ExactSource, state: int, action: int, stops: list[int]) -> list[int]:
    world, graph = model.world, _graph(model)
    outcomes = world.outcomes(state, action)
    if not outcomes:
        return [state]
    ahead, inverse = np.unique(world.next_state[outcomes], return_inverse=True)
    first = _cost(np.bincount(inverse, world.probability[outcomes]))
    path = [state]
    for stop in stops:
        # One search, backward from the stop, serves every outcome of the first step.
        cost, onward = csgraph.dijkstra(graph.T, indices=stop, return_predecessors=True)
        at = path[-1] if path[1:] else int(ahead[(first + cost[ahead]).argmin()])
        if cost[at] < np.inf:
            path += [at] * (len(path) == 1)
            while path[-1] != stop:
                path.append(int(onward[path[-1]]))
    path += [int(ahead[first.argmin()])] * (len(path) == 1)
    for _ in range(AIMLESS):
        row = slice(*graph.indptr[path[-1] : path[-1] + 2])
        if row.start == row.stop or path[-1] in path[1:-1]:
            break
        path.append(int(graph.indices[row][graph.data[row].argmin()]))
    return path


def _graph(model: ExactSource) -> Any:
    """The cost of each move that the agent may make."""
    if model not in _graphs:
        world = model.world
        chance = model.policy[world.outcome_pair] * world.probability
        graph = csr_array((chance, (world.outcome_state, world.next_state)), shape=(len(world.states),) * 2)
        graph.eliminate_zeros()
        graph.data = _cost(graph.data)
        _graphs[model] = graph
    return _graphs[model]


def _cost(chance: Any) -> Any:
    return STEP - np.log(np.minimum(chance, 1))
