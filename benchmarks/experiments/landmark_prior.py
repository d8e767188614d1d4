"""How many candidates does it take to find a landmark bound within 1% of the best?"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from reasoner import Reasoner
from reasoner.pirel.waypoints import Waypoints

from ..worlds import grid, maze, rooms
from .harness import Row, mean, over_seeds, ratio

WORLDS = {
    "rooms": lambda seed: grid(rooms(seed, 6, 9), slip=0.2),
    "mazes": lambda seed: grid(maze(seed, 36), slip=0.2),
}


def trial(kind: str, seed: int) -> tuple[float, ...]:
    """The candidates and the seconds that each prior takes, from a random state, and the share of good ones."""
    world, rng = WORLDS[kind](seed), np.random.default_rng(seed)
    state = int(rng.choice(np.flatnonzero(~world.ended)))
    # Neighbours explain nothing, and the goal itself is always tight.
    near = [state, *world.next_state[world.outcome_state == state], *np.flatnonzero(world.ended)]
    allowed = np.setdiff1d(np.arange(len(world.states)), near)

    def search(prior: str) -> tuple[int, float]:
        reasoner, start = Reasoner(world), time.perf_counter()
        order = rng.permutation(allowed)
        if prior == "posterior":
            order = allowed[
                np.argsort(-Waypoints(reasoner.source.model).visits(state, None)[allowed], kind="stable")
            ]
        # No bound exceeds V, so one within 1% of V is within 1% of the best.
        enough = 0.99 * reasoner.eval(f"V({state})").value
        bounds = (reasoner.eval(f"vdist({state}, {l}) + Gamma({state}, {l}) * V({l})").value for l in order)
        tried = next((count for count, bound in enumerate(bounds, 1) if bound >= enough), len(order))
        return tried, time.perf_counter() - start

    return *search("posterior"), *np.mean([search("uniform") for _ in range(3)], axis=0), len(world.states)


def run(seeds: range) -> Iterator[Row]:
    for kind in WORLDS:
        ours, our_time, uniform, their_time, states = np.transpose(over_seeds(partial(trial, kind), seeds))
        yield Row(
            f"Landmark candidates, {kind} of {states[0]:,.0f} states",
            "20x fewer",
            f"{ratio(uniform, ours)} fewer: {mean(ours)[0]:.3g} against {mean(uniform)[0]:.3g}; "
            f"{ratio(their_time, our_time)} less time",
        )
