"""The Horde's updates, beside the same updates in NumPy and beside the environment's own steps."""

import gymnasium as gym
import numpy as np

from reasoner import shipped_rules
from reasoner.agents.horde import Horde
from reasoner.sources.live import Live, LiveEnvironment, LiveWorld
from reasoner.world.experience import Transitions

from .timing import report, seconds
from .wandering import wander
from .worlds import torus

GAMMA, STEPS = 0.95, 50_000


def in_numpy(steps: Transitions, alpha: np.ndarray, states: int, actions: int) -> np.ndarray:
    """Gamma and vdist by state, action and goal: one vectorised update of all the goals per step."""
    tables = np.zeros((2, states, actions, states), np.float32)
    (Gamma, vdist), goals = tables, np.arange(states)
    rows = zip(
        *(c.tolist() for c in (steps.state, steps.action, steps.reward, steps.next_state, alpha)), strict=True
    )
    for s, a, reward, t, size in rows:
        greedy = Gamma[t].argmax(axis=0)
        nearness, worth = Gamma[t, greedy, goals], vdist[t, greedy, goals]
        nearness[t], worth[t] = 1, 0
        Gamma[s, a] += size * (GAMMA * nearness - Gamma[s, a])
        vdist[s, a] += size * (reward + GAMMA * worth - vdist[s, a])
    return tables


def main() -> None:
    book = shipped_rules()

    def learned(live: Live, steps: Transitions, primitives: list[str] | None = None) -> Horde:
        horde = Horde(live.experience(), book, GAMMA, 0, primitives=primitives)
        horde.learn(steps)
        return horde

    live = LiveWorld(torus(0), 0)
    steps, pair = wander(live, STEPS, 0), ["Gamma", "vdist"]
    alpha = learned(live, steps, pair).log()[1]
    ours, theirs = (
        seconds(lambda: learned(live, steps, pair)),
        seconds(lambda: in_numpy(steps, alpha, 625, 4), 2),
    )
    report(
        "Horde, `Gamma` and `vdist`, 625 goals", ours, "NumPy, one update a step", theirs, "20x", faster=True
    )

    taxi = LiveEnvironment(gym.make("Taxi-v4"), 0)
    ours = seconds(lambda: learned(taxi, wander(taxi, STEPS, 0)), 3)
    theirs = seconds(lambda: wander(taxi, STEPS, 0), 3)
    report("Horde, live, all of Taxi's goals", ours, "the steps alone", theirs, "little more")
