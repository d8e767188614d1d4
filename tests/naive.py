"""A deliberately naive dense solver, written from Table 1 and sharing nothing with the product.

A table here is Gymnasium's, over states 0..S-1, in which the end states are those with no actions.
"""

import numpy as np


def random_table(seed, states=None, deterministic=False):
    """Rewards of both signs, end states, actions that differ by state, and goals that cannot be reached."""
    rng = np.random.default_rng(seed)
    size = states or int(rng.integers(2, 8))
    live = int(rng.integers(max(1, size - 2), size + 1))
    rewards = rng.choice([-10, -1, -1, 0, 0, 0.5, 1, 7], 4) if seed % 3 else rng.normal(size=40)
    table = {s: {} for s in range(size)}
    for s in range(live):
        for a in sorted(rng.choice(3, rng.integers(1, 4), replace=False).tolist()):
            successors = rng.integers(size, size=1 if deterministic else rng.integers(1, 4)).tolist()
            chances = rng.dirichlet(np.ones(len(successors))).tolist()
            table[s][a] = [
                (p, t, float(rng.choice(rewards)), t >= live)
                for p, t in zip(chances, successors, strict=True)
            ]
    return table


def as_set(x):
    return x if isinstance(x, frozenset) else frozenset([x])


def meets(goal, state, successor, reward):
    if isinstance(goal, list):
        return successor in as_set(goal[0]) and state not in as_set(goal[0])
    return reward == goal if isinstance(goal, float) else successor in as_set(goal)


class Naive:
    def __init__(self, table, gamma, policy=None):
        self.table, self.gamma, self.size = table, gamma, len(table)
        self.width = 1 + max(a for rows in table.values() for a in rows)
        self.P = np.zeros((self.size, self.width, self.size))
        self.R = np.zeros((self.size, self.width))
        self.allowed = np.zeros((self.size, self.width), bool)
        for s, rows in table.items():
            for a, outcomes in rows.items():
                self.allowed[s, a] = True
                for p, t, r, _ in outcomes:
                    self.P[s, a, t] += p
                    self.R[s, a] += p * r
        self.allowed[~self.allowed.any(axis=1), 0] = True
        rewards = {r for rows in table.values() for outcomes in rows.values() for _, _, r, _ in outcomes}
        self.events, self.solved = sorted(map(float, rewards - {0})), {}
        self.policy = self.solve("V")[2] if policy is None else policy

    def value(self, name, *arguments):
        """As in value("Gamma", s, g) or value("Gamma", s, a, g)."""
        if name == "I":
            return float(arguments[0] in as_set(arguments[1]))
        if name == "size":
            return len(as_set(arguments[0]))
        if name == "r":
            return arguments[0]
        if name in ("gap", "gap_pi"):
            (s, a, b), Q = arguments, name.replace("gap", "Q")
            return self.value(Q, s, a) - self.value(Q, s, b)
        name = name.replace("Q", "V")
        count = {"V": 0, "V_pi": 0, "reward_next": 0, "xdist": 2, "xdist_pi": 2, "visits": 2}.get(name, 1)
        place, targets = arguments[: len(arguments) - count], arguments[len(arguments) - count :]
        return self.solve(name, *targets)[len(place) - 1][place]

    def solve(self, name, *targets):
        if (key := repr((name, targets))) not in self.solved:  # state 1 is not event 1.0
            self.solved[key] = self.compute(name, *targets)
        return self.solved[key]

    def counts(self, x):
        """Of a state, a set or an event. A float is the outcomes with that reward, and [A] those that enter A."""
        if isinstance(x, float | list):
            return self.arriving(x).sum(axis=2)
        return np.array([[s in as_set(x)] for s in range(self.size)]) + 0 * self.R

    def arriving(self, *goals):
        """The probabilities of the outcomes that meet all of these goals."""
        P = np.zeros(self.P.shape)
        for s, rows in self.table.items():
            for a, outcomes in rows.items():
                for p, t, r, _ in outcomes:
                    P[s, a, t] += p * all(meets(g, s, t, r) for g in goals)
        return P

    def compute(self, name, *targets):
        gamma, g = self.gamma, targets[-1] if targets else None
        visit = self.counts(targets[0]) if targets else None
        if name in ("V", "maxsr"):
            return self.iterate(self.R if name == "V" else visit, gamma, None, None)
        if name == "Gamma":
            return self.iterate(gamma * self.arriving(g).sum(axis=2), gamma, g, None)
        if name == "sr":
            return self.iterate(visit, gamma, None, self.solve("V")[2])
        if name in ("V_pi", "sr_pi", "reward_next"):
            return self.iterate(
                visit if targets else self.R, gamma * (name != "reward_next"), None, self.policy
            )
        policy = self.policy if name.endswith(("_pi", "_next", "visits")) else self.solve("Gamma", g)[2]
        match name.removesuffix("_pi"):
            case "Gamma":
                return self.iterate(gamma * self.arriving(g).sum(axis=2), gamma, g, policy)
            case "vdist":
                return self.iterate(self.R, gamma, g, policy)
            case "xdist":
                return self.iterate(visit, gamma, g, policy)
            case "chance_next":
                return self.iterate(self.arriving(g).sum(axis=2), 0, g, policy)
            case "chance":
                return self.iterate(self.arriving(g).sum(axis=2), 1, g, policy)
        # The sum over t of t P(arrival at t) is the sum over t of P(arrival at t or later).
        v, q, _ = self.iterate(self.arriving(g).sum(axis=2), 1, g, policy)
        counted = q
        if name == "visits":  # a step counts as far as arrival follows it
            x = targets[0]
            counted = q * self.counts(x)
            if isinstance(x, float | list):
                both = self.arriving(x, g)
                counted = (both + (self.arriving(x) - both) * v).sum(axis=2)
        weighted_v, weighted_q, _ = self.iterate(counted, 1, g, policy)
        with np.errstate(invalid="ignore"):
            return weighted_v / v, weighted_q / q, policy

    def iterate(self, cumulant, discount, stop, policy):
        """Value iteration for the best policy; for a given one, the series summed by repeated squaring."""
        P = discount * (self.P - self.arriving(stop))
        if policy is not None:
            step, v = np.einsum("sa,sat->st", policy, P), (policy * cumulant).sum(axis=1)
            for _ in range(32):
                v, step = v + step @ v, step @ step
            return v, cumulant + P @ v, policy
        v = np.zeros(self.size)
        for _ in range(self.size + int(45 / (1 - discount))):  # until discount^n is below 1e-19
            q = np.where(self.allowed, cumulant + P @ v, -np.inf)
            v, old = q.max(axis=1), v
            if (v == old).all():
                break
        return v, q, np.eye(self.width)[(q >= v[:, None] - 1e-11 * abs(v[:, None])).argmax(axis=1)]


def from_gymnasium(env):
    """The table of a toy-text world, less the rows of the states that real episodes end in."""
    table, frontier = env.unwrapped.P, np.flatnonzero(env.unwrapped.initial_state_distrib).tolist()
    live, ends = set(frontier), set()
    while frontier:
        for outcomes in table[frontier.pop()].values():
            for p, t, _, ended in outcomes:
                if p and ended:
                    ends.add(int(t))
                elif p and t not in live:
                    live.add(int(t))
                    frontier.append(int(t))
    return {s: {} if s in ends else rows for s, rows in table.items()}, sorted(live)
