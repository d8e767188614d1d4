"""Validating and discovering rules."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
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
    book, proposed = _read(list(proposals), known, within)
    source = within.source.over(book) if within else None
    for report in reports(proposed, book, _checked(seed), source, Workers(jobs, cluster)):
        yield Validation(**vars(report))


def with_names(formula: str, reasoner: "Reasoner", book: Rulebook | None = None) -> str:
    """With quotes round each bare word that names one of a world's states or actions. One letter stays a variable."""
    world, rule = reasoner.world, (book or reasoner.rules).statement(formula, formula, constants=True)
    for name, kind in rule.variables.items():
        if len(name.rstrip("'′0123456789_")) > 1 and kind in ("state", "action"):
            with suppress(InputError):
                (world.actions if kind == "action" else world.events).find(name)
                word = rf'"[^"]*"|(?<![\w.])({re.escape(name)})(?![\w\'′]|\s*\()'
                formula = re.sub(word, lambda match: f'"{match[1]}"' if match[1] else match[0], formula)
    return formula


def _read(
    proposals: list[Location], book: Rulebook, within: "Reasoner | None"
) -> tuple[Rulebook, list[Rule]]:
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
                text = with_names(text, within, book) if within else text
                proposed.append(book.statement(text, " ".join(text.split()), constants=within is not None))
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
