"""A grid world as tiles, shaded by a number, with routes and pins over them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import atan2, degrees, hypot, isnan
from typing import NamedTuple

import numpy as np

from ...primitives.source import Source
from ...reasoning.faults import values
from ...world.layout import Layout
from ..audit import Audit
from ..words import number
from .journey import Journey, landmarks_of
from .likeness import likest
from .window import Window

SIDE = 60  # of a tile
ROWS, COLUMNS = 16, 16
ROOMY = 6  # with more columns than this, figures in the tiles would be too small to read
ARROWS = {
    "left": "←",
    "west": "←",
    "right": "→",
    "east": "→",
    "up": "↑",
    "north": "↑",
    "down": "↓",
    "south": "↓",
}

Cell = tuple[int, int]


class Tile(NamedTuple):
    x: int
    y: int
    mark: str
    state: int | None = None  # that a click on it asks about
    shade: float = 0
    figure: str = ""
    arrow: str = ""
    title: str = ""


class Trail(NamedTuple):
    points: str
    chevrons: list[str]  # their transforms


@dataclass
class Board:
    layout: Layout
    window: Window
    tiles: Sequence[Tile] = ()
    trails: Sequence[Trail] = ()
    pins: Sequence[tuple[int, int, str]] = ()
    here: int | None = None

    def centre(self, cell: Sequence[int]) -> tuple[int, int]:
        row, column = cell[0] - self.window.rows[0], cell[1] - self.window.columns[0]
        return SIDE * column + SIDE // 2, SIDE * row + SIDE // 2

    @property
    def size(self) -> tuple[int, int]:
        return SIDE * len(self.window.columns), SIDE * len(self.window.rows)

    @property
    def walls(self) -> str:
        def segment(wall: Sequence[int]) -> str:
            (x, y), (to_x, to_y) = self.centre(wall[:2]), self.centre(wall[2:])
            return f"M{max(x, to_x) - SIDE // 2},{max(y, to_y) - SIDE // 2}{'v' if y == to_y else 'h'}{SIDE}"

        return "".join(map(segment, self.layout.walls))

    def tile(self, cell: Cell) -> Tile:
        return Tile(*self.centre(cell), self.layout.marks[cell[0]][cell[1]])

    def shows(self, state: int) -> bool:
        row, column = _cell(self.layout, state)
        return row in self.window.rows and column in self.window.columns

    def pin(self, numbers: Mapping[int, int]) -> None:
        """Number some states. Those in one cell share a pin."""
        shared = defaultdict[Cell, list[str]](list)
        for state in filter(self.shows, numbers):
            shared[_cell(self.layout, state)].append(str(numbers[state]))
        self.pins = [
            (*self.centre(cell), ",".join(shared[cell][:2]) + "…" * (len(shared[cell]) > 2))
            for cell in shared
        ]


def of_routes(source: Source, state: int, routes: list[Journey]) -> Board | None:
    """Each tile stands for the state there that is most like this one, and shows its worth and its action."""
    world, layout = source.world, source.world.layout
    if not layout or layout.cells[state, 0] < 0:
        return None
    ways = [[_cell(layout, s) for s in journey.states if layout.cells[s, 0] >= 0] for journey in routes]
    window = Window.around(layout, ways[0], ROWS, COLUMNS)
    board, worth = Board(layout, window, here=state), values(source, source.model.own("V").name)[0]
    (rows, columns), roomy = layout.cells.T, len(window.columns) <= ROOMY
    inside = (window.rows[0] <= rows) & (rows <= window.rows[-1]) & (window.columns[0] <= columns)
    inside &= (columns <= window.columns[-1]) & ~world.ended & world.reachable
    inside[state] = True
    shown = {_cell(layout, s): s for s in likest(world, state, np.flatnonzero(inside))[::-1].tolist()}
    known = [worth[s] for s in shown.values() if not isnan(worth[s])] or [0]
    low, span = min(known), max(known) - min(known)

    def tile(cell: Cell) -> Tile:
        if (s := shown.get(cell)) is None:
            return board.tile(cell)
        if isnan(value := float(worth[s])):
            return board.tile(cell)._replace(state=s, title=f"{world.states.phrase(s)}: no data")
        action = world.actions.phrase(source.choice(s))
        return board.tile(cell)._replace(
            state=s,
            shade=round(0.04 + 0.46 * (value - low) / span, 2) if span else 0.1,
            figure=number(value) * roomy,
            arrow=ARROWS.get(action, ""),
            title=f"{world.states.phrase(s)}: {action}, worth {number(value)}",
        )

    board.tiles = list(map(tile, window.cells()))
    # A route keeps to the right where it would otherwise lie on itself, or on the other.
    moves = [[cell for cell, _ in groupby(way)] for way in ways]
    lanes = [5 * (len(ways) > 1 or len(set(moves[0])) < len(moves[0])), 12]
    board.trails = [
        _trail(list(map(board.centre, way)), lane) for way, lane in zip(moves, lanes, strict=False)
    ]
    board.pin({landmark: n for landmark, (n, _) in landmarks_of(routes).items()})
    return board


def of_losses(audit: Audit) -> Board | None:
    """Each tile is shaded by the return lost in its states, and the findings are pinned."""
    world, layout = audit.source.world, audit.source.world.layout
    if not layout:
        return None
    found = [finding.answer.why.state for finding in audit.findings]
    lost = defaultdict[Cell, float](float)
    for state, cost in audit.costs.items():
        lost[_cell(layout, world.states.find(state))] += cost
    cells = [cell for state in found if (cell := _cell(layout, state))[0] >= 0]
    board = Board(layout, Window.around(layout, cells or [(0, 0)], ROWS, COLUMNS))
    most, roomy = max(lost.values(), default=0) or 1, len(board.window.columns) <= ROOMY
    board.tiles = [
        board.tile(cell)._replace(
            shade=round(0.1 + 0.5 * lost[cell] / most, 2),
            figure=number(lost[cell]) * roomy,
            title=f"costs {number(lost[cell])}",
        )
        if cell in lost
        else board.tile(cell)
        for cell in board.window.cells()
    ]
    board.pin({state: n for n, state in enumerate(found, 1)})
    return board


def _cell(layout: Layout, state: int) -> Cell:
    row, column = layout.cells[state].tolist()
    return row, column


def _trail(centres: list[tuple[int, int]], lane: int) -> Trail:
    points = list(_shifted(centres[: ROWS * COLUMNS], lane))
    chevrons = [
        f"translate({(x + to_x) / 2:.0f},{(y + to_y) / 2:.0f}) rotate({degrees(atan2(to_y - y, to_x - x)):.0f})"
        for (x, y), (to_x, to_y) in pairwise(points)
        if hypot(to_x - x, to_y - y) > SIDE / 2
    ]
    return Trail(" ".join(f"{x:.0f},{y:.0f}" for x, y in points), chevrons)


def _shifted(centres: list[tuple[int, int]], lane: int) -> Iterator[tuple[float, float]]:
    """The corners of a line that runs to the right of another."""
    steps = [complex(to_x - x, to_y - y) for (x, y), (to_x, to_y) in pairwise(centres)]
    rights = [1j * step / abs(step) for step in steps]
    for (x, y), before, after in zip(centres, [*rights[:1], *rights], [*rights, *rights[-1:]], strict=False):
        bend = 1 + (before / after).real
        for shift in [(before + after) / bend] if bend > 0.5 else [before, after]:
            yield x + lane * shift.real, y + lane * shift.imag
