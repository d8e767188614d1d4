"""A Stable-Baselines3 zip, which is read without unpickling it. Making one needs the extra 'sb3'."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
from stable_baselines3 import DQN

from reasoner import Reasoner

env = gym.make("FrozenLake-v1")
with TemporaryDirectory() as folder:
    path = Path(folder) / "dqn.zip"
    DQN("MlpPolicy", env, buffer_size=2_000, seed=0, device="cpu").learn(2_000).save(path)
    print(Reasoner(env, policy=path).why(14))
