"""A universal value function approximator: one network for every declared primitive.

It learns by TD on replayed experience or from a teacher, with the rules as a consistency loss. An ensemble
gives the intervals.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reasoner.api.training import load_agent
from reasoner.errors import InputError
from reasoner.files import Location
from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Rule
from reasoner.primitives.learned import Agent, RewardRange
from reasoner.world.experience import Experience, Transitions
from reasoner.world.model import World

from .uvfa_losses import replay_loss
from .uvfa_network import Network, Weights, declared
from .uvfa_replay import Replay
from .uvfa_rules import rule_loss, usable
from .uvfa_source import UVFASource
from .uvfa_teacher import Teacher
from .uvfa_torch import available, torch

RULES = 2  # drawn for each update
HEEDED = 1e-4  # added to each violation, so that a rule that holds is still checked now and then
AVERAGED = 50  # answers come from the weights averaged over about this many updates


class UVFA(Agent):
    name = "uvfa"

    def __init__(
        self,
        experience: Experience,
        book: Rulebook,
        gamma: float,
        seed: int,
        members: int = 5,
        width: int = 64,
        rate: float = 0.003,
        replay: float = 0.06,
        consistency: float = 1,
        held_out_goals: Sequence[int | str] = (),
        held_out_events: Sequence[int | str] = (),
        teacher: Agent | Location | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(experience, book, gamma, seed)
        self.held_out = {}
        for role, states in [("goal", held_out_goals), ("event", held_out_events)]:
            if not isinstance(states, list | tuple | range):
                raise InputError(f"held_out_{role}s must be a list of states, not {states!r}.")
            self.held_out[role] = [experience.states.find(state) for state in states]
        if not isinstance(teacher, Agent | str | os.PathLike | None):
            raise InputError(f"teacher must be an agent, or the file of one, not {teacher!r}.")
        # The device is not saved: a file must open on any machine.
        self.options = {
            "members": _checked("members", members, int, 1, 64),
            "width": _checked("width", width, int, 2, 4_096),
            "rate": _checked("rate", rate, float, 0, 1),
            "replay": _checked("replay", replay, float, 0, 1_000),
            "consistency": _checked("consistency", consistency, float, 0, 1_000),
            "held_out_goals": [experience.states.keys[state] for state in self.held_out["goal"]],
            "held_out_events": [experience.states.keys[state] for state in self.held_out["event"]],
            "teacher": None if teacher is None or isinstance(teacher, Agent) else os.path.abspath(teacher),
        }
        self.device, self._teacher = available(device), teacher
        self._weights = Weights(members, width, seed, self.device)
        self._average: dict[str, Any] = {}
        self._optimiser: Any = None
        self._broken: dict[str, float] = {}

    def learn(self, batch: Transitions) -> None:
        due = -int(self.experience.steps * self.options["replay"])
        super().learn(batch)
        self.practise(due + int(self.experience.steps * self.options["replay"]))

    def practise(self, updates: int) -> None:
        """Learn from the experience already gathered, as after a rule or a primitive has been added."""
        if updates <= 0:
            return
        world, teacher = self.experience.world(), self.teacher
        replay, feasible = self.replay(), self.source(world, self.book, self.gamma, None).feasible
        ranges = {primitive: feasible(primitive) for primitive in declared(self.book)}
        rules = list(usable(self.book, world)) if self.options["consistency"] else []
        random = torch.Generator(self.device).manual_seed(int(self.random.integers(2**62)))
        for _ in range(updates):
            network = Network(self._weights, replay, self.book, self.gamma)
            loss = replay_loss(network, ranges, teacher, random)
            for rule in self._drawn(rules):
                violation = rule_loss(rule, network, random)
                self._broken[rule.name] = (self._broken.get(rule.name, 0) + violation.item()) / 2
                loss = loss + self.options["consistency"] * violation
            self._descend(loss)
            network.close()

    def _drawn(self, rules: list[Rule]) -> list[Rule]:
        """Most rules hold most of the time, so each is drawn by how badly it was last broken."""
        odds = np.array([self._broken.get(rule.name, 1) + HEEDED for rule in rules])
        return [rules[i] for i in np.argsort(self.random.exponential(1 / odds))[:RULES]]

    def _descend(self, loss: Any) -> None:
        weights = self._weights.named
        if self._optimiser is None or weights.keys() != self._average.keys():  # the network has grown
            before = self._optimiser.state if self._optimiser else {}
            self._optimiser = torch.optim.Adam(
                weights.values(), self.options["rate"], (0.9, 0.99), fused=True
            )
            self._optimiser.state.update(before)
            self._average = {
                name: weight.detach().clone() for name, weight in weights.items()
            } | self._average
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        for name, weight in weights.items():
            self._average[name].lerp_(weight.detach(), 1 / AVERAGED)

    def replay(self) -> Replay:
        return Replay(self.experience.world(), self.held_out, self._weights.members, self.seed, self.device)

    @cached_property
    def teacher(self) -> Teacher | None:
        """Opened only to learn, so that a saved agent answers without its teacher's file."""
        if (given := self._teacher) is None:
            return None
        agent = given if isinstance(given, Agent) else load_agent(given, rules=self.book)
        return Teacher(agent, self, self._weights.members, self.device)

    def source(
        self, world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None
    ) -> UVFASource:
        if gamma != self.gamma:
            raise InputError(f"This uvfa agent learned at discount {self.gamma}, and knows no other.")
        weights = Weights(self._weights.members, self._weights.width, self.seed, self.device)
        weights.named = {name: weight.clone() for name, weight in self._average.items()}
        return UVFASource(world, book, gamma, reward_range, weights, self.replay())

    def arrays(self) -> dict[str, Any]:
        return {name: weight.cpu().numpy().copy() for name, weight in self._average.items()}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        for name, array in arrays.items():
            if array.ndim != 3 or array.dtype != np.float32 or not np.isfinite(array).all():
                raise ValueError(name)
            self._weights.put(name, array)
        members, width = self._weights.members, self._weights.width
        if arrays and (saved := arrays["middle"].shape)[:2] != (members, width):
            raise InputError(
                f"This agent has {saved[0]} members of width {saved[1]}, and cannot change them."
            )
        self._average = {name: weight.detach().clone() for name, weight in self._weights.named.items()}


def _checked(name: str, value: Any, kind: type, least: float, most: float) -> Any:
    if not (type(value) in (int, kind) and least <= value <= most):
        what = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {what} from {least} to {most:,}, not {value!r}.")
    return value
