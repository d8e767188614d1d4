"""Outside policies: why, audit, repair and the whole-policy answers, against the naive solver."""

import json

import gymnasium as gym
import numpy as np
import pytest
from naive import Naive, from_gymnasium, random_table
from test_why import assert_sound

from reasoner import InputError, ProofError, Reasoner, Vocabulary, World, train


def random_policy(table, seed):
    rng, width = np.random.default_rng(seed), 1 + max(a for rows in table.values() for a in rows)
    policy = np.zeros((len(table), width))
    for s, rows in table.items():
        actions = list(rows) or [0]
        policy[s, actions] = (
            rng.dirichlet(np.ones(len(actions))) if seed % 2 else rng.permutation(np.eye(len(actions))[0])
        )
    return policy


def setting(seed, gamma=0.9):
    table = random_table(seed)
    policy, world = random_policy(table, seed), World.from_table(table)
    given = policy[:, list(world.actions.keys)]
    return table, Reasoner(world, policy=given, gamma=gamma), Naive(table, gamma, policy)


@pytest.mark.parametrize("seed", range(30))
def test_why_values_the_agents_own_future(seed):
    table, reasoner, naive = setting(seed)
    for state, rows in table.items():
        q, best = ({a: naive.value(name, state, a) for a in rows} for name in ("Q_pi", "Q"))
        for action in rows:
            answer = reasoner.why(state, action)
            assert_sound(reasoner, answer, q, action)
            assert "I took" not in answer.text
            optimal = best[naive.policy[state].argmax()] >= max(best.values()) - 1e-9
            assert (answer.optimal_action is None) == optimal == ("An optimal agent" not in answer.text)


@pytest.mark.parametrize("seed", range(30))
def test_the_findings_sum_to_the_loss_and_the_repair_wins_it_back(seed):
    _, reasoner, naive = setting(seed)
    audit, value, optimal = reasoner.audit(), naive.value("V_pi", 0), naive.value("V", 0)
    assert (audit.value, audit.optimal) == pytest.approx((value, optimal), abs=1e-7)
    costs = [finding.cost for finding in audit.findings]
    assert sum(costs) == pytest.approx(optimal - value, abs=1e-7)
    assert costs == sorted(costs, reverse=True)
    for finding in audit.findings:
        assert naive.value("gap", finding.state, finding.better, finding.action) > 0
        assert reasoner.verify(finding.to_json()["proof"])
    repair = reasoner.repair()
    assert repair.gain == pytest.approx(optimal - value, abs=1e-7)
    assert not Reasoner(reasoner.world, policy=repair.policy, gamma=0.9).audit().findings


def test_always_left_never_finishes(run, write, tmp_path):
    left, mended = write("left.json", [[0, 0, 0, 2]] * 48), tmp_path / "mended.csv"
    command = "audit", "CliffWalking-v1", "--gamma", 0.9, "--json", "--policy"
    status, printed, _ = run(*command, left, "--repair", mended, "--fail-above", "1%")
    audit = json.loads(printed)
    assert (status, audit["value"], audit["optimal"]) == (1, pytest.approx(-10), pytest.approx(-7.4581341717))
    assert audit["findings"][0]["kind"] == "one action"
    assert "never finishes" in audit["findings"][0]["text"]
    assert audit["repair"]["gain"] == pytest.approx(10 - 7.4581341717)
    assert run(*command, left, "--fail-above", 2.6)[0] == 0
    status, printed, _ = run(*command, mended, "--fail-above", 0)
    assert (status, json.loads(printed)["findings"]) == (0, [])
    assert "overwrite" in run(*command, left, "--repair", left)[2]
    assert "never finishes" in run("why", "CliffWalking-v1", "--state", 36, "--policy", left)[1].replace(
        "\n", " "
    )


def test_what_costs_nothing_is_a_note(taxi):
    q = np.nan_to_num(taxi.table("Q"))
    assert not [note for note in Reasoner(taxi.world, policy=q).audit().notes if "Q-values" in note]
    q[252] -= 5  # the same choice, at a value that the states after it contradict
    audit = Reasoner(taxi.world, policy=q).audit()
    assert not audit.findings
    assert "expects 2.44 from east in state 252, and gets 7.44" in " ".join(audit.notes)


def test_values_that_break_a_rule_are_noted(lake):
    q = np.nan_to_num(lake.table("Q"))
    q[0] /= 2
    assert "break the rule landmark_lower_value. It rates state 0" in str(
        Reasoner(lake.world, policy=q).audit().notes
    )


def test_a_learned_world_shows_only_sure_faults():
    def stick_at(limit):
        return Reasoner("Blackjack-v1", policy=lambda hand: int(hand[0] < limit))

    audit = stick_at(21).audit(top=3)
    assert audit.worth.high < audit.best.low
    assert all(
        finding.answer.words.world.states.observation(finding.state)[0] >= 17 for finding in audit.findings
    )
    assert len(audit.findings) == 3


def test_a_proof_about_a_policy_needs_that_policy(lake):
    proof = Reasoner(lake.world, policy=lambda _: 1).why(0).proof.to_json()
    with pytest.raises(InputError, match="--policy"):
        lake.verify(proof)
    with pytest.raises(ProofError):
        Reasoner(lake.world, policy=lambda _: 2).verify(proof)


def test_the_clinicians_differ_from_the_optimum_where_data_is_thin():
    audit = Reasoner("Sepsis/ICU-Sepsis-v2", policy="clinicians", gamma=0.9999999).audit(top=3)
    assert (audit.value, audit.optimal) == pytest.approx((0.781845, 0.875142), abs=1e-5)
    assert len(audit.findings) == 3
    assert any("The data is thin" in note for note in audit.notes)


@pytest.fixture
def board():
    """Twenty by twenty, and the agent takes action 1 in a rectangle."""
    x, y = np.divmod(np.arange(400), 20)
    world = World.from_arrays([np.eye(400)] * 2, np.zeros((400, 2)))
    inside = (x >= 5) & (x <= 14) & (y >= 12)
    return Reasoner(world, policy=inside.astype(int), vocabulary=Vocabulary(features={"x": x, "y": y}))


def test_when_it_takes_an_action(board):
    found = board.when(1).to_json()
    assert found["conditions"] == ["x is 5 to 14 and y is at least 12"]
    assert (found["precision"], found["coverage"]) == (1, 1)


def test_conditions_that_are_not_exact_are_measured_on_held_out_states(board):
    x, y = np.divmod(np.arange(400), 20)
    found = Reasoner(board.world, policy=(x > y).astype(int)).when(1).details
    assert found["held_out"] > 100
    assert 0.8 < found["precision"] <= 1
    assert 0.6 < found["coverage"] < 1  # four boxes cannot fill a triangle


def test_the_smallest_change_that_flips_it(board):
    assert board.flip(8 * 20 + 10).details == {"state": 8 * 20 + 12, "action": 1, "changes": {"y": 12}}
    assert board.flip(0).details["changes"] == {"x": 5, "y": 12}
    assert "If y were 12 rather than 10" in board.flip(170).text


def test_critical_moments_lie_along_the_cliff(run):
    moments = json.loads(run("describe", "CliffWalking-v1", "--top", 11, "--json")[1])["moments"]
    assert {moment["state"] for moment in moments} == {36, *range(25, 35)}


@pytest.mark.parametrize("seed", range(8))
def test_the_differences_between_two_policies_sum_to_the_gain(seed):
    table, reasoner, naive = setting(seed)
    other = random_policy(table, seed + 101)
    found = reasoner.compare(other[:, list(reasoner.world.actions.keys)], top=99).details
    gain = Naive(table, 0.9, other).value("V_pi", 0) - naive.value("V_pi", 0)
    assert sum(state["gain"] for state in found["states"]) == pytest.approx(gain, abs=1e-7)


def test_an_audit_needs_a_policy(lake):
    with pytest.raises(InputError, match="needs a policy"):
        lake.audit()
    with pytest.raises(InputError, match="discrete"):
        Reasoner(gym.make("Pendulum-v1"), policy=lambda _: 0)


def test_a_learned_world_is_repaired_where_its_faults_are_sure(lake):
    agent = train("FrozenLake-v1", steps=20_000, seed=1)
    mended = Reasoner(agent, policy=lambda _: 2).repair().policy[:16]
    table, _ = from_gymnasium(gym.make("FrozenLake-v1"))
    before, after = (
        Naive(table, 0.99, policy).value("V_pi", 0)
        for policy in (np.eye(4)[[2] * 16], mended + (mended.sum(1) == 0)[:, None] / 4)
    )
    assert after > before + 0.2


@pytest.mark.parametrize("seed", range(3))
def test_luck_in_many_learned_states_is_no_finding(seed):
    """Two hundred fair coins, each with two actions that are worth the same."""
    table = {s: {a: [(0.5, "won", 1, True), (0.5, "lost", 0, True)] for a in range(2)} for s in range(200)}
    agent = train(World.from_table(table, start=dict.fromkeys(table, 1 / 200)), steps=12_000, seed=seed)
    assert not Reasoner(agent, policy=lambda _: 0).audit().findings
