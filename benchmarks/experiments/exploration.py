"""Steps until the greedy policy earns 95% of the optimal return, in a slippery maze with one reward."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from reasoner import World, shipped_rules, train
from reasoner.agents.exploration import directed
from reasoner.primitives.exact import ExactSource
from reasoner.primitives.learned import Agent
from reasoner.sources.live import Behaviour, LiveWorld

from ..worlds import grid, maze
from .harness import Row, mean, over_seeds, plot, ratio

SIDE, SLIP, GOOD, CAP = 7, 0.2, 0.95, 100_000
EPSILON = 0.05  # the best of 0.05, 0.1, 0.3, 0.6 and 1; none did as well with untried actions first


def greedy_actions(agent: Agent) -> np.ndarray:
    """Which actions the counted model ranks first, as [state, action]. With no data, all do."""
    S, A = len(agent.experience.states), len(agent.experience.actions)
    q = np.zeros((S, A))
    if agent.experience.steps:
        world = agent.experience.world()
        model = agent.source(world, agent.book, agent.gamma, None).model
        tried = ~world.untried & ~world.ended[world.pair_state]
        values = model.column(model.book.signatures["V", 1].primitive).q
        q[world.pair_state[tried], world.pair_action[tried]] = values[tried]
    return q == q.max(axis=1, keepdims=True)


def epsilon_greedy(agent: Agent) -> Behaviour:
    """Ties are broken at random, so that until a reward is seen it walks at random."""
    best, random = greedy_actions(agent), agent.random

    def act(state: int) -> int:
        options = np.flatnonzero(best[state] | (random.random() < EPSILON))
        return int(options[random.integers(len(options))])

    return act


def share_of_optimal(agent: Agent, truth: ExactSource) -> float:
    world, best = truth.world, greedy_actions(agent)
    policy = (best / best.sum(axis=1, keepdims=True))[world.pair_state, world.pair_action]
    rewards = np.bincount(world.pair_state, policy * world.expected(world.reward))
    earned = truth.equation(truth.gamma).following(policy).evaluate(rewards)
    return float(
        world.start @ earned / (world.start @ truth.column(truth.book.signatures["V", 1].primitive).v)
    )


def steps_needed(world: World, behaviour: Callable[[Agent], Behaviour], seed: int) -> int:
    """In the stretches that `train` uses, with the policy evaluated exactly after each."""
    live = LiveWorld(world, seed)
    agent = train(live, steps=0, seed=seed)
    truth = ExactSource(world, shipped_rules(), agent.gamma)
    while agent.experience.steps < CAP and share_of_optimal(agent, truth) < GOOD:
        agent.learn(live.run(behaviour(agent), max(100, agent.experience.steps // 20)))
    return agent.experience.steps


def trial(behaviour: Callable[[Agent], Behaviour], seed: int) -> int:
    return steps_needed(grid(maze(seed, SIDE), SLIP), behaviour, seed)


def run(seeds: Sequence[int]) -> Iterator[Row]:
    behaviours = {"directed": directed, "epsilon-greedy": epsilon_greedy, "default": Agent.behaviour}
    steps = {name: over_seeds(partial(trial, each), seeds) for name, each in behaviours.items()}
    with plot("exploration") as axes:
        for name, needed in steps.items():
            axes.ecdf(needed, label=name)
        axes.set(xscale="log", xlabel="steps", ylabel="share of mazes solved")
    for name, target in [("epsilon-greedy", "half"), ("default", "shown beside")]:
        ours, theirs = ("{:,.0f} ± {:,.0f}".format(*mean(steps[each])) for each in ("directed", name))
        yield Row(
            f"Steps to 95% of the optimal return, directed exploration against {name}",
            target,
            f"{ratio(steps['directed'], steps[name])}: {ours} against {theirs}",
        )
