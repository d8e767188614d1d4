"""A Q-table, in each of the files that people keep one in."""

import json
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np

from reasoner import Reasoner

env = gym.make("CliffWalking-v1")
q = np.zeros((48, 4))
for episode in range(300):  # Q-learning. Zeros are optimistic here, so it explores by itself.
    state, ended = env.reset(seed=episode)[0], False
    while not ended:
        action = int(q[state].argmax())
        successor, reward, ended, _, _ = env.step(action)
        q[state, action] += 0.5 * (reward + 0.99 * q[successor].max() - q[state, action])
        state = successor

with TemporaryDirectory() as name:
    folder = Path(name)
    np.save(folder / "q.npy", q)
    np.savetxt(folder / "q.csv", q, delimiter=",", header="up,right,down,left")
    (folder / "q.json").write_text(json.dumps(dict(enumerate(q.tolist()))))
    (folder / "q.pkl").write_bytes(pickle.dumps({"env_id": "CliffWalking-v1", "gamma": 0.99, "qtable": q}))
    for path in sorted(folder.iterdir()):
        print(path.name, Reasoner(env, policy=path).eval("V_pi(36)").value)

print(Reasoner(env, policy=q).why(36))
