"""Words for Gymnasium's worlds with continuous observations."""

from typing import Any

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
