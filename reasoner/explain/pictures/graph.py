"""A world without a map, or a counterexample, as a graph of the states that matter."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice, pairwise
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from ...reasoning.faults import values
from ...validation.refute import Counterexample
from ...world.model import World
from ..answer import Answer
from ..words import number, percent
from .journey import Journey, landmarks_of
from .layers import Box, Diagram, Edge, arranged, wrapped
from .notation import LETTERS

WHOLE = 14  # a world with no more outcomes than this is drawn whole
NEXT = 4  # states drawn one step ahead, besides those on a route
NODES = 8  # of a counterexample
KINDS = ["route", "rival", ""]  # the most prominent first


class Move(NamedTuple):
    tail: Any
    head: Any
    label: tuple[str, ...]
    kind: str = ""


def around(answer: Answer, routes: list[Journey]) -> Diagram:
    """Where each action leads, and the routes from there with their dull stretches cut short."""
    why, source, world = answer.why, answer.words.source, answer.words.world
    landmarks, moves = landmarks_of(routes), list[Move]()
    taken = {
        (s, journey.action if i == 0 else source.choice(s), t): kind
        for journey, kind in reversed(list(zip(routes, KINDS, strict=False)))
        for i, (s, t) in enumerate(pairwise(journey.states))
    }

    def leaving(state: int, actions: Iterable[int]) -> Iterator[tuple[float, Move]]:
        for action in actions:
            for t, p, r in _outcomes(world, state, action):
                yield (
                    p,
                    Move(
                        state,
                        t,
                        _label(world.actions.phrase(action), p, r),
                        taken.get((state, action, t), ""),
                    ),
                )

    if len(world.reward) <= WHOLE:
        moves = [move for s in range(len(world.states)) for _, move in leaving(s, world.available(s))]
    else:
        ranked = sorted(
            why.values, key=lambda a: (a not in (why.action, why.versus), -(why.values[a].value or 0))
        )
        first = [move for _, move in sorted(leaving(why.state, ranked[:3]), key=lambda found: -found[0])]
        slips = {found.slip.state for found in why.contrasts if found.slip}
        likely = list(dict.fromkeys(move.head for move in first))[:NEXT]
        moves = [move for move in first if move.kind or move.head in likely or move.head in slips]
        for journey, kind in zip(routes, KINDS, strict=False):
            moves += _onward(answer, journey, kind, landmarks.keys())

    worth = values(source, source.model.own("V").name)[0]

    def node(state: int) -> Box:
        name = world.states.phrase(state)
        short = f"region {state}" if answer.words.regional and isinstance(world.label(state), int) else name
        figure = (
            "ended"
            if world.ended[state]
            else "no data"
            if np.isnan(worth[state])
            else f"worth {number(worth[state])}"
        )
        kind = "here" if state == why.state else "ended" if world.ended[state] else ""
        pin = str(landmarks[state][0]) if state in landmarks else ""
        return Box([*wrapped(short, 16, 3), figure], kind, name, pin, state)

    states = dict.fromkeys([why.state, *(end for move in moves for end in move[:2])])
    return _diagram({state: node(state) for state in states}, moves)


def _onward(answer: Answer, journey: Journey, kind: str, landmarks: Collection[int]) -> Iterator[Move]:
    """From a route's first step to its landmarks and its end. Regions are not Markov, so their steps do not chain."""
    way = journey.states[: 2 if answer.words.regional else None]
    stops = [i for i in range(1, len(way)) if i in (1, len(way) - 1) or way[i] in landmarks]
    for i, j in pairwise(stops):
        # With chance at play, this route's length would be mistaken for the mean that the English quotes.
        label = f"{j - i} more step{'s' * (j - i > 1)}" if answer.words.world.deterministic else "later"
        yield Move(way[i], way[j], (label,), kind)
    yield from (
        Move(way[1], aside, ("later",)) for aside in journey.landmarks if way[1:] and aside not in way
    )


def counterexample(found: Counterexample, kinds: Mapping[str, str]) -> Diagram | None:
    """Of a large world, only the states that the variables stand for and what comes next."""
    if isinstance(found.world, str):
        return None
    table, policy = found.world["P"], found.policy or {}
    rows = [
        (s, a, *outcome) for s, actions in table.items() for a, each in actions.items() for outcome in each
    ]
    states = dict.fromkeys([*table, *(str(row[3]) for row in rows)])
    variables = defaultdict[str, list[str]](list)
    for name, value in found.binding.items():
        if kinds.get(name) in ("state", "goal", "event") and str(value) in states:
            variables[str(value)].append(LETTERS.get(name, name))
    states = dict.fromkeys([*filter(table.get, variables), *states])
    if len(states) > NODES:
        rows = [row for row in rows if row[0] in variables]
        states = dict.fromkeys(islice(dict.fromkeys([*variables, *(str(row[3]) for row in rows)]), NODES))
    moves = [
        Move(s, str(t), _label(_called("action", a), p, r), "route" * bool(policy.get(s, {}).get(a)))
        for s, a, p, t, r, _ in rows
        if str(t) in states
    ]
    nodes = {
        state: Box(
            [*wrapped(_called("state", state), 16, 3), *["ended"] * (state not in table)],
            "" if state in table else "ended",
            _called("state", state),
            ", ".join(variables.get(state, ())),
        )
        for state in states
    }
    return _diagram(nodes, moves) if nodes else None


def _called(kind: str, key: str) -> str:
    return f"{kind} {key}" if key.isdecimal() else key


def _outcomes(world: World, state: int, action: int) -> list[tuple[int, float, float]]:
    at = world.outcomes(state, action)
    return list(
        zip(*(part[at].tolist() for part in (world.next_state, world.probability, world.reward)), strict=True)
    )


def _label(action: str, chance: float, reward: float) -> tuple[str, ...]:
    paid = f"{'+' if reward > 0 else '−'}{number(abs(reward))}"
    details = ", ".join(filter(None, [percent(chance) * (chance < 1), paid * bool(reward)]))
    return *wrapped(action, 16, 1), *filter(None, [details])


def _diagram(nodes: dict[Any, Box], moves: list[Move]) -> Diagram:
    """Like moves between the same two states share an arrow. The first state is at the top."""
    shared = defaultdict[tuple[Any, Any, str], list[Move]](list)
    for move in sorted(dict.fromkeys(moves), key=lambda move: KINDS.index(move.kind)):
        shared[move.tail, move.head, move.kind].append(move)
    graph = nx.Graph([move[:2] for move in moves])
    graph.add_nodes_from(nodes)
    for part in nx.connected_components(graph):
        top = next(state for state in nodes if state in part)
        for state, depth in nx.single_source_shortest_path_length(graph, top).items():
            nodes[state].rank = depth
    edges = []
    for (tail, head, kind), group in shared.items():
        labels = list(dict.fromkeys(move.label for move in group))
        lines = [": ".join(label) for label in labels] if labels[1:] else list(labels[0])
        lines = lines if len(lines) <= 3 else [*lines[:2], f"and {len(lines) - 2} more"]
        edges.append(Edge(nodes[tail], nodes[head], Box(lines), kind))
    return arranged(list(nodes.values()), edges)
