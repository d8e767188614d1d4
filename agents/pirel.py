"""An agent that acts by PIReL: EM on the world as it has seen it, with its rewards as the goal."""

from collections.abc import Callable

from reasoner.pirel.em import em
from reasoner.pirel.model import Chain, Goal, Horizon

from .counts import Counts

CURIOSITY = 0.5  # the share of stretches spent exploring


class PIReL(Counts):
    name = "pirel"

    def policy(self) -> list[int]:
        """An action for each state. One posterior step would not do: only EM's fixed point is the best policy."""
        world = self.experience.world()
        chain = Chain(world)
        fitted = em([Goal.from_rewards(chain)], Horizon.geometric(self.gamma), world.start, chain.uniform)
        return list(world.pair_action[fitted.posterior.policy > 0].clip(0).tolist())

    def behaviour(self) -> Callable[[int], int]:
        if not self.experience.steps or self.random.random() < CURIOSITY:
            return super().behaviour()
        return self.policy().__getitem__
