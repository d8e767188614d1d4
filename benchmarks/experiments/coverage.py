"""Do 95% intervals hold the truth, from little data to much, without being needlessly wide?"""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from importlib.metadata import entry_points

import numpy as np

from reasoner import Reasoner, World, shipped_rules
from reasoner.sources.live import LiveWorld
from reasoner.world.experience import Transitions

from ..worlds import torus
from .harness import Row, band, mean, over_seeds, plot

VISITS = (1, 3, 5, 10, 30, 100, 300)
TARGETS = {"counts": 92, "horde": 90}
PRIMITIVES = ("V", "Gamma", "vdist")


@cache
def truths() -> dict[str, tuple[Reasoner, int]]:
    """Each world, with the goal that Gamma and vdist are asked about."""
    return {
        "FrozenLake8x8": (Reasoner("FrozenLake8x8-v1"), 63),
        "CliffWalkingSlippery": (Reasoner("CliffWalkingSlippery-v1"), 47),
        "an 8x8 torus": (Reasoner(torus(0, side=8, rewarding=3), gamma=0.95), 27),
    }


def sampled(world: World, visits: int, seed: int) -> Transitions:
    """So many steps from every reachable pair, in random order."""
    live = LiveWorld(world, seed)
    pairs = np.flatnonzero(world.live[world.pair_state])
    pairs = np.random.default_rng(seed).permutation(np.repeat(pairs, visits))
    states, actions = world.pair_state[pairs], world.pair_action[pairs]
    successor, reward, ends, _ = zip(*map(live.step, states.tolist(), actions.tolist()), strict=True)
    return Transitions.of(states, actions, reward, successor, ends)


def trial(agent: str, world: str, visits: int, seed: int) -> np.ndarray:
    """Whether it is covered, the error and the width, for each primitive and each reachable pair."""
    truth, goal = truths()[world]
    kind = entry_points(group="reasoner.agents")[agent].load()
    learner = kind(LiveWorld(truth.world, seed).experience(), shipped_rules(), truth.gamma, seed)
    learner.learn(sampled(truth.world, visits, seed))
    source = Reasoner(learner).source
    states = np.flatnonzero(truth.world.live)
    found = []
    for name in PRIMITIVES:
        primitive = next(s.primitive for s in truth.rules.signatures.values() if s.name == name)
        (true, _, _), (value, low, high) = (
            np.array(each.general_values(primitive, (goal,) * (name != "V"), True))[
                :, np.isin(each.world.pair_state, states)
            ]
            for each in (truth.source, source)
        )
        found.append([(low - 1e-9 <= true) & (true <= high + 1e-9), value - true, high - low])
    return np.moveaxis(found, 1, 0)


def summary(agent: str, world: str, seeds: Iterable[int]) -> tuple[np.ndarray, np.ndarray]:
    """Coverage by seed, visits and primitive; and the median width over the span of 95% of the errors."""
    results = [over_seeds(partial(trial, agent, world, visits), seeds) for visits in VISITS]
    covered, error, width = np.transpose(results, (2, 1, 0, 3, 4))
    span = np.diff(np.quantile(error, [0.025, 0.975], axis=(0, 3)), axis=0)[0]
    return covered.mean(axis=3), np.median(width, axis=(0, 3)) / span


def run(seeds: range) -> Iterator[Row]:
    with plot("coverage", len(TARGETS)) as panels:
        for axes, (agent, target) in zip(panels, TARGETS.items(), strict=True):
            for world in truths():
                coverage, widths = summary(agent, world, seeds)
                band(axes, VISITS, 100 * coverage.mean(axis=2), world)
                middle, margin = mean(100 * coverage)
                worst = np.unravel_index(middle.argmin(), middle.shape)
                yield Row(
                    f"Coverage, `{agent}`, {world}",
                    f"{target}%, within 3x the span",
                    f"{middle.mean():.1f}% overall; at worst {middle[worst]:.1f}% ± {margin[worst]:.1f} "
                    f"({PRIMITIVES[worst[1]]}, {VISITS[worst[0]]} visits); "
                    f"from 3 visits at worst {middle[1:].min():.1f}%; "
                    f"width at most {widths[VISITS.index(10) :].max():.1f}x",
                )
            axes.axhline(target, color="grey", linestyle=":")
            axes.set(xscale="log", xlabel="visits to each pair", ylabel="coverage (%)", title=agent)
