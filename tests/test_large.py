import json
import subprocess
import sys

import pytest

SCRIPT = """
import json, gymnasium as gym, numpy as np, scipy.sparse as sp
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from reasoner import Reasoner

env = gym.make("FrozenLake-v1", desc=generate_random_map(300, 0.9, seed=1))
answer = Reasoner(env).why(0)
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])  # rusage would count the parent

# Plain value iteration, for long enough that the start is right to a relative 1e-7.
rows = [(4 * s + a, t, p * (not ends), p * r) for s, row in env.unwrapped.P.items()
        for a, outcomes in row.items() for p, t, r, ends in outcomes]
pair, successor, goes_on, pay = np.array(rows).T
P = sp.csr_array((0.99 * goes_on, (pair.astype(int), successor.astype(int))))
R, v = np.bincount(pair.astype(int), pay), np.zeros(90_000)
for _ in range(3_300):
    q = R + P @ v
    v = np.maximum(np.maximum(q[0::4], q[1::4]), np.maximum(q[2::4], q[3::4]))
print(json.dumps({"peak": peak, "q": q[:4].tolist(), **answer.to_json()}))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_the_start_of_a_300_by_300_lake():
    result = json.loads(
        subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True).stdout
    )
    assert result["peak"] < 2**20  # KiB
    assert [entry["value"] for entry in result["values"]] == pytest.approx(result["q"], rel=1e-6, abs=0)
    assert (result["action"], result["verdict"]) == (result["q"].index(max(result["q"])), "best")
    assert "the goal" in result["text"]
