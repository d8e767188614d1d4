"""Worlds for the benchmarks and the experiments."""

import networkx as nx
import numpy as np

from reasoner import World

MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def torus(seed: int, *, side: int = 25, directions: int = 4, slip: float = 0.2, rewarding: int = 5) -> World:
    """A wraparound grid. A slip takes another of the directions, and a few cells pay 1 on entry."""
    paying = set(np.random.default_rng(seed).choice(side * side, rewarding, replace=False).tolist())

    def outcomes(state: int, action: int) -> list[tuple[float, int, float, bool]]:
        others = [(action + turn) % directions for turn in ((1, -1) if directions == 4 else (1,))]
        shares = [(1 - slip, action), *((slip / len(others), other) for other in others)]
        cells = [
            (state // side + MOVES[m][0]) % side * side + (state + MOVES[m][1]) % side for _, m in shares
        ]
        return [(p, cell, float(cell in paying), False) for (p, _), cell in zip(shares, cells, strict=True)]

    return World.from_table([[outcomes(s, a) for a in range(directions)] for s in range(side * side)])


def grid(open_cells: np.ndarray, slip: float = 0.0) -> World:
    """Four moves among the open cells, from the first to the last, which pays 1 and ends the episode."""
    index = {cell: i for i, cell in enumerate(map(tuple, np.argwhere(open_cells).tolist()))}
    goal = len(index) - 1

    def outcome(cell: tuple[int, ...], p: float, move: int) -> tuple[float, int, float, bool]:
        successor = index.get((cell[0] + MOVES[move % 4][0], cell[1] + MOVES[move % 4][1]), index[cell])
        return p, successor, float(successor == goal), successor == goal

    shares = [(1 - slip, 0), (slip / 2, 1), (slip / 2, -1)]
    return World.from_table(
        [[[outcome(c, p, a + turn) for p, turn in shares] for a in range(4)] for c in index]
    )


def maze(seed: int, side: int) -> np.ndarray:
    """The open cells of a perfect maze with side x side junctions."""
    lattice, rng = nx.grid_2d_graph(side, side), np.random.default_rng(seed)
    nx.set_edge_attributes(lattice, {edge: rng.random() for edge in lattice.edges}, "weight")
    cells = np.zeros((2 * side - 1,) * 2, bool)
    cells[::2, ::2] = True
    for a, b in nx.minimum_spanning_tree(lattice).edges:
        cells[a[0] + b[0], a[1] + b[1]] = True
    return cells


def rooms(seed: int, count: int, size: int) -> np.ndarray:
    """The open cells of count x count rooms, with one door in each inner wall."""
    rng, pitch = np.random.default_rng(seed), size + 1
    cells = np.ones((count * pitch - 1,) * 2, bool)
    cells[size::pitch] = cells[:, size::pitch] = False
    for wall in range(size, len(cells), pitch):
        for corner in range(0, len(cells), pitch):
            cells[wall, corner + rng.integers(size)] = cells[corner + rng.integers(size), wall] = True
    return cells
