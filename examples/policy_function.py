"""Any function from an observation to an action, or to probabilities, is a policy."""

import gymnasium as gym

from reasoner import Reasoner


def cautious(state):
    """Climb to the top row, cross it, and come down at the far end."""
    row, column = divmod(state, 12)
    return "down" if column == 11 else "up" if row > 0 else "right"


print(Reasoner(gym.make("CliffWalking-v1"), policy=cautious).why(24))
