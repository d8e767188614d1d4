"""Partial supervision: a teacher's facts, which stand in place of what was learned."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import sympy as sp

from .. import limits
from ..errors import InputError
from ..files import Location, read_text
from ..language.diagnostics import Problem, RuleError, Span
from ..language.formulas import Formulas
from ..language.nodes import Call, calls
from ..language.rules import Primitive
from ..language.syntax import items, parse
from ..world.arrays import Floats
from ..world.events import Target
from .estimate import TIE, Estimate
from .intervals import Term
from .source import Given, Source

if TYPE_CHECKING:
    from .exact import ExactSource


@dataclass(frozen=True)
class Facts:
    known: Mapping[Term, Estimate] = field(default_factory=dict)

    def extended(self, given: Location | Iterable[str], source: Source) -> "Facts":
        """From a file with one fact to a line, or from texts such as "vdist(3, 7) = -4"."""
        is_file = isinstance(given, os.PathLike) or (isinstance(given, str) and "=" not in given)
        if is_file:
            origin, text = str(given), read_text(str(given), limits.RULE_FILE_BYTES)
        else:
            origin, text = "", given if isinstance(given, str) else "\n".join(given)  # type: ignore[arg-type]
        known, problems = dict(self.known), []
        for span, _ in items(Span(origin, text, 0, len(text))):
            try:
                term, value = _fact(span, source)
                if known.setdefault(term, value) != value:
                    raise InputError(f"This was taught as {known[term].value:g} before.")
            except RuleError as error:
                problems += error.problems
            except InputError as error:
                problems.append(Problem(span, str(error)))
        if problems:
            raise RuleError(problems)
        return Facts(known)

    def over(self, source: Source) -> Source:
        source = source.pupil if isinstance(source, Taught) else source
        return Taught(source, self.known) if self.known else source


def _fact(span: Span, source: Source) -> tuple[Term, Estimate]:
    build = Formulas(span, source.book.signatures, constants=True)
    claim = build.condition(parse(span, "formula"))
    build.finish()
    if not (isinstance(claim, sp.Eq) and type(claim.lhs) is Call and not calls(claim.rhs)):
        raise InputError("A fact gives one primitive a number, as in vdist(3, 7) = -4.")
    signature, names = source.book.signature(claim.lhs), claim.lhs.variables
    term = source.found(Term(signature.name, tuple(Given(build.constants.get(name, name)) for name in names)))
    value, own = source.evaluate(claim.rhs, {}).value, source.estimate(term)
    if value is None or not signature.primitive:
        raise InputError("A fact gives one primitive a number, as in vdist(3, 7) = -4.")
    if own.source == "exact" and not (
        own.value is not None and abs(own.value - value) <= 0.01 * abs(own.value)
    ):
        raise InputError(f"This world is known exactly, and there it is {own}.")
    return term, Estimate(value, value, value, "taught", TIE / 2 * abs(value))


class Taught(Source):
    def __init__(self, pupil: Source, facts: Mapping[Term, Estimate]) -> None:
        super().__init__(pupil.world, pupil.book, pupil.gamma)
        self.pupil, self.facts, self.notes = pupil, facts, pupil.notes

    def _estimate(self, term: Term) -> Estimate:
        return self.facts.get(term) or self.pupil.estimate(term)

    def general_value(
        self, primitive: Primitive, targets: tuple[Target, ...], state: int, action: int | None
    ) -> Estimate:
        return self.pupil.general_value(primitive, targets, state, action)

    def general_values(
        self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool
    ) -> tuple[Floats, Floats, Floats]:
        value, low, high = (
            array.copy() for array in self.pupil.general_values(primitive, targets, by_action)
        )
        for (name, arguments), fact in self.facts.items():
            signature = self.book.signatures[name, len(arguments)]
            if (signature.primitive, bool(signature.pairs), arguments[1 + by_action :]) == (
                primitive,
                by_action,
                targets,
            ):
                place = self.world.pair(*arguments[:2]) if by_action else arguments[0]
                value[place] = low[place] = high[place] = fact.value
        return value, low, high

    def hints(self, state: int, action: int | None) -> Sequence[int]:
        """The states that facts speak of, those of facts about this state first."""
        named = [
            argument
            for name, arguments in sorted(self.facts, key=lambda term: term.arguments[0] != state)
            for argument, kind in zip(
                arguments, self.book.signatures[name, len(arguments)].kinds, strict=True
            )
            if kind != "action" and isinstance(argument, int) and argument != state
        ]
        return [*list(dict.fromkeys(named))[:8], *self.pupil.hints(state, action)]

    def choice(self, state: int) -> int:
        return self.pupil.choice(state)

    def describe(self) -> str:
        return f"{self.pupil.describe()} A teacher gave {len(self.facts)} fact{'s' * (len(self.facts) > 1)}."

    @property
    def model(self) -> "ExactSource":
        return self.pupil.model
