"""The Horde's updates beside the same updates in NumPy, and its live learning beside bettermdptools."""

from contextlib import redirect_stderr
from importlib.util import find_spec
from io import StringIO

import gymnasium as gym
import numpy as np

from reasoner import train
from reasoner.sources.live import LiveWorld
from reasoner.world.experience import Transitions

from .timing import report, seconds
from .wandering import GAMMA, STEPS, fed, wander
from .worlds import torus

EPISODES = 600  # of Taxi, which come to about 100,000 steps


def in_numpy(steps: Transitions, alpha: np.ndarray, states: int, actions: int) -> np.ndarray:
    """Gamma and vdist by state, action and goal: one vectorised update of all the goals per step.

    The arithmetic is in the Horde's order, since rounding decides ties and with them what vdist follows.
    """
    tables = np.zeros((states, actions, 2, states), np.float32)
    goals, gamma, untried = (
        np.arange(states),
        np.float32(GAMMA),
        np.full((states, actions, 1), -1, np.float32),
    )
    columns = steps.state, steps.action, steps.reward, steps.next_state
    for s, a, reward, t, size in zip(*(c.tolist() for c in columns), alpha.astype(np.float32), strict=True):
        greedy = (tables[t, :, 0] + untried[t]).argmax(axis=0)
        target = gamma * tables[t, greedy, :, goals].T
        target[:, t] = gamma, 0
        target[1] += reward
        tables[s, a] = (1 - size) * tables[s, a] + size * target
        untried[s, a] = 0
    return tables


def one_task() -> int:
    """Q-learning with bettermdptools' defaults. Returns the steps that it took."""
    from bettermdptools.algorithms.rl import RL

    learner, steps = RL(gym.make("Taxi-v4")), []
    learner.callbacks.on_env_step = steps.append
    np.random.seed(0)
    with redirect_stderr(StringIO()):
        learner.q_learning(n_episodes=EPISODES, seed=0)
    return len(steps)


def main() -> None:
    world = torus(0)
    steps, pair = wander(LiveWorld(world, 0), STEPS, 0), ["Gamma", "vdist"]
    horde = fed(world, steps, primitives=pair)
    alpha = horde.log()[1]
    np.testing.assert_allclose(horde.families[0].q, in_numpy(steps, alpha, 625, 4), atol=1e-5)
    ours = seconds(lambda: fed(world, steps, primitives=pair))
    theirs = seconds(lambda: in_numpy(steps, alpha, 625, 4), 1)
    report(
        "Horde, `Gamma` and `vdist`, 625 goals", ours, "NumPy, one update a step", theirs, "20x", faster=True
    )

    work = "Horde, live, all of Taxi's goals"
    if not find_spec("bettermdptools"):
        print(f"| {work} | skipped: pip install --no-deps bettermdptools tqdm | | | |")
        return
    count = one_task()
    ours, theirs = seconds(lambda: train("Taxi-v4", "horde", steps=count), 3), seconds(one_task, 3)
    report(work, ours, "`bettermdptools`, one task", theirs, "2x", faster=True)
