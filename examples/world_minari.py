"""Explain a Minari dataset. Reading one needs the extra `minari`; making this one needs Minari itself."""

import os
import tempfile
import warnings

import gymnasium as gym
import minari
from minari.data_collector import EpisodeBuffer

from reasoner import Reasoner

env = gym.make("FrozenLake-v1", desc=["SFH", "FFG"], is_slippery=False)
env.action_space.seed(0)


def episode(seed: int) -> EpisodeBuffer:
    played = EpisodeBuffer(observations=[env.reset(seed=seed)[0]], actions=[])
    terminated = truncated = False
    while not (terminated or truncated):
        played.actions.append(env.action_space.sample())
        observation, reward, terminated, truncated, _ = env.step(played.actions[-1])
        played.observations.append(observation)
        played.rewards.append(float(reward))
        played.terminations.append(terminated)
        played.truncations.append(truncated)
    return played


with tempfile.TemporaryDirectory() as folder:
    os.environ["MINARI_DATASETS_PATH"] = folder
    with warnings.catch_warnings(action="ignore"):  # Minari asks for an author, a description and more
        minari.create_dataset_from_buffers(
            "random-v0", list(map(episode, range(50))), env, data_format="hdf5"
        )
    print(Reasoner(os.path.join(folder, "random-v0")).why(1).text)
