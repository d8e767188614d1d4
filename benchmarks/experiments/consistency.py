"""Steps until V's error falls to a given level, with consistency learning and without."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reasoner import Reasoner
from reasoner.sources.live import LiveWorld

from ..wandering import GAMMA, between, fed, values, wander
from ..worlds import torus
from .harness import TUNING_SEEDS, Row, band, over_seeds, plot, ratio

EVERY = 10_000
MARKS = np.arange(0, 120_001, EVERY)
LEVELS = 20, 10  # root mean square errors, as percentages of the mean V
PATIENCES = {False: (16, 20, 24, 32, 64, 256), True: (3, 4, 6, 8, 16, 32)}  # by whether it uses the rules


def curve(directions: int, rules: bool, patience: float, seed: int, until: float) -> np.ndarray:
    """The error at each mark, until it is that low."""
    world = torus(seed, directions=directions)
    truth, steps = Reasoner(world, gamma=GAMMA).table("V"), wander(LiveWorld(world, seed), MARKS[-1], seed)
    primitives = ["V", "Gamma", "vdist"] if rules else ["V"]  # without the rules, no other bears on V
    horde = fed(
        world, between(steps, 0, 0), patience=patience, consistency=EVERY * rules, primitives=primitives
    )
    errors = []
    for mark in MARKS:
        horde.learn(between(steps, horde.experience.steps, mark))
        errors.append(100 * np.sqrt(np.mean((values(horde) - truth) ** 2)) / truth.mean())
        if errors[-1] <= until:
            break
    return np.array(errors)


def needed(errors: np.ndarray, level: float) -> float:
    """The steps to the first crossing, or all of them if there is none."""
    if errors.min() > level:
        return float(MARKS[-1])
    after = int((errors <= level).argmax())
    return float(np.interp(level, errors[[after, after - 1]], MARKS[[after, after - 1]]))


def tuned(directions: int, rules: bool, level: float) -> float:
    """The patience that is quickest to this level, on the tuning seeds."""

    def steps(patience: float) -> float:
        return sum(needed(curve(directions, rules, patience, seed, level), level) for seed in TUNING_SEEDS)

    return min(PATIENCES[rules], key=steps)


def run(seeds: Sequence[int]) -> Iterator[Row]:
    with plot("consistency", 2) as panels:
        for axes, directions in zip(panels, (2, 4), strict=True):
            for level in LEVELS:
                steps, details = [], []
                for rules, name in [(True, "with"), (False, "without")]:
                    patience, drawn = tuned(directions, rules, level), level == LEVELS[-1]
                    curves = over_seeds(
                        partial(curve, directions, rules, patience, until=0 if drawn else level), seeds
                    )
                    steps.append([needed(errors, level) for errors in curves])
                    details.append(
                        f"{np.mean(steps[-1]):,.0f} {name} (patience {patience}, "
                        f"{steps[-1].count(MARKS[-1])} seeds never)"
                    )
                    if drawn:
                        band(axes, MARKS / 1000, curves, f"{name} consistency")
                yield Row(
                    f"Steps to an error of {level}%, {directions} directions, with consistency against without",
                    "half",
                    f"{ratio(*steps)}: {', '.join(details)}",
                )
                axes.axhline(level, color="grey", linestyle=":")
            axes.set(xlabel="thousands of steps", ylabel="error of V (% of its mean)", ylim=(0, 60))
            axes.set_title(f"{directions} directions")
