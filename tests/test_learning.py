import json
import os
import signal
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from conftest import reasoner_for
from naive import Naive

from reasoner import InputError, Learning, Reasoner, World, load_agent, shipped_rules, train, validate
from reasoner.agents.counts import Counts
from reasoner.world.experience import Experience, Transitions
from reasoner.world.names import Names


def learned(rows, states=3, actions=2, **options):
    """From rows of state, action, reward, next state, ends."""
    agent = Counts(
        Experience(Names("state", range(states)), Names("action", range(actions)), "a test"),
        shipped_rules(),
        0.9,
        0,
    )
    agent.learn(Transitions.of(*zip(*rows, strict=True)))
    return Reasoner(agent, **options)


def test_a_wrapper_is_learned_rather_than_ignored():
    env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1", is_slippery=False), lambda r: r + 1)
    reasoner = Reasoner(env, gamma=0.9, learning=Learning(steps=5_000))
    value = reasoner.eval("V(0)")
    assert (value.value, value.source) == (pytest.approx(10), "learned")
    assert 9.9 < value.low <= 10 <= value.high < 10.1
    assert "TransformReward" in " ".join(reasoner.why(0).notes)


def test_truncation_is_never_learned_as_ending():
    env = gym.make(
        "FrozenLake-v1", desc=["SF"], max_episode_steps=1, reward_schedule=(1, 1, 1), is_slippery=False
    )
    agent = train(gym.wrappers.TimeLimit(env, 2), steps=200, gamma=0.9)
    assert not agent.experience.tally.ends.any()
    assert learned([(0, 0, 1, 0, False)] * 5, 1, 1).eval("V(0)").value == pytest.approx(10)


def test_an_untried_action_has_no_data():
    rows = [(0, 0, -1, 1, True)] * 20
    assert learned(rows).eval("Q(0, 1)")[:3] == (None, pytest.approx(-10), 0)
    assert learned(rows, reward_range=(-2, 3)).eval("Q(0, 1)")[:3] == (
        None,
        pytest.approx(-20),
        pytest.approx(30),
    )
    assert learned(rows).eval("Gamma(0, 1, 1)")[:3] == (None, 0, 0.9)
    assert learned(rows).eval("V(0)")[:3] == (-1, -1, 0)

    answer = learned(rows).why(0)
    assert (answer.action, answer.verdict, answer.values[1]["value"]) == (0, "unsure", None)
    assert "never tried action 1 here" in answer.text
    assert "the rewards seen and 0" in " ".join(str(answer).split())
    assert "no data on action 1" in learned(rows).why(0, 1).text
    assert "no data on any action" in learned(rows).why(2).text
    with pytest.raises(InputError, match="hold those seen"):
        learned(rows, reward_range=(0, 1))


def test_what_is_missing_further_on_is_named():
    rows = [(0, 0, 1, 2, True), (0, 1, 0, 1, False), (1, 0, 0, 2, True)] * 30
    answer = learned(rows).why(0)
    assert answer.verdict == "unsure"
    assert "try action 1 in state 1, which I have never done" in answer.text


def test_no_reward_seen_is_no_tie():
    answer = learned([(0, 0, 0, 1, True), (0, 1, 0, 1, True)] * 5).why(0)
    assert answer.verdict == "unsure"
    assert "never seen a reward" in answer.text


def test_an_interval_has_the_width_of_its_sampling_error():
    value = learned([(0, 0, 1, 1, True)] * 300 + [(0, 0, 0, 1, True)] * 700, actions=1).eval("V(0)")
    assert value.value == pytest.approx(0.3)
    assert value.width == pytest.approx(2 * 1.96 * np.sqrt(0.3 * 0.7 / 1000), rel=0.5)


@pytest.mark.parametrize("steps", [30, 1_000, 30_000])
def test_every_answer_of_a_learner_verifies(steps, lake):
    reasoner, truth = Reasoner(train("FrozenLake-v1", steps=steps)), lake.table("Q")
    for state in np.flatnonzero(~reasoner.world.ended).tolist():
        for action, versus in [(None, None), (1, None), (2, 3)]:
            answer = reasoner.why(state, action, versus=versus)
            assert reasoner.verify(json.loads(json.dumps(answer.to_json(), allow_nan=False)))
            assert len(answer.text.split()) <= 120
            assert "I took" not in answer.text or answer.verdict == "best"
            assert answer.verdict != "best" or truth[state].argmax() == answer.action
    assert not validate("V(s) >= vdist(s, l) + Gamma(s, l) * V(l)", within=reasoner).trial.violations


def test_a_violation_within_the_intervals_is_noise():
    reasoner = learned([(0, 0, 1, 1, True)] * 52 + [(0, 0, 0, 1, True)] * 48, 2, 1)
    near, far = (validate(f"V(s) <= {top}", within=reasoner) for top in (0.5, 0.2))
    assert (near.verdict, near.trial.noise, near.trial.violations) == ("tested", 1, 0)
    assert (far.verdict, far.trial.noise, far.trial.violations) == ("refuted", 0, 1)


def blackjack():
    """Gymnasium's game with its endless deck, worked out from the rules of play."""
    cards = [(min(card, 10), 1 / 13) for card in range(1, 14)]

    def drawn(total, soft, card):
        hard = total - 10 * soft + card
        return (hard + 10, 1) if (soft or card == 1) and hard <= 11 else (hard, 0)

    def dealer(total, soft):
        if total >= 17:
            return np.eye(27)[total]
        return sum(p * dealer(*drawn(total, soft, card)) for card, p in cards)

    finals = {shown: dealer(*drawn(0, 0, shown)) for shown in range(1, 11)}
    hands = [(t, d, soft) for t in range(4, 21) for d in finals for soft in (0, 1) if t >= 12 or not soft]
    hands += [(21, d, soft) for d in finals for soft in (0, 1)]
    index, end = {hand: i for i, hand in enumerate(hands)}, len(hands)
    table = {end: {}}
    for (total, shown, soft), i in index.items():
        stick = [
            (p, end, 1 if final > 21 else np.sign(total - final), True)
            for final, p in enumerate(finals[shown])
        ]
        after = [(p, *drawn(total, soft, card)) for card, p in cards]
        hit = [(p, end, -1, True) if t > 21 else (p, index[t, shown, s], 0, False) for p, t, s in after]
        table[i] = {0: stick, 1: hit}
    return dict(zip(hands, Naive(table, 0.99).solve("V")[1], strict=False))


def test_blackjack_agrees_with_basic_strategy_where_it_is_sure():
    reasoner, truth = reasoner_for("Blackjack-v1"), blackjack()
    assert [truth[hand].argmax() for hand in [(16, 10, 0), (13, 2, 0), (12, 3, 0), (18, 9, 1)]] == [
        1,
        0,
        1,
        1,
    ]
    answers = {hand: reasoner.why(hand) for hand in truth if hand[0] < 21}
    sure = [
        truth[hand].argmax() == answer.action for hand, answer in answers.items() if answer.verdict == "best"
    ]
    covered = [
        e["low"] <= q <= e["high"]
        for h, a in answers.items()
        for e, q in zip(a.values, truth[h], strict=True)
    ]
    assert len(sure) > 130
    assert np.mean(sure) >= 0.95
    assert np.mean(covered) >= 0.92
    assert "hard 20 against the dealer's 10" in " ".join(str(reasoner.why("20, 10, False")).split())


def test_a_saved_agent_keeps_its_discount_and_words(run, tmp_path):
    path = tmp_path / "lake.agent"
    status, out, _ = run("train", "FrozenLake-v1", "--steps", 20_000, "--gamma", 0.9, "--out", path, "--json")
    assert (status, json.loads(out)["steps"]) == (0, 20_000)
    status, out, _ = run("why", path, "--state", "row 3, column 1", "--json")
    answer = json.loads(out)
    assert (answer["gamma"], answer["action"], answer["verdict"]) == (0.9, 2, "best")
    assert "falling into a hole" in answer["text"]
    (tmp_path / "answer.json").write_text(out)
    assert run("verify", path, tmp_path / "answer.json")[0] == 0
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(path).namelist())


def test_the_same_seed_gives_the_same_agent():
    first, second, third = (
        Reasoner(train("FrozenLake-v1", steps=2_000, seed=s)).eval("V(0)") for s in (1, 1, 2)
    )
    assert first == second != third


def test_ctrl_c_keeps_what_was_learned_and_resume_goes_on(run, tmp_path):
    def interrupt(done, _):
        if done >= 300:
            os.kill(os.getpid(), signal.SIGINT)

    path = tmp_path / "a.agent"
    with pytest.raises(KeyboardInterrupt):
        train("FrozenLake-v1", steps=10**9, out=path, progress=interrupt)
    assert load_agent(path).experience.steps == 300
    assert run("train", "FrozenLake-v1", "--steps", 200, "--out", path, "--resume")[0] == 0
    assert load_agent(path).experience.steps == 500
    assert "other states or actions" in run("train", "Taxi-v4", "--out", path, "--resume")[2]


def test_a_world_file_can_be_learned():
    table = {"a": {"go": [(0.75, "b", 1, True), (0.25, "a", 0, False)]}}
    value = Reasoner(train(World.from_table(table), steps=4_000, gamma=0.5)).eval("V(a)")
    assert value.low < 0.75 / 0.875 < value.high < value.low + 0.06


def test_damaged_and_newer_agents_are_refused(tmp_path):
    path = tmp_path / "a.agent"
    train("FrozenLake-v1", steps=100, out=path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for size in range(0, len(whole), len(whole) // 20):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"):
            Reasoner(path)
    newer = np.frombuffer(arrays["header"].tobytes().replace(b'"version": 1', b'"version": 2'), np.uint8)
    for change, cause in [
        ({"header": newer}, "format version 2"),
        ({"starts": np.array([print], object)}, "damaged"),
        ({"tally/state": arrays["tally/state"] + 16}, "16 states"),
    ]:
        with path.open("wb") as file:
            np.savez(file, **arrays | change)
        with pytest.raises(InputError, match=cause):
            Reasoner(path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--agent count", "Did you mean 'counts'"),
        ("--option rate=1", "no option 'rate'"),
        ("--resume", "Cannot read"),
        ("--gamma 1", "0.999999"),
        ("--out pyproject.toml", "will not be overwritten"),
        ("--out missing/a.agent", "no such folder"),
    ],
)
def test_bad_training(run, tmp_path, arguments, cause):
    status, _, err = run("train", "FrozenLake-v1", "--out", tmp_path / "a.agent", *arguments.split())
    assert (status, cause in err) == (2, True)
