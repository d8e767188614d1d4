"""Explain an environment of your own, with a Dict observation and an `info` entry as an event."""

import gymnasium as gym

from reasoner import Learning, Reasoner, Vocabulary


class Corridor(gym.Env):
    """The key lies at the left end, and the exit at the right end needs it."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(place=gym.spaces.Discrete(6), key=gym.spaces.Discrete(2))

    def reset(self, *, seed=None, options=None):
        self.place, self.key = 2, 0
        return {"place": self.place, "key": self.key}, {}

    def step(self, action):
        self.place = min(max(self.place + 2 * action - 1, 0), 5)
        info = {"finding the key": self.place == 0 and not self.key}
        self.key |= self.place == 0
        leaves = self.place == 5 and bool(self.key)
        return {"place": self.place, "key": self.key}, float(leaves), leaves, False, info


words, learning = Vocabulary(actions={0: "left", 1: "right"}), Learning(steps=2_000, info=["finding the key"])
print(Reasoner(Corridor(), vocabulary=words, learning=learning).why("key 0, place 2").text)
