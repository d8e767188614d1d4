"""A universal value function approximator: one network for every declared primitive.

It learns by TD on replayed experience or from a teacher, with the rules as a consistency loss. An ensemble
gives the intervals.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np
from scipy.stats import t as student

from reasoner.api.training import load_agent
from reasoner.errors import InputError
from reasoner.files import Location
from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Primitive
from reasoner.primitives.learned import Agent, LearnedSource, RewardRange, Values
from reasoner.world.events import Target
from reasoner.world.experience import Experience, Transitions
from reasoner.world.model import World

try:
    import torch
except ImportError as error:
    raise InputError('The uvfa agent needs PyTorch. In the checkout, run: pip install ".[neural]"') from error

from .uvfa_losses import SLIGHT, replay_loss, rule_loss, usable
from .uvfa_network import Network, Weights, arrival_chance, declared, head, label
from .uvfa_replay import Replay
from .uvfa_teacher import Teacher

RULES = 2  # drawn for each update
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
        consistency: float = 0.1,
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
        self.device, self._teacher = _available(device), teacher
        self._weights = Weights(members, width, seed, self.device)
        self._average: dict[str, Any] = {}
        self._optimiser: Any = None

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
            for index in self.random.permutation(len(rules))[:RULES]:
                loss = loss + self.options["consistency"] * rule_loss(rules[index], network, random)
            self._descend(loss)
            network.close()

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
    ) -> "UVFASource":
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


class UVFASource(LearnedSource):
    def __init__(
        self,
        world: World,
        book: Rulebook,
        gamma: float,
        reward_range: RewardRange | None,
        weights: Weights,
        replay: Replay,
    ) -> None:
        super().__init__(world, book, gamma, reward_range, UVFA.name)
        self._weights, self._replay, self._trained = weights, replay, set(weights.named)

    def learned(self, primitive: Primitive, targets: tuple[Target, ...], by_action: bool) -> Values:
        world, positions = self.world, [self._position(target) for target in targets]
        state = world.pair_state if by_action else np.arange(len(world.states))
        if head(primitive, self.book) not in self._trained or None in positions:
            return np.full(len(state), nan), np.full(len(state), -inf), np.full(len(state), inf)
        members, n = self._members(primitive, positions, by_action), self._weights.members
        value = members.mean(axis=0)
        # The truth is taken to be one more member, since their errors do not cancel in the mean.
        margin = (
            student.ppf(0.975, n - 1) * members.std(axis=0, ddof=1) if n > 1 else np.full_like(value, inf)
        )
        margin[world.ended[state]] = 0
        low, high = value - margin, value + margin
        if primitive.given_arrival:
            value[self._members(arrival_chance(primitive), positions, by_action).mean(axis=0) <= SLIGHT] = nan
        if not by_action:  # an untried action may be the one to follow
            doubtful = np.logical_or.reduceat(world.untried, world.first_pair[:-1])
            high[doubtful] = inf
            low[doubtful & (primitive.follow != "best")] = -inf
        return value, low, high

    def _members(self, primitive: Primitive, positions: list[Any], by_action: bool) -> Any:
        world, tensor = self.world, self._replay.tensor
        network = Network(self._weights, self._replay, self.book, self.gamma)
        states, targets = (
            tensor(np.arange(len(world.states))[:, None]),
            tuple(tensor([[p]]) for p in positions),
        )
        with torch.no_grad():
            actions = tensor(np.arange(len(world.actions))[None]) if by_action else None
            values = network.value(primitive, states, targets, actions).cpu().numpy().astype(float)
        network.close()
        return values[:, world.pair_state, world.pair_action] if by_action else values[..., 0]

    def _position(self, target: Target) -> int | None:
        """A set or an event is known by what happens on it, whatever the asker's vocabulary calls it."""
        if isinstance(target, int):
            return target
        asked, own = self.world.events, self._replay.world.events
        for name in sorted(self._replay.names, key=lambda name: name != target):
            same = (
                np.array_equal(getattr(asked, part)(target), getattr(own, part)(name)) for part in _MEANING
            )
            if label(name) in self._trained and all(same):
                return self._replay.targets.index(name)
        return None


_MEANING = "members", "arrivals", "amounts"


def _checked(name: str, value: Any, kind: type, least: float, most: float) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | kind) or not least <= value <= most:
        what = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {what} from {least} to {most:,}, not {value!r}.")
    return value


def _available(name: str) -> Any:
    try:
        torch.zeros(1, device=str(name)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r} on this machine. Use cpu, or a GPU that is there."
        ) from error
    return torch.device(name)
