"""Continuous observations, against plain rollouts of the real environment."""

from functools import cache

import gymnasium as gym
import numpy as np
import pytest

from reasoner import InputError, Learning, Reasoner


def balance(o):
    return int(o[2] + 0.2 * o[3] > 0)


def swing(o):
    return 2 * int(o[1] >= 0)


@cache
def surveyed(name, policy, hidden=False):
    """Under a wrapper the environment cannot be put at an observation, so only the regions can answer."""
    env = gym.wrappers.TransformReward(gym.make(name), float) if hidden else gym.make(name)
    return Reasoner(env, policy=policy, gamma=0.95, learning=Learning(steps=60_000))


def worth(name, policy, observation, action):
    env, total = gym.make(name).unwrapped, 0.0
    env.reset(seed=0)
    env.state = np.array(observation, float)
    for t in range(400):
        observation, reward, ends, _, _ = env.step(action)
        total, action = total + 0.95**t * reward, policy(observation)
        if ends:
            break
    return total


def met(name, policy, count):
    env, seen = gym.make(name), []
    for seed in range(100, 120):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            seen.append(observation)
            observation, _, *flags, _ = env.step(policy(observation))
            over = any(flags)
    return np.random.default_rng(0).permutation(seen)[:count]


@pytest.mark.parametrize(("name", "policy"), [("CartPole-v1", balance), ("MountainCar-v0", swing)])
def test_regions_predict_the_agent_and_their_intervals_hold(name, policy):
    reasoner, covered, predicted = surveyed(name, policy, True), [], []
    for observation in met(name, policy, 60):
        answer = reasoner.why(observation)
        assert answer.action == policy(observation)
        covered += [
            q["low"] <= worth(name, policy, observation, q["action"]) <= q["high"] for q in answer.values
        ]
        predicted.append(reasoner.survey.usual[reasoner.survey.locate(observation)] == answer.action)
    assert np.mean(covered) >= 0.9
    assert np.mean(predicted) >= 0.9
    assert "of the agent's actions in fresh episodes" in " ".join(str(answer).split())


def test_an_observation_is_answered_by_rollouts_from_it():
    reasoner, observation = surveyed("CartPole-v1", balance), [0, 0, 0.12, 0.9]
    answer = reasoner.why("0, 0, 0.12, 0.9")
    for q in answer.values:
        assert (
            q["low"] <= worth("CartPole-v1", balance, observation, q["action"]) <= q["high"] < q["low"] + 0.02
        )
    assert answer.verdict == "best"
    assert "because it ends the episode sooner" in answer.text
    assert reasoner.verify(answer.to_json())


def test_an_observation_unlike_any_seen_has_no_data():
    answer = surveyed("CartPole-v1", balance, True).why([2, -3, 0.2, -3])
    assert answer.text.startswith("I cannot say")
    assert [q["value"] for q in answer.values] == [None, None]


def test_whole_policy_answers():
    reasoner = surveyed("MountainCar-v0", swing)
    when = reasoner.when("push right").details
    assert "velocity is over" in when["conditions"][0]
    assert min(when["precision"], when["coverage"]) > 0.95
    flip = reasoner.flip([-0.5, 0.02]).details
    assert flip["changes"].keys() == {"velocity"}
    assert -0.002 < flip["state"][1] < 0
    assert swing(flip["state"]) == flip["action"] == 0


def test_one_action_everywhere_is_found():
    audit = surveyed("CartPole-v1", lambda _: 0).audit()
    assert audit.optimal is None
    assert (audit.findings[0].kind, audit.findings[0].better) == ("one action", 1)


@pytest.mark.parametrize(
    ("state", "cause"), [("0.1, 0.2", "4 numbers: cart position"), ([0, 0, 9, 0], "outside")]
)
def test_bad_observations(state, cause):
    with pytest.raises(InputError, match=cause):
        surveyed("CartPole-v1", balance).why(state)
