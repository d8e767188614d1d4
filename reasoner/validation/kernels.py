"""Discovery's inner loops. A guess is a row (first, sign, left, right), for first + sign * left * right."""

import numpy as np

from ..world.arrays import Floats, Ints
from ..world.compiled import compiled


@compiled
def _excess(
    values: Floats, radii: Floats, subject: int, guess: tuple[int, int, int, int], case: int
) -> float:
    first, sign, left, right = guess
    x, y = values[left, case], values[right, case]
    excess: float = values[subject, case] - values[first, case] - sign * x * y
    doubt = (
        radii[subject, case] + radii[first, case] + radii[left, case] * abs(y) + radii[right, case] * abs(x)
    )
    return excess if abs(excess) > 10 * doubt else 0.0


@compiled
def excesses(values: Floats, radii: Floats, subject: int, guesses: Ints, cases: int) -> Floats:
    found = np.empty((len(guesses), cases))
    for i, row in enumerate(guesses):
        guess = row[0], row[1], row[2], row[3]
        for case in range(cases):
            found[i, case] = _excess(values, radii, subject, guess, case)
    return found


@compiled
def sides(values: Floats, radii: Floats, subject: int, guesses: Ints) -> Ints:
    """For each guess, 1 if the subject is ever above it, plus 2 if ever below. Most reach 3 within a few cases."""
    found = np.zeros(len(guesses), np.int64)
    for i, row in enumerate(guesses):
        guess, seen = (row[0], row[1], row[2], row[3]), 0
        for case in range(values.shape[1]):
            excess = _excess(values, radii, subject, guess, case)
            seen |= (excess > 0) + 2 * (excess < 0)
            if seen == 3:
                break
        found[i] = seen
    return found
