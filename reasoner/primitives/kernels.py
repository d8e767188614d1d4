"""The solver's hot loops. They share one file, because Numba's cache watches only that file."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ..world.arrays import Floats, Ints

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # no folder is writable, so compile on every run
        return cast(F, numba.njit(nogil=True, error_model="numpy")(function))


@compiled
def sweep(
    first_row: Ints,
    first_entry: Ints,
    successor: Ints,
    weight: Floats,
    cumulant: Floats,
    v: Floats,
    tolerance: float,
    sweeps: int,
) -> bool:
    """Gauss-Seidel on v, up and down in turn. True once a sweep moves no value by the tolerance.

    Each change is measured against the terms that make up that state's own value, so that tiny values
    converge as far as large ones. A self-loop is solved outright.
    """
    states = len(v)
    for turn in range(sweeps):
        settled = True
        for i in range(states):
            s = np.uint64(i if turn % 2 else states - 1 - i)
            best, scale = -np.inf, 0.0
            for row in range(np.uint64(first_row[s]), np.uint64(first_row[s + np.uint64(1)])):
                value, size, stay = cumulant[row], abs(cumulant[row]), 0.0
                for entry in range(np.uint64(first_entry[row]), np.uint64(first_entry[row + np.uint64(1)])):
                    t = np.uint64(successor[entry])
                    if t == s:
                        stay += weight[entry]
                    else:
                        term = weight[entry] * v[t]
                        value += term
                        size += abs(term)
                if stay != 0 and size != 0:
                    value, size = value / (1 - stay), size / (1 - stay)
                if value > best:
                    best, scale = value, size
            settled &= abs(best - v[s]) <= tolerance * scale + 1e-305
            v[s] = best
        if settled:
            return True
    return False


@compiled
def backup(first_entry: Ints, successor: Ints, weight: Floats, cumulant: Floats, v: Floats) -> Floats:
    """Each row's cumulant, plus the weighted values of its successors."""
    q = np.empty(len(cumulant))
    for row in range(len(q)):
        value = cumulant[row]
        for entry in range(first_entry[row], first_entry[row + 1]):
            value += weight[entry] * v[successor[entry]]
        q[row] = value
    return q
