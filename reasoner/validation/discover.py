"""Feynman's method: guess, compute the consequences, compare.

Nothing is known at the start. The axioms only judge a guess that has survived; they never prune one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import InputError, suggest
from ..language.rulebook import Rulebook
from ..language.rules import Rule, Signature
from ..parallel import SERIAL, Workers
from ..world.arrays import Floats
from . import banks
from .dense import Solved
from .guesses import VARIABLES, Guesses, Terms
from .prove import follows
from .verdict import Verdict, decide

TABLE_1 = ("Gamma", "vdist", "xdist", "maxsr", "V")
SHAPES = [
    banks.Shape(60, 2, 2, 2),
    banks.Shape(100, 3, 2, 2),
    banks.Shape(50, 3, 2, 1),
    banks.Shape(50, 4, 2, 2),
]
SAMPLE = 1_000
GAIN = 0.003  # a rule must tighten this share of the bounds, to be worth a reader's time
RELATIONS = {"==": 0, ">=": 1, "<=": -1}


@dataclass(frozen=True)
class Discovery:
    formula: str
    verdict: Verdict
    tightness: float  # the share of cases in which its two sides are equal


Progress = Callable[[int, int, int], None]  # rounds done, rounds in all, rules found


class _Setting(NamedTuple):
    book: Rulebook
    signatures: tuple[Signature, ...]
    seed: int


def discover(
    book: Rulebook, names: Sequence[str], seed: int, progress: Progress, workers: Workers = SERIAL
) -> list[Discovery]:
    setting = _Setting(book, tuple(_signature(name, book) for name in dict.fromkeys(names)), seed)
    # The bounds on one primitive are sought apart from the others'. The longest searches start first.
    order = sorted(range(len(setting.signatures)), key=lambda i: -len(setting.signatures[i].kinds))
    rounds, picked = len(order) + 1, []
    with workers.sharing(setting) as spread:
        progress(0, rounds, 0)
        for done, bounds in enumerate(spread(_bounds, order), 1):
            picked += bounds
            progress(done, rounds, len(picked))
        picked.sort(key=lambda entry: entry[0])
        # The plainest come first, and a rule is new unless it follows from those before it.
        formulas = [each.formula for _, each in picked]
        old = spread(_follows_from_the_rest, (formulas[: i + 1] for i in range(len(formulas))))
        found = [each for (_, each), is_old in zip(picked, old, strict=True) if not is_old]
    # An early rule may be a plain consequence of later ones. The loosest are the first to go.
    for each in sorted(found, key=lambda each: each.tightness):
        others = [other.formula for other in found if other is not each]
        if _follows_from_the_rest(setting, [*others, each.formula], reach=1):
            found.remove(each)
    return sorted(found, key=lambda discovery: -discovery.tightness)


def rule_file(found: Sequence[Discovery]) -> str:
    return "\n".join(
        f"# {each.verdict.capitalize()}, and tight in {each.tightness:.0%} of the cases tried.\n"
        f"rule found_{number}:\n    {each.formula}\n"
        for number, each in enumerate(found, 1)
    )


def _signature(name: str, book: Rulebook) -> Signature:
    usable = {
        s.name: s
        for s in book.signatures.values()
        if s.primitive and not s.pairs and not s.primitive.given_arrival and len(s.kinds) <= len(VARIABLES)
    }
    if name not in usable:
        raise InputError(
            f"Discovery cannot use {name}.{suggest(name, usable) or ' It takes: ' + ', '.join(usable)}"
        )
    return usable[name]


@lru_cache(maxsize=1)
def _terms(setting: _Setting) -> Terms:
    rng = np.random.default_rng(setting.seed)
    moderate = {"discounts": (0.3, 0.5, 0.7, 0.9, 0.95), "scales": (1,), "shares": (0.5, 0.25, 0.9, 0.3)}
    worlds = [Solved(banks.random_worlds(rng, shape, **moderate)) for shape in SHAPES]
    return Terms(setting.signatures, setting.book, worlds)


@lru_cache(maxsize=1024)
def _rule(book: Rulebook, formula: str) -> Rule:
    return book.statement(formula, formula)


def _follows_from_the_rest(setting: _Setting, formulas: Sequence[str], reach: int = 3) -> bool:
    """Whether the last one does."""
    *rest, last = (_rule(setting.book, formula) for formula in formulas)
    return follows(last, rest, setting.book, reach=reach)


def _bounds(setting: _Setting, primitive: int) -> list[tuple[tuple[int, int], Discovery]]:
    """The true rules that tighten the bounds on one primitive, each with its place in the order of plainness."""
    terms = _terms(setting)
    search = _Search(terms, setting)
    return [
        ((size, place), found)
        for size in (1, 2, 3)
        for place, subject in enumerate(terms.subjects())
        if terms.applied[terms.texts[subject]][0] == setting.signatures[primitive]
        for relation, guesses in terms.survivors(subject, size).items()
        for found in search.pick(subject, relation, guesses)
    ]


class _Search:
    def __init__(self, terms: Terms, setting: _Setting) -> None:
        self.terms, self.setting = terms, setting
        self.found: list[str] = []
        # For each primitive and direction, how far the best bound so far is from each entry of its table.
        self._gaps: dict[tuple[Signature, int], Floats] = {}

    def pick(self, subject: int, relation: str, guesses: Guesses) -> Iterator[Discovery]:
        """Take the guess that tightens the most bounds, again and again, while one tightens enough."""
        terms, signature = self.terms, self.terms.applied[self.terms.texts[subject]][0]
        general = next(i for i in terms.subjects() if terms.applied[terms.texts[i]][0] is signature)
        entries = np.unique(terms.cells(general))
        cell = np.searchsorted(entries, terms.cells(subject))
        directions = [RELATIONS[relation]] if RELATIONS[relation] else [1, -1]
        best = [self._gaps.setdefault((signature, d), np.full(len(entries), np.inf)) for d in directions]
        circular = terms.circular(subject)

        def gaps(some: Guesses, cases: slice = slice(None)) -> Floats:
            itself = circular[some[:, 0], cases] | circular[some[:, 2], cases] | circular[some[:, 3], cases]
            return np.where(itself, np.inf, abs(terms.excess(subject, some, cases)))

        def gains(some: Guesses, cases: slice = slice(None)) -> Floats:
            """The share of cases in which each guess beats the best so far. An exact one counts double."""
            found, limit = gaps(some, cases), np.maximum.reduce(best)[cell[cases]] * (1 - 1e-6)
            return np.asarray(((found < limit) * (1 + (found == 0))).mean(axis=1))

        # A gain can only fall as more rules are taken, so only the leaders' need to be kept fresh.
        # The first hope comes from a sample of the cases, doubled to be safe.
        batches = (guesses[i : i + 100] for i in range(0, len(guesses), 100))
        hopes = 2 * np.concatenate([[], *(gains(batch, slice(SAMPLE)) for batch in batches)])
        while len(hopes) and hopes.max() >= GAIN:
            leaders = np.argsort(-hopes, kind="stable")[:50]
            hopes[leaders] = gains(guesses[leaders])
            if (top := int(hopes.argmax())) in leaders and hopes[top] >= GAIN:
                guess, hopes[top] = guesses[top : top + 1], 0
                formula = f"{terms.texts[subject]} {relation} {terms.written(guess)}"
                if not _follows_from_the_rest(self.setting, [*self.found, formula]):
                    book, _, seed = self.setting
                    if not (finding := decide(_rule(book, formula), book, seed, shrunk=False)).passed:
                        continue
                    self.found.append(formula)
                    yield Discovery(
                        formula, finding.verdict, float((terms.excess(subject, guess) == 0).mean())
                    )
                for gap in best:
                    np.minimum.at(gap, cell, gaps(guess)[0])
