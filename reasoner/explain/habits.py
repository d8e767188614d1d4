"""Answers about a whole policy, in English."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..files import printable
from ..reasoning.habits import Habit
from ..world.conditions import described
from ..world.model import World
from .answer import WIDTH
from .words import listing, percent


@dataclass(frozen=True, repr=False)
class Description:
    """English, and the same as data: `details` is what --json adds to `text`."""

    text: str
    details: Mapping[str, Any]

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, **self.details}

    def __str__(self) -> str:
        lines = self.text.splitlines()
        return printable(
            "\n".join(
                textwrap.fill(line, WIDTH, subsequent_indent="  " * (line[:1] == "-")) for line in lines
            )
        )

    __repr__ = __str__


def place(world: World, state: int) -> str:
    name, label = world.states.name(state), world.label(state)
    return f"state {label}" + f" ({name})" * (name not in (None, label))


def told_habit(deed: str, found: Habit, cases: str) -> Description:
    """`deed` is as "the agent takes action 2", and `cases` is what was counted."""
    conditions = list(map(described, found.conditions))
    details = found._asdict() | {"conditions": conditions}
    if not conditions:
        return Description(f"No simple condition on the features tells when {deed}.", details)
    lead = f"{deed[0].upper()}{deed[1:]} when"
    text = (
        f"{lead} {conditions[0]}."
        if len(conditions) == 1
        else f"{lead}:\n- " + "; or\n- ".join(conditions) + "."
    )
    tried = (
        f"{found.held_out:,} held-out {cases}" if found.held_out else f"all the {cases} that can be reached"
    )
    if found.precision is None or found.coverage is None:
        return Description(f"{text}\nThat is too rare to check on {tried}.", details)
    score = f"that is right {percent(found.precision)} of the time, and covers {percent(found.coverage)} of the cases"
    return Description(f"{text}\nOn {tried}, {score}.", details)


def told_states(deed: str, world: World, states: Sequence[int], total: int) -> Description:
    """Where there are few, or no features to go by, the states themselves."""
    if len(states) in (0, total):
        text = f"{deed} in {'every' if len(states) else 'no'} state that can be reached."
    else:
        text = f"{deed} in {len(states):,} of the {total:,} states that can be reached: "
        text += (
            f"{listing([place(world, s) if len(states) < 5 else str(world.label(s)) for s in states[:7]])}."
        )
    exact = 1.0 if len(states) else None
    details: dict[str, Any] = {"conditions": [], "precision": exact, "coverage": exact, "held_out": 0}
    return Description(
        text[0].upper() + text[1:], details | {"states": [world.states.number(s) for s in states]}
    )


def told_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return listing(
        [
            f"{name} were {shown(after[name])} rather than {shown(was)}"
            for name, was in before.items()
            if after[name] != was
        ]
    )
