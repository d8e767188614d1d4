"""Explain the first move of a MiniGrid layout. It needs the extra `minigrid`."""

from reasoner import Learning, Reasoner

print(Reasoner("MiniGrid-DoorKey-5x5-v0", learning=Learning(seed=1)).why("the start").text)
