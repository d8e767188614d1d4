"""What the workbench can do. Each call gives the parts of the page that it changes."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..errors import InputError
from ..explain import pictures
from ..explain.answer import Answer
from ..explain.habits import Description
from ..explain.pictures.likeness import likest
from ..explain.reader import Reader
from ..files import Location
from .asking import state_key
from .conversation import Conversation
from .drafts import Checked, Validator, admit, as_file, spelled
from .questions import Reasoner

CHOICES = 12  # a feature with more values than this gets no menu

Update = dict[str, Any]


class Workbench:
    """One thread at a time may use it, except that any may call `check`. `rules` are the Reasoner's rule files."""

    def __init__(
        self, reasoner: Reasoner, state: object = None, seed: int = 0, rules: Iterable[Location] = ()
    ) -> None:
        self._talk = Conversation(reasoner, state, seed)
        self._reasoner, self._world = self._talk.reasoner, reasoner.world
        self._draft, self._over = "", self._talk.go().details["ended"]
        self._asked: tuple[object, object] = (
            None,
            None,
        )  # the action and its rival, to ask again with new rules
        self.validator = Validator(reasoner.rules, rules, seed)

    def begin(self) -> Update:
        world = self._world
        return self.why() | {
            "actions": [
                [world.actions.number(a), world.actions.phrase(a)] for a in range(len(world.actions))
            ],
            "menus": self._menus,
            "draft": self._draft,
        }

    def go(self, state: str) -> Update:
        return self._moved(self._talk.go(state))

    def click(self, state: int | str) -> Update:
        """A state by position, or an observation."""
        if isinstance(state, int) and not 0 <= state < len(self._world.states):
            raise InputError(f"There is no state at position {state}.")
        return self._moved(self._talk.go(self._world.label(state) if isinstance(state, int) else state))

    def vary(self, feature: str, value: str) -> Update:
        """Go to the likest state in which a feature has this value."""
        world = self._world
        if value not in self._menus.get(feature, ()):
            raise InputError(f"There is no feature {feature!r} with the value {value!r}.")
        has = np.array(list(map(str, world.vocabulary.features[feature])))[world.original] == value
        among = np.flatnonzero(has & self._world.live)
        return self.click(int(likest(world, world.states.find(self._talk.state), among)[0]))

    def step(self, action: int | None = None) -> Update:
        return self._moved(self._talk.step("" if action is None else action))

    def reset(self) -> Update:
        return self._moved(self._talk.reset())

    def why(self, action: int | None = None) -> Update:
        """An action by position, or the agent's own."""
        if action is not None and not 0 <= action < len(self._world.actions):
            raise InputError(f"There is no action at position {action}.")
        key = None if action is None else self._world.actions.keys[action]
        return self._shown(None if self._over else self._reasoner.why(self._talk.state, key))

    def ask(self, question: str) -> Update:
        """A question about a rule is handed back for `check`, where it can hold nothing up."""
        reading = Reader(self._world, partial(state_key, self._reasoner)).read(question)
        if reading.kind == "rule" and reading.in_world:
            raise InputError(
                "Here rules are validated for all worlds. For this one, use 'reasoner validate --in'."
            )
        if reading.kind == "rule":
            return {"formula": reading.formula}
        reply = self._talk.ask(question)
        if reply.answer and reply.question["state"] != self._talk.state:
            self._over = self._talk.go(reply.question["state"]).details["ended"]
        told = {"status": f"{reply.question['text']} {reply.text * (reading.kind not in ('why', 'why_not'))}"}
        return self._shown(reply.answer) | told if reply.answer else told

    def source(self, name: str) -> Update:
        """A rule in use, as text to edit."""
        if name not in self._reasoner.rules.rules:
            raise InputError(f"There is no rule called {name}.")
        return {"draft": spelled(self._reasoner.rules.rules[name])}

    def check(self, text: str) -> Update:
        if not (found := self.validator.check(text)):
            return {"stale": True}
        return {"verdict": found.html, "passed": found.passed, "file": as_file(text, self.validator.base)}

    def accept(self, text: str, checked: Checked) -> Update:
        """Reason with these rules, in place of any that were accepted before."""
        self._talk.reason_with(admit(text, self.validator.base, checked))
        self._draft, reasoner, (action, versus) = text, self._reasoner, self._asked
        answer = None if self._over else reasoner.why(self._talk.state, action, versus=versus)
        used = [name for name in checked.verdicts if answer and name in answer.proof.formulas]
        if not checked.verdicts:
            status = "The rules are as they were at the start."
        else:
            status = f"Accepted. This proof uses {', '.join(used) or 'none of them; try another state'}."
        return self._shown(answer) | {"status": status, "used": used}

    def _moved(self, arrival: Description) -> Update:
        self._over = arrival.details["ended"]
        return self.why() | {"status": arrival.text.partition(" The episode is over;")[0]}

    def _shown(self, answer: Answer | None) -> Update:
        world, state = self._world, self._talk.state
        self._asked = (None, None)
        if answer:
            why, keys = answer.why, world.actions.keys
            action = None if why.action == why.own and why.versus is None else keys[why.action]
            self._asked = action, None if why.versus is None else keys[why.versus]
        at = world.original[world.states.find(state)] if self._menus else 0
        return {
            "state": str(state),
            "features": {name: str(world.vocabulary.features[name][at]) for name in self._menus},
            "answer": answer and pictures.pages.fragment("answer", answer=answer, live=True),
        }

    @cached_property
    def _menus(self) -> dict[str, list[str]]:
        """The values of each feature that a click on the map cannot change."""
        world, menus = self._world, {}
        for name, column in () if self._reasoner.survey else world.vocabulary.features.items():
            values = np.asarray(column)[world.original]
            on_map = world.layout and (values == world.layout.cells.T).all(axis=1).any()
            _, first = np.unique(values[self._world.live], return_index=True)
            if 1 < len(first) <= CHOICES and not on_map:
                menus[name] = [str(column[i]) for i in world.original[self._world.live][first]]
        return menus
