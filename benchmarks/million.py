"""A slippery lake of a million states, explained in a process of its own so that its peak memory can be read."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from reasoner import Reasoner, World

from .worlds import MOVES


def lake(side: int) -> World:
    """A tenth of the cells are holes. They and the goal lead to one more state, which absorbs."""
    size = side * side
    row, column = np.divmod(np.arange(size), side)
    over = np.random.default_rng(1).random(size) < 0.1
    over[:2], over[side], over[-1] = False, False, True
    cells = [
        (row + down).clip(0, side - 1) * side + (column + right).clip(0, side - 1) for down, right in MOVES
    ]
    P, R = [], np.zeros((size + 1, 4))
    for action in range(4):
        ways = np.column_stack([cells[(action + turn) % 4] for turn in (-1, 0, 1)])
        R[:size, action] = (ways == size - 1).mean(axis=1) * ~over
        ways = np.append(np.where(over[ways] | over[:, None], size, ways), [size] * 3)
        P.append(sp.csr_array((np.full(len(ways), 1 / 3), (np.arange(len(ways)) // 3, ways))))
    return World.from_arrays(P, R, start=0)


def main() -> None:
    subprocess.run([sys.executable, "-m", __name__], check=True)


if __name__ == "__main__":
    start = time.perf_counter()
    answer = Reasoner(lake(1_000)).why(0)
    assert answer.verdict == "tied", answer.text  # in the corner, right and down have the same three outcomes
    peak, took = (
        int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20,
        time.perf_counter() - start,
    )
    print(
        f"| The first `why`, lake of 1,000,000 states | | {peak:.2f} GiB | under 4 GiB | {took:.0f} s |",
        flush=True,
    )
