"""Hot loops for whole tables, which need only an absolute accuracy.

Both skip what has settled. `moved` adds up how far each state or patch has ever changed, so the sum over its
successors, less the same sum when it was last updated, bounds what another update could change.
"""

from typing import Any

import numpy as np

from ..world.arrays import Floats, Ints
from ..world.compiled import fused

GOALS = 64  # solved side by side, in the processor's vector lanes
PATCH = 16  # consecutive states that are skipped together
THOROUGH = 9  # one update of a patch in so many tries every row
STRIDE, SPELL = 1.55, 16  # the over-relaxation tried, and the sweeps between judgements of it
U: Any = np.uint64  # an unsigned index needs no check for wrapping round


@fused
def moves(
    first_row: Ints, first_entry: Ints, successor: Ints, weight: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """The same equation with its self-loops solved, less the rows that go nowhere."""
    rows, entries = np.zeros_like(first_row), np.zeros_like(first_entry)
    successors, weights, row_count, size = np.empty_like(successor), np.empty_like(weight), 0, 0
    for s in range(len(first_row) - 1):
        for row in range(first_row[s], first_row[s + 1]):
            stay = 0.0
            for entry in range(first_entry[row], first_entry[row + 1]):
                stay += weight[entry] * (successor[entry] == s)
            for entry in range(first_entry[row], first_entry[row + 1]):
                if successor[entry] != s:
                    successors[size], weights[size] = successor[entry], weight[entry] / (1 - stay)
                    size += 1
            row_count += size > entries[row_count]
            entries[row_count] = size
        rows[s + 1] = row_count
    return rows, entries, successors, weights


@fused
def nearness(
    first_row: Ints,
    first_entry: Ints,
    successor: Ints,
    weight: Floats,
    goal: int,
    residual: float,
    sweeps: int,
    table: Floats,
) -> bool:
    """Fill a table with the paper's Gamma', which is 1 at the goal, for a block of goals. True if it settles."""
    states, width = len(table), min(GOALS, len(table) - goal)
    u, moved, seen = np.zeros((states, GOALS)), np.zeros(states), np.zeros(len(first_entry))
    best, value = np.empty(GOALS), np.zeros(GOALS)
    for lane in range(width):
        u[goal + lane, lane] = moved[goal + lane] = 1
    for turn in range(sweeps):
        settled = True
        for i in range(states):
            # Outward from the goals, which is how values spread where near numbers are neighbours.
            place = goal + i if turn % 2 else goal + width - 1 - i
            s, updated = U(place + states * (place < 0) - states * (place >= states)), False
            for row in range(U(first_row[s]), U(first_row[s + U(1)])):
                entry, last, due = U(first_entry[row]), U(first_entry[row + U(1)]), 0.0
                for each in range(entry, last):
                    due += weight[each] * moved[U(successor[each])]
                if due - seen[row] <= residual:
                    continue
                seen[row] = due
                if not updated:
                    for lane in range(GOALS):
                        best[lane] = u[s, lane]
                updated, long = True, last - entry > 3
                while last - entry > 3:
                    for lane in range(GOALS):
                        value[lane] += weight[entry] * u[U(successor[entry]), lane]
                    entry += U(1)
                # The last three entries share a pass, since each pass is bound by its loads and stores.
                a, b, c = entry, min(entry + U(1), last - U(1)), last - U(1)
                wa, wb, wc = weight[a], weight[b] * (b != a), weight[c] * (c != b)
                ta, tb, tc = U(successor[a]), U(successor[b]), U(successor[c])
                for lane in range(GOALS):
                    best[lane] = max(
                        best[lane], value[lane] + wa * u[ta, lane] + wb * u[tb, lane] + wc * u[tc, lane]
                    )
                if long:
                    value[:] = 0
            if updated:
                settled, change = False, 0
                for lane in range(
                    GOALS
                ):  # changes are not negative, so their bits sort as they do, and vectorise
                    bits: Any = np.float64(best[lane] - u[s, lane]).view(np.int64)
                    change = max(change, bits)
                    u[s, lane] = best[lane]
                moved[s] += np.int64(change).view(np.float64)
        if settled:
            for s in range(states):
                for lane in range(width):
                    table[s, U(goal + lane)] = u[s, lane]
            return True
    return False


@fused
def returns(first_row: Ints, first_entry: Ints, successor: Ints, weight: Floats, table: Floats) -> None:
    """Turn Gamma' into Gamma: arrival takes a step, so from a goal it is the discount at first return."""
    for goal in range(len(table)):
        best = 0.0
        for row in range(first_row[goal], first_row[goal + 1]):
            value = 0.0
            for entry in range(first_entry[row], first_entry[row + 1]):
                value += weight[entry] * table[successor[entry], goal]
            best = max(best, value)
        table[goal, goal] = best


@fused
def _ahead(first_entry: Any, successor: Any, probability: Floats, v: Floats, row: Any) -> float:
    value = 0.0
    for entry in range(U(first_entry[row]), U(first_entry[row + U(1)])):
        value += probability[entry] * v[U(successor[entry])]
    return value


@fused
def follow(
    first_entry: Ints,
    successor: Ints,
    probability: Floats,
    discount: float,
    cumulant: Floats,
    v: Floats,
    rows: Ints,
    times: int,
) -> Floats:
    """Some Jacobi backups by the given row of each state. Those rows are first packed, to stay in the cache."""
    first = np.zeros(len(v) + 1, np.uint32)
    for s, row in enumerate(rows):
        first[s + 1] = first[s] + first_entry[row + 1] - first_entry[row]
    successors, weights, size = np.empty(first[-1], np.uint32), np.empty(first[-1]), U(0)
    for row in rows:
        for entry in range(U(first_entry[row]), U(first_entry[row + 1])):
            successors[size], weights[size], size = (
                successor[entry],
                discount * probability[entry],
                size + U(1),
            )
    v, new, cumulant = v.copy(), np.empty(len(v)), cumulant[rows]
    for _ in range(times):
        for s in range(len(v)):
            new[s] = cumulant[s] + _ahead(first, successors, weights, v, U(s))
        v, new = new, v
    return v


@fused
def improve(
    first_row: Ints,
    first_entry: Ints,
    successor: Ints,
    probability: Floats,
    discount: float,
    cumulant: Floats,
    v: Floats,
    rows: Ints,
) -> Floats:
    """One Jacobi backup of every state. It notes the best rows."""
    new = np.empty(len(v))
    for s in range(len(v)):
        best, chosen = -np.inf, U(0)
        for row in range(U(first_row[s]), U(first_row[s + 1])):
            value = cumulant[row] + discount * _ahead(first_entry, successor, probability, v, row)
            chosen, best = row if value > best else chosen, max(value, best)
        new[s], rows[s] = best, chosen
    return new


@fused
def settle(
    first_row: Ints,
    first_entry: Ints,
    successor: Ints,
    probability: Floats,
    discount: float,
    cumulant: Floats,
    v: Floats,
    residual: float,
    sweeps: int,
) -> bool:
    """Gauss-Seidel on v, up and down in turn, until no patch could change by more than the residual."""
    patches = (len(v) + PATCH - 1) // PATCH
    first, needed = (
        np.zeros(patches + 1, np.int64),
        np.empty(min(len(successor) + patches, patches * patches), np.int32),
    )
    moved, seen, asked = np.zeros(patches), np.full(patches, -np.inf), np.full(patches, -1)
    for patch in range(patches):
        size, last = first[patch] + 1, min(PATCH * patch + PATCH, len(v))
        asked[patch] = needed[first[patch]] = patch
        for entry in range(U(first_entry[first_row[PATCH * patch]]), U(first_entry[first_row[last]])):
            other = U(successor[entry]) // U(PATCH)
            if asked[other] != patch:
                asked[other], needed[size] = patch, other
                size += 1
        first[patch + 1] = size
    least, most = min(cumulant.min(), 0) / (1 - discount), max(cumulant.max(), 0) / (1 - discount)
    rows, stale = first_row[:-1].astype(np.uint64), np.zeros(patches, np.int64)
    stride, so_far, lately = 1.0, 0.0, np.inf
    for turn in range(sweeps):
        if turn % SPELL == 0 and turn:
            # Slow convergence is sped up by overshooting, and by less whenever that stops paying.
            spell = moved.sum() - so_far
            stride = (
                STRIDE
                if turn == SPELL
                else stride
                if spell < lately or turn == 2 * SPELL
                else 1 + (stride - 1) / 3
            )
            so_far, lately = so_far + spell, spell
        settled = True
        for i in range(patches):
            patch, due = i if turn % 2 else patches - 1 - i, 0.0
            for other in range(U(first[patch]), U(first[patch + 1])):
                due += moved[U(needed[other])]
            calm = due - seen[patch] <= residual
            if calm and not stale[patch]:
                continue
            # The best row seldom changes, so most updates keep it. A patch rests only after one that tries them all.
            stale[patch] = 0 if calm or turn < SPELL else (stale[patch] + 1) % THOROUGH
            seen[patch], settled, change = due, False, 0.0
            low, high = PATCH * patch, min(PATCH * patch + PATCH, len(v))
            for j in range(high - low):
                s = U(low + j if turn % 2 else high - 1 - j)
                best = cumulant[rows[s]] + discount * _ahead(first_entry, successor, probability, v, rows[s])
                if not stale[patch]:
                    for row in range(U(first_row[s]), U(first_row[s + U(1)])):
                        value = cumulant[row] + discount * _ahead(first_entry, successor, probability, v, row)
                        rows[s], best = row if value > best else rows[s], max(best, value)
                change = max(change, abs(best - v[s]))
                v[s] = min(max(v[s] + stride * (best - v[s]), least), most)
            moved[patch] += stride * change
        if settled:
            return True
    return False
