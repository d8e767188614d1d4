"""The search for a counterexample. Floating point finds suspects, and only exact arithmetic convicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import InputError
from ..language.nodes import Formula, Near
from ..language.printer import written
from ..language.rulebook import Rulebook
from ..language.rules import Rule
from ..world.events import reward_name
from .cases import TinyCases
from .dense import Solved
from .shrink import complexity, shrink, tidy
from .tiny import Worlds

SUSPECTS = 4  # tried in exact arithmetic, per bank and standard
# Who gets the benefit of the doubt, and by what margin: a plain violation makes the best story, but
# a strict relation may fail only by equality.
STANDARDS = [(True, 1e-3), (True, 0.0), (None, 0.0)]


@dataclass(frozen=True)
class Counterexample:
    world: dict[str, Any] | str  # as a world file has it
    gamma: float
    binding: dict[str, Any]
    values: dict[str, float | Fraction]  # of each term, and of each side that is more than a term
    policy: dict[str, dict[str, float]] | None = None

    def to_file(self) -> dict[str, Any]:
        """A world file, with the rest alongside as notes."""
        if isinstance(self.world, str):
            raise InputError(
                f"The counterexample is your own world ({self.world}), so there is none to save."
            )
        return self.world | {key: value for key, value in self.to_json().items() if key != "world"}

    def to_json(self) -> dict[str, Any]:
        known = {"world": self.world, "gamma": self.gamma, "binding": self.binding}
        values = {term: as_float(value) for term, value in self.values.items()}
        return known | {"values": values} | ({"policy": self.policy} if self.policy else {})


@dataclass
class Search:
    """A search for a world that breaks one rule, and the record of what it has seen."""

    rule: Rule
    book: Rulebook
    worlds: int = 0
    largest: int = 0
    cases: int = 0  # in which the guard held
    errors: list[tuple[float, float]] = field(default_factory=list)  # of ~=, each with its tolerance

    def suspects(self, cases: TinyCases, standard: tuple[bool | None, float]) -> Any:
        return cases.applies & ~cases.holds(self.rule.claim, *standard)

    def fails(self, banks: Iterable[Solved]) -> bool:
        """A quick look, in floating point alone."""
        return any(self.suspects(TinyCases(bank, self.rule, self.book), (None, 0.0)).any() for bank in banks)

    def run(self, banks: Iterable[Solved], *, shrunk: bool = True) -> Counterexample | None:
        for bank in banks:
            cases = TinyCases(bank, self.rule, self.book)
            self._record(cases)
            if self.suspects(cases, (None, 0.0)).any() and (found := self._convict(cases, shrunk)):
                return found
        return None

    def _record(self, cases: TinyCases) -> None:
        applies = cases.applies
        self.worlds += len(cases.worlds)
        self.largest = max(self.largest, cases.worlds.states)
        self.cases += int(applies.sum())
        if isinstance(self.rule.claim, Near) and applies.any():
            lhs, rhs, tolerance = (
                cases.of(side).value + np.zeros(cases.shape) for side in self.rule.claim.args
            )
            worst = np.where(applies, abs(lhs - rhs), -1).argmax()
            self.errors.append((float(abs(lhs - rhs).flat[worst]), float(tolerance.flat[worst])))

    def _convict(self, cases: TinyCases, shrunk: bool) -> Counterexample | None:
        acquitted = set()
        for standard in STANDARDS:

            def fails(worlds: Worlds, standard: tuple[bool | None, float] = standard) -> Any:
                return self.suspects(TinyCases(Solved(worlds), self.rule, self.book), standard).any(axis=1)

            suspects = self.suspects(cases, standard)
            suspected = np.flatnonzero(suspects.any(axis=1))
            for index in suspected[np.argsort(complexity(cases.worlds[suspected]), kind="stable")[:SUSPECTS]]:
                world, charge = cases.worlds[[index]], (index, suspects[index].tobytes())
                if charge not in acquitted and (found := self._confirm(world, standard)):
                    return (shrunk and self._confirm(shrink(world, fails), standard)) or found
                acquitted.add(charge)
        return None

    def _confirm(self, world: Worlds, standard: tuple[bool | None, float]) -> Counterexample | None:
        rule, world = self.rule, tidy(world)
        rough = TinyCases(Solved(world), rule, self.book)
        suspected = np.flatnonzero(self.suspects(rough, standard)[0]).tolist()
        # A story is easier to follow where different variables are different things, and sets are small.
        sets = [~rough.binding[v] for v, kind in rule.variables.items() if kind == "set"]
        suspected.sort(
            key=lambda case: (
                -len({(rule.variables[v], row[case]) for v, row in rough.binding.items()}),
                sum(int(row[case]).bit_count() or world.states + 1 for row in sets),
            )
        )
        exact = Solved(world.exact())
        for case in suspected[:SUSPECTS]:
            cases = TinyCases(
                exact, rule, self.book, {name: row[[case]] for name, row in rough.binding.items()}
            )
            if self.suspects(cases, (None, 0.0)).all():
                return self._counterexample(world, cases)
        return None

    def _counterexample(self, world: Worlds, cases: TinyCases) -> Counterexample:
        rule, events = self.rule, [reward_name(reward) for reward in world.palette[0]]

        def named(variable: str, value: int) -> Any:
            if rule.variables[variable] == "set":
                return [state for state in range(world.states) if ~value >> state & 1]
            if rule.variables[variable] == "events":
                return [event for i, event in enumerate(events) if value >> i & 1]
            return (
                events[value - world.states]
                if rule.variables[variable] == "event" and value >= world.states
                else value
            )

        binding = {variable: named(variable, int(row[0])) for variable, row in cases.binding.items()}
        values = {}
        for part in quantities(rule):
            cases.defined = np.True_
            value = np.ravel(cases.of(part).value)[0]
            if np.all(cases.defined):
                values[written(part)] = value
        policy = world.policy_table() if self.book.follows_policy(rule.claim, rule.guard) else None
        return Counterexample(
            {"start": 0, "P": world.table()}, float(world.gamma[0]), binding, values, policy
        )


def as_float(value: Any) -> float:
    """A fraction can be too large for floating point."""
    return float(min(max(value, -1e308), 1e308))


def quantities(rule: Rule) -> list[Formula]:
    """What a story reports: the terms and sums, then the sides of each relation."""

    def terms(formula: Formula) -> list[Formula]:
        return [t for part in formula.args for t in terms(part)] if formula.args else [formula]

    def sides(condition: Formula) -> list[Formula]:
        if condition.is_Relational or isinstance(condition, Near):
            return list(condition.args)
        return [side for part in condition.args for side in sides(part)]

    compared = sides(rule.claim) + sides(rule.guard)
    found = [term for side in compared for term in terms(side)] + compared
    return [part for part in dict.fromkeys(found) if not (part.is_Rational or part.is_Symbol)]
