"""Is anything in an accepted proof false? Random worlds, against the tests' naive solver."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from reasoner import Reasoner, World, train
from reasoner.reasoning.proof import Proof
from tests.naive import Naive, random_table

from .harness import Row, mean, over_seeds

WORLDS = {"exact": 500, "counts": 40, "horde": 10}  # for each seed
DISCOUNTS = 0.9, 0.5, 0.99, 0.9, 0.0, 0.7, 0.3, 0.95, 0.8
STEPS = 30, 300, 3_000
ROUNDING = 1e-8


class Truth(Naive):
    """The naive solver, taught the names that proofs give to events."""

    def weight(self, x: Any, successor: int, reward: float) -> float:
        """How much one outcome counts toward a goal or an event."""
        if not isinstance(x, str):
            return successor == x
        ends = not self.table[successor]
        return {
            "the end of the episode": ends,
            "ending with no reward": ends and reward == 0,
            "gains": max(reward, 0),
            "losses": max(-reward, 0),
        }.get(x, x == f"a {'reward' if reward > 0 else 'penalty'} of {abs(reward):.10g}")

    def outcomes(self) -> Iterator[tuple[int, int, float, int, float]]:
        for s, rows in self.table.items():
            for a, row in rows.items():
                yield from ((s, a, p, t, r) for p, t, r, _ in row)

    def arriving(self, *goals: Any) -> Any:
        P = np.zeros(self.P.shape)
        for s, a, p, t, r in self.outcomes():
            P[s, a, t] += p * all(self.weight(g, t, r) for g in goals)
        return P

    def counts(self, x: Any) -> Any:
        if not isinstance(x, str):
            return super().counts(x)
        amounts = np.zeros(self.R.shape)
        for s, a, p, t, r in self.outcomes():
            amounts[s, a] += p * self.weight(x, t, r)
        return amounts

    def value(self, name: str, *arguments: Any) -> Any:
        if name == "r":
            x = arguments[0]
            return next(r / w for *_, t, r in self.outcomes() if (w := self.weight(x, t, r)))
        if name == "passes":
            s, a, l, g = arguments
            visits = self.value("visits", s, a, l, g)  # 0 where no route goes on from l to g
            return visits and visits / self.value("visits", l, l, g)
        return super().value(name, *arguments)


def judged(proof: Proof, truth: Truth) -> Iterator[tuple[str, bool, object]]:
    """Each conclusion: its kind, whether it is true, and what it is about."""

    def within(term: Any, low: float, high: float) -> bool:
        true = truth.value(term.name, *term.arguments)
        slack = ROUNDING * (1 + abs(true))
        return (low, high) == (-np.inf, np.inf) or low - slack <= true <= high + slack

    for term in proof.claims:
        estimate = proof.estimate(term)
        if estimate.source == "exact" and estimate.value is None:
            yield "claim", np.isnan(truth.value(term.name, *term.arguments)), term
        elif estimate.source == "exact" or np.isfinite(truth.value(term.name, *term.arguments)):
            yield "claim", within(term, estimate.low, estimate.high), term
    for step in proof.steps:
        yield "step", within(step.claim, *step.interval), step
    asked = proof.question
    assert asked
    q = {a: truth.value(asked.term.name, asked.state, a) for a in truth.table[asked.state]}
    own = q.pop(asked.action)
    lead, slack = own - max(q.values(), default=-np.inf), ROUNDING * (1 + abs(own))
    if asked.verdict != "unsure":
        yield (
            "verdict",
            {"best": lead > 0, "worse": lead < 0, "tied": abs(lead) <= slack}[asked.verdict],
            asked,
        )


def conclusions(source: str, number: int) -> Iterator[tuple[str, bool, object]]:
    """Of one answer in one world. In every other world the agent is an outside policy."""
    random, gamma = np.random.default_rng([number, 1]), DISCOUNTS[number // 3 % len(DISCOUNTS)]
    table = random_table(number, deterministic=number % 5 == 0)
    used = sorted({a for rows in table.values() for a in rows})  # proofs give actions by position
    table = {s: {used.index(a): row for a, row in rows.items()} for s, rows in table.items()}
    if (
        source != "exact"
    ):  # a learner expects every action everywhere, so each gap is filled from another state
        rows = [row for rows in table.values() for row in rows.values()]
        for s in filter(table.get, table):
            table[s] = {a: table[s].get(a) or rows[random.integers(len(rows))] for a in range(3)}
    policy = None
    if number % 2 and source != "horde":  # under a policy, counts does the valuing
        policy = np.zeros((len(table), 1 + max(a for rows in table.values() for a in rows)))
        for s, rows in table.items():
            actions = list(rows) or [0]
            chances = random.dirichlet(np.ones(len(actions)))
            policy[s, actions] = chances if number % 4 == 1 else chances == chances.max()
    world: Any = World.from_table(table)
    states = np.flatnonzero([bool(rows) for rows in table.values()])
    if source != "exact":
        world = train(world, source, steps=int(random.choice(STEPS)), seed=number, gamma=gamma)
        states = np.unique(world.experience.tally.state)
    chosen = policy if policy is None else {s: policy[s] for s in table if table[s]}
    reasoner, state = Reasoner(world, gamma=gamma, policy=chosen), int(random.choice(states))
    proof = reasoner.why(state, int(random.choice(list(table[state])))).proof
    return judged(proof, Truth(table, gamma, policy))


def trial(source: str, seed: int) -> Counter[tuple[str, bool]]:
    found: Counter[tuple[str, bool]] = Counter()
    for number in range(seed * WORLDS[source], (seed + 1) * WORLDS[source]):
        found.update((kind, bool(true)) for kind, true, _ in conclusions(source, number))
    return found


def run(seeds: range) -> Iterator[Row]:
    for source, worlds in WORLDS.items():
        results = over_seeds(partial(trial, source), seeds)
        figures = []
        for kind in "claim", "step", "verdict":
            false, true = (np.array([found[kind, holds] for found in results]) for holds in (False, True))
            margin = mean(100 * false / np.maximum(false + true, 1))[1]
            count = false.sum() + true.sum()
            share = f" ({100 * false.sum() / count:.1f}% ± {margin:.1f})" if false.any() else ""
            figures.append(f"{false.sum():,} of {count:,} {kind}s{share}")
        target = "none false" if source == "exact" else "at most 5% false"
        yield Row(f"Soundness, `{source}`, {worlds * len(seeds):,} worlds", target, "; ".join(figures))
