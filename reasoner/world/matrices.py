"""Worlds from transition matrices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..errors import InputError
from .arrays import Floats, Ints, marked
from .listing import Listing, assemble
from .model import World
from .names import Names
from .table import start_distribution


def from_matrices(P: Any, R: Any, start: Any) -> World:
    return from_listing(*listed(P, R), start, "the given arrays")


def from_listing(listing: Listing, shape: tuple[int, int], start: Any, source: str) -> World:
    """With states and actions numbered from 0. By default an episode starts anywhere."""
    S, A = shape
    states = Names("state", range(S))
    distribution = np.full(S, 1 / S) if start is None else start_distribution(start, states)
    return assemble(listing, distribution, states, Names("action", range(A)), source)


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
        matrices = [sp.csr_array(matrix, dtype=float) for matrix in given]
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
