"""The Horde's hot loops. They share one file, because Numba's cache watches only that file."""

from typing import Any

import numpy as np

from reasoner.world.arrays import Floats, Ints, Mask
from reasoner.world.compiled import compiled


@compiled
def step_sizes(seen: Floats, pair: Ints, successor: Ints, reward: Floats, patience: float) -> Floats:
    """Each step's alpha. `seen` holds each pair's visits, and its outcome for as long as it has only one.

    Until a pair shows a second outcome there is no noise to average, so the newest target is the best.
    """
    alpha = np.ones(len(pair))
    for t, p in enumerate(pair):
        if seen[p, 0] == 0:
            seen[p, 1], seen[p, 2] = successor[t], reward[t]
        elif seen[p, 1] != successor[t] or seen[p, 2] != reward[t]:
            seen[p, 1] = np.nan
            alpha[t] = patience / (patience + seen[p, 0])
        seen[p, 0] += 1
    return alpha


@compiled
def td(
    q: Any, tried: Mask, order: Ints, alpha: Any, moves: Ints, goals: Ints, amount: Any, discount: Any
) -> None:
    """Off-policy TD(0) on q[state, action, demon, goal]. Every demon follows the greedy policy of demon 0.

    Step t takes row order[t] of `moves` (state, action, next state). Its cumulant and discount are
    [row, demon, 0] for all goals but the few in goals[row], which have entries of their own after that.
    """
    _, actions, demons, width = q.shape
    v = np.zeros((demons, width), q.dtype)  # of the next state
    apart = np.zeros(goals.shape[1], q.dtype)
    known, lowest = np.zeros(actions, np.uint64), q.dtype.type(-np.inf)
    for t, row in enumerate(order):
        s, a, successor = moves[row, 0], moves[row, 1], moves[row, 2]
        count = 0
        for b in range(actions):  # an untried action is no data, and must not win the maximum
            known[count] = b
            count += tried[successor, b]
        if not count:
            v[:] = 0
        # Four actions meet in registers at a time, since stores cost more than comparisons.
        for i in range(0, count, 4):
            last = count - 1
            four = known[i], known[min(i + 1, last)], known[min(i + 2, last)], known[min(i + 3, last)]
            for d in range(demons - 1, -1, -1):  # the leader last, since the others compare with it
                for g in range(width):
                    best, value = (v[0, g], v[d, g]) if i else (lowest, lowest)
                    for j in range(4):
                        rival, its = q[successor, four[j], 0, g], q[successor, four[j], d, g]
                        value = its if rival > best else value
                        best = rival if rival > best else best
                    v[d, g] = value
        tried[s, a] = True
        step, rest = alpha[t], q.dtype.type(1) - alpha[t]
        for d in range(demons):
            for k in range(len(apart)):
                goal = goals[row, k]
                target = amount[row, d, k + 1] + discount[row, d, k + 1] * v[d, goal]
                apart[k] = rest * q[s, a, d, goal] + step * target
            c, w = amount[row, d, 0], discount[row, d, 0]
            for g in range(width):
                q[s, a, d, g] = rest * q[s, a, d, g] + step * (c + w * v[d, g])
            for k in range(len(apart)):
                if goals[row, k] >= 0:
                    q[s, a, d, goals[row, k]] = apart[k]
