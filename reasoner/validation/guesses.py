"""Guessing rules: every well-typed small formula, with its value in a bank of solved worlds.

A guess compares one primitive with a sum of at most two products, of three factors in all, or with a
sum over events. It is well typed if every product is a reward where the primitive is, and a plain
number where it is not.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from ..language.rulebook import Rulebook
from ..language.rules import Signature
from ..world.arrays import Floats, Ints, Mask
from .cases import TinyCases
from .dense import Solved

VARIABLES = ("s", "l", "g")
ONE, ZERO = "1", "0"

Guesses = Ints  # each row is (first, sign, left, right), for first + sign * left * right, by index of term


class Terms:
    """Each term's value in each case, which is a world with a binding of all the variables."""

    def __init__(self, signatures: Sequence[Signature], book: Rulebook, banks: Sequence[Solved]) -> None:
        applied = [(s, names) for s in signatures for names in product(VARIABLES, repeat=len(s.kinds))]
        reward = {f"{s.name}({', '.join(names)})": s.is_worth for s, names in applied}
        self.applied = dict(zip(reward, applied, strict=True))
        pairs = [(a, b) for a, b in combinations_with_replacement(VARIABLES, 2) if a != b]
        reward |= dict.fromkeys([ZERO, ONE, "gamma", *(f"I({a}, {b})" for a, b in pairs)], False)
        for s, names in applied:
            for i in (i for i, kind in enumerate(s.kinds) if kind == "event" and names[i] == names[0]):
                reward[
                    f"sum({s.name}({', '.join([*names[:i], 'x', *names[i + 1 :]])}) * r(x) for x in events)"
                ] = True
        self.texts, self.is_reward = list(reward), np.array(list(reward.values()))

        frame = book.statement(
            f"{' + '.join(f'V({name})' for name in VARIABLES)} > sum(r(x) for x in events)", ""
        )
        cases = [TinyCases(bank, frame, book) for bank in banks]

        def flat(arrays: Sequence[Any]) -> Floats:
            return np.concatenate(
                [np.broadcast_to(a, c.shape).ravel() for a, c in zip(arrays, cases, strict=True)]
            )

        balls = [[each.of(book.expression(text)[0]) for each in cases] for text in self.texts]
        order = np.random.default_rng(0).permutation(sum(c.shape[0] * c.shape[1] for c in cases))
        self.values = np.array([flat([ball.value for ball in row])[order] for row in balls], float)
        self.radii = np.array([flat([ball.radius for ball in row])[order] for row in balls], float) + 1e-12
        first = np.cumsum([0, *(c.shape[0] for c in cases)])
        self.world = flat([first[i] + np.arange(c.shape[0])[:, None] for i, c in enumerate(cases)])[order]
        self.binding = {name: flat([c.binding[name] for c in cases])[order] for name in VARIABLES}

    def subjects(self) -> Iterator[int]:
        """The left sides: each primitive with its variables in order of first use, the most general first."""
        for index, (_, names) in sorted(enumerate(self.applied.values()), key=lambda e: -len(set(e[1][1]))):
            if tuple(dict.fromkeys(names)) == VARIABLES[: len(set(names))]:
                yield index

    @cached_property
    def _distinct(self) -> list[int]:
        """Of terms that are equal in every case, the last is the plainest, and the only one needed."""
        return sorted({(row + 0.0).tobytes(): i for i, row in enumerate(self.values)}.values())

    def guesses(self, subject: int, size: int) -> Guesses:
        """The right sides with this many factors."""
        zero, one, wanted = self.texts.index(ZERO), self.texts.index(ONE), self.is_reward[subject]
        usable = [
            i for i in self._distinct if i not in (subject, zero) and not self.texts[i].startswith("sum")
        ]
        alone = [
            i for i in range(len(self.texts)) if i not in (subject, zero) and self.is_reward[i] == wanted
        ]
        products = [
            (i, j)
            for i, j in combinations_with_replacement(usable, 2)
            if one not in (i, j) and int(self.is_reward[i]) + int(self.is_reward[j]) == wanted
        ]
        addends = [i for i in alone if i in usable]
        if size == 3:  # there may be millions
            k, sign, pair = np.indices((len(addends), 2, len(products))).reshape(3, -1)
            factors = np.array(products, int).reshape(-1, 2)[pair]
            return np.column_stack([np.array(addends, int)[k], 1 - 2 * sign, factors])
        rows = {
            1: [(i, 1, zero, one) for i in (zero, *alone)],
            2: [(zero, 1, i, j) for i, j in products]
            + [
                (i, sign, j, one)
                for i in addends
                for j in addends
                for sign in (1, -1)
                if i < j or (sign < 0 and i != j)
            ],
        }[size]
        return np.array(rows, int).reshape(-1, 4)

    def survivors(self, subject: int, size: int) -> dict[str, Guesses]:
        """The guesses that no case breaks, by their relation to the subject."""
        from . import kernels

        guesses = self.guesses(subject, size)
        sides = kernels.sides(self.values, self.radii, subject, guesses)
        return {relation: guesses[sides == side] for side, relation in enumerate(("==", ">=", "<="))}

    def excess(self, subject: int, guesses: Guesses, cases: slice = slice(None)) -> Floats:
        """By how much the subject exceeds each guess in the first cases, or 0 where that is within rounding."""
        from . import kernels

        return kernels.excesses(self.values, self.radii, subject, guesses, len(self.world[cases]))

    def cells(self, index: int) -> Ints:
        """For each case, a number for the entry of the primitive's table that a term reads."""
        cell = self.world
        for name in self.applied[self.texts[index]][1]:
            cell = cell * 16 + self.binding[name]
        return cell.astype(np.int64)

    def circular(self, subject: int) -> Mask:
        """For each term, the cases in which it is the subject itself, and so no bound on it."""
        circular, primitive = np.zeros(self.values.shape, bool), self.applied[self.texts[subject]][0]
        for index, (signature, _) in enumerate(self.applied.values()):
            circular[index] = signature is primitive and self.cells(index) == self.cells(subject)
        return circular

    def written(self, guess: Guesses) -> str:
        first, left, right = (self.texts[index] for index in guess[0, [0, 2, 3]])
        second = " * ".join(factor for factor in (left, right) if factor != ONE) or ONE
        if left == ZERO or first == ZERO:
            return first if left == ZERO else second
        return f"{first} {'+' if guess[0, 1] > 0 else '-'} {second}"
