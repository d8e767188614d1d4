"""One step of a message, in logarithms. Rescaling alone would lose a lone route among likelier failures."""

import numpy as np

from ..world.arrays import Floats, Ints
from ..world.compiled import compiled


@compiled
def log_totals(owner: Ints, terms: Floats, groups: int) -> Floats:
    """The logarithm of each group's sum, from the logarithms of its terms."""
    top, total = np.full(groups, -np.inf), np.zeros(groups)
    for i in range(len(terms)):
        top[owner[i]] = max(top[owner[i]], terms[i])
    for i in range(len(terms)):
        if terms[i] > top[owner[i]] - 45:  # anything smaller is lost in rounding
            total[owner[i]] += np.exp(terms[i] - top[owner[i]])
    for group in range(groups):
        if total[group] > 0:
            top[group] += np.log(total[group])
    return top
