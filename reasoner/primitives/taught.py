"""Partial supervision: a teacher's facts, which stand in place of what was learned."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, cast

import sympy as sp

from .. import limits
from ..errors import InputError
from ..files import Location, read_text
from ..language.diagnostics import Problem, RuleError, Span
from ..language.formulas import Formulas
from ..language.nodes import Call, calls
from ..language.rulebook import Rulebook
from ..language.rules import Primitive
from ..language.syntax import items, parse
from ..world.arrays import Floats
from ..world.events import Target
from .estimate import TIE, Estimate
from .intervals import Term
from .learned import LearnedSource
from .source import Given, Source

if TYPE_CHECKING:
    from .exact import ExactSource


SHAPE = "A fact gives one primitive a number, as in vdist(3, 7) = -4."
ROUNDED = 0.01  # the share by which a fact may differ from what is certain, since people round


@dataclass(frozen=True)
class Facts:
    known: Mapping[Term, Estimate] = field(default_factory=dict)
    gamma: float | None = None  # at which they were taught, and at which alone they hold

    def extended(self, given: Location | Iterable[str], source: Source) -> "Facts":
        """From a file with one fact to a line, or from texts such as "vdist(3, 7) = -4". All or none."""
        known, problems = dict(self.known), []
        for span in _lines(given):
            try:
                term, value = _fact(span, source)
                if not known.setdefault(term, value).ties(value):
                    raise InputError(f"This was taught as {known[term].value:g} before.")
            except RuleError as error:
                problems += error.problems
            except InputError as error:
                problems.append(Problem(span, str(error)))
        if problems:
            raise RuleError(problems)
        return Facts(known, source.gamma)

    def over(self, source: Source) -> Source:
        source = _untaught(source)
        return Taught(source, self.known) if self.known and self.gamma == source.gamma else source


def _untaught(source: Source) -> Source:
    return source.pupil if isinstance(source, Taught) else source


def _lines(given: object) -> Iterator[Span]:
    if (
        isinstance(given, str)
        and not os.path.exists(given)
        and re.search(r"[=\n]|\w\(.*\)[^.]*$|[<>]", given)
    ):
        given = [given]
    if isinstance(given, str | os.PathLike):
        origin, text = str(given), read_text(given, limits.RULE_FILE_BYTES)
    else:
        texts = list(given) if isinstance(given, Iterable) and not isinstance(given, Mapping) else [given]
        if strays := [each for each in texts if not isinstance(each, str)]:
            raise InputError(f'A fact is a text such as "vdist(3, 7) = -4", not {strays[0]!r:.60}.')
        origin, text = "", "\n".join(map(str, texts))
    return (span for span, _ in items(Span(origin, text, 0, len(text))))


def _fact(span: Span, source: Source) -> tuple[Term, Estimate]:
    build = Formulas(span, source.book.signatures, constants=True)
    claim = build.condition(parse(span, "formula"))
    build.finish()
    if not (isinstance(claim, sp.Eq) and type(claim.lhs) is Call and not calls(claim.rhs)):
        raise InputError(SHAPE)
    signature, names = source.book.signature(claim.lhs), claim.lhs.variables
    term = source.found(Term(signature.name, tuple(Given(build.constants.get(name, name)) for name in names)))
    value = source.evaluate(claim.rhs, {}).value
    if value is None or not signature.primitive:
        raise InputError(SHAPE)
    _check_feasible(term, value, signature.primitive, _untaught(source))
    return term, Estimate(value, value, value, "taught", TIE / 2 * abs(value))


def _check_feasible(term: Term, value: float, primitive: Primitive, source: Source) -> None:
    """A teacher may contradict the data, but not what is certain."""
    own, ended = source.estimate(term), source.world.ended[term.arguments[0]]
    if own.source == "exact" or ended:
        if own.value is None or abs(own.value - value) > ROUNDED * abs(own.value):
            why = "The episode has ended in that state" if ended else "This world is known exactly"
            raise InputError(f"{why}, and there it is {own._replace(source='exact')}.")
    elif isinstance(source, LearnedSource):
        least, most = source.feasible(primitive)
        if not least - TIE * abs(least) <= value <= most + TIE * abs(most):
            message = f"{term.name} can only be from {least:g} to {most:g}"
            if source.book.signatures[term.name, len(term.arguments)].is_worth:
                message += " with rewards from {:g} to {:g}".format(*source.rewards)
                message += ". If there are others, give a reward range that holds them"
            raise InputError(f"{message}.")


class Taught(Source):
    """A learner's source, with the facts in place of its own estimates. Rules carry them to other terms."""

    def __init__(self, pupil: Source, facts: Mapping[Term, Estimate]) -> None:
        super().__init__(pupil.world, pupil.book, pupil.gamma)
        self.pupil, self.facts, self.notes = pupil, facts, pupil.notes
        self.unseen_rewards = pupil.unseen_rewards

    def over(self, book: Rulebook) -> Self:
        return type(self)(self.pupil.over(book), self.facts)

    def _estimate(self, term: Term) -> Estimate:
        if term in self.facts:
            return self.facts[term]
        signature = self.book.signatures[term.name, len(term.arguments)]
        if signature.definition is not None:
            # The pupil's estimate of a definition is the narrower, but it knows nothing of the facts.
            binding = dict(zip(signature.parameters, term.arguments, strict=True))
            untaught = self.pupil.evaluate(signature.definition, binding)
            if (taught := self.evaluate(signature.definition, binding)) != untaught:
                return cast(Estimate, taught)
        return self.pupil.estimate(term)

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
        """The pupil's own, unless a fact about the actions here puts another ahead of it."""
        terms = {a: Term("Q", (state, a)) for a in self.world.available(state)}
        own = self.pupil.choice(state)
        if self.facts.keys().isdisjoint(terms.values()):
            return own
        values = {a: q for a, term in terms.items() if (q := self.estimate(term).value) is not None}
        return max(values, key=lambda a: (values[a], a == own))

    def describe(self) -> str:
        return f"{self.pupil.describe()} A teacher gave {len(self.facts)} fact{'s' * (len(self.facts) > 1)}."

    @property
    def model(self) -> "ExactSource":
        return self.pupil.model
