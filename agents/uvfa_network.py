"""The network: one trunk for all primitives and a head for each, for every member of an ensemble at once.

Each tensor has the members on its first axis. States and targets are tensors of positions that broadcast
against each other, and a primitive's values have the actions on their last axis.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from math import inf
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.language.nodes import calls
from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import ARRIVAL, REWARD, Primitive
from reasoner.primitives.cumulant import Cumulant

from .uvfa_replay import Replay
from .uvfa_torch import torch

EMBEDDING = 32
ROWS = 256  # combinations of a state and its targets that are put through the network at once
SLIGHT = 0.02  # a learned chance or denominator below this may well be 0
Targets = tuple[Any, ...]


class Weights:
    """Made on first use and kept by name, so the network grows with new events and new primitives."""

    def __init__(self, members: int, width: int, seed: int, device: Any) -> None:
        self.members, self.width, self.seed, self.device = members, width, seed, device
        self.named: dict[str, Any] = {}

    def __call__(self, name: str, rows: int, columns: int, spread: float | None = None) -> Any:
        shape = self.members, rows, columns
        if name not in self.named:
            random = np.random.default_rng([self.seed, int(digest(name), 16)])
            self.put(name, random.normal(0, rows**-0.5 if spread is None else spread, shape))
        if self.named[name].shape != shape:
            raise InputError("The agent's weights do not fit its network, so its file is damaged.")
        return self.named[name]

    def put(self, name: str, array: Any) -> None:
        self.named[name] = torch.tensor(array, dtype=torch.float32, device=self.device, requires_grad=True)


class Network:
    """The primitives under one setting of the weights. It remembers what it has computed."""

    def __init__(self, weights: Weights, replay: Replay, book: Rulebook, gamma: float) -> None:
        self.weights, self.replay, self.book, self.gamma = weights, replay, book, gamma
        # Tensors hash by identity, so a trunk is shared by the primitives that are given the same ones.
        self._trunk, self.q, self.greedy = cache(self._hidden), cache(self._q), cache(self._greedy)

    def close(self) -> None:
        """Free the tensors now, and not when the collector finds this cycle."""
        vars(self).clear()

    def unit(self, primitive: Primitive) -> float:
        return self.replay.unit if _is_worth(primitive) else 1.0

    def value(self, primitive: Primitive, state: Any, targets: Targets, action: Any = None) -> Any:
        """At a state, or at a state and an action. In an end state it is what the declaration says."""
        replay, q = self.replay, self.q(primitive, state, targets)
        chosen = self.choice(primitive, state, targets) if action is None else action[None]
        value = torch.take_along_dim(q, chosen[..., None], -1)[..., 0]
        binding = bound(primitive, targets)
        last = TensorCumulant(primitive, self.gamma).at_the_end(lambda x: replay.visit(state, binding[x]))
        return torch.where(replay.ended[state], last, value)

    def choice(self, primitive: Primitive, state: Any, targets: Targets) -> Any:
        """The action that a primitive follows."""
        if primitive.follow == "best":
            return self.greedy(primitive, state, targets)
        binding = bound(primitive, targets)
        names = () if isinstance(primitive.follow, str) else primitive.follow.variables[1:]
        return self.choice(leader(primitive, self.book), state, tuple(binding[name] for name in names))

    def _greedy(self, primitive: Primitive, state: Any, targets: Targets) -> Any:
        q = self.q(primitive, state, targets).detach()
        return q.masked_fill(~self.replay.tried[state], -inf).argmax(-1)

    def _q(self, primitive: Primitive, state: Any, targets: Targets) -> Any:
        hidden = self._trunk(state, *sorted(zip(slots(primitive), targets, strict=True)))
        name, actions = head(primitive, self.book), self.replay.tried.shape[1]
        raw = _times(hidden, self.weights(name, self.weights.width, actions, 0.002))
        raw = raw - 0.75 * raw.mean(-1, keepdim=True)  # the small gaps between actions learn fastest
        # Linear near 0 and exponential beyond: one head can hold a chance or a thousand steps.
        return self.unit(primitive) * torch.sinh(raw.clamp(-12, 12))

    def _hidden(self, state: Any, *targets: tuple[str, Any]) -> Any:
        weights, width, here = self.weights, self.weights.width, self._embedded(state)
        hidden = _times(here, weights("state", EMBEDDING, width))
        for slot, target in targets:
            there = self._embedded(target)
            apart, inside = abs(here - there), self.replay.visit(state, target)[..., None]
            relation = torch.cat([apart, 4 * inside.expand(*apart.shape[:-1], 1)], -1)
            hidden = hidden + _times(there, weights(slot, EMBEDDING, width))
            hidden = hidden + _times(relation, weights(f"{slot}-relation", EMBEDDING + 1, width))
        for layer in ("first", "second"):
            bias = weights(f"{layer}-bias", 1, width, 0.1).view(weights.members, *[1] * state.ndim, width)
            hidden = (torch.nn.functional.layer_norm(hidden, (width,)) + bias).relu()
            hidden = _times(hidden, weights("middle", width, width)) if layer == "first" else hidden
        return hidden

    def _embedded(self, target: Any) -> Any:
        return self._embeddings.index_select(1, target.flatten()).unflatten(1, target.shape)

    @cached_property
    def _embeddings(self) -> Any:
        """A state looks the same as a place and as a target, so it means something even if never a target."""
        weights, replay = self.weights, self.replay
        listed, inputs = replay.code.shape
        states: Any = 0 if replay.distinct and inputs else weights("states", listed, EMBEDDING, 0.3)
        if inputs:
            states = states + (replay.code - 0.5) @ weights(
                f"features-{digest(replay.features)}", inputs, EMBEDDING
            )
        states = states[:, replay.original] + replay.ended[:, None] * weights("ended", 1, EMBEDDING, 0.3)
        return torch.cat([states, *(weights(label(name), 1, EMBEDDING, 0.3) for name in replay.names)], 1)


class OverTensors:
    """What an Evaluator needs in order to work on tensors."""

    def least(self, x: Any, y: Any) -> Any:
        return torch.minimum(torch.as_tensor(x), torch.as_tensor(y))

    def greatest(self, x: Any, y: Any) -> Any:
        return torch.maximum(torch.as_tensor(x), torch.as_tensor(y))


class TensorCumulant(OverTensors, Cumulant):
    pass


def bound(primitive: Primitive, targets: Targets) -> dict[str, Any]:
    return dict(zip(primitive.parameters[1:], targets, strict=True))


def slots(primitive: Primitive) -> list[str]:
    """The network's input for each target: one for the place to stop, and the others in order."""
    others = [name for name in primitive.parameters[1:] if name != primitive.until]
    return [f"event{others.index(name)}" if name in others else "goal" for name in primitive.parameters[1:]]


def leader(primitive: Primitive, book: Rulebook) -> Primitive:
    """The primitive whose policy is followed. The agent's own policy is that of V."""
    follow = primitive.follow
    found = (book.signatures["V", 1] if isinstance(follow, str) else book.signature(follow)).primitive
    assert found
    return found


@cache
def arrival_chance(primitive: Primitive) -> Primitive:
    """What a primitive that is given arrival is conditioned on."""
    return replace(primitive, cumulant=ARRIVAL, discount=1, given_arrival=False)


def declared(book: Rulebook) -> Iterator[Primitive]:
    """One primitive for each head."""
    primitives = [signature.primitive for signature in book.signatures.values() if signature.primitive]
    chances = [arrival_chance(primitive) for primitive in primitives if primitive.given_arrival]
    return iter({head(primitive, book): primitive for primitive in primitives + chances}.values())


@cache
def head(primitive: Primitive, book: Rulebook) -> str:
    """A head is named by its meaning, so a name that is declared anew does not inherit the old values."""
    p = primitive
    followed = "" if p.follow == "best" else head(leader(p, book), book)
    meaning = p.parameters, p.cumulant, p.follow, followed, p.until, p.discount, p.given_arrival
    return f"head-{digest(repr(meaning))}"


def label(name: str) -> str:
    return f"target-{digest(name)}"


@cache
def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@cache
def _is_worth(primitive: Primitive) -> bool:
    return REWARD in calls(primitive.cumulant)


def _times(x: Any, matrix: Any) -> Any:
    return torch.bmm(x.flatten(1, -2), matrix).unflatten(1, x.shape[1:-1])
