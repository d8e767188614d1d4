"""Readable regions of a continuous space: the leaves of a tree, each a box."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import extra
from .arrays import Floats, Ints
from .conditions import Range, described

SIZES = (16, 32, 64, 128, 256, 512, 1024)
FAITHFUL = 0.98  # the share of actions to predict, past which more regions only thin the data
VALUE = 2.0  # how much the spread of returns counts in choosing a cut, beside that of actions


class Regions:
    """Within one the agent mostly does the same, and fares much the same."""

    def __init__(self, observations: Floats, choices: Floats, returns: Floats, names: Sequence[str]) -> None:
        tree = extra("sklearn.tree", "regions", "Explaining continuous observations")
        targets = np.column_stack([choices, VALUE * returns / (np.ptp(returns) or 1)])
        cut = 4 * len(observations) // 5
        step = max(1, cut // 100_000)
        for size in SIZES:
            self._tree = tree.DecisionTreeRegressor(max_leaf_nodes=size, min_samples_leaf=20, random_state=0)
            self._tree.fit(observations[:cut:step], targets[:cut:step])
            guesses = self._tree.predict(observations[cut:])[:, :-1].argmax(axis=1)
            if size >= 64 and (guesses == choices[cut:].argmax(axis=1)).mean() >= FAITHFUL:
                break
        self.names = names

    def __len__(self) -> int:
        return len(self._boxes)

    def of(self, observations: Floats) -> Ints:
        return np.asarray(self._position[self._tree.apply(observations)])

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
