"""Feynman's method: guess, compute the consequences, compare.

Nothing is known at the start. The axioms only judge a guess that has survived; they never prune one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, suggest
from ..language.rulebook import Rulebook
from ..language.rules import Rule, Signature
from ..world.arrays import Floats
from . import banks
from .dense import Solved
from .guesses import VARIABLES, Guesses, Terms
from .prove import prove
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


def discover(book: Rulebook, names: Sequence[str], seed: int, progress: Progress) -> list[Discovery]:
    rng = np.random.default_rng(seed)
    moderate = {"discounts": (0.3, 0.5, 0.7, 0.9, 0.95), "scales": (1,), "shares": (0.5, 0.25, 0.9, 0.3)}
    worlds = [Solved(banks.random_worlds(rng, shape, **moderate)) for shape in SHAPES]
    terms = Terms([_signature(name, book) for name in dict.fromkeys(names)], book, worlds)
    search = _Search(terms, book, seed)
    rounds = [(size, subject) for size in (1, 2, 3) for subject in terms.subjects()]
    for done, (size, subject) in enumerate(rounds):
        progress(done, len(rounds), len(search.found))
        for relation, guesses in _survivors(terms, subject, terms.guesses(subject, size)):
            search.pick(subject, relation, guesses)
    # An early rule may be a plain consequence of later ones. The loosest are the first to go.
    for rule in sorted(search.found, key=lambda rule: search.found[rule].tightness):
        if prove(rule, [other for other in search.found if other is not rule], book, reach=1) is not None:
            del search.found[rule]
    return sorted(search.found.values(), key=lambda discovery: -discovery.tightness)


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


def _survivors(terms: Terms, subject: int, guesses: Guesses) -> Iterator[tuple[str, Guesses]]:
    """The guesses that no case breaks. Most fall at the first few cases, so those are tried alone."""
    above, below, start = np.ones(len(guesses), bool), np.ones(len(guesses), bool), 0
    while start < terms.values.shape[1] and len(guesses):
        end = start + max(4, 200_000 // len(guesses))
        excess = terms.excess(subject, guesses, slice(start, end))
        above, below = above & (excess >= 0).all(axis=1), below & (excess <= 0).all(axis=1)
        alive = above | below
        guesses, above, below, start = guesses[alive], above[alive], below[alive], end
    yield from {
        "==": guesses[above & below],
        ">=": guesses[above & ~below],
        "<=": guesses[below & ~above],
    }.items()


class _Search:
    def __init__(self, terms: Terms, book: Rulebook, seed: int) -> None:
        self.terms, self.book, self.seed = terms, book, seed
        self.found: dict[Rule, Discovery] = {}
        # For each primitive and direction, how far the best bound so far is from each entry of its table.
        self._gaps: dict[tuple[Signature, int], Floats] = {}

    def pick(self, subject: int, relation: str, guesses: Guesses) -> None:
        """Take the guess that tightens the most bounds, again and again, while one tightens enough."""
        terms, signature = self.terms, self.terms.applied[self.terms.texts[subject]][0]
        general = next(i for i in terms.subjects() if terms.applied[terms.texts[i]][0] is signature)
        entries = np.unique(terms.cells(general))
        cell = np.searchsorted(entries, terms.cells(subject))
        directions = [RELATIONS[relation]] if RELATIONS[relation] else [1, -1]
        best = [self._gaps.setdefault((signature, d), np.full(len(entries), np.inf)) for d in directions]
        circular = terms.circular(subject)

        def gaps(some: Guesses, cases: slice = slice(None)) -> Floats:
            itself = circular[some.first, cases] | circular[some.left, cases] | circular[some.right, cases]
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
                tightness = float((terms.excess(subject, guess) == 0).mean())
                if self._is_true(f"{terms.texts[subject]} {relation} {terms.written(guess)}", tightness):
                    for gap in best:
                        np.minimum.at(gap, cell, gaps(guess)[0])

    def _is_true(self, formula: str, tightness: float) -> bool:
        """Keep the rule too, if it is true and new."""
        rule = self.book.statement(formula, formula)
        if prove(rule, self.found, self.book, reach=3) is not None:
            return True
        finding = decide(rule, self.book, self.seed, shrunk=False)
        if finding.passed:
            self.found[rule] = Discovery(formula, finding.verdict, tightness)
        return finding.passed
