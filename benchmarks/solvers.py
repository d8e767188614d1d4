"""From arrays to an answer, beside the fastest other solver. The answers must agree."""

from functools import partial

import numpy as np

from reasoner import Reasoner, World

from . import arrays, peers
from .timing import report, seconds


def table(name: str, P: list, R: np.ndarray, gamma: float) -> np.ndarray:
    return Reasoner(World.from_arrays(P, R), gamma=gamma).table(name)


def compare(work: str, ours: partial, rivals: dict[str, partial], target: str, repeats: int) -> None:
    for rival in rivals.values():
        np.testing.assert_allclose(ours(), rival(), atol=2e-6, rtol=0)
    times = {name: seconds(rival, repeats) for name, rival in rivals.items()}
    fastest = min(times, key=times.__getitem__)
    report(work, seconds(ours, repeats), fastest, times[fastest], target, faster=True)


def main() -> None:
    for name, (P, R) in {"Taxi": arrays.taxi(), "the torus": arrays.torus()}.items():
        storm = {"Storm": partial(peers.storm_gamma, P, 0.99)}
        compare(f"The `Gamma` table, {name}", partial(table, "Gamma", P, R, 0.99), storm, "20x", 7)
    large = arrays.lake(300)
    for name, world in {
        "lake of 100": arrays.lake(100),
        "lake of 300": large,
        "scattered": arrays.scattered(),
    }.items():
        for gamma in (0.95, 0.99):
            rivals = {
                "Storm": partial(peers.storm_values, *world, gamma),
                "QuantEcon": partial(peers.quantecon_values, *world, gamma),
            }
            compare(
                f"`V`, {name}, {gamma}",
                partial(table, "V", *world, gamma),
                rivals,
                "2x",
                3 if world is large else 11,
            )
    ours = seconds(lambda: Reasoner(World.from_arrays(*large, start=0)).why(0), 2)
    storm_time = seconds(partial(peers.storm_values, *large, 0.99), 2)
    report("The first `why`, lake of 300", ours, "Storm solving `V`", storm_time, "at most 5x")
