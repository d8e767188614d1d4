"""Graph search, compiled: importing SciPy's would slow every command's start."""

from .arrays import Ints, Mask
from .compiled import compiled


@compiled
def spread(first: Ints, tails: Ints, heads: Ints, seen: Mask) -> None:
    """Mark every node that the edges lead to from a marked one. `first` holds the offsets of the tails."""
    successors, free = heads.copy(), first.copy()
    for edge in range(len(tails)):
        successors[free[tails[edge]]] = heads[edge]
        free[tails[edge]] += 1
    queue, size, done = first.copy(), 0, 0
    for node in range(len(seen)):
        if seen[node]:
            queue[size], size = node, size + 1
    while done < size:
        node, done = queue[done], done + 1
        for edge in range(first[node], first[node + 1]):
            successor = successors[edge]
            if not seen[successor]:
                seen[successor], queue[size], size = True, successor, size + 1
