"""Array types, and the operations on grouped arrays that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def offsets(owner: Ints, groups: int) -> Ints:
    """Where each group starts among items sorted by owner, with the item count last."""
    first = np.zeros(groups + 1, np.int64)
    np.cumsum(np.bincount(owner, minlength=groups), out=first[1:])
    return first


def totals(owner: Ints, amounts: Floats, groups: int) -> Floats:
    """The sum of each group's amounts."""
    return np.bincount(owner, amounts, groups).astype(np.float64, copy=False)


def marked(indices: Ints | list[int], size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


def reached(tails: Ints, heads: Ints, origins: Mask) -> Mask:
    """The nodes that the edges tail -> head lead to from the origins, the origins included."""
    from .traversal import spread  # Numba is slow to import, and validation needs this module without it

    # Copies of one type, since each other type, read-only ones included, would be compiled for anew.
    tails, heads, seen = np.array(tails, np.int64), np.array(heads, np.int64), np.array(origins, bool)
    spread(offsets(tails, len(seen)), tails, heads, seen)
    return seen
