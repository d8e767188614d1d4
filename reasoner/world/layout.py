"""Where a world's states lie on a map, for pictures."""

from collections.abc import Sequence
from typing import NamedTuple

from .arrays import Ints

HEADINGS = ("east", "south", "west", "north")


class Layout(NamedTuple):
    """Row 0 is at the top. Many states may share a cell."""

    cells: Ints  # (S, 2): each state's row and column, or -1s
    marks: Sequence[Sequence[str]]  # by row and column: "wall", "hole", "goal" and so on, or "" for nothing
    walls: Sequence[Sequence[int]] = ()  # each lies between two cells: row, column, row, column
    headings: Ints | None = None  # each state's, as a position in HEADINGS

    def of(self, states: Ints) -> "Layout":
        """For a world whose states are these of ours."""
        return self._replace(
            cells=self.cells[states], headings=None if self.headings is None else self.headings[states]
        )
