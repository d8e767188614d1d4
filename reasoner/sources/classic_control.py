"""What we know of Gymnasium's own worlds with continuous observations."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..world.arrays import Floats
from ..world.vocabulary import Event, Vocabulary

KNOWN: dict[str, tuple[list[str], list[str], dict[str, Event]]] = {
    "CartPoleEnv": (
        ["cart position", "cart velocity", "pole angle", "pole spin"],
        ["push left", "push right"],
        {"a step upright": Event(reward=1), "losing the pole or the track": Event(ends=True)},
    ),
    "MountainCarEnv": (
        ["position", "velocity"],
        ["push left", "coast", "push right"],
        {"an ordinary step": Event(reward=-1), "reaching the flag": Event(ends=True)},
    ),
    "AcrobotEnv": (
        [f"{link} {part}" for link in ("upper link", "lower link") for part in ("cosine", "sine")]
        + ["upper link spin", "lower link spin"],
        ["twist back", "rest", "twist forward"],
        {"an ordinary step": Event(reward=-1), "swinging above the line": Event(ends=True)},
    ),
    "LunarLander": (
        ["x", "height", "x velocity", "climb rate", "angle", "spin", "left leg contact", "right leg contact"],
        ["drift", "fire left", "fire main", "fire right"],
        {
            "crashing or flying off": Event(reward=-100, ends=True),
            "coming to rest": Event(reward=100, ends=True),
        },
    ),
}


def words_for(core: Any, size: int) -> tuple[list[str], Vocabulary]:
    """The names of an observation's numbers, and of the actions and events."""
    kind = type(core)
    if not (kind.__module__.startswith("gymnasium.envs") and kind.__name__ in KNOWN):
        return [f"observation[{i}]" for i in range(size)], Vocabulary()
    features, actions, events = KNOWN[kind.__name__]
    return features, Vocabulary(actions=dict(enumerate(actions)), events=events)


def placed(env: Any, observation: Floats, seed: int) -> Any:
    """A copy without its time limit, put at an observation. None unless that is surely its whole state."""
    from .trial import is_harmless, layers, private_copy

    if not type(env.unwrapped).__module__.startswith("gymnasium.envs.classic_control") or not all(
        map(is_harmless, layers(env))
    ):
        return None
    core, o = private_copy(env).unwrapped, observation
    if not core.observation_space.contains(o.astype(np.float32)):
        raise InputError(f"That observation is outside this world's space, {core.observation_space}.")
    core.reset(seed=seed)
    angles = type(core).__name__ == "AcrobotEnv"
    core.state = np.array([np.arctan2(o[1], o[0]), np.arctan2(o[3], o[2]), *o[4:]] if angles else o)
    return core
