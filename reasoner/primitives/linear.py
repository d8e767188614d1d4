"""Solving (I - W) v = c for a policy's weights W, with each value accurate relative to its own size.

One answer needs many such systems, and most differ from an earlier one only in where they stop. So
factorisations are kept, and mended by the Woodbury identity.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph, linalg

from .. import limits
from ..errors import ReasonerError
from ..world.arrays import Floats, Ints, Mask, marked, reached

SMALL = 1_000  # states; below this a factorisation is cheap, however much it fills in
RANK = 6  # columns, past which mending a factorisation costs more than making one
KEPT = 4  # factorisations
SHALLOW = 40  # steps across a graph that may mix fast

Solver = Callable[[Floats], Floats]


class Factored(NamedTuple):
    steps: Any
    discount: float
    lu: Any


def solve(steps: Any, discount: float, cumulant: Floats, kept: list[Factored], transposed: bool) -> Floats:
    """`steps` is W as a sparse matrix, in which a stop is an entry of 0."""
    if discount == 1:
        steps = _leaking(steps)
    W = steps.T if transposed else steps

    def refined(solver: Solver, rounds: int, accuracy: float, live: Mask | bool = True) -> Floats | None:
        v, residual = np.zeros(len(cumulant)), cumulant
        for _ in range(rounds):
            v += solver(residual) * live
            residual = cumulant + W @ v - v
            if (abs(residual) <= accuracy * (W @ abs(v) + abs(cumulant)) + 1e-300).all():
                return v
        return None

    def directly(lu: Any) -> Floats:
        if (v := refined(lambda c: lu.solve(c, "T" if transposed else "N"), 2, 1e-11)) is None:
            raise ReasonerError("The values could not be computed to full accuracy.")
        return v

    alike = [
        (old, np.flatnonzero(old.steps.data != steps.data)) for old in kept if _alike(old, steps, discount)
    ]
    for old, changed in sorted(alike, key=lambda pair: len(pair[1])):
        if not len(changed):
            return directly(old.lu)
        if not transposed and len(np.unique(steps.indices[changed])) <= RANK:
            # Mending subtracts, which would leave dust where the value is exactly 0.
            state, goes_on = _owners(steps), steps.data > 0
            live = reached(steps.indices[goes_on], state[goes_on], cumulant != 0)
            with np.errstate(all="ignore"):
                if (v := refined(_mended(old, steps, changed), 3, 1e-14, live)) is not None:
                    return v
    matrix = sp.eye_array(len(cumulant), format="csr") - steps
    if not kept and len(cumulant) > SMALL and _shallow(matrix):
        # A chain that mixes fast would fill a factorisation in, but converges in few Krylov steps.
        system = matrix.T if transposed else matrix
        if (v := refined(lambda c: _krylov(system, c), 5, 8e-15)) is not None:
            return v
    while len(kept) >= KEPT or 12 * sum(each.lu.nnz for each in kept) > limits.CACHE_BYTES:
        del kept[0]
    # Diagonal pivots keep an M-matrix's signs, and with them each value's relative accuracy.
    options = {"SymmetricMode": True}
    lu = linalg.splu(matrix.tocsc(), "COLAMD", diag_pivot_thresh=0, relax=1, panel_size=1, options=options)
    kept.append(Factored(steps, discount, lu))
    return directly(lu)


def _owners(steps: Any) -> Ints:
    """The state of each entry."""
    return np.repeat(np.arange(steps.shape[0]), np.diff(steps.indptr))


def _alike(old: Factored, steps: Any, discount: float) -> bool:
    return old.discount == discount and all(
        map(np.array_equal, (old.steps.indptr, old.steps.indices), (steps.indptr, steps.indices))
    )


def _mended(old: Factored, steps: Any, changed: Ints) -> Solver:
    columns, position = np.unique(steps.indices[changed], return_inverse=True)
    update = np.zeros((steps.shape[0], len(columns)))
    np.add.at(update, (_owners(steps)[changed], position), (old.steps.data - steps.data)[changed])
    spread = old.lu.solve(update)
    inverse = np.linalg.pinv(np.eye(len(columns)) + spread[columns])

    def solver(cumulant: Floats) -> Floats:
        plain = old.lu.solve(cumulant)
        return np.asarray(plain - spread @ (inverse @ plain[columns]))

    return solver


def _leaking(steps: Any) -> Any:
    """Without a discount, a class of states that is never left would make the system singular. It sums nothing."""
    graph, state = steps.copy(), _owners(steps)
    graph.sum_duplicates()  # on which SciPy's search for components can loop for ever
    graph.eliminate_zeros()
    count, label = csgraph.connected_components(graph, connection="strong")
    left = marked(label[state[(label[state] != label[steps.indices]) | (steps.data == 0)]], count)
    return sp.csr_array((steps.data * left[label[state]], steps.indices, steps.indptr), steps.shape)


def _shallow(matrix: Any) -> bool:
    """Whether all states lie a few steps apart, leaving out those that only absorb."""
    moving = np.flatnonzero(np.diff(matrix.indptr) > 1)
    if not len(moving):
        return False
    order, before = csgraph.breadth_first_order(matrix[moving][:, moving], len(moving) // 2, directed=False)
    state = order[-1]
    return any((state := before[state]) < 0 for _ in range(SHALLOW))


def _krylov(matrix: Any, residual: Floats) -> Floats:
    return np.asarray(linalg.gmres(matrix, residual, rtol=1e-6, restart=80, maxiter=1)[0])
