"""Validating and discovering rules."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import InputError
from ..explain import pictures
from ..explain.verdicts import told
from ..files import Location, printable
from ..language.diagnostics import RuleError
from ..language.rulebook import Rulebook, RuleFiles, book_of
from ..language.rules import Rule
from ..parallel import Workers
from ..validation import discover as discovery
from ..validation.report import Report, reports

if TYPE_CHECKING:
    from .questions import Reasoner


@dataclass(frozen=True, repr=False)
class Validation(Report):
    """A report that prints as English."""

    def __str__(self) -> str:
        return printable(told(self))

    __repr__ = __str__

    def html(self) -> str:
        """One page that needs nothing else."""
        return pictures.pages.page("validation", reports=[self])

    def _repr_html_(self) -> str:
        return pictures.pages.cell("validation", reports=[self])


def validate(
    formula: str, *, within: "Reasoner | None" = None, rules: RuleFiles = (), seed: int = 0
) -> Validation:
    """Prove or refute one formula, or try it in the world of a Reasoner."""
    found = list(validate_all([formula], within=within, rules=rules, seed=seed))
    if len(found) != 1:
        raise InputError(f"This holds {len(found)} rules. Use validate_all for any number but one.")
    return found[0]


def validate_all(
    proposals: Iterable[Location] = (),
    *,
    within: "Reasoner | None" = None,
    rules: RuleFiles = (),
    seed: int = 0,
    jobs: int = 1,
    cluster: str | None = None,
) -> Iterator[Validation]:
    """Each rule of some formulas and files in turn, or with none the shipped rules."""
    known = within.rules if within and not rules else book_of(rules)
    book, proposed = _read(list(proposals), known, constants=within is not None)
    source = within.source.over(book) if within else None
    for report in reports(proposed, book, _checked(seed), source, Workers(jobs, cluster)):
        yield Validation(**vars(report))


def _read(proposals: list[Location], book: Rulebook, constants: bool) -> tuple[Rulebook, list[Rule]]:
    proposed: list[Rule] = [] if proposals else list(book.rules.values())
    problems = []
    for given in proposals:
        text, before = os.fspath(given), book
        try:
            if (
                os.path.isfile(text)
                or not isinstance(given, str)
                or re.fullmatch(r"[^()<>=≥≤≈]*[./\\]\w+", text)
            ):
                book = book.read(text)
            elif re.match(r"(?i)\s*(rule|axiom|primitive|define)\b", text):
                book = book.extended({"": text})
            else:
                proposed.append(book.statement(text, " ".join(text.split()), constants=constants))
        except RuleError as error:
            problems += error.problems
        proposed += [rule for name, rule in book.rules.items() if name not in before.rules]
    if problems:
        raise RuleError(problems)
    if not proposed:
        raise InputError(f"There is no rule in {', '.join(map(str, proposals))}.")
    return book, proposed


def discover(
    primitives: Sequence[str] = discovery.TABLE_1,
    *,
    rules: RuleFiles = (),
    seed: int = 0,
    progress: discovery.Progress = lambda *_: None,
    jobs: int = 1,
    cluster: str | None = None,
) -> list[discovery.Discovery]:
    """Rules about some primitives, found from nothing, the tightest first."""
    return discovery.discover(book_of(rules), primitives, _checked(seed), progress, Workers(jobs, cluster))


def _checked(seed: int) -> int:
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    return seed
