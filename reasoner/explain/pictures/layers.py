"""A directed graph laid out in layers. Labels and bends take places in them too, so nothing overlaps."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import copysign
from unicodedata import east_asian_width

import numpy as np

from ...files import printable

LETTER, LINE = 7.3, 15  # the room for one character of 12 px type
GAP, SPACING = 14, 30  # within a layer, and between two
SWEEPS = 8


@dataclass(eq=False)
class Box:
    """A node, a label or a bend. `x` and `y` are its centre."""

    lines: Sequence[str] = ()
    kind: str = ""
    title: str = ""
    pin: str = ""
    state: int | None = None
    rank: int = 0
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0

    def fit(self, padding: int) -> None:
        letters = (sum(1 + (east_asian_width(c) in "WF") for c in line) for line in self.lines)
        self.width, self.height = LETTER * max(letters) + 1.4 * padding, LINE * len(self.lines) + padding


@dataclass(eq=False)
class Edge:
    tail: Box
    head: Box
    label: Box = field(default_factory=Box)
    kind: str = ""
    path: str = ""
    tip: str = ""  # the transform of its arrowhead


@dataclass
class Diagram:
    nodes: list[Box]
    edges: list[Edge]
    width: int
    height: int


def wrapped(text: str, width: int, lines: int) -> list[str]:
    found = textwrap.wrap(printable(text), width)
    return found if len(found) <= lines else [*found[: lines - 1], found[lines - 1][: width - 1] + "…"]


def arranged(nodes: list[Box], edges: list[Edge]) -> Diagram:
    """Each node comes with its rank. The layers run downward."""
    for node in nodes:
        node.rank *= 2
        node.fit(16)
    for edge in edges:
        edge.label.fit(4)
    chains = [_chain(edge) for edge in edges]
    boxes = list(dict.fromkeys([*nodes, *(box for chain in chains for box in chain)]))
    _place(boxes, chains)
    _connect(edges, chains)
    return Diagram(nodes, edges, *extent(boxes))


def extent(boxes: Sequence[Box]) -> tuple[int, int]:
    width, height = max(b.x + b.width / 2 for b in boxes), max(b.y + b.height / 2 for b in boxes)
    return round(width + GAP), round(height + GAP)


def _chain(edge: Edge) -> list[Box]:
    """An edge within a layer dips into the next."""
    tail, head = edge.tail.rank, edge.head.rank
    first, *rest = list(range(tail, head, 1 if head > tail else -1))[1:] or [tail + 1]
    edge.label.rank = first
    return [edge.tail, edge.label, *(Box(rank=rank) for rank in rest), edge.head]


def _place(boxes: list[Box], chains: list[list[Box]]) -> None:
    layers = [[box for box in boxes if box.rank == rank] for rank in sorted({box.rank for box in boxes})]
    near = defaultdict[Box, list[Box]](list)
    for a, b in (link for chain in chains for link in pairwise(chain)):
        near[a].append(b)
        near[b].append(a)
    for sweep in range(SWEEPS + 1):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            wanted = {}
            for box in layer:  # each wants to be in line with its neighbours in the layer just placed
                placed = [b.x for b in near[box] if sweep == SWEEPS or (b.rank > box.rank) == sweep % 2]
                wanted[box] = sum(placed) / len(placed) if placed else box.x
            layer.sort(key=wanted.__getitem__)
            room = np.array([box.width + GAP for box in layer])
            packed = room.cumsum() - room / 2
            slack = np.array([wanted[box] for box in layer]) - packed
            # Pushing right and pushing left both keep the boxes apart, and so does their mean.
            shift = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
            for box, x in zip(layer, (packed + shift).tolist(), strict=True):
                box.x = x
    left, top = min(box.x - box.width / 2 for box in boxes) - GAP, float(GAP)
    for layer in layers:
        depth = max(box.height for box in layer)
        for box in layer:
            box.x, box.y = round(box.x - left, 1), top + depth / 2
        top += depth + SPACING


def _connect(edges: list[Edge], chains: list[list[Box]]) -> None:
    def at(x: float, y: float) -> str:
        return f"{x:.1f},{y:.1f}"

    # The ends that meet one side of a node are spread along it, in the order of where they come from.
    sides = defaultdict[tuple[Box, int], list[tuple[float, int, int]]](list)
    for i, chain in enumerate(chains):
        for end, (node, toward) in enumerate([chain[:2], chain[:-3:-1]]):
            sides[node, 1 if toward.rank > node.rank else -1].append((toward.x, i, end))
    ports = {}
    for (node, side), ends in sides.items():
        pitch = min(node.width * 0.8 / len(ends), 26)
        for place, (_, i, end) in enumerate(sorted(ends)):
            ports[i, end] = (
                node.x + pitch * (place - (len(ends) - 1) / 2),
                node.y + side * node.height / 2,
                side,
            )

    for i, (edge, chain) in enumerate(zip(edges, chains, strict=True)):
        (x, y, way), (last_x, last_y, side) = ports[i, 0], ports[i, 1]
        edge.path, stop = f"M{at(x, y)}", at(last_x, last_y + 6 * side)
        edge.tip = f"translate({at(last_x, last_y)}) rotate({-90 * side})"
        if edge.tail.rank == edge.head.rank:
            turn, low = edge.label.x, edge.label.y - edge.label.height / 2
            reach, half = copysign(max(16, abs(last_x - x) / 3), last_x - x), (y + low) / 2
            edge.path += f"C{at(x, half)} {at(turn - reach, low)} {at(turn, low)}"
            edge.path += f"C{at(turn + reach, low)} {at(last_x, half + 6)} {stop}"
            continue
        for to_x, to_y, depth in [
            *((b.x, b.y, b.height) for b in chain[1:-1]),
            (last_x, last_y + 6 * side, 0),
        ]:
            entry = to_y - way * depth / 2
            edge.path += f"C{at(x, (y + entry) / 2)} {at(to_x, (y + entry) / 2)} {at(to_x, entry)}"
            x, y = to_x, entry + way * depth
            edge.path += f"L{at(x, y)}"
