"""What a question was read as, and the plainest way to ask each kind."""

import json
from dataclasses import dataclass
from typing import Any

from ..world.events import Target
from ..world.model import World
from ..world.names import Key

# Each kind's plainest wording, and words that hint at it in a question that could not be read.
KINDS = {
    "why": ("Why {action}{versus}{place}?", "why reason because explain rather instead better than"),
    "why_not": ("Why not {action}{place}?", "why not never avoid wrong"),
    "choice": ("What would you do{place}?", "do action next move best should policy"),
    "what_if": ("What if you took {action}{versus}{place}?", "if happen happens suppose"),
    "sure": ("How sure are you{about}{place}?", "sure certain confident confidence"),
    "heading": ("Where are you heading{place}?", "where heading going plan route"),
    "chance": ("How likely is {target}{after}{place}?", "likely chance probability odds risk often"),
    "steps": ("How many steps to {target}{after}{place}?", "many steps long far"),
    "when": ("When do you take {action}?", "when always ever never states"),
    "value": ("How good is {state}?", "good bad value worth reward return"),
    "flip": ("What would make you {otherwise}{place}?", "change mind different make"),
    "critical": ("When does it matter most?", "matter matters most critical important"),
    "curious": ("What would you like to know{place}?", "know learn teach question"),
    "rule": ("Is it true{in_world} that {formula}?", "true false rule hold holds prove"),
    "eval": ("What is {formula}?", "compute gamma"),
}
OPENINGS = [form.partition("{")[0].rstrip(" ?").lower() for form, _ in KINDS.values()]


@dataclass(frozen=True)
class Reading:
    """Actions and targets are held by position. The state is held as `why` takes it, since it may be an observation."""

    kind: str
    action: int | None = None
    versus: int | None = None
    state: Key | None = None
    target: Target | None = None
    formula: str | None = None
    in_world: bool = False

    def worded(self, world: World) -> str:
        """A question that is read as this very one."""
        action, versus = (None if a is None else numbered(world, a) for a in (self.action, self.versus))
        state = "this state" if self.state is None else f"state {_typed(self.state)}"
        target = self.target
        return KINDS[self.kind][0].format(
            action=action or "that action",
            versus=f" rather than {versus}" if versus else "",
            about=f" about {action}" if action else "",
            after=f" after {action}" if action else "",
            otherwise=f"take {action}" if action else "change your mind",
            state=state,
            place="" if self.state is None else f" {'in' if target is None else 'from'} {state}",
            target=f"state {_typed(world.label(target))}"
            if isinstance(target, int)
            else _typed(target or ""),
            formula=self.formula,
            in_world=" in this world" * self.in_world,
        )

    def to_json(self, world: World) -> dict[str, Any]:
        slots = {
            "action": None if self.action is None else world.actions.number(self.action),
            "versus": None if self.versus is None else world.actions.number(self.versus),
            "state": self.state,
            "target": world.label(self.target) if isinstance(self.target, int) else self.target,
            "formula": self.formula,
            "in_world": self.in_world or None,
        }
        given = {slot: value for slot, value in slots.items() if value is not None}
        return {"kind": self.kind, "text": self.worded(world), **given}


def numbered(world: World, action: int) -> str:
    name = world.actions.name(action)
    return f"action {world.actions.number(action)}" + (f" ({name})" if name else "")


def _typed(key: Key) -> str:
    return str(key) if isinstance(key, int) else json.dumps(key, ensure_ascii=False)
