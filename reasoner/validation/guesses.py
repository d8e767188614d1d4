"""Guessing rules: every well-typed small formula, with its value in a bank of solved worlds.

A guess compares one primitive with a sum of at most two products, of three factors in all, or with a
sum over events. It is well typed if every product is a reward where the primitive is, and a plain
number where it is not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Guesses:
    """Row i stands for first[i] + sign[i] * left[i] * right[i], each an index into the terms."""

    first: Ints
    sign: Ints
    left: Ints
    right: Ints

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: Mask | Ints | slice) -> "Guesses":
        return Guesses(self.first[chosen], self.sign[chosen], self.left[chosen], self.right[chosen])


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

    def guesses(self, subject: int, size: int) -> Guesses:
        """The right sides with this many factors."""
        zero, one, wanted = self.texts.index(ZERO), self.texts.index(ONE), self.is_reward[subject]
        # Of terms that are equal in every case, the last is the plainest, and the only one needed.
        spare = {i for i, row in enumerate(self.values) if (self.values[i + 1 :] == row).all(axis=1).any()}
        usable = [
            i
            for i, text in enumerate(self.texts)
            if i not in (subject, zero, *spare) and not text.startswith("sum")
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
            3: [(k, sign, i, j) for k in addends for sign in (1, -1) for i, j in products],
        }[size]
        return Guesses(*np.array(rows, int).reshape(-1, 4).T)

    def excess(self, subject: int, guesses: Guesses, cases: slice = slice(None)) -> Floats:
        """By how much the subject exceeds each guess in each case, or 0 where that is within rounding."""
        values, radii = self.values[:, cases], self.radii[:, cases]
        first, left, right = guesses.first, guesses.left, guesses.right
        excess = values[subject] - values[first] - guesses.sign[:, None] * values[left] * values[right]
        doubt = (
            radii[subject]
            + radii[first]
            + radii[left] * abs(values[right])
            + radii[right] * abs(values[left])
        )
        return np.where(abs(excess) > 10 * doubt, excess, 0.0)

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
        first, left, right = (self.texts[int(index[0])] for index in (guess.first, guess.left, guess.right))
        second = " * ".join(factor for factor in (left, right) if factor != ONE) or ONE
        if left == ZERO or first == ZERO:
            return first if left == ZERO else second
        return f"{first} {'+' if guess.sign[0] > 0 else '-'} {second}"
