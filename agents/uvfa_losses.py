"""What the network learns from: replayed steps, a teacher, and the rules."""

from collections.abc import Iterator
from typing import Any

import torch

from reasoner.language.evaluate import Evaluator
from reasoner.language.nodes import Call, Formula, Total
from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Primitive, Rule
from reasoner.world.model import World

from .uvfa_network import Network, OverTensors, TensorCumulant, arrival_chance, bound, slots
from .uvfa_teacher import Teacher

STEPS = 256  # distinct transitions in a batch
ROWS = 256  # combinations of a state and its targets that are put through the network at once
YIELD = 1.0
AGG = "mean"
SUMMED = 64  # the most states that a rule's sum may range over
SLIGHT = 0.02  # a learned chance or denominator below this may well be 0


def replay_loss(
    network: Network, ranges: dict[Primitive, tuple[float, float]], teacher: Teacher | None, random: Any
) -> Any:
    """The TD error of every primitive, on one batch of transitions against one batch of targets."""
    replay, device = network.replay, network.replay.device
    outcome = torch.randperm(len(replay.state), generator=random, device=device)[:STEPS]
    state, action, successor = replay.state[outcome], replay.action[outcome], replay.next_state[outcome]
    met, places = torch.unique(torch.stack([state, successor]), return_inverse=True)
    met, (before, after), outcome = met[:, None], places, outcome[:, None]
    drawn = {
        slot: torch.multinomial(replay.odds(slot), max(4, ROWS // len(met)), True, generator=random)[None]
        for slot in sorted({slot for primitive in ranges for slot in slots(primitive)})
    }
    share, reward = replay.share[:, outcome], replay.reward[outcome]
    # Nothing is known of a state in which no action was tried, and the network's guess there is no data.
    known = replay.known[successor, None]

    def loss(primitive: Primitive) -> Any:
        targets = tuple(drawn[slot] for slot in slots(primitive))
        binding = bound(primitive, targets)
        q = network.q(primitive, met, targets)
        q = q.transpose(2, 3).flatten(1, 2).index_select(1, before * q.shape[-1] + action)
        with torch.no_grad():
            arrival = replay.arrival(outcome, binding[primitive.until]) if primitive.until else 0.0
            amount = TensorCumulant(primitive, network.gamma).on_steps(
                reward, arrival, lambda x: replay.count(outcome, binding[x])
            )
            discount = network.gamma if primitive.discount is None else float(primitive.discount)
            onward = (1 - arrival) * known
            ahead = network.value(primitive, met, targets).clamp(*ranges[primitive])[:, after]
            aim, weight = amount + discount * onward * ahead, share
            if primitive.given_arrival:  # a step counts as far as arrival follows it
                chance = network.value(arrival_chance(primitive), met, targets).clamp(0, 1)[:, after]
                weight = share * (arrival + onward * chance)
            if teacher:
                taught = teacher.values(primitive, targets, state, action, replay)
                aim = torch.where(taught.isnan(), aim, taught)
            # Errors are relative, but to the prediction alone: scaling by the aim would bias the mean.
            weight = weight / (network.unit(primitive) ** 2 + q**2)
        return (weight * (q - aim) ** 2).mean()

    return sum(map(loss, ranges)) / share.mean()


def usable(book: Rulebook, world: World) -> Iterator[Rule]:
    """The rules that have passed validation, and whose assumptions this world is known to meet."""
    for rule in book.rules.values():
        nodes = book.expanded(rule.claim, rule.guard)
        long = len(world.states) > SUMMED and any(type(n) is Total and n.domain == "states" for n in nodes)
        if rule.standing and all(map(world.meets, rule.assumptions)) and not long:
            yield rule


def rule_loss(rule: Rule, network: Network, random: Any) -> Any:
    """The mean violation of a rule, over the bindings drawn at which its guard holds.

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
    v = violation.of(rule, binding)
    return (
        v.mean()
        if AGG == "mean"
        else 30 * (v * v).mean()
        if AGG == "sq"
        else (v * v).sum() / (v > 0).sum().clamp(min=1)
    )


class Formulas(OverTensors, Evaluator):
    """Formulas over the network's values. `defined` gathers the bindings at which they mean something."""

    def __init__(self, network: Network, axes: int) -> None:
        self.network, self.gamma, replay = network, network.gamma, network.replay
        every = torch.arange(len(replay.targets), device=replay.device).view(-1, *[1] * axes)
        self.events = [every[replay.targets.index(name)] for name in replay.world.events.partition]
        self.states = every[: len(replay.world.states)]
        self.defined = torch.full((), True, device=replay.device)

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
        value, replayed = network.value(primitive, state, targets, action), self.truth(True).bool() | True
        for slot, target in zip(slots(primitive), targets, strict=True):
            replayed = replayed & (replay.odds(slot)[target] > 0)
        return torch.where(replayed, torch.lerp(value.detach(), value, YIELD), value)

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
            self.denominator = self.denominator * abs(x) ** -exponent
        return super().power(x, exponent)

    def compare(self, relation: str, x: Any, y: Any) -> Any:
        """Denominators are multiplied out, because the gradient of a quotient has poles."""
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
