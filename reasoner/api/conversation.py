"""A run of questions and commands, with a current state, the last proof, and what has been taught."""

import copy
import json
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..errors import InputError
from ..explain.habits import Description, place
from ..explain.lexicon import INDEXED
from ..explain.outline import Outline
from ..explain.reading import OPENINGS, numbered
from ..explain.words import number
from ..files import printable
from ..language.rulebook import Rulebook
from ..reasoning.landmarks import Landmarks
from ..sources.classic_control import placed
from ..validation.gate import admitted
from ..world.names import Key
from .asking import Reply, state_key
from .questions import Reasoner
from .rules import _checked, validate

HELP = """Ask in English, such as "why?", "why not action 0?" or "where are you heading?". Or type:
- state [S]: show the current state, or go to another
- step [A]: take the agent's action, or this one
- reset: start a new episode
- expand [N]: list the last proof's steps, or open one
- teach FACT: such as vdist(3, 7) = -4
- rule FORMULA: validate a rule, and reason with it if it passes
- quit"""


class Conversation:
    """It works on a copy of the Reasoner, so what is taught here stays here."""

    def __init__(self, reasoner: Reasoner, state: object = None, seed: int = 0) -> None:
        self.reasoner, self._random = copy.copy(reasoner), np.random.default_rng(_checked(seed))
        self.state: Key
        self._outline: Outline | None = None
        self._env: Any = None  # a real episode, where states are only regions
        self._commands: dict[str, Callable[[str], Description]] = {
            "state": self.go,
            "step": self.step,
            "reset": lambda _: self.reset(),
            "expand": self.expand,
            "teach": self.teach,
            "rule": self.propose,
            "help": lambda _: Description(HELP, {}),
        }
        self.reset() if state is None else self.go(state)

    def say(self, line: str) -> Reply | Description:
        """A command if it starts with one's name, and otherwise a question."""
        word, _, rest = " ".join(line.split()).partition(" ")
        command = self._commands.get(word.casefold())
        if command and not (rest and word.casefold() in ("reset", "help")):
            return command(rest)
        return self.ask(line)

    def ask(self, question: str) -> Reply:
        reply = self.reasoner.ask(question, self.state)
        if reply.answer:
            self._outline = Outline(reply.answer)
        return reply

    def go(self, state: object = "") -> Description:
        if not (isinstance(state, str) and not state):
            self.state, self._env = state_key(self.reasoner, state), None
            if (survey := self.reasoner.survey) and (here := survey.observation(state)) is not None:
                self._env = placed(survey.env, here, survey.seed)
        return self._arrival("You are in")

    def reset(self) -> Description:
        world, survey = self.reasoner.world, self.reasoner.survey
        if survey:
            from ..sources.trial import private_copy

            self._env = private_copy(survey.env)
            self.state = state_key(self.reasoner, self._env.reset(seed=int(self._random.integers(2**31)))[0])
        else:
            self.state = world.label(self._draw(world.start))
        return self._arrival("A new episode starts in")

    def step(self, action: object = "") -> Description:
        """In a learned world, the outcome is drawn from those that were seen."""
        reasoner, world, survey = self.reasoner, self.reasoner.world, self.reasoner.survey
        if survey and not self._env:
            raise InputError("No episode is running here. Type 'reset' to start one.")
        s = reasoner.acting(self.state)
        a = self._own(s) if action == "" else world.actions.find(action)
        if survey:
            observation, reward, ended, cut, _ = self._env.step(world.actions.keys[a])
            self.state, self._env = state_key(reasoner, observation), None if ended or cut else self._env
        elif outcomes := world.outcomes(s, a):
            outcome = outcomes[self._draw(world.probability[outcomes])]
            reward, self.state = world.reward[outcome], world.label(world.next_state[outcome])
        else:
            raise InputError(f"There is no data on {numbered(world, a)} here, so no outcome can be drawn.")
        drawn = " (drawn from the data)" * (not survey and world.visits is not None)
        lead = f"After {numbered(world, a)} and a reward of {number(float(reward))}{drawn}, you are in"
        over = bool(survey and not self._env)
        return self._arrival(lead, over, action=world.actions.number(a), reward=float(reward))

    def expand(self, step: object = "") -> Description:
        if not self._outline:
            raise InputError('There is no proof yet. Ask "why?" first.')
        if step != "" and not (str(step).isdecimal() and len(str(step)) < 10):
            raise InputError("Give the number of a step, as in 'expand 1'.")
        return _Verbatim(self._outline.top() if step == "" else self._outline.expanded(int(str(step))), {})

    def teach(self, fact: str) -> Description:
        if not fact.strip():
            raise InputError("Give a fact, as in 'teach vdist(3, 7) = -4'.")
        self.reasoner.teach([fact])
        exact = self.reasoner.source.exact
        return Description("That agrees with what I know exactly." if exact else "I will use that fact.", {})

    def propose(self, text: str) -> Description:
        """A formula with any clauses, or `NAME: formula`. It is used only if it passes."""
        book = self.reasoner.rules
        if not text.strip():
            raise InputError("Give a formula, as in 'rule V(s) >= Q(s, a)'.")
        name = next(name for n in count(1) if (name := f"rule_{n}") not in book.rules)
        named = text.partition(":")[0].strip().replace("-", "_").isidentifier() and ":" in text
        source = f"rule {text}" if named else f"rule {name}: {text}"
        report = validate(source, rules=book)
        if report.passed:
            rule = replace(report.rule, standing="proved" if report.verdict == "proved" else "tested")
            self.reason_with(Rulebook(book.signatures, {**book.rules, rule.name: rule}))
        use = "I will reason with it from now on." if report.passed else "I will not use it."
        return _Verbatim(f"{report}\n{use}", report.to_json())

    def reason_with(self, book: Rulebook) -> None:
        reasoner = self.reasoner
        reasoner.rules = admitted(book)
        reasoner.source = reasoner.source.over(reasoner.rules)
        reasoner.landmarks = Landmarks(reasoner.source.model)

    def completions(self) -> tuple[list[str], list[str]]:
        """What a line may start with, and the names that may follow."""
        world = self.reasoner.world
        states = range(len(world.states)) if len(world.states) <= INDEXED else world.states.given
        names = [
            *map(world.actions.phrase, range(len(world.actions))),
            *world.events.masks,
            *world.events.sets,
            *filter(None, map(world.states.name, states)),
            *(f"{name}(" for name, _ in self.reasoner.rules.signatures),
        ]
        return [*OPENINGS, *self._commands, "quit"], list(dict.fromkeys(names))

    def _own(self, s: int) -> int:
        """An outside agent may act at random."""
        reasoner, world = self.reasoner, self.reasoner.world
        if survey := reasoner.survey:
            return self._draw(survey.ask(survey.actor, np.array([json.loads(str(self.state))]))[0])
        if reasoner.policy:
            return world.available(s)[self._draw(reasoner.policy.pairs[slice(*world.first_pair[s : s + 2])])]
        return reasoner.why(self.state).why.own

    def _draw(self, shares: Any) -> int:
        shares = np.asarray(shares, float)
        return int(self._random.choice(len(shares), p=shares / shares.sum()))

    def _arrival(self, lead: str, over: bool = False, **details: Any) -> Description:
        world, survey = self.reasoner.world, self.reasoner.survey
        if survey and (observation := survey.observation(self.state)) is not None:
            where = "the state with " + ", ".join(
                f"{name} {x:.4g}" for name, x in zip(survey.features, observation, strict=True)
            )
        else:
            where, over = place(world, s := world.states.find(self.state)), bool(world.ended[s])
        text = f"{lead} {where}." + " The episode is over; 'reset' starts another." * over
        return Description(text, {"state": self.state, "ended": over, **details})


class _Verbatim(Description):
    """Formulas and trees are not rewrapped."""

    def __str__(self) -> str:
        return printable(self.text)
