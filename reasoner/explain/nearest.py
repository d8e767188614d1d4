"""The questions to offer in place of one that could not be read."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import pairwise
from typing import Any

from ..world.events import END
from ..world.model import World
from .cues import is_grammar
from .reading import KINDS, Reading

OFFERED = 3


def nearest(world: World, said: list[str], named: Mapping[str, Sequence[Any]]) -> list[Reading]:
    """The kinds that its words hint at, about the actions, state and target that it names."""
    action, versus = [*dict.fromkeys(named["action"] or _misspelled(world, said)), None, None][:2]
    state, target = [*named["state"], None][0], [*named["target"], *world.events.notable, END][0]
    options = [
        Reading("why", action, versus, state),
        *(Reading(kind, action, state=state) for kind in ("why_not", "what_if") if action is not None),
        *(Reading(kind, state=state) for kind in ("choice", "sure", "heading", "value", "flip", "curious")),
        *(Reading(kind, target=target, state=state) for kind in ("chance", "steps")),
        *[Reading("when", action)] * (action is not None),
        Reading("critical"),
        Reading("rule", formula="V(s) >= Q(s, a)"),
        Reading("eval", formula=f"V({world.states.number(0)})"),
    ]

    def likeness(option: Reading) -> tuple[float, float]:
        form, hints = KINDS[option.kind]
        hinted = sum(bool(get_close_matches(hint, said, 1, 0.8)) for hint in hints.split())
        fits = any(named[slot] and getattr(option, slot) is not None for slot in ("action", "target"))
        opening = form.partition("{")[0].lower()
        return hinted + fits / 2, SequenceMatcher(None, opening, " ".join(said)[: len(opening)]).ratio()

    return sorted(options, key=likeness, reverse=True)[:OFFERED]


def _misspelled(world: World, said: list[str]) -> list[int]:
    """The actions whose names are close to a word, or to two in a row, that the grammar does not know."""
    names = {name.casefold(): a for a in range(len(world.actions)) if (name := world.actions.name(a))}
    odd = [word for word in [*said, *map("".join, pairwise(said))] if not is_grammar(word)]
    return [names[name] for word in odd for name in get_close_matches(word, names, 1, 0.75)][:1]
