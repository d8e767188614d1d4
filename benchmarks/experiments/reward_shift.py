"""Steps to act well again after the paying cells move. All learners see the same random walk.

The Horde and the successor features take each cell to pay what it last paid. Q-learning may carry on, or be
told of the shift and start afresh, whichever is better on the tuning seeds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, product

import numba
import numpy as np

from reasoner import Reasoner
from reasoner.agents.horde_shift import revalued
from reasoner.sources.live import LiveWorld
from reasoner.world.arrays import totals
from reasoner.world.experience import Transitions

from ..wandering import GAMMA, STEPS, between, fed, wander
from ..worlds import torus
from .harness import TUNING_SEEDS, Row, band, over_seeds, plot, ratio

MARKS = np.geomspace(250, 128_000, 19).round().astype(int)  # steps after the shift
RECOVERED = 0.9  # of the optimal value, averaged over the states
TASKS = 8  # earlier ones, for which the successor features have policies


class Shift:
    def __init__(self, directions: int, seed: int) -> None:
        worlds = [torus(seed + 10_000 * task, directions=directions) for task in range(TASKS + 1)]
        self.world = world = worlds[-1]
        self.pays = np.array([totals(w.next_state, w.reward, len(w.states)) > 0 for w in worlds]) * 1.0
        walk, shifted = (
            wander(LiveWorld(world, seed), STEPS + MARKS[-1], seed),
            np.arange(STEPS + MARKS[-1]) >= STEPS,
        )
        self.steps = replace(walk, reward=np.where(shifted, walk.reward, self.pays[-2][walk.next_state]))
        self.truth, self.shape = Reasoner(world, gamma=GAMMA), (len(world.states), directions)

    def stretches(self) -> Iterator[tuple[Transitions, np.ndarray]]:
        """The steps up to each mark, and what each cell has last paid by then."""
        paid, marks = np.zeros(self.shape[0]), [0, *(STEPS + MARKS)]
        for start, stop in pairwise(marks):
            steps = between(self.steps, start, stop)
            paid[steps.next_state] = steps.reward
            yield steps, paid

    def share(self, q: np.ndarray) -> float:
        """The true value of acting greedily, as a share of the best."""
        world, chosen = self.world, np.nan_to_num(q, nan=-np.inf).argmax(axis=1)
        chain = self.truth.source.equation(GAMMA).following(np.eye(self.shape[1])[chosen].ravel())
        value = chain.evaluate(world.expected(world.reward).reshape(self.shape)[np.arange(len(q)), chosen])
        return float(value.mean() / self.truth.table("V").mean())


Learner = Callable[[Shift], Iterator[np.ndarray]]  # its Q at each mark


def horde(shift: Shift, patience: float) -> Iterator[np.ndarray]:
    agent = fed(shift.world, between(shift.steps, 0, 0), patience=patience, primitives=["V"])
    for steps, paid in shift.stretches():
        agent.learn(steps)
        yield revalued(agent, {int(cell): paid[cell] for cell in np.flatnonzero(paid)})


@numba.njit
def _td(psi, visits, state, action, successor, features, tasks, patience):
    """psi[state, action, task, feature]. The last task follows GPI over all, and each other its own policy."""
    _, actions, count, width = psi.shape
    for s, a, t, feature in zip(state, action, successor, features):  # noqa: B905
        alpha = patience / (patience + visits[s, a])
        visits[s, a] += 1
        for k in range(count):
            best, chosen = -np.inf, 0
            for j in range(0 if k == count - 1 else k, k + 1):
                for b in range(actions):
                    value = 0.0
                    for x in range(width):
                        value += psi[t, b, j, x] * tasks[k, x]
                    if value > best:
                        best, chosen = value, b
            for x in range(width):
                psi[s, a, k, x] += alpha * (feature[x] + GAMMA * psi[t, chosen, k, x] - psi[s, a, k, x])


def q_learning(shift: Shift, patience: float, afresh: bool) -> Iterator[np.ndarray]:
    """Successor features of the one feature that is the reward."""
    q, visits = np.zeros((*shift.shape, 1, 1)), np.zeros(shift.shape)
    for start, stop in pairwise([0, STEPS, *(STEPS + MARKS)]):
        steps = between(shift.steps, start, stop)
        _td(
            q,
            visits,
            steps.state,
            steps.action,
            steps.next_state,
            steps.reward[:, None],
            np.ones((1, 1)),
            patience,
        )
        if start:
            yield q[:, :, 0, 0]
        else:  # either way, it is given a large step size again
            q, visits = q * (not afresh), 0 * visits


def successor_features(shift: Shift, patience: float) -> Iterator[np.ndarray]:
    """A feature for each cell. Those that never pay would change nothing, and are left out."""
    cells = np.flatnonzero(shift.pays.any(axis=0))
    tasks, visits = np.ascontiguousarray(shift.pays[:, cells]), np.zeros(shift.shape)
    psi, tasks[-1] = np.zeros((*shift.shape, *tasks.shape)), tasks[-2]
    for steps, paid in shift.stretches():
        features = steps.next_state[:, None] == cells
        _td(psi, visits, steps.state, steps.action, steps.next_state, features, tasks, patience)
        tasks[-1] = paid[cells]
        yield (psi @ tasks[-1]).max(axis=2)


PATIENCES = 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0
LEARNERS: dict[str, list[Learner]] = {
    "horde": [partial(horde, patience=p) for p in PATIENCES],
    "Q-learning": [partial(q_learning, patience=p, afresh=a) for p, a in product(PATIENCES, (False, True))],
    "successor features with GPI": [partial(successor_features, patience=p) for p in PATIENCES],
}


def curve(learner: Learner, shift: Shift, *, whole: bool = True) -> np.ndarray:
    shares = []
    for q in learner(shift):
        shares.append(shift.share(q))
        if shares[-1] >= RECOVERED and not whole:
            break
    return np.array(shares)


def needed(shares: np.ndarray) -> int:
    """The first mark at which it has recovered, or the last if it never does."""
    return int(MARKS[(shares >= RECOVERED).argmax() if shares.max() >= RECOVERED else -1])


def trial(learners: list[Learner], directions: int, seed: int) -> list[np.ndarray]:
    shift = Shift(directions, seed)
    return [curve(learner, shift) for learner in learners]


def run(seeds: Sequence[int]) -> Iterator[Row]:
    with plot("reward_shift", 2) as panels:
        for axes, directions in zip(panels, (2, 4), strict=True):
            practice = [Shift(directions, seed) for seed in TUNING_SEEDS]
            tuned = [
                min(
                    settings,
                    key=lambda learner: sum(needed(curve(learner, s, whole=False)) for s in practice),
                )
                for settings in LEARNERS.values()
            ]
            curves = np.array(over_seeds(partial(trial, tuned, directions), seeds))
            steps = np.apply_along_axis(needed, 2, curves).T
            for i, name in enumerate(LEARNERS):
                band(axes, MARKS, 100 * curves[:, i], name)
                if i:
                    yield Row(
                        f"Steps to recover from a reward shift, {directions} directions, against {name}",
                        "a tenth" if i == 1 else "shown beside",
                        f"{ratio(steps[0], steps[i])}: {steps[0].mean():,.0f} against {steps[i].mean():,.0f}; "
                        f"seeds that never do: {(curves[:, [0, i]].max(axis=2) < RECOVERED).sum(axis=0).tolist()}; "
                        f"settings: {tuned[0].keywords}, {tuned[i].keywords}",
                    )
            axes.axhline(100 * RECOVERED, color="grey", linestyle=":")
            axes.set(xscale="log", xlabel="steps after the shift", ylabel="% of the optimal value")
            axes.set_title(f"{directions} directions")
