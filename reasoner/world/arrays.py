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
    from scipy.sparse import csgraph, csr_array

    # One search from an added root serves all origins.
    root, first = len(origins), np.flatnonzero(origins)
    edges = np.append(tails, np.full(len(first), root)), np.append(heads, first)
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(root + 1, root + 1))
    return marked(csgraph.breadth_first_order(graph, root, return_predecessors=False)[1:], root)
