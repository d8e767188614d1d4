"""Readable regions of a continuous space: the leaves of a tree, each a box."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from .arrays import Floats, Ints
from .conditions import Range, described

SIZES = (64, 128, 256, 512, 1024)
FAITHFUL = 0.985  # the share of actions to predict, past which more regions only thin the data
VALUE = 3.0  # how much the spread of returns counts in choosing a cut, beside that of actions
SAMPLES = 100_000
SCORES = 3


class Regions:
    """Within one the agent mostly does the same, and fares much the same.

    Boxes follow a slanted boundary badly, so a few weighted sums of the numbers can be cut on too.
    """

    def __init__(self, observations: Floats, choices: Floats, returns: Floats, names: Sequence[str]) -> None:
        from sklearn import tree

        cut, actions = 4 * len(observations) // 5, choices.argmax(axis=1)
        fitted = slice(0, cut, 1 + cut // SAMPLES)
        targets = np.column_stack([choices, VALUE * returns / (np.ptp(returns) or 1)])

        def errors(size: int) -> float:
            features = self.features(observations)
            self._tree = tree.DecisionTreeRegressor(max_leaf_nodes=size, min_samples_leaf=10, random_state=0)
            guesses = self._tree.fit(features[fitted], targets[fitted]).predict(features[cut:])
            return float((guesses[:, :-1].argmax(axis=1) != actions[cut:]).mean())

        # Scores are harder to read than plain numbers, so they must earn their place.
        self._weights = plain = np.zeros((0, len(names)))
        if (without := errors(SIZES[1])) > 1 - FAITHFUL:
            self._weights = _slants(observations[fitted][::5], actions[fitted][::5])
            self._weights = self._weights if errors(SIZES[1]) < 2 / 3 * without else plain
        for size in SIZES:
            if errors(size) <= 1 - FAITHFUL:
                break
        self.scores = {
            "the score" if len(self._weights) == 1 else f"score {'ABC'[i]}": _formula(weights, names)
            for i, weights in enumerate(self._weights)
        }
        self.names = [*self.scores, *names]

    def features(self, observations: Floats) -> Floats:
        return np.column_stack([observations @ self._weights.T, observations])

    def legend(self, text: str) -> str:
        """The meaning of each score that a text mentions."""
        return "".join(f" Here {name} is {formula}." for name, formula in self.scores.items() if name in text)

    def __len__(self) -> int:
        return len(self._boxes)

    def of(self, observations: Floats) -> Ints:
        return np.asarray(self._position[self._tree.apply(self.features(observations))])

    def describe(self, region: int) -> str:
        low, high = list(self._boxes.values())[region]
        ranges = [Range(name, a, b) for name, a, b in zip(self.names, low, high, strict=True)]
        return (
            f"the region where {described([r for r in ranges if r.binds])}"
            if len(self) > 1
            else "the one region"
        )

    @cached_property
    def _boxes(self) -> dict[int, tuple[Floats, Floats]]:
        """By node, from left to right, so that regions with near numbers are alike."""
        tree: Any = self._tree.tree_
        wide, boxes = np.full(len(self.names), np.inf), {}
        waiting = [(0, -wide, wide)]
        while waiting:
            node, low, high = waiting.pop()
            if tree.children_left[node] < 0:
                boxes[node] = low, high
                continue
            along, at = np.arange(len(wide)) == tree.feature[node], tree.threshold[node]
            waiting.append((tree.children_right[node], np.where(along, at, low), high))
            waiting.append((tree.children_left[node], low, np.where(along, at, high)))
        return boxes

    @cached_property
    def _position(self) -> Ints:
        position = np.zeros(self._tree.tree_.node_count, np.int64)
        position[list(self._boxes)] = np.arange(len(self))
        return position


def _slants(observations: Floats, actions: Ints) -> Floats:
    """The directions that best part the commonest actions, rounded to what will be told."""
    from sklearn.linear_model import LogisticRegression

    counts, centre, spread = np.bincount(actions), observations.mean(axis=0), observations.std(axis=0) + 1e-12
    common = [a for a in np.argsort(-counts, kind="stable")[:SCORES] if counts[a] >= 20]
    found = []
    for pair in combinations(common, 2):
        either = np.isin(actions, pair)
        model = LogisticRegression(max_iter=1_000).fit(
            (observations[either] - centre) / spread, actions[either]
        )
        weights = model.coef_[0] * (abs(model.coef_[0]) >= 0.02 * abs(model.coef_).max()) / spread
        if np.count_nonzero(weights) > 1:
            found.append([float(f"{w:.2g}") for w in weights / abs(weights).max()])
    return np.reshape(found, (len(found), observations.shape[1]))


def _formula(weights: Floats, names: Sequence[str]) -> str:
    terms = (
        f"{'-' if w < 0 else '+'} {f'{abs(w):g} × ' * (abs(w) != 1)}{name}"
        for w, name in zip(weights.tolist(), names, strict=True)
        if w
    )
    return " ".join(terms).removeprefix("+ ").replace("- ", "-", int(weights[weights != 0][0] < 0))
