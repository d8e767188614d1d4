"""Sets of states for the prover, by the regions of a Venn diagram.

A set is its truth table over the labels of a rule, so all the ways to write one set come out the same.
A state of the world is either one that has a label, or a nameless one in some region.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import product
from operator import and_, or_
from typing import Any

Set = str | int  # a label, or a truth table that is no label's


class Venn:
    """`same` says in SMT-LIB whether two states are one, and `name` gives a constant of a type for a key."""

    def __init__(
        self,
        states: Sequence[str],
        sets: Sequence[str],
        summed: str,
        same: Callable[[str, str], str],
        name: Callable[[Any, str], str],
    ) -> None:
        self.states, self.sets, self.same, self.name = states, sets, same, name
        self._labels = [*states, *sets, summed]  # the variable of a sum tells sets apart, but holds no state
        rows = range(2 ** len(self._labels))
        self._everything = (1 << len(rows)) - 1
        self._tables: dict[Set, int] = {
            label: sum(1 << row for row in rows if row >> i & 1) for i, label in enumerate(self._labels)
        }

    def combine(self, operation: str, parts: Sequence[Set]) -> Set:
        tables = list(map(self._table, parts))
        if operation == "complement":
            table = self._everything ^ tables[0]
        else:
            table = reduce(or_, tables, 0) if operation == "union" else reduce(and_, tables, self._everything)
        return next((label for label, own in self._tables.items() if own == table), table)

    def holds(self, members: Set, state: str) -> str:
        inside = [self.same(state, other) for other in self.states]
        return _decided(
            self._table(members), [*inside, *(self.name((state, A), "b") for A in self.sets), "false"]
        )

    def inhabited(self, members: Set) -> str:
        regions = [self.name(region, "b") for region in self._regions(members)]
        return _any([*regions, *(self.holds(members, state) for state in self.states)])

    def equal(self, one: Set, other: Set) -> str:
        return f"(not {self.inhabited(self._table(one) ^ self._table(other))})"

    def size(self, members: Set) -> str:
        counts = [
            f"(ite {self.name(r, 'b')} {self.name(('size', r), 'k')} 0.0)" for r in self._regions(members)
        ]
        for i, state in enumerate(self.states):
            counted = _any([self.same(state, earlier) for earlier in self.states[:i]])
            counts.append(f"(ite (and {self.holds(members, state)} (not {counted})) 1.0 0.0)")
        return f"(+ 0.0 0.0 {' '.join(counts)})"

    def _regions(self, members: Set) -> Iterator[tuple[str, ...]]:
        for region in product(("false", "true"), repeat=len(self.sets)):
            if _decided(self._table(members), [*["false"] * len(self.states), *region, "false"]) == "true":
                yield region

    def _table(self, members: Set) -> int:
        return members if isinstance(members, int) else self._tables[members]


def _decided(table: int, inside: list[str]) -> str:
    """A truth table as a condition, given one for being inside each label."""
    if not inside or not table:
        return "true" if table else "false"
    *rest, last = inside
    within, without = divmod(table, 1 << 2 ** len(rest))
    if within == without or last in ("true", "false"):
        return _decided(within if last == "true" else without, rest)
    return f"(ite {last} {_decided(within, rest)} {_decided(without, rest)})"


def _any(conditions: list[str]) -> str:
    return f"(or false false {' '.join(conditions)})"
