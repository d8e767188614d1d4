"""Words for states that are several numbers each."""

from collections.abc import Sequence

import numpy as np

from ..world.vocabulary import Vocabulary

SAYABLE = 8  # components, in the name of a state
KEPT = 64  # with more components than this, the constant ones are no features


def names_of(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}_{i}" for i in range(count)]


def component_words(states: Sequence[Sequence[int]], names: Sequence[str]) -> Vocabulary:
    """Each component is a feature."""
    table = np.reshape(states, (len(states), len(names)))

    def describe(state: int) -> str | None:
        if len(names) > SAYABLE:
            return f"state {state}"
        if all(name.startswith("obs") for name in names):  # these names say no more than the numbers
            return None
        return ", ".join(f"{name} {number}" for name, number in zip(names, table[state], strict=True))

    features = {
        name: column.tolist()
        for name, column in zip(names, table.T, strict=True)
        if len(names) <= KEPT or (column != column[:1]).any()
    }
    return Vocabulary(features=features, describe=describe)
