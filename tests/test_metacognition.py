import json
from math import inf

import numpy as np
import pytest
from naive import Naive

from reasoner import Budget, InputError, ProofError, Reasoner, Transitions, World, shipped_rules, train
from reasoner.agents.continuation import Leg, plan_continuation, reasoning_continuation
from reasoner.agents.exploration import segments
from reasoner.agents.questions import interview
from reasoner.agents.reasoning import ReasoningAgent
from reasoner.api.training import save_agent
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.intervals import Term

GAMMA, LEFT, RIGHT = 0.9, 0, 1


def corridor(length, slip=0.0):
    """The last cell pays 1 and ends the episode. A slip stays put."""

    def outcomes(s, step):
        t = max(s + step, 0)
        return [(1 - slip, t, float(t == length), t == length)] + [(slip, s, 0.0, False)] * bool(slip)

    return {s: {LEFT: outcomes(s, -1), RIGHT: outcomes(s, 1)} for s in range(length)} | {length: {}}


def shown(table, rows, agent="counts"):
    """An agent that has seen just these rows of state, action, reward, next state, ends and starts."""
    learner = train(World.from_table(table), agent, steps=0, gamma=GAMMA)
    learner.learn(Transitions.of(*zip(*rows, strict=True)))
    return learner


def lagging():
    """A Horde with few steps of a corridor. Both actions lead on, one more surely."""
    table = {
        s: {a: [(p, s + 1, float(s == 5), s == 5), (1 - p, s, 0.0, False)] for a, p in enumerate([0.5, 0.6])}
        for s in range(6)
    }
    horde = train(World.from_table(table | {6: {}}), "horde", steps=200, gamma=GAMMA)
    return Reasoner(horde, budget=Budget(depth=1))


@pytest.fixture(scope="module")
def slippery():
    return train(World.from_table(corridor(5, 0.3)), "horde", steps=300, seed=0, gamma=GAMMA)


def test_a_sure_agent_applies_no_rule(taxi):
    agent = ReasoningAgent(taxi)
    assert (agent.act(252), agent.applications) == (2, 0)
    account = agent.why()
    assert (account.basis, account.answer.proof.steps) == ("intuited", [])
    assert str(account).startswith("I intuited this")


def test_it_justifies_the_derivation_that_it_used_and_no_other():
    reasoner = lagging()
    agent = ReasoningAgent(reasoner)
    used = {(step.rule, step.claim, *step.binding.items()) for step in agent.decide(0).search.proof.steps}
    action = agent.act(0)
    for account in (agent.why(), agent.why()):
        proof = account.answer.proof
        assert (account.basis, account.answer.action) == ("reasoned", action)
        assert {(step.rule, step.claim, *step.binding.items()) for step in proof.steps} == used != set()
        assert reasoner.verify(proof.to_json())


def test_continuation_saves_rule_applications():
    reasoner = lagging()
    spent = []
    for options in ({"continuation": False}, {}, {"price": inf}):
        agent = ReasoningAgent(reasoner, **options)
        for state in range(6):
            agent.act(state)
        spent.append(agent.applications)
    assert spent[0] / 2 > spent[1] > spent[2] == 0


@pytest.mark.parametrize("interruption", [None, "reset", "fact"])
def test_a_plan_goes_on_until_the_episode_ends_or_a_fact_arrives(interruption):
    agent = ReasoningAgent(lagging())
    agent.act(0)
    if interruption:
        agent.reset() if interruption == "reset" else agent.reasoner.teach("V(5) = 1")
    agent.act(1)
    assert (agent.why().basis == "continued") == (interruption is None)


def test_a_plan_that_goes_in_circles_is_dropped():
    agent, bases = ReasoningAgent(lagging()), []
    for state in (0, 1, 1, 1):
        agent.act(state)
        bases.append(agent.why().basis)
    assert bases[:3] == ["reasoned", "continued", "continued"]
    assert bases[3] != "continued"


def test_plan_continuation_is_the_loss_from_a_detour():
    source = Reasoner(World.from_table(corridor(6)), gamma=GAMMA).source
    assert plan_continuation(source, 2, Leg(4, False, GAMMA)) == pytest.approx(0)
    assert plan_continuation(source, 2, Leg(1, False, GAMMA**4)) == pytest.approx(GAMMA**5 - GAMMA**3)


def test_reasoning_continuation_is_the_expected_regret():
    source = Reasoner(shown(corridor(2), [(1, RIGHT, 1, 2, True, True)]), reward_range=(-9, 9)).source

    def gain(low, high):
        values = {LEFT: Estimate.exact(0), RIGHT: Estimate((low + high) / 2, low, high, "learned")}
        return reasoning_continuation(source, 0, LEFT, values)

    # E[max(x, 0)] for x spread evenly.
    assert (gain(-3, 1), gain(1, 2), gain(-2, -1)) == pytest.approx((1 / 8, 1.5, 0))


def test_misuse_of_the_agent_is_named(lake):
    with pytest.raises(InputError, match="has not acted yet"):
        ReasoningAgent(lake).why()
    with pytest.raises(InputError, match="episode has ended"):
        ReasoningAgent(lake).act(15)
    with pytest.raises(InputError, match="price of thinking"):
        ReasoningAgent(lake, price=-1)


def test_a_fact_reaches_other_values_through_the_rules_alone():
    # The way from 0 to 2 is well known, and not how it leads on to the reward.
    rows = [(s, a, 0, max(s + 2 * a - 1, 0), False, s == 0) for s in (0, 1) for a in (0, 1)] * 200
    rows.append((4, RIGHT, 1, 5, True, False))
    agent, given = shown(corridor(5), rows), {"facts": "V(2) = 0.81", "reward_range": (0, 1)}
    assert Reasoner(agent, reward_range=(0, 1)).eval("V(0)").low == 0
    taught = Reasoner(agent, **given)
    assert taught.eval("V(2)")[:4] == (0.81, 0.81, 0.81, "taught")
    assert taught.eval("V(0)").low == pytest.approx(GAMMA**4, rel=0.02)
    ruleless = shipped_rules().without(*shipped_rules().rules)
    assert Reasoner(agent, rules=ruleless, **given).eval("V(0)").low == 0

    answer = taught.why(0, RIGHT)
    assert answer.proof.estimate(Term("V", (2,))).source == "taught"
    assert "(taught)" in answer.tree
    assert taught.verify(answer.to_json())
    with pytest.raises(ProofError):
        Reasoner(agent, reward_range=(0, 1)).verify(answer.to_json())


def test_facts_come_from_a_file_as_people_save_it(slippery, run, write, tmp_path):
    save_agent(slippery, path := tmp_path / "corridor.agent")
    facts = write("facts.txt", "\ufeff# From the teacher\r\nΓ(0, 1) = 7/8\r\n\r\nV(3) == 0.8 \r\n")
    status, printed, _ = run("eval", path, "Gamma(0, 1) * V(3)", "--facts", facts, "--json")
    assert (status, json.loads(printed)["value"]) == (0, pytest.approx(0.7))


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ("V(0) >= 0.5", "gives one primitive a number"),
        ("V(0) = V(1)", "gives one primitive a number"),
        ("V(17) = 0.5", "17"),
        ("Gamma(0, 1) = 2", "can only be from 0 to 0.9"),
        ("V(5) = 1", "episode has ended"),
        (["V(0) = 0.5", "V(0) = 0.4"], "taught as 0.5 before"),
        ([("V(0)", 1)], "A fact is a text"),
        ("missing.facts", "Cannot read"),
    ],
)
def test_a_bad_fact_is_named_and_nothing_is_taught(slippery, facts, message):
    reasoner = Reasoner(slippery)
    with pytest.raises(InputError, match=message):
        reasoner.teach(facts)
    assert reasoner.eval("V(0)").source != "taught"


def test_an_exact_world_asks_nothing_and_refuses_a_false_fact():
    reasoner = Reasoner(World.from_table(corridor(3)), gamma=GAMMA, facts="V(0) = 0.81")
    assert reasoner.question() is None
    with pytest.raises(InputError, match="known exactly"):
        reasoner.teach("V(1) = 0.5")


def test_it_asks_about_what_it_has_not_tried():
    table = {0: {a: [(1.0, 1, 0.5, True)] for a in range(3)}, 1: {}}
    reasoner = Reasoner(shown(table, [(0, a, 0.5, 1, True, True) for a in (0, 2)] * 50), reward_range=(0, 1))
    question = reasoner.question(0)
    assert (question.term, question.estimate.value) == ("Q(0, 1)", None)
    assert "taking action 1 first, what is the worth" in question.text
    reasoner.teach(question.answered(0.9))
    assert (reasoner.why(0).action, reasoner.question(0)) == (1, None)


def test_answers_to_its_questions_remove_error(slippery):
    naive, reasoner = Naive(corridor(5, 0.3), GAMMA), Reasoner(slippery, budget=Budget(depth=1))
    truth = Reasoner(World.from_table(corridor(5, 0.3)), gamma=GAMMA)

    def error():
        return sum(abs(reasoner.eval(f"V({s})").value - naive.value("V", s)) for s in range(5))

    before = error()
    assert interview(reasoner, lambda _: None, 3) == []
    assert len(set(interview(reasoner, lambda question: truth.eval(question.term).value, 3))) == 3
    assert error() < before


@pytest.mark.parametrize("thin", [0, 1, 2])
def test_the_least_confident_segment_is_the_least_seen(thin):
    table = corridor(6, 0.5)
    rows = [
        (s, a, r, t, ends, s == 0)
        for s in range(6)
        for a in (0, 1)
        for _, t, r, ends in table[s][a] * (5 if s // 2 == thin else 500)
    ]
    found = segments(Reasoner(shown(table, rows)).source, 0)
    assert [segment.states for segment in found] == [[0, 1], [2, 3], [4, 5]]
    assert np.argmax([segment.doubt for segment in found]) == thin


def test_directed_exploration_finds_a_far_reward_and_repeats_by_its_seed():
    # A random walk would need about 30² steps for each arrival.
    first, again = (train(World.from_table(corridor(30)), steps=900, explore="directed") for _ in range(2))
    assert Reasoner(first).table("V")[0] == pytest.approx(0.99**29)
    assert np.array_equal(first.experience.tally.probability, again.experience.tally.probability)


def test_directed_exploration_keeps_to_the_way_that_matters():
    table = corridor(8, 0.3)
    world = World.from_table(table, start=5)

    def share_behind(**options):
        tally = train(world, steps=3_000, gamma=GAMMA, **options).experience.tally
        return tally.probability[tally.state < 4].sum() / 3_000

    assert share_behind(explore="directed") < share_behind() / 2


def test_an_unknown_explorer_is_named(run, tmp_path):
    status, _, errors = run("train", "FrozenLake-v1", "--explore", "direct", "--out", tmp_path / "a")
    assert (status, "Did you mean 'directed'?" in errors) == (2, True)


def test_a_reward_never_seen_is_not_reasoned_away():
    rows = [(s, a, 0, max(s + 2 * a - 1, 0), False, s == 0) for s in (0, 1) for a in (0, 1)] * 200
    reasoner = Reasoner(shown(corridor(5), rows, "horde"), reward_range=(0, 1))
    assert reasoner.eval("V(0)").high >= 0.9**4  # the far end pays 1
