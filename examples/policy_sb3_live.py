"""A Stable-Baselines3 model in memory. Its VecNormalize is found and applied. Needs the extra 'sb3'."""

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from reasoner import Learning, Reasoner

normalised = VecNormalize(make_vec_env("CartPole-v1", n_envs=8, seed=0))
model = PPO("MlpPolicy", normalised, n_steps=64, n_epochs=4, seed=0, device="cpu").learn(2_000)

print(
    Reasoner(gym.make("CartPole-v1"), policy=model, learning=Learning(steps=20_000)).why(
        [0.0, 0.0, 0.05, 0.3]
    )
)
