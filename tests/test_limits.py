"""Just past each limit comes a quick refusal. The cases run in one process, under caps on memory and time."""

import ast
import io
import json
import os
import pickle
import re
import resource
import subprocess
import sys
import time
import zipfile
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import h5py
import numpy as np
from gymnasium import spaces
from starlette.datastructures import Headers

from reasoner import InputError, Reasoner, Vocabulary, World, limits, shipped_rules, train
from reasoner.sources.environment import from_environment
from reasoner.sources.trial import NoTable
from reasoner.web.guard import Guard

MEMORY, SECONDS = 2_000_000_000, 5  # for the whole process, and of CPU time for one case
LOG = "state,action,reward,next_state,terminated\n"
NAMES = [name for name in vars(limits) if name.isupper()]


def file(name, content, size=None):
    """With a size, the rest is a hole, which takes no room on the disk."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    if size:
        os.truncate(name, size)
    return name


def claiming(name, members, shape=(1,), size=None):
    """A tiny zip of arrays, each of which claims a shape, or a size when unpacked."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(name, "w") as archive:
        for member in members:
            archive.writestr(f"{member}.npy", header.getvalue())
            archive.filelist[-1].file_size = size or header.tell()
    return name


@cache
def ring(size=3):
    return Reasoner(World.from_table([[[(1, (s + 1) % size, s == 0, False)]] * 2 for s in range(size)]))


def rule(text):
    return shipped_rules().extended({"a.rules": text})


def policy(name, content):
    return Reasoner(ring().world, policy=file(name, content))


def lowered(name, to, case):
    """For the limits that take minutes of honest work to reach."""
    with patch.object(limits, name, to):
        return case()


class Counter(gym.Env):
    """Every step shows something new."""

    def __init__(self, space):
        self.observation_space, self.action_space, self.steps = space, spaces.Discrete(2), count()

    def reset(self, seed=None, options=None):
        return self.step(0)[0], {}

    def step(self, action):
        step, space = next(self.steps), self.observation_space
        return np.full(space.shape, step, space.dtype)[()], 0.0, False, False, {"label": f"step {step}"}


def dataset(numbers):
    with h5py.File("a.hdf5", "w") as held:
        held.create_dataset("episode_0/observations", (2, numbers), int)
        for name in "actions", "rewards", "terminations", "truncations":
            held[f"episode_0/{name}"] = [0]
    return "a.hdf5"


def request(length):
    headers = {"host": "localhost:1", "content-type": "application/json", "content-length": str(length)}
    if refusal := Guard(None, 1)._refusal(Headers(headers), "POST"):
        raise InputError(refusal.body.decode())


def doubled(times):
    nested = [0.0, 0.0]
    for _ in range(times):
        nested = [nested, nested]
    return pickle.dumps(nested)


def wordy():
    words = dict(enumerate(["the", "a", "you", "is", "it", "do", "in", "at", "to", "go", "why", "state"]))
    return Reasoner(ring(12).world, vocabulary=Vocabulary(states=words)).ask(" ".join([*words.values()] * 2))


def trial():
    try:
        from_environment(gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), float))
    except NoTable as lack:  # so it is learned instead
        raise InputError(str(lack)) from lack


def crowded(size):
    """Each state has an action of its own."""
    return World.from_table({s: {f"to {s}": [(1, s, 0, False)]} for s in range(size)})


# What is tried, and what its refusal says. None stands for an answer.
CASES = {
    "DISCOUNT": (lambda: Reasoner(ring().world, gamma=limits.DISCOUNT + 1e-12), "above 0.99999999"),
    "RULE_FILE_BYTES": (
        lambda: shipped_rules().read(file("a.rules", "", limits.RULE_FILE_BYTES + 1)),
        "limit",
    ),
    "RULE_CHARACTERS": (lambda: rule("V(s) >= 0" + "+0" * (limits.RULE_CHARACTERS // 2)), "characters"),
    "NESTING": (lambda: rule(f"0 <= {'(' * limits.NESTING}V(s){')' * limits.NESTING}"), "nests deeper"),
    "POWER": (lambda: rule(f"V(s)^{limits.POWER + 1} >= 0"), "at most 100"),
    "DIGITS": (lambda: rule(f"V(s) <= {'9' * (limits.DIGITS + 1)}"), "digits"),
    "VARIABLES": (
        lambda: rule("0 <= 0" + "".join(f"+V(s{i})" for i in range(limits.VARIABLES + 1))),
        "limit",
    ),
    "SET_PARTS": (
        lambda: ring().eval(f"size({' union '.join(map(str, range(limits.SET_PARTS + 1)))})"),
        "parts",
    ),
    "CONDITION_NESTING": (
        lambda: Reasoner(
            ring().world, vocabulary=Vocabulary(sets={"a": "(" * limits.CONDITION_NESTING + "(x < 1"})
        ),
        "nests too deeply",
    ),
    "QUESTION_CHARACTERS": (lambda: ring().ask("y" * (limits.QUESTION_CHARACTERS + 1)), "characters"),
    "QUESTION_WORDS": (lambda: ring().ask("why " * (limits.QUESTION_WORDS + 1)), "words"),
    "QUESTION_SPLITS": (wordy, "could be names"),
    "REQUEST_BYTES": (lambda: request(limits.REQUEST_BYTES + 1), "at most"),
    "DATA_FILE_BYTES": (lambda: Reasoner(file("a.json", "{", limits.DATA_FILE_BYTES + 1)), "limit"),
    "AGENT_BYTES": (lambda: Reasoner(claiming("a.agent", ["header"], size=limits.AGENT_BYTES + 1)), "limit"),
    "REWARD": (lambda: World.from_table([[[(1, 0, limits.REWARD * 1.01, False)]]]), "within"),
    "TABLE_ENTRIES": (lambda: ring(int(limits.TABLE_ENTRIES**0.5) + 1).table("Gamma"), "limit"),
    "HORIZON": (lambda: ring().plan(0, 1, steps=limits.HORIZON + 1), "from 1 to"),
    "CANDIDATE_GOALS": (lambda: ring(limits.CANDIDATE_GOALS + 1).infer([[(0, 0)]]), "Name the goals"),
    "LEARNED_PAIRS": (
        lambda: Reasoner(
            file(
                "a.csv",
                LOG + "".join(f"{n},{n},0,{n},0\n" for n in range(int(limits.LEARNED_PAIRS**0.5) + 1)),
            )
        ),
        "pairs",
    ),
    "OBSERVED_NUMBERS": (
        lambda: Reasoner(Counter(spaces.Box(0, 1, (limits.OBSERVED_NUMBERS + 1,))), policy="random"),
        "numbers",
    ),
    "DATASET_NUMBERS": (lambda: Reasoner(dataset(limits.DATASET_NUMBERS + 1)), "limit"),
    "INFO_EVENTS": (lambda: train(Counter(spaces.Discrete(500)), steps=400, info=["label"]), "events"),
    "LEARNED_STATES": (
        lambda: lowered("LEARNED_STATES", 99, lambda: train(Counter(spaces.Discrete(10**15)))),
        "limit",
    ),
    "KEPT_NUMBERS": (
        lambda: lowered("KEPT_NUMBERS", 999, lambda: train(Counter(spaces.Box(0, 10**9, (9,), int)))),
        "limit",
    ),
    "GRID_STATES": (lambda: lowered("GRID_STATES", 99, lambda: Reasoner("MiniGrid-Empty-8x8-v0")), "limit"),
    "TRIAL_STEPS": (lambda: lowered("TRIAL_STEPS", 99, trial), "real steps"),
    "arrays that unpack hugely": (
        lambda: Reasoner(claiming("a.npz", "PR", size=limits.DATA_FILE_BYTES // 2 + 1)),
        "limit",
    ),
    "arrays that claim a terabyte": (lambda: Reasoner(claiming("a.npz", "PR", (2, 10**6, 10**6))), "damaged"),
    "arrays that claim a gigabyte": (lambda: Reasoner(claiming("a.npz", "PR", (1, 10**4, 10**4))), "damaged"),
    "arrays with a billion empty rows": (lambda: Reasoner(claiming("a.npz", "PR", (10**9, 0, 0))), "empty"),
    "an agent that claims a terabyte": (
        lambda: Reasoner(claiming("a.agent", ["header"], (10**12,))),
        "damaged",
    ),
    "a log with state 10^15": (
        lambda: Reasoner(file("a.csv", f"{LOG}0,{10**15},1,{10**15},1\n")).why(0),
        None,
    ),
    "a world with state 10^15": (
        lambda: Reasoner(World.from_table({0: {10**15: [(1, 10**15, 1, True)]}})).why(0),
        None,
    ),
    "a Q-table with state 10^15": (lambda: policy("a.csv", f"state,0,1\n0,1,2\n{10**15},1,2\n"), "no state"),
    "a policy with action 10^15": (lambda: policy("a.json", f"[0, 0, {10**15}]"), "no action"),
    "a policy of lists that share their halves": (lambda: policy("a.pkl", doubled(35)), "limit"),
    "the same in a dict": (lambda: policy("a.pkl", pickle.dumps({0: pickle.loads(doubled(35))})), "limit"),
    "a pickle that names a far slot": (lambda: policy("a.pkl", b"\x80\x02]r\xff\xff\xff\x0f."), "slot"),
    "a policy with billions of gaps": (
        lambda: Reasoner(crowded(15_000), policy=lambda s: f"to {s}"),
        "limit",
    ),
}


def test_each_case_ends_quickly_and_names_its_cause(tmp_path):
    threads = {"OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    ring().why(0), ring().plan(0, 1, steps=1)  # compiling is no part of any case
    done = subprocess.run(
        [sys.executable, __file__], cwd=tmp_path, env=os.environ | threads, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    results = json.loads(done.stdout.splitlines()[-1])
    assert results.keys() == CASES.keys()
    for name, (said, seconds) in results.items():
        assert said is None if CASES[name][1] is None else CASES[name][1] in (said or ""), (name, said)
        assert seconds < SECONDS, name


def test_every_limit_that_refuses_is_tried():
    assert set(NAMES) - CASES.keys() == {"CACHE_BYTES", "LOG_OUTCOMES"}


def test_the_page_lists_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\|.*\| ([\d,.e]+)[^|]*\| `([A-Z_]+)` \|$", page)
    assert {name: ast.literal_eval(number.replace(",", "")) for number, name in listed} == {
        name: getattr(limits, name) for name in NAMES
    }


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
    found = {}
    for name, (case, _) in CASES.items():
        print(name, file=sys.stderr, flush=True)
        began, said = time.process_time(), None
        try:
            case()
        except InputError as error:
            said = str(error)
        found[name] = said, time.process_time() - began
    print(json.dumps(found))
