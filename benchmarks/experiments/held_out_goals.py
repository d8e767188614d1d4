"""The error of a uvfa's Gamma(s, g) at goals that it was never trained on, with the rules as a loss or not."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from reasoner import Reasoner, Rulebook, shipped_rules, train
from reasoner.language.nodes import Call
from reasoner.language.rules import BUILT_IN
from reasoner.world.arrays import Floats

from ..worlds import torus
from .harness import Row, mean, over_seeds, plot, ratio

SIDE, HELD, STEPS, UPDATES, GAMMA = 5, 5, 10_000, 800, 0.9
TABLE_1 = "Gamma", "vdist", "xdist", "maxsr", "V", "Q"


class Setting(NamedTuple):
    directions: int
    plain_rate: float  # each side has the learning rate that was best for it, from 0.001 to 0.01
    rate: float
    consistency: float


SETTINGS = {
    "two directions": Setting(2, 0.01, 0.001, 3),
    "four directions": Setting(4, 0.003, 0.001, 1),
}


def table_1() -> Rulebook:
    """The paper's five primitives, and every shipped rule that needs no others."""
    book = shipped_rules()
    kept = {name: s for name, s in book.signatures.items() if name in BUILT_IN or s.name in TABLE_1}
    rules = {
        name: rule
        for name, rule in book.rules.items()
        if all(
            (node.name, len(node.variables)) in kept
            for node in book.expanded(rule.claim, rule.guard)
            if type(node) is Call
        )
    }
    return Rulebook(kept, rules)


def trial(setting: Setting, seed: int) -> Floats:
    """Mean absolute errors, as [without or with the rules, Gamma or vdist, held-out or trained goals]."""
    world, book = torus(seed, side=SIDE, directions=setting.directions, rewarding=2), table_1()
    held = np.random.default_rng([seed, 1]).permutation(SIDE**2) < HELD
    goals, truth = np.flatnonzero(held).tolist(), Reasoner(world, gamma=GAMMA)
    shared: dict[str, Any] = {"held_out_goals": goals, "members": 1, "replay": 0}

    def errors(**options: Any) -> list[Any]:
        agent = train(world, "uvfa", steps=STEPS, seed=seed, gamma=GAMMA, rules=book, **shared, **options)
        agent.practise(UPDATES)
        tables = (abs(Reasoner(agent).table(name) - truth.table(name)) for name in ("Gamma", "vdist"))
        return [(table[:, held].mean(), table[:, ~held].mean()) for table in tables]

    plain = errors(rate=setting.plain_rate, consistency=0)
    return np.array([plain, errors(rate=setting.rate, consistency=setting.consistency)])


def run(seeds: Sequence[int]) -> Iterator[Row]:
    errors = {name: np.array(over_seeds(partial(trial, each), seeds)) for name, each in SETTINGS.items()}
    with plot("held_out_goals", 2) as panels:
        for goals, axes in enumerate(panels):
            for side, label in enumerate(["without the rules", "with the rules"]):
                middle, width = mean(np.array([each[:, side, 0, goals] for each in errors.values()]).T)
                axes.bar(np.arange(len(errors)) + 0.4 * side - 0.2, middle, 0.4, yerr=width, label=label)
            axes.set_xticks(range(len(errors)), list(errors))
            axes.margins(y=0.25)
            axes.set(ylabel="error of Gamma", title=["held-out goals", "trained goals"][goals])
    for name, measured in errors.items():
        for i, primitive in enumerate(["Gamma", "vdist"]):
            without, ours = measured[:, :, i, 0].T
            yield Row(
                f"`uvfa` error of {primitive} on held-out goals, {name}: with the consistency loss against without",
                "shown beside" if i else "half",
                f"{ratio(ours, without)}: {ours.mean():.3f} against {without.mean():.3f}",
            )
