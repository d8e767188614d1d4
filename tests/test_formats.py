"""Files of format version 1, which every later release must open. Never save them again: add new ones."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from naive import Naive, from_gymnasium

from reasoner import InputError, Reasoner, load_agent
from reasoner.api.training import save_agent
from reasoner.reasoning.proof_file import from_json

STORED = Path(__file__).parent / "stored"


def test_a_counts_agent_of_the_lake_without_slipping():
    reasoner = Reasoner(STORED / "counts.agent")
    assert reasoner.eval("V(0)").value == pytest.approx(0.9**5)  # the reward comes on the sixth step
    assert reasoner.eval('sr(14, "prob")').value == pytest.approx(1)
    assert "action 2 (right)" in reasoner.why(14).text
    assert reasoner.world.layout.cells[14].tolist() == [3, 2]
    assert "3,000 steps of FrozenLake-v1" in reasoner.source.provenance()


def test_a_horde_of_a_log():
    """Going leads from the hall to the door, and then out for a reward of 10. Waiting costs 1."""
    reasoner = Reasoner(STORED / "horde.agent")
    for formula, true in {'V("hall")': 9, 'Q("door", "wait")': 8, 'Gamma("hall", "garden")': 0.81}.items():
        found = reasoner.eval(formula)
        assert found.low <= true <= found.high
        assert found.value == pytest.approx(true, rel=0.02)
    assert reasoner.world.policies["logged"][0] == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize("name", ["counts.agent", "horde.agent"])
def test_an_agent_opens_whole(name, tmp_path):
    save_agent(load_agent(STORED / name), tmp_path / name)
    old, new = dict(np.load(STORED / name)), dict(np.load(tmp_path / name))
    before, after = (json.loads(arrays.pop("header").tobytes()) for arrays in (old, new))
    assert before.pop("options").items() <= after["options"].items()
    assert before.items() <= after.items()
    assert all(np.array_equal(array, new[key]) for key, array in old.items())


def test_a_proof_opens_whole_and_holds(lake):
    stored = json.loads((STORED / "proof.json").read_text())
    proof, naive = from_json(stored), Naive(from_gymnasium(gym.make("FrozenLake-v1"))[0], 0.9)
    assert stored.items() <= proof.to_json().items()
    assert lake.verify(STORED / "proof.json")
    assert proof.estimate(proof.question.term).value == pytest.approx(naive.value("V", 14))


def test_a_newer_version_is_refused_by_name(lake, tmp_path):
    arrays = dict(np.load(STORED / "counts.agent"))
    header = json.loads(arrays["header"].tobytes()) | {"version": 2, "states": {"of": "another shape"}}
    np.savez(
        tmp_path / "new.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    )
    with pytest.raises(InputError, match="format version 2, and this release reads 1"):
        Reasoner(tmp_path / "new.npz")
    with pytest.raises(InputError, match="format version 2, and this release reads 1"):
        lake.verify(json.loads((STORED / "proof.json").read_text()) | {"version": 2, "more": []})
