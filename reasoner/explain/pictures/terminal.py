"""A grid world in characters, with the route and the landmarks."""

from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING

from ...world.layout import HEADINGS
from .journey import journey, landmarks_of
from .window import Window

if TYPE_CHECKING:
    from ..answer import Answer

ROWS, COLUMNS = 13, 21
SIGNS = {"": "·", "wall": "#", "hole": "o", "cliff": "~", "lava": "~", "goal": "G", "start": "S", "box": "x"}
# A route's cell is drawn by the sides that it connects: north 1, east 2, south 4 and west 8.
SIDES = {(-1, 0): 1, (0, 1): 2, (1, 0): 4, (0, -1): 8}
LINES = " ╹╺┗╻┃┏┣╸┛━┻┓┫┳╋"


def drawn(answer: "Answer") -> str:
    """Nothing, if the state is not on the map."""
    layout, state = answer.words.world.layout, answer.why.state
    if not layout or layout.cells[state, 0] < 0:
        return ""
    route = journey(answer, answer.why.action)
    way = [(row, column) for row, column in layout.cells[route.states].tolist()]
    window = Window.around(layout, way, ROWS, COLUMNS)
    marks = {(row, column): layout.marks[row][column] for row, column in window.cells()}
    signs = {cell: SIGNS.get(mark, mark[:1]) for cell, mark in marks.items()}
    sides = dict.fromkeys(way, 0)
    for a, b in (pair for step in pairwise(way) for pair in (step, step[::-1])):
        sides[a] |= SIDES.get((b[0] - a[0], b[1] - a[1]), 0)
    signs |= {cell: LINES[side] for cell, side in sides.items() if side and not marks.get(cell)}

    facing = "" if layout.headings is None else f", facing {HEADINGS[layout.headings[state]]}"
    key = [f"@ here{facing}", f"━ {route.label}"]
    for landmark, (number, name) in landmarks_of([route]).items():
        cell = tuple(layout.cells[landmark].tolist())
        signs[cell] = str(number % 10)
        key.append(f"{number} {name}" + ", here" * (cell == way[0]) + ", out of view" * (cell not in marks))
    signs[way[0]] = "@"
    seen = {signs[cell]: mark for cell, mark in marks.items() if signs[cell] == SIGNS.get(mark, mark[:1])}
    key += filter(None, ["  ".join(f"{sign} {mark}" for sign, mark in seen.items() if mark[1:]), window.note])

    walls = {(row, min(a, b)) for row, a, other, b in layout.walls if row == other}
    rows = [
        "".join(
            signs[row, column]
            + ("|" if (row, column) in walls else "━" if sides.get((row, column), 0) & 2 else " ")
            for column in window.columns
        )
        for row in window.rows
    ]
    width = 2 * len(window.columns)
    return "\n".join(
        f"  {row:{width}}   {told}".rstrip() for row, told in zip_longest(rows, key, fillvalue="")
    )
