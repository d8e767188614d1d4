import copy
import json
from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest
from conftest import reasoner_for

from reasoner import InputError, ProofError, Reasoner, shipped_rules


def places(data, path=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))
    else:
        yield path, data


def alterations(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 1] if isinstance(value, int) else [value * (1 + 1e-6) or 1e-6, None]
    others = {">=": "<=", "==": ">=", "exact": "learned", "best": "tied", "proved": "axiom", "worse": "best"}
    return [others.get(value, value + "x"), *(["landmark_lower_gamma"] if "_" in value else [])]


@pytest.mark.parametrize(
    ("name", "state", "action"),
    [("Taxi-v4", 252, 0), ("FrozenLake-v1", 0, 0), ("CliffWalkingSlippery-v1", 36, 1)],
)
def test_any_one_alteration_is_rejected(name, state, action):
    reasoner = reasoner_for(name)
    proof = reasoner.why(state, action).proof.to_json()
    survivors = []
    for path, value in places(proof):
        for altered in alterations(value) if "text" not in path and path[0] != "names" else ():
            forged = copy.deepcopy(proof)
            reduce(getitem, path[:-1], forged)[path[-1]] = altered
            try:
                reasoner.verify(forged)
                survivors.append((path, altered))
            except (ProofError, InputError):
                pass
    assert survivors == []


def test_a_proof_does_not_hold_in_another_world(taxi):
    with pytest.raises(ProofError, match=r"is -?\d"):
        reasoner_for("Taxi-v4", is_rainy=True).verify(taxi.why(252).proof)
    with pytest.raises(ProofError, match="does not have"):
        reasoner_for("FrozenLake-v1").verify(taxi.why(252).proof)


def test_the_discount_comes_from_the_proof(lake):
    assert lake.verify(reasoner_for("FrozenLake-v1", 0.9).why(0).to_json())


def test_a_circular_proof_is_rejected(taxi):
    proof = taxi.why(252).proof.to_json()
    proof["steps"][0]["premises"].append(proof["steps"][0]["claim"])
    with pytest.raises(ProofError, match="circle"):
        taxi.verify(proof)


def test_a_proof_needs_its_rules(taxi, write):
    mine = Reasoner(taxi.world, rules=write("my.rules", "rule mine: Gamma(s, g) <= gamma"))
    with pytest.raises(ProofError, match="--rules"):
        taxi.verify(mine.why(252).proof)


def test_a_step_by_a_false_rule_is_rejected(taxi):
    def book(formula):
        """As if validation had let it through."""
        read = shipped_rules().extended({"": f"rule mine: {formula}"})
        return replace(read, rules=read.rules | {"mine": replace(read.rules["mine"], standing="proved")})

    proof = Reasoner(taxi.world, rules=book("Gamma(s, g) <= gamma")).why(252).proof.to_json()
    proof["rules"]["mine"] = "Gamma(s, g) >= gamma"
    next(step for step in proof["steps"] if step["rule"] == "mine")["relation"] = ">="
    with pytest.raises(ProofError, match="contradicts this world"):
        Reasoner(taxi.world, rules=book("Gamma(s, g) >= gamma")).verify(proof)


def test_an_answer_must_agree_with_its_proof(taxi):
    answer = taxi.why(252).to_json()
    with pytest.raises(ProofError, match="'verdict' is not"):
        taxi.verify(answer | {"verdict": "worse"})
    with pytest.raises(ProofError, match="some are missing"):
        taxi.verify(answer["proof"] | {"steps": []})


def test_a_newer_format_is_refused_by_name(taxi, write):
    proof = taxi.why(252).proof.to_json() | {"version": 2}
    with pytest.raises(InputError, match="format version 2"):
        taxi.verify(write("proof.json", json.dumps(proof)))
