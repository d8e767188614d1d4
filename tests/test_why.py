import json
import re

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from conftest import reasoner_for
from naive import Naive, from_gymnasium, random_table

from reasoner import InputError, Reasoner, Vocabulary, World, shipped_rules

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]\d+)?%?")


def numbers_in(data):
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in ("text", "premises", "claim", "version")]
    if isinstance(data, list):
        return [number for item in data for number in numbers_in(item)]
    return list(map(float, NUMBER.findall(data))) if isinstance(data, str) else [data or 0]


def assert_sound(reasoner, answer, q, action):
    """The verdict, the proof, the reasons and the English, against values from the naive solver."""
    top, noise = max(q.values()), 1e-9 * max(map(abs, q.values())) + 1e-13
    best = [a for a in q if q[a] >= top - noise]
    assert answer.verdict == ("worse" if action not in best else "best" if len(best) == 1 else "tied")
    assert {entry["action"]: entry["value"] for entry in answer.values} == pytest.approx(q, abs=1e-7)

    saved = json.loads(json.dumps(answer.proof.to_json(), allow_nan=False))
    assert reasoner.verify(saved)
    assert answer.comparisons or len(best) == len(q)
    for found in answer.comparisons:
        gap = q[found["better"]] - q[found["worse"]]
        assert sum(found["reasons"].values()) == pytest.approx(gap, abs=1e-7)

    assert len(answer.text.split()) <= 120
    proved = np.abs(numbers_in(saved))
    for text in NUMBER.findall(re.sub(r"[Aa]ction \d+", "", answer.text)):
        digits, _, exponent = text.rstrip("%").partition("e")
        unit = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        shown = abs(float(text.rstrip("%")))
        assert abs(proved * (100 if "%" in text else 1) - shown).min() <= 0.5001 * unit, (text, answer.text)


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
        ("FrozenLake-v1", {}),
        ("FrozenLake8x8-v1", {}),
        ("CliffWalking-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
    ],
)
def test_every_reachable_state_and_action(name, arguments, half):
    table, live = from_gymnasium(gym.make(name, **arguments))
    reasoner, Q = reasoner_for(name, **arguments), Naive(table, 0.99).solve("V")[1]
    for state in live[half::2]:
        for action in table[state]:
            answer = reasoner.why(state, action)
            assert_sound(reasoner, answer, dict(enumerate(Q[state])), action)
            assert re.search(r"leads (straight )?to (the goal|picking up|delivering|leaving)", answer.text)


@pytest.mark.parametrize("seed", range(80))
def test_random_worlds(seed):
    table, gamma = random_table(seed, deterministic=seed % 4 == 0), [0.9, 0.99, 0.3, 0.9, 0][seed % 5]
    reasoner, naive = Reasoner(World.from_table(table), gamma=gamma), Naive(table, gamma)
    for state, rows in table.items():
        q = {a: naive.value("Q", state, a) for a in rows}
        for action in rows:
            assert_sound(reasoner, reasoner.why(state, action), q, action)
            for rival in rows.keys() - {action}:
                answer = reasoner.why(state, action, versus=rival)
                assert f"action {rival}" in str(answer).lower()


@pytest.mark.parametrize("name", ["Taxi-v4", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1"])
def test_answers_hold_near_discount_one(name):
    reasoner = reasoner_for(name, 0.999999)
    for state in np.flatnonzero(reasoner.world.reachable & ~reasoner.world.ended)[::5]:
        answer = reasoner.why(state)
        assert "leads" in answer.text
        assert all(
            sum(c["reasons"].values()) == pytest.approx(c["gap"], abs=1e-9) for c in answer.comparisons
        )


def test_taxi_names_the_passenger(taxi):
    answer = taxi.why(252, action=2)
    assert answer.text.startswith("I took action 2 (east) because")
    assert "picking up the passenger at Blue in 4 steps" in answer.text
    assert "(south, north and west) are worth 2.14 less" in answer.text
    assert "(14 steps rather than 12)" in answer.text
    assert "Q(252, east) >= 7.44   [landmark_lower_action, tight]" in str(answer)
    assert "discount 0.99" in str(answer).replace("\n", " ")
    assert nx.is_directed_acyclic_graph(answer.proof)


def test_the_slippery_cliff_says_what_the_others_risk():
    text = reasoner_for("CliffWalkingSlippery-v1").why("the start").text
    assert re.search(r"The other actions \(up, right and down\) .* risk falling off the cliff .*33%", text)


def test_the_lake_explains_walking_into_the_wall(lake):
    text = lake.why(0).text
    assert "in about 49 steps, 82% of the time" in text
    assert "row 0, column 1, a worse place" in text
    assert "bumping into the wall 67% of the time" in text


def test_worse_and_tied_are_said_first(taxi):
    assert taxi.why(252, "south").text.startswith(
        "Action 0 (south) is worse than my choice, action 2 (east)."
    )
    assert taxi.why(4, "east").text.startswith("Action 2 (east) ties for best with south")
    assert "I took" not in taxi.why(252, "south", versus="pickup").text + taxi.why(4, "east").text


def test_identical_actions_tie():
    answer = Reasoner(World.from_table([[[(1, 1, 1, True)]] * 2]), gamma=0.9).why(0)
    assert (answer.verdict, answer.values[0]["value"]) == ("tied", 1)


def test_an_unreachable_state_gets_an_answer_and_a_note():
    assert "unreachable" in reasoner_for("CliffWalking-v1", 0.9).why(38).text


def test_only_the_reasons_needed_to_outweigh_are_given():
    table = {"s": {"a": [(1, "end", -8, True)], "b": [(1, "b1", -6, False)]}}
    table |= {"b1": {"b": [(1, "b2", -5, False)]}, "b2": {"b": [(1, "end", -0.5, True)]}}
    text = Reasoner(World.from_table(table)).why("s").text
    assert all(f"a penalty of {amount}" in text for amount in (6, 5, 8))
    assert "penalty of 0.5" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"state": 500}, "numbered from 0 to 499"),
        ({"state": 0}, "has ended"),
        ({"state": 1.5}, "neither a whole number"),
        ({"state": 252, "action": "easst"}, "Did you mean 'east'"),
        ({"state": 252, "action": 2, "versus": "EAST"}, "with itself"),
    ],
)
def test_bad_questions(taxi, arguments, cause):
    with pytest.raises(InputError, match=cause):
        taxi.why(**arguments)


def test_an_action_that_is_not_available():
    table = {"a": {"go": [(1, "b", 0, False)]}, "b": {"stop": [(1, "c", 0, True)]}}
    with pytest.raises(InputError, match="'stop' is not available in 'a'"):
        Reasoner(World.from_table(table)).why("a", "stop")


@pytest.mark.parametrize(
    ("formula", "english"),
    [
        ("Q(s, a) >= vdist(s, a, l) + V(l) * Gamma(s, a, l)", "Mine: east, 4 steps to picking up"),
        ("Gamma(s, a, l) <= gamma", "Mine: east, 4 steps to picking up"),
        ("V(s) >= vdist(s, l) when V(l) >= 0", "Mine: "),
        ("Gamma(s, l) <= gamma", "Mine: "),
    ],
)
def test_a_users_rule_appears_with_its_own_english(taxi, write, formula, english):
    say = "Mine: {a}, {steps(s, a, l)} to {l}." if ", a" in formula else "Mine: {l}."
    reasoner = Reasoner(taxi.world, rules=write("my.rules", f'rule mine: {formula} say "{say}"'))
    answer = reasoner.why(252, 2)
    assert english in str(answer)
    assert any(step["rule"] == "mine" and english in step["text"] for step in answer.proof.to_json()["steps"])


def test_a_deleted_rule_vanishes_from_the_proofs(taxi):
    book, removed = shipped_rules(), set()
    while used := set(Reasoner(taxi.world, rules=book).why(252, 2).proof.formulas):
        assert not used & removed
        book, removed = book.without(*used), removed | used
    assert {"landmark_lower_action", "own_way_lower_action", "gap_by_events"} <= removed
    assert "2.14 to 10.07 less." in Reasoner(taxi.world, rules=book).why(252, 2).text


def test_users_text_stays_text(write):
    rule = 'rule mine: V(s) >= Q(s, a) say "{0.__class__} [bold]{a}\x1b[2J"'
    table = {"<script>": {'a:"b"': [(1, 1, 1, True)]}}
    shown = str(Reasoner(World.from_table(table), rules=write("my.rules", rule)).why("<script>"))
    assert '{0.__class__} [bold]"a:"b""\\x1b[2J' in shown


def test_long_names_do_not_break_the_word_limit(lake):
    vocabulary = Vocabulary(actions={a: f"way {a} " + "very " * 25 + "far" for a in range(4)})
    text = Reasoner(lake.world, vocabulary=vocabulary).why(0).text
    assert len(text.split()) <= 120
    assert text.endswith(".")


@pytest.mark.parametrize(
    ("table", "gamma", "phrase"),
    [
        ([[[(1, 1, 5, 1)], [(0.99, 1, 5.01, 1), (0.01, 1, 0, 1)]]], 0.9, "(4.96 on average rather than 5)"),
        (
            [[[(1, 2, 5, 1)], [(1, 1, 0, 0)]], [[(1, 2, 5.5, 1)]]],
            0.9,
            "a reward of 5.5 (2 steps away), but after",
        ),
        ([[[(1, 0, 1, 0)], [(1, 0, 1.0005, 0)]]], 0.999999, "Action 1 ties for best with action 0"),
        ([[[(1, 1, -1, 0)], [(1, 3, 0, 1)]], [[(1, 2, 1, 0)]], [[(1, 1, 1, 0)]]], 0.5, "each is worth 0."),
        ([[[(1, 1, int(arm == 3), 1)] for arm in range(20)]], 0.9, "Among the next best"),
    ],
)
def test_small_worlds_read_truly(table, gamma, phrase):
    assert phrase in Reasoner(World.from_table(table), gamma=gamma).why(0).text


def test_a_users_rule_does_not_crowd_out_the_reasons(taxi, write):
    rules = write("my.rules", "rule regret: gap(s, a, b) <= V(s) - Q(s, b)   rule top: Q(s, a) <= V(s)")
    assert Reasoner(taxi.world, rules=rules).why(252).text == taxi.why(252).text
