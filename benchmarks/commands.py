"""Whole processes, beside importing the libraries that they stand on; and a further question, in process."""

import os
import statistics
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from time import process_time

import gymnasium
import numpy as np

from reasoner import Reasoner

from .timing import IMPORTS, REASONER, process, report, seconds

WHY = ("why", "Taxi-v4", "--state", "252")
FORMULAS = {
    "proved": "V(s) >= maxsr(s, s) * vdist(s, s)",
    "refuted and repaired": "Gamma(s, g) >= xdist(s, x, g) * Gamma(x, g)",
    "tested": "xdist(s, s, l) >= xdist(l, s, l) * xdist(l, l, s)",
}


def hundred_rules() -> str:
    """Variations on the landmark bounds, true and false."""
    shapes = [
        "V(s) {} vdist({}) + Gamma({}) * V(l)",
        "Gamma(s, g) {} Gamma({}) * Gamma({})",
        "maxsr(s, g) {} Gamma({}) * maxsr({})",
        "xdist(s, l, g) {} maxsr({}) - Gamma(s, g) * maxsr({})",
    ]
    filled = product([">=", "<="], ["s, l", "l, s", "l, g", "s, g"], ["s, l", "l, g", "g, l", "g, g"], shapes)
    return "\n".join([shape.format(*parts) for *parts, shape in filled][:100])


def first_run() -> None:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty, "REASONER_CACHE": empty}
        subprocess.run([REASONER, *WHY], env=environment, capture_output=True, check=True)


def further_why() -> None:
    """Each state once, in a random order. The first few also solve for their landmarks."""
    taxi, env = Reasoner("Taxi-v4"), gymnasium.make("Taxi-v4", max_episode_steps=10**9)
    taxi.why(252)
    env.reset(seed=0)

    def drive() -> None:  # without a pickup, so that no episode ends
        for step in range(200):
            env.step(step % 4)

    states = np.flatnonzero(taxi.world.live)
    times, steps = [], []
    for state in np.random.default_rng(0).permutation(states[states != 252]):
        start = process_time()
        taxi.why(state)
        times.append(process_time() - start)
        steps.append(seconds(drive, repeats=1) / 200)
    for which, taken in [("the median", times), ("the median of the first dozen", times[:12])]:
        work = f"A further `why` on Taxi, in process, {which}"
        report(work, statistics.median(taken), "`env.step`", statistics.median(steps), "at most 500x")


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    imports = process(*IMPORTS)

    def row(work: str, target: str, *arguments: str, repeats: int = 5) -> None:
        report(
            work, process(REASONER, *arguments, repeats=repeats), "the imports", imports, f"at most {target}"
        )

    row("`why Taxi-v4`", "2x", *WHY)
    report("`why Taxi-v4`, the first run ever", seconds(first_run, 2), "the imports", imports, "at most 20x")
    further_why()
    row("`--help`", "0.5x", "--help")
    for verdict, formula in FORMULAS.items():
        row(f"`validate`, one formula, {verdict}", "3x", "validate", formula)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "hundred.rules")).write_text(hundred_rules())
        row("`validate`, a file of 100", "20x", "validate", str(path), repeats=2)
