"""The part of a map that a picture has room for."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ...world.layout import Layout

MARGIN = 2  # cells kept in view behind the first point


class Window(NamedTuple):
    rows: range
    columns: range
    whole: tuple[int, int]

    @staticmethod
    def around(layout: Layout, way: Sequence[tuple[int, int]], rows: int, columns: int) -> "Window":
        """It holds the first cell of a way, and leans toward the rest."""
        whole = len(layout.marks), len(layout.marks[0])

        def span(axis: int, room: int) -> range:
            near = [cell[axis] for cell in way[: 2 * room] if cell[axis] >= 0]
            first = (min(near) + max(near) - room + 1) // 2
            first = min(max(first, near[0] + MARGIN + 1 - room), near[0] - MARGIN)
            first = max(min(first, whole[axis] - room), 0)
            return range(first, min(first + room, whole[axis]))

        return Window(span(0, rows), span(1, columns), whole)

    def cells(self) -> Iterator[tuple[int, int]]:
        return product(self.rows, self.columns)

    @property
    def note(self) -> str:
        if (len(self.rows), len(self.columns)) == self.whole:
            return ""
        spans = (f"{span[0]} to {span[-1]}" for span in (self.rows, self.columns))
        return "rows {} and columns {}, of {} by {}".format(*spans, *self.whole)
