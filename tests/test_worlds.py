import numpy as np
import pytest
import scipy.sparse as sp
from naive import random_table

from reasoner import Event, InputError, Reasoner, Vocabulary, World


def value(table, formula, **options):
    return Reasoner(World.from_table(table, **options), gamma=0.9).eval(formula).value


def test_nothing_follows_an_ending(write):
    path = write("w.json", '{"P": {"0": {"0": [[1, 1, 1, true]]}, "1": {"0": [[1, 1, 1, true]]}}}')
    reasoner = Reasoner(path, gamma=0.9)
    assert [reasoner.eval(f).value for f in ("V(0)", "V(1)", "Q(1, 0)", "maxsr(1, 1)")] == [1, 0, 0, 1]


def test_a_state_entered_both_ways_gets_a_twin():
    table = {"a": {"go": [(0.5, "b", 0, False), (0.5, "b", 0, True)]}, "b": {"stay": [(1, "b", 1, False)]}}
    assert list(World.from_table(table).states.keys) == ["a", "b", "b (ended)"]
    assert value(table, "V(a)") == pytest.approx(0.5 * 0.9 * 10)
    assert value(table, 'Gamma(a, "b (ended)")') == pytest.approx(0.45)


def test_a_start_state_entered_by_ending_gets_a_twin():
    assert value({0: {0: [(1, 0, 3, True)]}}, "V(0) + 10 * Gamma(0, 1)") == pytest.approx(12)


def test_unreachable_outcomes_do_not_judge_a_reachable_state():
    table = {0: {0: [(1, 1, 1, True)]}, 1: {0: [(1, 1, 5, False)]}, 2: {0: [(1, 1, 2, False)]}}
    assert len(World.from_table(table).states) == 3
    assert value(table, "V(2)") == 2


def test_an_unreachable_ending_still_ends():
    table = {0: {0: [(1, 1, 0, False)]}, 1: {0: [(1, 1, 1, False)]}, 2: {0: [(1, 1, 2, True)]}}
    assert value(table, "V(2)") == 2


def test_an_outcome_of_probability_zero_does_not_happen():
    assert value({0: {0: [(0, 7, float("nan"), False), (1, 1, 1, True)]}}, "V(0)") == 1


def test_outcomes_stay_apart_when_their_rewards_differ():
    world = World.from_table({0: {0: [(0.25, 0, -1, False), (0.5, 0, -100, False), (0.25, 0, -1, False)]}})
    assert dict(zip(world.reward, world.probability, strict=True)) == {-1: 0.5, -100: 0.5}


def test_the_sources_own_numbers_are_kept():
    table = {"30": {"7": [(1, 10, 1, False)]}, "10": {"5": [(1, 20, 2, True)], "7": [(1, 20, 3, True)]}}
    answer = Reasoner(World.from_table(table)).why(10)
    assert (answer.action, [entry["action"] for entry in answer.values]) == (7, [5, 7])
    assert value(table, "V(30)") == pytest.approx(3.7)


@pytest.mark.parametrize("seed", range(12))
def test_the_events_partition_the_reward(seed):
    world = World.from_table(random_table(seed))
    events = world.events
    total = sum((events.amounts(x) * events.reward(x) for x in events.partition), 0 * world.reward)
    assert total == pytest.approx(world.reward)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '{"P": {"s": {"a": [[0.775, "s", 0, false]' + ', [0.075, "s", 0, false]' * 4 + "]}}}",
            r"state 's' under action 'a', the probabilities sum to 1\.075",
        ),
        ('{"P": {"0": {"0": [[1.5, 0, 0, false], [-0.5, 0, 1, false]]}}}', r"probability is -0\.5"),
        ('{"P": {"0": {"0": [[1, 0, NaN, false]]}}}', "reward is nan"),
        ('{"P": {"0": {"0": [[1, 1, 0, false]]}}}', "goes on in state 1, which has no actions"),
        ('{"P": {"0": {"0": [[1, 0, 0, "false"]]}}}', "true or false unquoted"),
        ('{"P": {"0": {"0": [1, 0, 0, false]}}}', "must be a list of"),
        ('{"P": {"0": {"0": []}}}', "state 0 under action 0"),
        ('{"P": {"0": {"0": [[1, 0.5, 0, true]]}}}', "0.5 is neither"),
        ('{"P": {"0": {"0": [[1, 0, 0, true]]}, "0": {}}}', "twice"),
        ('{"P": {"0": {}}}', "no actions"),
        ('{"P": {}}', "no states"),
        ('{"P": 3}', "map or a list"),
        ('{"start": "z", "P": {"a": {"0": [[1, "a", 0, false]]}}}', "start is wrong"),
        ('{"start": {"0": 0.5}, "P": {"0": {"0": [[1, 0, 0, false]]}}}', r"sum to 0\.5"),
        ('{"strat": 0, "P": {"0": {"0": [[1, 0, 0, false]]}}}', "Did you mean 'start'"),
        ('{"T": {}}', 'under "P"'),
        ("[]", "is an object"),
        ('{"P": ', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (b"\xff\xfe{\x00", "not UTF-8"),
    ],
    ids=lambda text: repr(text)[:40],
)
def test_a_broken_world_file_is_refused_with_the_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        World.from_json(write("w.json", text))


def test_a_world_file_as_windows_saves_it(write):
    text = '\ufeff{"Start": "a",\r\n\t"P": {"a": {"go": [[0.9, "b", 1, true], [0.1, "a", 0, false]]}}}'
    assert Reasoner(write("w.JSON", text), gamma=0.9).eval("V(a)").value == pytest.approx(0.9 / 0.91)


def test_every_layout_of_arrays_gives_the_same_world():
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(3), (2, 3)), rng.normal(size=3)
    expected = Reasoner(World.from_arrays(P, R)).table("Q")
    per_outcome = np.broadcast_to(R[:, None], (2, 3, 3))
    for matrices, rewards in [
        (list(map(sp.csr_matrix, P)), np.stack([R, R], 1)),
        (P.tolist(), per_outcome),
        (P, list(map(sp.csr_array, per_outcome))),
        (P.astype(np.float32), R),
    ]:
        assert Reasoner(World.from_arrays(matrices, rewards)).table("Q") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("P", "R", "cause"),
    [
        (np.full((3, 2, 3), 1 / 3), np.zeros(3), r"transpose\(1, 0, 2\)"),
        (np.eye(2), np.zeros(2), "one .S, S. matrix"),
        ([np.eye(2)], np.zeros(3), "R has shape"),
        ([[[1, 0], [0, 0]]], np.zeros(2), "state 1 under action 0, the probabilities sum to 0"),
    ],
)
def test_misshapen_arrays(P, R, cause):
    with pytest.raises(InputError, match=cause):
        World.from_arrays(P, R)


CORRIDOR = [[[(1, max(s - 1, 0), -1, False)], [(1, s + 1, -1, s == 5)]] for s in range(6)]


def test_a_vocabulary_file_names_the_landmark(write):
    words = 'actions = ["back", "on"]\n[states]\n3 = "the door"\n[events."a wasted step"]\nstays = true\n'
    reasoner = Reasoner(World.from_table(CORRIDOR), vocabulary=write("words.toml", words))
    assert "(on)" in reasoner.why(0).text
    assert "the door in 3 steps" in reasoner.why(0).text
    assert reasoner.eval('chance_next(0, back, "a wasted step") + steps("Door", 6)').value == pytest.approx(4)


def test_a_feature_that_changes_makes_a_landmark():
    vocabulary = Vocabulary(features={"the lamp": ["off"] * 4 + ["lit"] * 3})
    assert (
        "the lamp becoming lit in 4 steps"
        in Reasoner(World.from_table(CORRIDOR), vocabulary=vocabulary).why(0).text
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ('[states]\n9 = "x"', "no state 9"),
        ("[sets]\nfar = [9]", "set 'far'"),
        ('[events.x]\naction = "jump"', "event 'x'"),
        ("[events.x]\nrewards = 1", "rewards"),
        ("[features]\nlamp = [1]", "1 values for 7 states"),
        ("[states", "not valid TOML"),
    ],
)
def test_a_broken_vocabulary(write, words, cause):
    with pytest.raises(InputError, match=cause):
        Reasoner(World.from_table(CORRIDOR), vocabulary=write("words.toml", words))


def test_a_users_event_takes_the_place_of_a_shipped_one(taxi):
    reasoner = Reasoner(taxi.world, vocabulary=Vocabulary(events={"a fine": Event(reward=-10)}))
    assert "a fine" in reasoner.why(252, "pickup").text
