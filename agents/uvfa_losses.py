"""What the network learns from experience: TD on replayed steps, or a teacher's values for them."""

from typing import Any

from reasoner.language.rules import Primitive

from .uvfa_network import ROWS, Network, TensorCumulant, arrival_chance, bound, slots
from .uvfa_teacher import Teacher
from .uvfa_torch import torch

STEPS = 256  # distinct transitions in a batch
# The weight of a primitive that follows another's policy. Its aims jump whenever that policy changes, and at
# full weight they drown the small gaps between actions that the policy rests on.
FOLLOWER = 0.05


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
        return (weight * (q - aim) ** 2).mean() * (1 if primitive.follow == "best" else FOLLOWER)

    return sum(map(loss, ranges)) / share.mean()
