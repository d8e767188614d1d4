import json
from collections import defaultdict
from math import log

import numpy as np
import pytest
from conftest import reasoner_for
from naive import Naive, random_table

from reasoner import InputError, Reasoner, Vocabulary, World, train
from reasoner.pirel.model import Chain, Goal, Horizon


def enumerated(table, policy, chances, steps):
    """Every trajectory from state 0, as (weight times p(z = 1), states, actions)."""
    paths = [(1.0, [0], [])]
    for _ in range(steps):
        paths = [
            (weight * p * (1 if a is None else policy[states[-1], a]), [*states, t], [*actions, a])
            for weight, states, actions in paths
            for a, outcomes in (table[states[-1]] or {None: [(1, states[-1], 0, True)]}).items()
            for p, t, _, _ in outcomes
        ]
    return [(weight * chances[states[-1]], states, actions) for weight, states, actions in paths]


@pytest.mark.parametrize("weighting", ["bayes", "printed"])
@pytest.mark.parametrize("seed", range(24))
def test_posteriors_agree_with_enumeration(seed, weighting):
    rng, table = np.random.default_rng(seed), random_table(seed, states=4)
    reasoner, allowed = Reasoner(World.from_table(table)), Naive(table, 0).allowed
    policy = allowed * rng.random(allowed.shape)
    policy /= policy.sum(axis=1, keepdims=True)
    chances = np.eye(4)[seed % 4] if seed % 2 else rng.random(4)
    prior = np.eye(4)[3] if seed % 3 == 0 else rng.dirichlet(np.ones(4))
    numbers = list(reasoner.world.actions.keys)
    plan = reasoner.plan(0, chances, horizon=prior, prior=policy[:, numbers], weighting=weighting)

    paths = [enumerated(table, policy, chances, steps) for steps in range(1, 5)]
    successes = np.array([sum(weight for weight, _, _ in each) for each in paths])
    assert plan.likelihood == pytest.approx(prior @ successes, abs=1e-12)
    if not prior @ successes:
        assert plan.posterior is None
        return
    shares = prior * (successes if weighting == "bayes" else successes > 0)
    states, actions = np.zeros((5, 4)), np.zeros((4, 3))
    for share, success, each in zip(shares / shares.sum(), successes, paths, strict=True):
        for weight, visited, taken in each if success else ():
            states[range(len(visited)), visited] += share * weight / success
            for t, a in enumerate(taken):
                actions[t, a or 0] += share * weight / success * (a is not None)
    found = plan.inference.weighted(weighting)
    assert plan.posterior == pytest.approx(actions[0, numbers], abs=1e-9)
    assert found.marginals()[0] == pytest.approx(states, abs=1e-9)
    assert found.marginals()[1] == pytest.approx(actions[:, numbers], abs=1e-9)
    assert plan.inference.horizons() == pytest.approx(prior * successes / (prior @ successes), abs=1e-9)


@pytest.mark.parametrize("weighting", ["bayes", "printed"])
def test_a_geometric_horizon_is_the_limit_of_finite_ones(weighting):
    lake = reasoner_for("FrozenLake-v1", 0.8)
    geometric, finite = (
        lake.plan(0, 15, horizon=h, weighting=weighting) for h in (None, 0.8 ** np.arange(200))
    )
    assert geometric.posterior == pytest.approx(finite.posterior, abs=1e-9)
    assert geometric.likelihood == pytest.approx(finite.likelihood, rel=1e-9)
    assert geometric.inference.marginals(30)[0] == pytest.approx(finite.inference.marginals(30)[0], abs=1e-9)


def test_the_reference_plan(run):
    plan = json.loads(run("plan", "FrozenLake-v1", "--state", 10, "--goal", 15, "--steps", 6, "--json")[1])
    assert plan["posterior"] == pytest.approx([0.333333, 0.315225, 0.293763, 0.057679], abs=1e-6)
    assert plan["likelihood"] == pytest.approx(0.121338, abs=1e-6)
    assert "need not be the best" in plan["text"]


def test_ten_thousand_steps_do_not_underflow():
    table = [
        [[(1, max(s - 1, 0), 0, False)], [(1, min(s + 1, 9), 0, False)], [(1, 10, 0, True)]]
        for s in range(10)
    ]
    plan = Reasoner(World.from_table(table)).plan(0, dict.fromkeys(range(10), 1), steps=10_000)
    assert plan.log_likelihood == pytest.approx(10_000 * log(2 / 3))
    assert plan.posterior == pytest.approx([0.5, 0.5, 0])
    assert plan.inference.marginals()[0].sum(axis=1) == pytest.approx(1)
    assert "1.2e-1761" in plan.text


def test_a_lone_route_is_not_lost_among_likelier_failures():
    table = [[[(1, s, 0, False)], [(1, s + 1, 0, s == 1_199)]] for s in range(1_200)]
    plan = Reasoner(World.from_table(table)).plan(0, 1_200, steps=1_200)
    assert (plan.posterior, plan.log_likelihood) == (pytest.approx([0, 1]), pytest.approx(1_200 * log(0.5)))


def test_a_goal_out_of_reach_gets_a_plain_sentence(run):
    for options in (["--steps", 5], ["--env-arg", 'desc=["SH", "HG"]', "--weighting", "printed"]):
        status, out, _ = run("plan", "FrozenLake-v1", "--state", 0, "--goal", "the goal", *options, "--json")
        plan = json.loads(out)
        assert (status, plan["posterior"], plan["likelihood"]) == (0, None, 0)
        assert plan["text"].startswith("That cannot be done from here")


@pytest.mark.parametrize("seed", range(10))
def test_the_likelihood_is_affine_in_the_value(seed):
    table = random_table(seed)
    allowed, reasoner = Naive(table, 0).allowed, Reasoner(World.from_table(table), gamma=0.9)
    rewards = [0, *(r for rows in table.values() for outcomes in rows.values() for _, _, r, _ in outcomes)]
    for weights in allowed * np.random.default_rng(seed).random((3, *allowed.shape)):
        policy = weights / weights.sum(axis=1, keepdims=True)
        likelihood = reasoner.plan(0, prior=policy[:, list(reasoner.world.actions.keys)]).likelihood
        value = Naive(table, 0.9, policy).value("V_pi", 0)
        assert min(rewards) + np.ptp(rewards) * likelihood == pytest.approx(0.1 * value, abs=1e-9)


def test_a_goal_and_a_horizon_become_rewards_and_a_discount(lake):
    goal = Goal.soft(Chain(lake.world), np.random.default_rng(0).random(16))
    best = lake.em(np.random.default_rng(0).random(16)).likelihoods[-1]
    assert Reasoner(goal.as_world(0.99)).eval("V(0)").value == pytest.approx(best / 0.01)
    assert Horizon.from_discounts([1, 0.5, 0.5]).weights.tolist() == [0.5, 0.25, 0.25]
    assert Horizon.geometric(0.5).discounts(3).tolist() == [1, 0.5, 0.25]


@pytest.mark.parametrize(
    ("name", "optimal"),
    [("FrozenLake-v1", 0.5420259320), ("CliffWalking-v1", -12.2478977001), ("Taxi-v4", 6.3274643149)],
)
def test_em_reaches_the_optimal_value(name, optimal):
    fit = reasoner_for(name).em()
    assert np.diff(fit.likelihoods).min() >= -1e-14
    assert fit.posterior.goal.value(fit.likelihoods[-1], 0.99) == pytest.approx(optimal, abs=1e-6)


@pytest.mark.parametrize("horizon", [None, [1, 1, 1, 1]])
@pytest.mark.parametrize("seed", range(6))
def test_em_over_everything_never_lowers_the_likelihood(seed, horizon):
    reasoner = Reasoner(World.from_table(random_table(seed, states=5)), gamma=0.7)
    fit = reasoner.em(1, 2, 3, horizon=horizon, fit=("policy", "horizon", "goal"))
    assert np.diff(fit.likelihoods).min() >= -1e-12
    assert fit.goal_weights.sum() == pytest.approx(1)


def test_em_finds_the_horizon_of_a_line():
    line = Reasoner(World.from_table([[[(1, min(s + 1, 9), 0, False)]] for s in range(10)]), gamma=0.5)
    assert line.em(4, fit=["horizon"]).posterior.horizon.gamma == pytest.approx(3 / 4)
    assert line.em(4, horizon=[1] * 6, fit=["horizon"]).posterior.horizon.weights.argmax() == 3


def test_the_pirel_agent_acts_optimally(lake):
    policy, Q = train("FrozenLake-v1", "pirel", steps=60_000).policy(), lake.table("Q")
    assert Q[range(16), policy] == pytest.approx(Q.max(axis=1), abs=0.02)


# Left pays 1 at once, the middle 3 after five steps, and right 10 after thirty: each suits one discount.
ROADS = {"fork": {}}
for road, (length, prize) in {"left": (1, 1), "middle": (5, 3), "right": (30, 10)}.items():
    stops = ["fork", *(f"{road} {i}" for i in range(1, length)), f"{road} end"]
    for i in range(length):
        ROADS.setdefault(stops[i], {})[road] = [(1, stops[i + 1], prize * (i == length - 1), i == length - 1)]


@pytest.mark.parametrize(("gamma", "road"), [(0.5, "left"), (0.9, "middle"), (0.99, "right")])
def test_the_true_discount_is_picked(gamma, road):
    rng = np.random.default_rng(0)
    episodes = [
        [("fork", road if rng.random() < 0.8 else rng.choice(list(ROADS["fork"])))] for _ in range(50)
    ]
    intent = Reasoner(World.from_table(ROADS)).infer(episodes, [None])
    assert intent.discounts[gamma] > 0.95
    assert intent.models[0].gamma == gamma


def test_goals_are_inferred_from_a_log(run, write):
    log = write("log.csv", "Episode;State;Action\n1;8;down\n1;16;down\n1;24;down\n2;9;left\n2;8;down\n")
    lake = "--env-arg", f"desc={['SFFFFFFF', *['F' * 8] * 7]}", "--env-arg", "is_slippery=false"
    intent = json.loads(
        run("plan", "FrozenLake-v1", *lake, "--episodes", log, "--goal", 7, "--goal", 56, "--json")[1]
    )
    assert intent["goals"]["row 7, column 0"] > 0.99
    assert "most likely aiming for row 7, column 0" in intent["text"]
    assert "do not show how patient" in intent["text"]


def test_a_goal_distribution_is_fitted_to_mixed_episodes():
    line = World.from_table(
        [[[(1, max(s - 1, 0), 0, False)], [(1, min(s + 1, 8), 0, False)]] for s in range(9)]
    )
    left, right = [(s, 0) for s in (4, 3, 2, 1)], [(s, 1) for s in (4, 5, 6, 7)]
    intent = Reasoner(line).infer([left] * 30 + [right] * 10, [0, 8])
    assert list(intent.goal_distribution.values()) == pytest.approx([0.75, 0.25], abs=0.01)
    assert "look mixed" in intent.text


def two_rooms():
    cells = [(r, c) for r in range(5) for c in range(9) if c != 4 or r == 2]
    table = defaultdict(dict)
    for s, (r, c) in enumerate(cells[:-1]):
        moves = [(r + dr, c + dc) for dr, dc in [(0, 1), (1, 0), (0, -1), (-1, 0)]]
        lands = [cells.index(cell) if cell in cells else s for cell in moves]
        for a in range(4):
            drift = [(0.8, lands[a]), (0.1, lands[a - 1]), (0.1, lands[(a + 1) % 4])]
            table[s][a] = [(p, t, t == len(cells) - 1, t == len(cells) - 1) for p, t in drift]
    return World.from_table(table), cells.index((2, 4))


def test_the_waypoint_posterior_finds_the_door():
    world, door = two_rooms()
    answer = Reasoner(world).why(0)
    assert f"a bottleneck (state {door})" in answer.text
    assert "All successful routes pass that bottleneck." in answer.text
    assert any(claim["primitive"] == "passes" for claim in answer.proof.to_json()["claims"])
    named = Reasoner(world, vocabulary=Vocabulary(states={door: "the door"}))
    assert "All successful routes pass the door." in named.why(0).text


def test_the_share_of_routes_that_pass_a_place():
    table = {"a": {0: [(0.6, "l", 0, 0), (0.2, "g", 1, 1), (0.2, "pit", 0, 1)]}}
    table["l"] = {0: [(0.5, "l", 0, 0), (0.25, "g", 1, 1), (0.25, "pit", 0, 1)]}
    assert Reasoner(World.from_table(table)).eval("passes(a, 0, l, g)").value == pytest.approx(0.3 / 0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "from 1 to"),
        ({"horizon": [-1, 2]}, "none negative"),
        ({"goal": {15: 2}}, "from 0 to 1"),
        ({"prior": np.ones((16, 4))}, "do not sum to 1"),
        ({"goal": "the gaol"}, "Did you mean"),
    ],
)
def test_bad_plans(lake, options, cause):
    with pytest.raises(InputError, match=cause):
        lake.plan(0, **{"goal": 15} | options)
