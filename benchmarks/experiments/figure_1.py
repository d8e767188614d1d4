"""The paper's Figure 1, right: the error of a learned landmark bound, by how far off the landmark is."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from reasoner import Reasoner
from reasoner.sources.live import LiveWorld

from ..wandering import GAMMA, STEPS, fed, values, wander
from ..worlds import torus
from .harness import Row, band, over_seeds, plot, ratio

SIDE, TIGHT = 25, 0.9
EDGES = np.array([1, 2, 4, 7, 11, 16, 22, 30])  # the least distance in each bin
PATIENCES = 16, 4  # the default, and one whose values lag
CASES = "V(l) learned", "V(l) known"


def trial(seed: int) -> np.ndarray:
    """By patience, case and distance: the mean squared percentage error of the bounds within 10% of V."""
    world = torus(seed, side=SIDE, directions=2)
    truth = Reasoner(world, gamma=GAMMA)
    V = truth.table("V")
    bound = truth.table("vdist") + truth.table("Gamma") * V

    steps, (s, landmark) = wander(LiveWorld(world, seed), STEPS, seed), np.indices(bound.shape)
    distance = (landmark // SIDE - s // SIDE) % SIDE + (landmark - s) % SIDE
    chosen = (bound >= TIGHT * V[:, None]) & (distance > 0)
    bins = np.digitize(distance[chosen], EDGES) - 1

    def errors(patience: float) -> list[np.ndarray]:
        horde = fed(world, steps, primitives=["V", "Gamma", "vdist"], patience=patience)
        family = horde.family_of("Gamma")
        Gamma, vdist = (family.q[s, family.greedy(s, landmark), i, landmark] for i in range(2))
        misses = (100 * ((vdist + Gamma * onward) / bound - 1)[chosen] for onward in (values(horde), V))
        return [np.bincount(bins, miss**2) / np.bincount(bins) for miss in misses]

    return np.array([errors(patience) for patience in PATIENCES])


def run(seeds: Sequence[int]) -> Iterator[Row]:
    results = np.array(over_seeds(trial, seeds))
    with plot("figure_1", len(PATIENCES)) as panels:
        for (i, patience), (j, case) in product(enumerate(PATIENCES), enumerate(CASES)):
            errors = results[:, i, j]
            band(panels[i], (EDGES + np.append(EDGES[1:] - 1, 2 * SIDE - 2)) / 2, errors, case)
            panels[i].set(xlabel="moves to the landmark", ylabel="mean squared percentage error")
            panels[i].set(yscale="log", title=f"patience {patience}")
            best = errors.mean(axis=0).argmin()
            nearest, farthest = (ratio(errors[:, end], errors[:, best]) for end in (0, -1))
            yield Row(
                f"Figure 1, patience {patience}, {case}",
                "error by distance",
                f"least ({errors[:, best].mean():.0f}) in the bin from {EDGES[best]} moves; "
                f"the nearest have {nearest} of that, and the farthest {farthest}",
            )
