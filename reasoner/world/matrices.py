"""Worlds from transition matrices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import limits
from ..errors import InputError
from .arrays import Floats, Ints, marked
from .compiled import compiled
from .listing import SUM_TOLERANCE, Listing, assemble, checked_start
from .model import World
from .names import Names
from .table import start_distribution

SOURCE = "the given arrays"


def from_matrices(P: Any, R: Any, start: Any) -> World:
    P = _square(P, "P")
    return _if_clean(P, R, start) or from_listing(*listed(P, R), start, SOURCE)


def _if_clean(P: list[Any], R: Any, start: Any) -> World | None:
    """Matrices with nothing to drop, merge or refuse need only have their rows dealt out, state by state."""
    S, A, size = P[0].shape[0], len(P), sum(matrix.nnz for matrix in P)
    if not (isinstance(R, np.ndarray) and R.shape == (S, A) and R.dtype.kind in "iuf"):
        return None
    first = np.zeros(S * A + 1, np.int64)
    for action, matrix in enumerate(P):
        np.subtract(matrix.indptr[1:], matrix.indptr[:-1], out=first[1 + action :: A])
    outcomes, rewards = (
        (np.empty(size), np.empty(size, np.int64), np.empty(size)),
        np.ascontiguousarray(R, float),
    )
    first = np.cumsum(first, out=first)
    if not all(_deal(p.indptr, p.indices, p.data, rewards, a, first, *outcomes) for a, p in enumerate(P)):
        return None
    states = Names("state", range(S))
    pairs = np.repeat(np.arange(S), A), np.tile(np.arange(A), S)
    return World(
        *pairs,
        first,
        *outcomes,
        checked_start(_start(start, states)),
        np.arange(S),
        states,
        Names("action", range(A)),
        SOURCE,
    )


@compiled
def _deal(
    first_entry: Ints,
    column: Ints,
    entry: Floats,
    R: Floats,
    action: int,
    first: Ints,
    probability: Floats,
    successor: Ints,
    reward: Floats,
) -> bool:
    clean = True
    for s in range(len(R)):
        total, pay, to = 0.0, R[s, action], np.uint64(first[s * R.shape[1] + action])
        for i in range(np.uint64(first_entry[s]), np.uint64(first_entry[s + 1])):
            probability[to], successor[to], reward[to] = entry[i], column[i], pay
            total, to, clean = (
                total + entry[i],
                to + np.uint64(1),
                clean & (entry[i] > 0) & (np.uint64(column[i]) < len(R)),
            )
        if abs(total - 1) > 1e-15:
            probability[first[s * R.shape[1] + action] : np.int64(to)] /= total
        clean &= (abs(total - 1) <= SUM_TOLERANCE) & (abs(pay) <= limits.REWARD)
    return clean


def _start(start: Any, states: Names) -> Floats:
    """By default an episode starts anywhere."""
    return np.full(len(states), 1 / len(states)) if start is None else start_distribution(start, states)


def from_listing(listing: Listing, shape: tuple[int, int], start: Any, source: str) -> World:
    """With states and actions numbered from 0."""
    S, A = shape
    states = Names("state", range(S))
    return assemble(listing, _start(start, states), states, Names("action", range(A)), source)


def listed(P: Any, R: Any) -> tuple[Listing, tuple[int, int]]:
    """The outcomes, none of which ends, with the numbers of states and actions."""
    matrices = _square(P, "P")
    S, A = matrices[0].shape[0], len(matrices)
    entries = [matrix.tocoo() for matrix in matrices]
    state = np.concatenate([entry.row for entry in entries], dtype=np.int64)
    successor = np.concatenate([entry.col for entry in entries], dtype=np.int64)
    action = np.repeat(np.arange(A), [entry.nnz for entry in entries])
    if not (found := marked(state * A + action, S * A)).all():
        s, a = divmod(int(found.argmin()), A)
        raise InputError(f"In state {s} under action {a}, the probabilities sum to 0, not 1.")
    listing = Listing(
        state=state,
        action=action,
        probability=np.concatenate([entry.data for entry in entries]),
        next_state=successor,
        reward=_rewards(R, S, A, state, action, successor),
        ends=np.zeros(len(state), bool),
    )
    return listing, (S, A)


def _square(given: Any, name: str) -> list[Any]:
    expected = f"{name} must hold one (S, S) matrix of numbers per action"
    try:
        matrices = [
            m if getattr(m, "format", "") == "csr" and m.dtype == float else sp.csr_array(m, dtype=float)
            for m in given
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}.") from error
    shapes = sorted({matrix.shape for matrix in matrices})
    if len(shapes) != 1 or shapes[0] != (shapes[0][0],) * 2 or not shapes[0][0]:
        swapped = len(shapes) == 1 and shapes[0][1:] == (len(matrices),)
        hint = f" If it is (S, A, S), pass {name}.transpose(1, 0, 2)." if swapped else ""
        raise InputError(f"{expected}, but it holds {len(matrices)} of shape {shapes}.{hint}")
    return matrices


def _rewards(R: Any, S: int, A: int, state: Ints, action: Ints, successor: Ints) -> Floats:
    if isinstance(R, list | tuple) and len(R) == A and all(sp.issparse(r) and r.shape == (S, S) for r in R):
        return np.asarray(sp.vstack(_square(R, "R"), format="csr")[action * S + state, successor])
    try:
        rewards = np.asarray(R.toarray() if sp.issparse(R) else R, float)
    except (TypeError, ValueError) as error:
        raise InputError("R must be an array of numbers.") from error
    layouts = {(S, A): (state, action), (S,): (state,), (A, S, S): (action, state, successor)}
    if rewards.shape not in layouts:
        raise InputError(f"R has shape {rewards.shape}, but P calls for {' or '.join(map(str, layouts))}.")
    return np.asarray(rewards[layouts[rewards.shape]])
