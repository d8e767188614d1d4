"""The solver's hot loops."""

import numpy as np

from ..world.arrays import Floats, Ints
from ..world.compiled import compiled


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
        for entry in range(np.uint64(first_entry[row]), np.uint64(first_entry[row + 1])):
            value += weight[entry] * v[np.uint64(successor[entry])]
        q[row] = value
    return q


@compiled
def weighted_sums(first: Ints, weight: Floats, amounts: Floats) -> Floats:
    """For each group of consecutive items."""
    sums = np.empty(len(first) - 1)
    for group in range(len(sums)):
        total = 0.0
        for item in range(np.uint64(first[group]), np.uint64(first[group + 1])):
            total += weight[item] * amounts[item]
        sums[group] = total
    return sums


@compiled
def greedy(first_row: Ints, q: Floats, slack: Floats) -> Ints:
    rows = first_row[:-1].copy()
    for s in range(len(rows)):
        best = q[rows[s]]
        for row in range(rows[s] + 1, first_row[s + 1]):
            best = max(best, q[row])
        while q[rows[s]] + slack[rows[s]] < best:
            rows[s] += 1
    return rows


@compiled
def follow(
    first_row: Ints, first_entry: Ints, successor: Ints, weight: Floats, policy: Floats
) -> tuple[Ints, Ints, Floats]:
    """The entries of the rows that a policy takes, with one row for each state."""
    size = 0
    for row in range(len(policy)):
        size += (first_entry[row + 1] - first_entry[row]) * (policy[row] != 0)
    first, successors, weights = np.zeros_like(first_row), np.empty(size, np.int64), np.empty(size)
    size = 0
    for s in range(len(first_row) - 1):
        for row in range(first_row[s], first_row[s + 1]):
            if policy[row] != 0:
                for entry in range(first_entry[row], first_entry[row + 1]):
                    successors[size], weights[size] = successor[entry], weight[entry] * policy[row]
                    size += 1
        first[s + 1] = size
    return first, successors, weights
