"""What a Stable-Baselines3 model in memory and one in a zip have in common."""

from collections.abc import Callable
from typing import Any

from ...errors import InputError
from .networks import WHOLE, Batch, Network, Outputs, Parts, stacked
from .normalize import Statistics


def require_supported(policy: str, action_space: str) -> None:
    """By the names of their classes."""
    if "recurrent" in policy.casefold():
        raise InputError(f"Its policy is recurrent ({policy}), so its action depends on more than the state.")
    if "maskable" in policy.casefold():
        raise InputError(
            f"Its policy needs action masks ({policy}). Give a function that passes them to predict."
        )
    if action_space != "Discrete":
        kind = "continuous" if action_space == "Box" else action_space
        raise InputError(f"Its actions are {kind}, and only one discrete action a step can be explained.")


def network(
    run: Callable[[Batch], Any], outputs: Outputs, parts: Parts, scaling: Statistics, gamma: float | None
) -> Network:
    notes, whole = scaling.notes, parts.get(WHOLE)
    if outputs == "values" and scaling.rewards:
        outputs = "scores"
        notes += ("Its Q-values are of normalised rewards, so they are not compared with the world's.",)
    states = whole.sizes[0] if whole and whole.sizes and not whole.shape else None
    return Network(lambda batch: run(scaling.applied(stacked(batch, parts))), outputs, states, gamma, notes)
