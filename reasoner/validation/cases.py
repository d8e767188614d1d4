"""A rule judged on many cases at once. A case is a world with a binding of the rule's variables."""

from abc import abstractmethod
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..language.evaluate import COMPARE, Binding, Evaluator
from ..language.nodes import Combined, Formula, Total
from ..language.rulebook import Rulebook
from ..language.rules import Primitive, Rule, Signature
from .dense import Solved, Table, bits

BINDINGS = 256  # per world; past this they are sampled
SET_BINDINGS = 48  # in a world of over 3 states, where each set must be solved for by itself
ALL_SETS = 5  # up to this many states, all the sets are solved for at once, and later rules share them


class Ball(NamedTuple):
    """Numbers, and how far off each may be."""

    value: Any
    radius: Any


class Cases(Evaluator):
    """Sides that are within each other's radius count as equal, unless `benefit` says who gets the doubt."""

    def __init__(self, book: Rulebook, binding: Binding, rational: bool = False) -> None:
        self.book, self.binding, self.rational = book, binding, rational
        self.benefit: bool | None = None
        self.margin = 0.0  # a difference this small is in doubt too
        self.excused = False  # the truth of a relation with a term that has no value
        self.defined: Any = np.True_  # where the terms since the last relation have values

    @abstractmethod
    def primitive(self, signature: Signature, arguments: tuple[Any, ...]) -> Ball:
        """A primitive, or one of the built-in I, r and size, in every case."""

    @abstractmethod
    def items(self, total: Total, binding: Binding) -> Iterator[tuple[int, Any]]:
        """Each state or event that a sum may run over, with the cases in which it does."""

    def total(self, total: Total, binding: Binding) -> Any:
        fold = {"sum": self.add, "min": self.least, "max": self.greatest}[total.fold]
        result, begun = Ball(0 * self.gamma.value, 0), np.bool_(total.fold == "sum")
        for x, counted in self.items(total, binding):
            defined, body = self.defined, self(total.body, {**binding, total.variable: np.array([x])})
            self.defined = self.defined | (defined & ~counted)
            choices = zip(fold(result, body), body, result, strict=True)
            result = Ball(
                *(np.where(counted, np.where(begun, new, first), old) for new, first, old in choices)
            )
            begun = begun | counted
        self.defined = self.defined & begun
        return result

    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        signature = self.book.signatures[name, len(arguments)]
        if signature.definition is not None:
            return self(signature.definition, dict(zip(signature.parameters, arguments, strict=True)))
        return self.primitive(signature, arguments)

    def of(self, formula: Formula) -> Any:
        with np.errstate(all="ignore"):
            return self(formula, self.binding)

    def admits(self, guard: Formula, benefit: bool | None = None) -> Any:
        self.benefit, self.margin, self.excused, self.defined = benefit, 0.0, False, np.True_
        return self.of(guard)

    def holds(self, claim: Formula, benefit: bool | None = None, margin: float = 0.0) -> Any:
        self.benefit, self.margin, self.excused, self.defined = benefit, margin, True, np.True_
        return self.of(claim)

    def number(self, rational: Formula) -> Ball:
        if self.rational:
            return Ball(Fraction(rational.p, rational.q), 0)
        return Ball(
            np.float64(rational.p / rational.q),
            0 if rational.q == 1 else 1e-15 * abs(rational.p / rational.q),
        )

    def truth(self, value: bool) -> Any:
        return np.bool_(value)

    def add(self, x: Ball, y: Ball) -> Ball:
        return Ball(x.value + y.value, x.radius + y.radius)

    def multiply(self, x: Ball, y: Ball) -> Ball:
        return Ball(x.value * y.value, x.radius * (abs(y.value) + y.radius) + y.radius * abs(x.value))

    def power(self, x: Ball, exponent: int) -> Ball:
        if exponent < 0:
            apart = abs(x.value) > x.radius
            self.defined = self.defined & apart
            value, room = np.where(apart, x.value, 1), np.where(apart, abs(x.value) - x.radius, 1)
            one = Fraction(1) if self.rational else 1
            x = Ball(one / value, one * x.radius / room / abs(value))
        size = abs(exponent)
        return Ball(x.value**size, (abs(x.value) + x.radius) ** size - abs(x.value) ** size)

    def least(self, x: Ball, y: Ball) -> Ball:
        return Ball(np.minimum(x.value, y.value), np.maximum(x.radius, y.radius))

    def greatest(self, x: Ball, y: Ball) -> Ball:
        return Ball(np.maximum(x.value, y.value), np.maximum(x.radius, y.radius))

    def compare(self, relation: str, x: Ball, y: Ball) -> Any:
        difference, doubt = x.value - y.value, x.radius + y.radius
        if self.margin:
            doubt = doubt + self.margin * (1 + abs(x.value))
        in_doubt = COMPARE[relation](0, 0) if self.benefit is None else self.benefit
        verdict = np.where(abs(difference) > doubt, COMPARE[relation](difference, 0), in_doubt)
        defined, self.defined = self.defined, np.True_
        return np.where(defined, verdict, self.excused)


class TinyCases(Cases):
    """Arrays have the axes world and binding."""

    def __init__(self, solved: Solved, rule: Rule, book: Rulebook, binding: Binding | None = None) -> None:
        worlds = solved.worlds
        self.solved, self.worlds, self.S = solved, worlds, worlds.states
        self.with_events = speaks_of_events(rule, book)
        E = worlds.palette.shape[1] if self.with_events else 0
        ranges = {"state": self.S, "action": worlds.p.shape[2], "event": self.S + E, "events": 2**E}
        ranges["set"] = 2**self.S
        if binding is None:
            most = SET_BINDINGS if self.S > 3 and book.sets_in(rule) else BINDINGS
            rows = bindings(tuple(ranges[kind] for kind in rule.variables.values()), most)
            binding = {
                name: ~row if kind == "set" else row
                for (name, kind), row in zip(rule.variables.items(), rows, strict=True)
            }
        self._tables: dict[Any, Table] = {}
        super().__init__(book, binding, worlds.is_exact)
        self.gamma = Ball(worlds.gamma[:, None], 0 if self.rational else 1e-15 * worlds.gamma[:, None])
        self.shape = len(worlds), max(map(len, binding.values()), default=1)
        self.exists = np.concatenate(
            [np.ones((len(worlds), self.S), bool), solved.rewards[:, self.S :] != 0], 1
        )

        claimed = [worlds.meets(assumption)[:, None] for assumption in rule.assumptions]
        claimed += [worlds.available[:, binding[s], binding[a]] for s, a in rule.pairs]
        claimed += [self.exists[:, binding[x]] for x, kind in rule.variables.items() if kind == "event"]
        self.applies = reduce(np.logical_and, claimed, np.ones(self.shape, bool) & self.admits(rule.guard))

    def combine(self, operation: str, parts: list[Any]) -> Any:
        members, everything = [bits(part, self.S) for part in parts], np.array([2**self.S - 1])
        if operation == "union":
            return ~reduce(np.bitwise_or, members, 0 * everything)
        if operation == "intersection":
            return ~reduce(np.bitwise_and, members, everything)
        return ~(members[0] ^ (everything if operation == "complement" else everything + 1))

    def primitive(self, signature: Signature, arguments: tuple[Any, ...]) -> Ball:
        rounding, form = self.solved.rounding[:, None], len(signature.pairs)
        if signature.name in ("I", "size"):
            states = arguments[:-1] or range(self.S)
            count: Any = sum(bits(arguments[-1], self.S) >> state & 1 for state in states)
            return Ball(count.astype(self.worlds.p.dtype), 0)
        if not signature.primitive:
            x = arguments[0]
            reward = self.solved.mean_reward(x) if (x < 0).any() else self.solved.rewards[:, x]
            return Ball(reward, rounding * abs(reward))
        table, targets = self._table(signature.primitive, arguments[1 + form :])

        def at(array: Any) -> Any:
            # A table that does not depend on one of its targets has length 1 along that axis.
            index = (*targets, *arguments[: 1 + form])
            return array[
                :, *(i if length > 1 else 0 * i for i, length in zip(index, array.shape[1:], strict=True))
            ]

        if table.defined:
            self.defined = self.defined & at(table.defined[form])
        return Ball(at(table.value[form]), rounding * at(table.size[form]))

    def _table(self, primitive: Primitive, targets: tuple[Any, ...]) -> tuple[Table, tuple[Any, ...]]:
        """With where in it the targets are."""
        if not any((target < 0).any() for target in targets):
            return self.solved.table(primitive, self.book, self.with_events), targets
        if (
            len(targets) == 1
            and self.S <= ALL_SETS
            and not self.rational
            and ((targets[0] < 0) & (~targets[0] < 2**self.S)).all()
        ):
            return self.solved.over_sets(primitive, self.book), (~targets[0],)
        rows, back = np.unique(np.broadcast_arrays(*targets), axis=1, return_inverse=True)
        if (key := (primitive, rows.tobytes())) not in self._tables:
            chosen = dict(zip(primitive.parameters[1:], rows, strict=True))
            self._tables[key] = self.solved.solve(primitive, self.book, self.with_events, chosen)
        return self._tables[key], (back.ravel(),)

    def items(self, total: Total, binding: Binding) -> Iterator[tuple[int, Any]]:
        if type(total.domain) is Combined:
            members = bits(self.argument(total.domain, binding), self.S)
            yield from ((x, (members >> x & 1) == 1) for x in range(self.S))
            return
        for x in range(self.S) if total.domain == "states" else range(self.S, self.exists.shape[1]):
            counted = self.exists[:, x, None]
            if total.domain in binding:
                counted = counted & ((binding[total.domain] >> (x - self.S) & 1) != total.outside)
            yield x, counted


def speaks_of_events(rule: Rule, book: Rulebook) -> bool:
    domains = (part.domain for part in book.expanded(rule.claim, rule.guard) if type(part) is Total)
    return "event" in rule.variables.values() or any(
        d != "states" and type(d) is not Combined for d in domains
    )


@lru_cache(maxsize=256)
def bindings(ranges: tuple[int, ...], most: int) -> Any:
    """A row of values for each variable: all of their combinations, or a sample."""
    if prod(ranges) <= most:
        return np.indices(ranges).reshape(len(ranges), prod(ranges))
    return np.random.default_rng(0).integers(ranges, size=(most, len(ranges))).T
