"""What an environment reports on each step besides one reward: the reward's components, and `info` entries."""

from collections.abc import Mapping, Sequence
from math import isclose
from numbers import Real
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError, suggest
from ..world.experience import Reading
from .multi_objective import component_names


class Meter:
    """With no `weights`, those of MO-Gymnasium's LinearReward are used, or else 1 for each component."""

    def __init__(self, core: Any, name: str, weights: Sequence[float] | None, info: Sequence[str]) -> None:
        self.core, self.name, self.info = core, name, [info] if isinstance(info, str) else list(info)
        self.given = None if weights is None else np.array(weights, float).ravel()
        if self.given is not None and not (abs(self.given) <= limits.REWARD).all():
            raise InputError(f"The weights must be numbers within ±{limits.REWARD:g}.")
        self.components: list[str] = []
        self.weights: dict[str, float | None] = {}
        self.adds_up = True  # a wrapper may change the reward after its components were weighed
        self._offered: set[str] = set()
        self._events: dict[str, None] = {}
        self._steps: list[dict[str, float]] = []

    def read(self, reward: Any, info: Mapping[str, Any]) -> float:
        """Note a step, and return its one reward."""
        several = not isinstance(reward, Real) and np.size(reward) > 1
        step: dict[str, float] = {}
        if several or "vector_reward" in info:
            vector = np.ravel(reward if several else info["vector_reward"]).astype(float)
            weights = self._weights(len(vector), None if several else info.get("reward_weights"))
            if several or self.given is not None:
                reward = vector @ weights
            self.adds_up &= isclose(vector @ weights, reward, rel_tol=1e-5, abs_tol=1e-9)
            step = dict(zip(self.components, vector.tolist(), strict=True))
        elif self.given is not None:
            raise InputError(f"{self.name} pays one number as its reward, so there is nothing to weigh.")
        if self.info:
            self._offered.update(map(str, info))
            step.update(self._event(key, info[key]) for key in self.info if info.get(key) is not None)
        if step or self.info:
            self._steps.append(step)
        return float(reward) if isinstance(reward, Real) else float(np.ravel(reward)[0])

    def readings(self) -> dict[str, Reading]:
        """Of the steps since the last call."""
        steps, self._steps = self._steps, []
        return {
            name: Reading(
                np.array([step.get(name, 0.0) for step in steps]),
                self.weights.get(name) if self.adds_up else None,
            )
            for name in [*self.components, *self._events]
        }

    def check(self) -> None:
        """After the last step, since an entry may be there only now and then."""
        for key in set(self.info) - self._offered:
            listing = f" It had: {', '.join(sorted(self._offered)) or 'nothing'}."
            hint = suggest(key, self._offered) or listing
            raise InputError(f"The info of {self.name} never had the entry {key!r}.{hint:.300}")

    def _weights(self, count: int, wrapped: Any) -> Any:
        weights = self.given if self.given is not None else np.ones(count) if wrapped is None else wrapped
        self.components = self.components or component_names(self.core, count)
        if not len(weights) == len(self.components) == count:
            raise InputError(
                f"The reward of {self.name} has {count} components ({', '.join(self.components)}), "
                f"and needs a weight for each, not {len(weights)}."
            )
        self.weights = dict(zip(self.components, map(float, weights), strict=True))
        return weights

    def _event(self, key: str, value: Any) -> tuple[str, float]:
        if isinstance(value, str):
            key, value = f"{key} being {value}", 1
        elif not isinstance(value, Real | np.bool_) and not (
            isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biuf"
        ):
            raise InputError(
                f"The info entry {key!r} is {value!r:.60}. To be counted it must be one number, a flag or a text."
            )
        self._events[key] = None
        if len(self._events) > limits.INFO_EVENTS:
            raise InputError(f"The info entries make over {limits.INFO_EVENTS} events, such as {key!r:.60}.")
        return key, float(np.ravel(value)[0])
