import json
from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from naive import Naive

from reasoner import InputError, Reasoner, World, load_agent, shipped_rules, train
from reasoner.agents.consistency import absorb
from reasoner.agents.horde_shift import revalued
from reasoner.api.training import save_agent
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.intervals import Term
from reasoner.reasoning.metacognition import resolve
from reasoner.reasoning.proof import Step
from reasoner.reasoning.search import Search
from reasoner.sources.live import LiveWorld
from reasoner.world.experience import Transitions

GAMMA = 0.9
MINE = "primitive fuel(s, g):\n    sum 2 - reward  follow Gamma(s, g)  until g\n"


def certain_table(seed, states=6, actions=5):
    """Deterministic, with rewards of both signs. The last state ends the episode."""
    rng, end = np.random.default_rng(seed), states - 1

    def outcomes(s, a):
        successor = s + 1 if a == 0 else int(rng.integers(states))
        return [(1.0, successor, float(rng.choice([-3, -1, 0, 2])), successor == end)]

    return {s: {a: outcomes(s, a) for a in range(actions)} for s in range(end)} | {end: {}}


def grid(cells, paying, slip=0.0):
    """Four moves among the cells, for ever. Entering a paying one, given by position, earns its amount."""
    moves, index = [(0, 1), (1, 0), (0, -1), (-1, 0)], {cell: i for i, cell in enumerate(cells)}

    def outcomes(row, column, a):
        to = [index.get((row + down, column + right), index[row, column]) for down, right in moves]
        chances = [slip / 4 + (1 - slip) * (move == a) for move in range(4)]
        return [(p, t, paying.get(t, 0.0), False) for p, t in zip(chances, to, strict=True) if p]

    return {index[cell]: {a: outcomes(*cell, a) for a in range(4)} for cell in cells}


def square(side):
    return list(product(range(side), repeat=2))


def walk(world, steps, seed=0):
    random = np.random.default_rng(seed + 1)
    return LiveWorld(world, seed).run(lambda _: int(random.integers(len(world.actions))), steps)


def horde_on(table, steps, seed=0, **options):
    """It learns from a random walk of so many steps, or from rows of state, action, reward, next state, ends."""
    world = World.from_table(table)
    horde = train(world, "horde", steps=0, gamma=GAMMA, **options)
    horde.learn(
        walk(world, steps, seed) if isinstance(steps, int) else Transitions.of(*zip(*steps, strict=True))
    )
    return horde


@cache
def slippery():
    table = grid(square(9), {10: 1.0, 70: 1.0}, slip=0.3)
    return table, Naive(table, GAMMA)


@pytest.mark.parametrize("seed", range(3))
def test_every_declared_primitive_is_learned(seed):
    table = certain_table(seed)
    source, naive = Reasoner(horde_on(table, 30_000)).source, Naive(table, GAMMA)
    for primitive in dict.fromkeys(s.primitive for s in shipped_rules().signatures.values() if s.primitive):
        for targets in product([2, 5], repeat=len(primitive.parameters) - 1):
            v, q, _ = naive.solve(primitive.name, *targets)
            for by_action, truth in [(False, v), (True, q[:-1].ravel())]:
                learned = source.point(primitive, targets, by_action)[: len(truth)]
                assert learned == pytest.approx(truth, abs=1e-4, nan_ok=True), (primitive.name, targets)


def test_a_users_primitive_is_kept_online(write):
    chain = {s: {0: [(1, s + 1, -1, s == 2)]} for s in range(3)} | {3: {}}
    rules = [write("mine.rules", MINE)]
    horde = horde_on(chain, 30, rules=rules)
    assert "fuel" in [member.name for member in horde.family_of("Gamma").members]
    assert Reasoner(horde, rules=rules).eval("fuel(0, 2)").value == pytest.approx(3 + 3 * GAMMA)


def test_the_updates_are_those_of_plain_q_learning():
    world = World.from_table(slippery()[0])
    steps, horde = walk(world, 3_000), horde_on(slippery()[0], 3_000, patience=4)
    q, outcomes = np.zeros((81, 4)), {}
    for s, a, r, t in zip(steps.state, steps.action, steps.reward, steps.next_state, strict=True):
        (seen := outcomes.setdefault((s, a), [])).append(t)
        alpha = 1 if len(set(seen)) == 1 else 4 / (4 + len(seen) - 1)
        q[s, a] += alpha * (r + GAMMA * q[t].max() - q[s, a])
    assert np.nan_to_num(Reasoner(horde).table("Q")) == pytest.approx(q, abs=1e-4)


def test_past_its_memory_it_keeps_landmarks_and_answers_alike():
    whole, small, named = (
        horde_on(slippery()[0], 3_000, **options)
        for options in ({}, {"memory": 0.05}, {"landmarks": [7, 40]})
    )
    assert (len(whole.landmarks), named.landmarks) == (81, [7, 40])
    assert 0 < sum(family.q.nbytes for family in small.families if len(family.goals)) <= 50_000
    for name, goal in product(["Gamma", "vdist", "maxsr"], [7, 33]):
        primitive = shipped_rules().signatures[name, 2].primitive
        expected, *others = (
            Reasoner(h).source.point(primitive, (goal,), True) for h in (whole, small, named)
        )
        assert np.array(others) == pytest.approx(np.array([expected] * 2), abs=1e-5, nan_ok=True)


def test_truncation_is_not_ending():
    env = gym.make(
        "FrozenLake-v1", desc=["SF"], max_episode_steps=2, reward_schedule=(1, 1, 1), is_slippery=False
    )
    value = Reasoner(train(env, "horde", steps=3_000, gamma=GAMMA)).eval("V(0)")
    assert value.value == pytest.approx(1 / (1 - GAMMA), rel=1e-4)


def test_an_untried_action_is_no_data_and_wins_no_maximum():
    reasoner = Reasoner(horde_on(certain_table(0), [(0, 1, -1, 1, False), (1, 1, -1, 5, True)] * 3))
    assert reasoner.eval("Q(0, 0)")[:3] == (None, pytest.approx(-10), 0)
    assert reasoner.eval("Q(0, 1)").value == pytest.approx(-1 - GAMMA)
    assert reasoner.eval("V(3)").value is None
    answer = reasoner.why(0)
    assert (answer.action, answer.verdict) == (1, "unsure")


@pytest.mark.parametrize("consistency", [0, 500])
def test_a_saved_horde_goes_on_as_if_it_had_not_stopped(consistency, tmp_path):
    table = grid(square(3), {8: 1.0}, slip=0.3)
    kept, more = horde_on(table, 1_200, consistency=consistency), walk(World.from_table(table), 200, 5)
    save_agent(kept, tmp_path / "a.agent")
    loaded = load_agent(tmp_path / "a.agent")
    assert Reasoner(loaded).table("Gamma") == pytest.approx(Reasoner(kept).table("Gamma"), abs=1e-6)
    for horde in (kept, loaded):
        horde.learn(more)
    assert all(np.array_equal(a.q, b.q) for a, b in zip(kept.families, loaded.families, strict=True))


def test_revised_tables_load_with_other_rule_files(write, tmp_path):
    table, rules = grid(square(3), {8: 1.0}, slip=0.3), [write("mine.rules", MINE)]
    plain, extended = (horde_on(table, 400, consistency=400, rules=each) for each in ([], rules))
    for horde, other in [(plain, rules), (extended, [])]:
        save_agent(horde, tmp_path / "a.agent")
        assert (Reasoner(tmp_path / "a.agent", rules=other).table("V") == Reasoner(horde).table("V")).all()
    save_agent(plain, tmp_path / "a.agent")
    loaded = Reasoner(tmp_path / "a.agent", rules=rules)
    unrevised = Reasoner(horde_on(table, 400, patience=plain.patience), rules=rules)
    assert loaded.table("fuel", actions=True) == pytest.approx(unrevised.table("fuel", actions=True))


def test_why_on_a_saved_horde_verifies(run, tmp_path, lake):
    path = tmp_path / "lake.agent"
    train_ = ["train", "FrozenLake-v1", "--steps", 15_000, "--out", path]
    assert run(*train_, "--agent", "horde", "--option", "hints=2")[0] == run(*train_, "--resume")[0] == 0
    status, out, _ = run("why", path, "--state", 13, "--json")
    answer = json.loads(out)
    assert (status, answer["action"], answer["verdict"]) == (0, lake.table("Q")[13].argmax(), "best")
    assert "30,000 steps" in " ".join(str(Reasoner(path).why(13)).split())
    (tmp_path / "answer.json").write_text(out)
    assert run("verify", path, tmp_path / "answer.json")[0] == 0


@pytest.mark.parametrize("steps", [40, 2_000])
def test_a_proof_holds_only_what_bears_on_the_question(steps):
    reasoner = Reasoner(train("FrozenLake-v1", "horde", steps=steps))
    for state in (0, 4, 14):
        proof = reasoner.why(state).proof
        assert reasoner.verify(proof)
        roots = {term.name for term in proof.claims if proof.steps_for(term) and not proof.in_degree(term)}
        assert roots <= {"Q", "gap"}


def test_the_less_confident_of_a_value_and_its_bound_gives_way(lake):
    def resolved(own, relation, bound):
        step = Step("rule", "V(s)", {}, Term("V", (0,)), relation, Estimate(*bound, "derived"), (), False)
        estimate, kept = resolve(Estimate(*own, "learned"), [step], Search(lake.source, None, None))
        return estimate.value, len(kept)

    # The mean weighted by inverse variance: doubts of 4 and 2 move it by 16 / (16 + 4) of the way.
    assert resolved((0, -4, 4), ">=", (1, -1, 3)) == (pytest.approx(0.8), 1)
    assert resolved((0, -4, 4), "<=", (-1, -3, 1)) == (pytest.approx(-0.8), 1)
    assert resolved((0, -4, 4), ">=", (1, -7, 9)) == (pytest.approx(0.2), 1)
    assert resolved((0, -4, 4), ">=", (-1, -9, 7)) == (0, 0)


def test_reasoning_brings_lagging_values_nearer():
    table, naive = slippery()
    reasoner, states = Reasoner(horde_on(table, 10_000, patience=4)), [4, 40, 76]
    truth, reasoned = naive.solve("V")[0][states], [reasoner.eval(f"V({s})") for s in states]
    assert all(each.low <= true <= each.high for each, true in zip(reasoned, truth, strict=True))
    own = abs(reasoner.table("V")[states] - truth).mean()
    assert abs([each.value for each in reasoned] - truth).mean() < 0.9 * own


def error(horde, name="V"):
    naive = slippery()[1]
    truth = (
        naive.solve("V")[0]
        if name == "V"
        else np.transpose([naive.solve(name, g)[0] for g in range(0, 81, 20)])
    )
    learned = horde.family_of(name).q[:, :, 0].max(axis=1)
    return (learned[:, 0] if name == "V" else learned[:, ::20]) - truth


def test_consistency_lifts_values_that_lag_online_and_offline():
    plain, online, offline = (
        horde_on(slippery()[0], 6_000, patience=3, consistency=every) for every in (0, 3_000, 0)
    )
    absorb(offline, rounds=2)
    for horde, name in product([online, offline], ["V", "Gamma"]):
        assert abs(error(horde, name)).mean() < 0.75 * abs(error(plain, name)).mean()


def test_a_broken_rule_moves_the_less_confident_side():
    """A wrong Q(0) and a wrong Q(1) break the rule alike. The one that has been tried less gives way."""
    chain = {s: {0: [(1, s + 1, float(s), s == 1)]} for s in range(2)} | {2: {}}
    rule = shipped_rules().rules["landmark_lower_action"]
    for tries in [(2, 2_000), (2_000, 2)]:
        horde = horde_on(chain, [(1, 0, 1, 2, True)] * tries[1] + [(0, 0, 0, 1, False)] * tries[0])
        horde.revise()
        horde.family_of("V").q[0, 0, 0] = 0.7
        absorb(horde, [rule])
        moved = (horde.family_of("V").q[:2, 0, 0, 0] - [0.7, 1]) * [1, -1]
        assert moved[np.argmin(tries)] > 2 * moved[np.argmax(tries)] >= 0


def test_an_upper_bound_curbs_maximisation_bias():
    """Both actions in state 1 are worth 1. One lucky try makes V(1) look like 3, which V(0) contradicts."""
    gamble = [(1 / 3, 2, 3, True), (2 / 3, 2, 0, True)]
    table = {0: dict.fromkeys([0, 1], ((1, 1, 0, False),)), 1: {0: [(1, 2, 1, True)], 1: gamble}, 2: {}}
    horde = horde_on(table, [(0, 0, 0, 1, False), (1, 0, 1, 2, True)] * 500 + [(1, 1, 3, 2, True)])
    assert Reasoner(horde).table("V")[:2] == pytest.approx([GAMMA, 3])
    absorb(horde, [shipped_rules().rules["landmark_upper_value"]])
    assert Reasoner(horde).table("V")[:2] == pytest.approx([GAMMA, 1], abs=0.02)


def test_a_users_rule_is_absorbed(write):
    rules = [write("mine.rules", "rule mine:\n    V(s) >= vdist(s, s) / (1 - Gamma(s, s))\n")]
    horde = horde_on(slippery()[0], 6_000, patience=4, rules=rules)
    lag = error(horde)[10]
    first, later = (absorb(horde, [horde.book.rules["mine"]], rounds=n)["mine"] for n in (1, 5))
    assert later < first
    assert abs(error(horde)[10]) < abs(lag) / 2
    with pytest.raises(InputError, match="events or sums"):
        absorb(horde, [horde.book.rules["event_reward"]])


def test_the_generator_offers_landmarks_that_lie_on_the_way():
    cells = [(row, column) for row, column in product(range(7), range(15)) if column != 7 or row == 3]
    goal = len(cells) - 1
    table = grid(cells, {goal: 1.0}, slip=0.2)
    source, naive = Reasoner(horde_on(table, 60_000, hints=3)).source, Naive(table, GAMMA)
    step = np.einsum("sa,sat->st", naive.solve("Gamma", goal)[2], naive.P) * (np.arange(len(cells)) != goal)
    xdist = np.linalg.inv(np.eye(len(cells)) - GAMMA * step)
    starts = [s for s, (_, column) in enumerate(cells) if column < 4]
    offered = {s: source.hints(s, None) for s in starts}
    assert all(len(landmarks) == 3 and s not in landmarks for s, landmarks in offered.items())
    assert np.mean([xdist[s, landmarks] for s, landmarks in offered.items()]) > 4 * xdist[starts].mean()
    doorway = {cells.index((3, column)) for column in (6, 7, 8)}
    assert np.mean([bool(doorway & set(landmarks)) for landmarks in offered.values()]) > 0.8


def test_new_rewards_need_no_new_steps():
    rewards = {0: 1.0, 19: 1.5, 7: -0.01}
    q = revalued(horde_on(grid(square(5), {12: 1.0}), 20_000), rewards)
    best = Naive(grid(square(5), rewards), GAMMA).solve("V")[1]
    assert (q <= best + 1e-4).all()
    assert q == pytest.approx(best, abs=0.011)
    assert np.isnan(revalued(horde_on(certain_table(0), [(0, 1, 0, 5, True)]), {5: 2})[0]).sum() == 4
    with pytest.raises(InputError, match="must pay"):
        revalued(horde_on(certain_table(0), 10), {})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"patience": 0}, "patience must be a number above 0"),
        ({"memory": "lots"}, "memory must be a number"),
        ({"consistency": -1}, "consistency must be a whole number"),
        ({"primitives": "Gama"}, "Did you mean 'Gamma'"),
        ({"primitives": [["V"]]}, "no primitive called"),
        ({"primitives": ["xdist"]}, "cannot be kept online"),
        ({"primitives": ["V"], "hints": 2}, "hints need Gamma"),
        ({"landmarks": [99]}, "99"),
        ({"landmarks": [1, 2], "memory": 1e-3}, "holds 1 landmarks, not 2"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        horde_on(certain_table(0), 1, **options)
