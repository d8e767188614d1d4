"""Explain a lake from a log of random play alone. A CSV or Parquet file works as the table does."""

import gymnasium as gym
import polars as pl

from reasoner import Reasoner

env = gym.make("FrozenLake-v1", is_slippery=False)
env.action_space.seed(0)
rows, state = [], env.reset(seed=0)[0]
for _ in range(20_000):
    action = int(env.action_space.sample())
    after, reward, terminated, truncated, _ = env.step(action)
    rows.append((state, action, float(reward), after, terminated, truncated))
    state = env.reset()[0] if terminated or truncated else after

log = pl.DataFrame(rows, ["state", "action", "reward", "next_state", "terminated", "truncated"], orient="row")
print(Reasoner(log).why(4).text)
print("The logged policy is worth", Reasoner(log, policy="logged").eval("V_pi(0)").value)
