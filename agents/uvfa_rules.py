"""The consistency loss: how far the network is from obeying a rule."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from reasoner.language.evaluate import Evaluator
from reasoner.language.nodes import Call, Formula, Total
from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Rule
from reasoner.world.model import World

from .uvfa_losses import FOLLOWER
from .uvfa_network import ROWS, SLIGHT, Network, OverTensors, arrival_chance, slots
from .uvfa_torch import torch

GIVE = 0.05  # the share of a rule's pull that is felt by a value which TD trains too
SUMMED = 64  # the most states that a rule's sum may range over


def usable(book: Rulebook, world: World) -> Iterator[Rule]:
    """The rules that have passed validation, and whose assumptions this world is known to meet."""
    for rule in book.rules.values():
        nodes = book.expanded(rule.claim, rule.guard)
        long = len(world.states) > SUMMED and any(type(n) is Total and n.domain == "states" for n in nodes)
        if rule.standing and all(map(world.meets, rule.assumptions)) and not (long or book.sets_in(rule)):
            yield rule


def rule_loss(rule: Rule, network: Network, random: Any) -> Any:
    """The mean squared violation of a rule, over the bindings drawn at which its guard holds.

    Each variable has an axis of its own, so n² values of Gamma(s, g) try a triangle at n³ bindings.
    """
    replay, device, axes = network.replay, network.replay.device, max(len(rule.variables), 1)
    used = [node for node in network.book.expanded(rule.claim, rule.guard) if type(node) is Call]
    widest = max((sum(rule.variables.get(v) != "action" for v in call.variables) for call in used), default=1)
    size = max(2, round(min((2 * ROWS) ** (1 / max(widest, 1)), (64 * ROWS) ** (1 / axes))))
    violation = Violation(network, axes)
    named = torch.arange(len(replay.world.states), len(replay.targets), device=device)
    domains = {
        "action": torch.arange(replay.tried.shape[1], device=device),
        "event": torch.cat([replay.met, named]),
    }

    def draw(axis: int, kind: str) -> Any:
        if kind == "events":
            coins = torch.rand(len(violation.events), generator=random, device=device).tolist()
            return {event for event, coin in zip(violation.events, coins, strict=True) if coin < 0.5}
        domain = domains.get(kind, replay.met)
        chosen = domain[torch.randperm(len(domain), generator=random, device=device)[:size]]
        return chosen.view([-1 if other == axis else 1 for other in range(axes)])

    binding = {name: draw(axis, kind) for axis, (name, kind) in enumerate(rule.variables.items())}
    places = [binding[name] for name, kind in rule.variables.items() if kind not in ("action", "events")]
    for place in places:  # where a held-out target is about, its values alone give way
        violation.give = violation.give * (replay.trained(place, "goal") & replay.trained(place, "event"))
    # Few bindings have two variables coincide, yet those anchor the rest, as I(s, g) does in the duality.
    weight = sum((size * (x == y) for x, y in combinations(places, 2)), torch.ones((), device=device))
    follows = any((p := network.book.signature(call).primitive) and p.follow != "best" for call in used)
    return (weight * violation.of(rule, binding) ** 2).mean() / weight.mean() * (FOLLOWER if follows else 1)


class Formulas(OverTensors, Evaluator):
    """Formulas over the network's values. `defined` gathers the bindings at which they mean something."""

    def __init__(self, network: Network, axes: int) -> None:
        self.network, self.gamma, replay = network, network.gamma, network.replay
        every = torch.arange(len(replay.targets), device=replay.device).view(-1, *[1] * axes)
        self.events = [every[replay.targets.index(name)] for name in replay.world.events.partition]
        self.states = every[: len(replay.world.states)]
        self.defined = torch.full((), True, device=replay.device)
        self.give = torch.full((), GIVE, device=replay.device)

    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        network, replay = self.network, self.network.replay
        signature = network.book.signatures[name, len(arguments)]
        if signature.definition is not None:
            return self(signature.definition, dict(zip(signature.parameters, arguments, strict=True)))
        if name == "r":
            return replay.rewards[arguments[0]]
        if (primitive := signature.primitive) is None:
            return replay.visit(*arguments)
        state, action = arguments[0], arguments[1] if signature.pairs else None
        targets = arguments[1 + len(signature.pairs) :]
        self.defined = self.defined & (replay.known[state] if action is None else replay.tried[state, action])
        if primitive.given_arrival:
            chance = network.value(arrival_chance(primitive), state, targets, action)
            self.defined = self.defined & (chance > SLIGHT)
        value, give = network.value(primitive, state, targets, action), self.give
        for slot, target in zip(slots(primitive), targets, strict=True):
            give = torch.where(replay.trained(target, slot), give, 1.0)
        return value.detach() + give * (value - value.detach())

    def number(self, rational: Formula) -> Any:
        return torch.full((), rational.p / rational.q, device=self.network.replay.device)

    def truth(self, value: bool) -> Any:
        return torch.full((), value, device=self.network.replay.device)

    def power(self, x: Any, exponent: int) -> Any:
        if exponent < 0:
            clear = torch.as_tensor(abs(x) > SLIGHT)
            self.defined, x = self.defined & clear, torch.where(clear, x, 1.0)
        return x**exponent


class Violation(Formulas):
    """A condition's value is how far it is from holding: 0 where it holds."""

    def __init__(self, network: Network, axes: int) -> None:
        super().__init__(network, axes)
        self.guard = Formulas(network, axes)
        self.denominator: Any = 1.0

    def of(self, rule: Rule, binding: dict[str, Any]) -> Any:
        applies, amount = self.guard(rule.guard, binding), self(rule.claim, binding)
        return torch.where(applies & self.guard.defined & self.defined, amount, 0.0)

    def power(self, x: Any, exponent: int) -> Any:
        if exponent < 0:
            self.denominator = self.denominator * abs(torch.as_tensor(x)).detach() ** -exponent
        return super().power(x, exponent)

    def compare(self, relation: str, x: Any, y: Any) -> Any:
        """Both sides are scaled by their denominators, which tames the poles of a quotient.

        No gradient passes through the scale, or the network would learn to make it 0.
        """
        x, y = (torch.as_tensor(side * self.denominator) for side in (x, y))
        self.denominator = 1.0
        excess = (x - y) / (1 + abs(x) + abs(y)).detach()
        if relation == "!=":
            return (excess == 0).float()
        return abs(excess) if relation == "==" else (excess if "<" in relation else -excess).relu()

    def truth(self, value: bool) -> Any:
        return super().truth(not value).float()

    def both(self, x: Any, y: Any) -> Any:
        return x + y

    def either(self, x: Any, y: Any) -> Any:
        return self.least(x, y)
