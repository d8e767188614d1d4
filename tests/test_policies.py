"""Tables, functions and their files. Networks are in test_policy_networks.py."""

import csv
import json
import os
import pickle
from collections import defaultdict
from functools import cache, partial

import cloudpickle
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from reasoner import Reasoner, World
from reasoner.errors import InputError
from reasoner.sources.environment import from_environment
from reasoner.sources.policies.load import actor, tabulate
from reasoner.sources.policies.write import write_policy
from reasoner.world.experience import Experience, Transitions
from reasoner.world.names import Names

Q = np.random.default_rng(0).normal(size=(16, 4)).round(4)
BEST = Q.argmax(axis=1)
MOVES = ["left", "down", "right", "up"]


@cache
def lake():
    return from_environment(gym.make("FrozenLake-v1"))


def loop(states=3, actions=2):
    """Every action stays put. States and actions are counts or lists of names."""
    states, actions = (range(each) if isinstance(each, int) else each for each in (states, actions))
    return World.from_table({s: {a: [(1, s, 0, False)] for a in actions} for s in states})


def learned(states, actions=(0, 1)):
    experience, steps = (
        Experience(Names("state", states), Names("action", actions), "a log"),
        range(len(states)),
    )
    experience.add(Transitions.of(steps, [0] * len(steps), [1] * len(steps), steps, [False] * len(steps)))
    return experience.world()


def chosen(given, world):
    pairs = tabulate(given, world).pairs
    assert set(pairs) <= {0, 1}
    return [world.actions.keys[action] for action in world.pair_action[pairs == 1] if action >= 0]


def is_best(given):
    return chosen(given, lake()) == BEST[~lake().ended].tolist()


class Predictor:
    def predict(self, state, deterministic=False):
        return np.array(BEST[state] if deterministic else 0), None


@pytest.mark.parametrize(
    "given",
    [
        Q,
        Q.tolist(),
        BEST,
        BEST.astype(float)[:, None],
        np.eye(4)[BEST],
        [MOVES[a] for a in BEST],
        dict(enumerate(Q)),
        {str(s): MOVES[a] for s, a in enumerate(BEST)},
        {s: dict(zip(MOVES[::-1], Q[s, ::-1], strict=True)) for s in range(16)},
        {(s, a): Q[s, a] for s in range(16) for a in range(4)},
        pd.DataFrame(Q, columns=MOVES).iloc[::-1, ::-1],
        lambda s: BEST[s],
        lambda s: MOVES[BEST[s]],
        lambda s: np.array(BEST[s]),
        lambda s: (np.array(BEST[s]), None),
        lambda s: np.eye(4)[BEST[s]],
        lambda s: {MOVES[BEST[s]]: 1},
        Predictor(),
    ],
)
def test_every_spelling_of_a_policy(given):
    assert is_best(given)
    assert (actor(given, lake().actions).probabilities(np.arange(16)) == np.eye(4)[BEST]).all()


def test_q_values_ties_and_unvisited_states():
    found = tabulate([[0, 0, 0], [1, 2, 2], [-np.inf, -3, -4]], loop(3, 3))
    assert found.pairs.tolist() == [1, 0, 0, 0, 1, 0, 0, 1, 0]
    assert found.unvisited.tolist() == [True, False, False]
    np.testing.assert_array_equal(found.values, [[0, 0, 0], [1, 2, 2], [np.nan, -3, -4]])
    assert "Q-values" in found.notes[0]


def test_probabilities_are_told_from_q_values():
    found = tabulate([[0.25, 0.75], [0.5, 0.5], [1, 0]], loop())
    assert found.pairs.tolist() == [0.25, 0.75, 0.5, 0.5, 1, 0]
    assert found.values is None
    assert "probabilities" in found.notes[0]
    assert tabulate([[0.33] * 3], loop(1, 3)).pairs == pytest.approx([1 / 3] * 3)
    assert chosen([[0.25, 0.75], [-0.5, 1.5], [1, 0]], loop()) == [1, 1, 0]


def test_a_defaultdict_does_not_grow():
    table = defaultdict(lambda: np.zeros(2), {1: np.array([0.0, 2.0])})
    found = tabulate(table, loop())
    actor(table, loop().actions).probabilities([0, 2])
    assert list(table) == [1]
    assert found.unvisited.tolist() == [True, False, True]
    assert "1 of the reachable states" in found.notes[-1]


def test_unavailable_actions_are_not_chosen():
    world = World.from_table({0: {1: [(1, 1, 0, False)]}, 1: {0: [(1, 0, 0, False)], 1: [(1, 0, 0, False)]}})
    assert chosen([[9, 1], [3, 2]], world) == chosen([[np.nan, 1], [3, 2]], world) == [1, 0]
    assert tabulate("random", world).pairs.tolist() == [1, 0.5, 0.5]
    with pytest.raises(InputError, match="not available in 'state 0'"):
        tabulate(lambda s: 0, world)


def test_a_learned_world_meets_only_some_states():
    world, table = learned([7, 2], (1, 0)), np.zeros((10, 2))
    table[7], table[2] = [1, 5], [5, 1]
    assert chosen(table, world) == chosen(dict(enumerate(table)), world) == [1, 0]


def test_observations_of_several_numbers():
    world, table = learned(["(0, 1)", "(2, 0)"]), np.zeros((3, 3, 2))
    table[2, 0, 1] = 4
    for given in table, table.argmax(axis=2), {(0, True): 0, (2, False): 1}, lambda o: o[0] > o[1]:
        assert chosen(given, world) == [0, 1]


def test_a_function_that_draws_at_random_is_estimated():
    random = np.random.default_rng(0)
    found = tabulate(lambda s: int(random.random() < 0.3), loop())
    assert found.pairs == pytest.approx([0.7, 0.3] * 3, abs=0.03)
    assert "estimated" in found.notes[0]


def test_a_function_that_draws_at_random_gets_intervals():
    """One state, in which action 1 pays 1 and is taken 30% of the time. So V_pi is 0.3 / (1 - gamma)."""
    world, covered = World.from_table([[[(1, 0, 0, False)], [(1, 0, 1, False)]]]), 0
    for random in map(np.random.default_rng, range(20)):
        reasoner = Reasoner(world, gamma=0.9, policy=lambda s, random=random: int(random.random() < 0.3))
        found = reasoner.eval("V_pi(0)")
        covered += found.low <= 3 <= found.high
        assert found.width == pytest.approx(2 * 1.96 * 10 * (0.21 / 5_000) ** 0.5, rel=0.4)
    assert covered >= 17
    assert reasoner.eval("V(0)").width == 0
    assert "Exact" not in str(reasoner.why(0))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([[1, 2, 3], [1, np.nan, 2]], "state 1, a value is nan"),
        ([[1, 2, 3]] * 5, "5 rows, and the world has 2 states"),
        ([[1, 2, 3]], "1 rows"),
        ([[1, 2]] * 2, "2 actions, and the world has 3"),
        ([[1, 2, 3], [1, 2]], "state 1: It has 2 values"),
        ([0, 7], "state 1: There is no action 7"),
        ([0.5, 1], "state 0: 0.5 is neither"),
        ({5: [1, 2, 3]}, "no state 5"),
        ({0: 1, "0": 2}, "state 0 twice"),
        (lambda s: 1 // (1 - s), "state 1, the policy raised ZeroDivisionError"),
        (lambda s: None, "state 0, the policy returned None"),
        (lambda s: [0.5, 0.6, 0.1], "must sum to 1"),
        ("randon", "Did you mean 'random'"),
        ("absent.npy", "Cannot read absent.npy"),
        (3, "not a int"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        tabulate(given, loop(2, 3))


def test_a_table_refuses_continuous_observations():
    with pytest.raises(InputError, match="give a function"):
        actor(Q, lake().actions).probabilities(np.full((2, 4), 0.5))


def test_the_pandas_case(write):
    assert chosen(write("q.csv", ",0,1\n0,0.1,0.9\n1,0.8,0.2\n2,0.0,0.5\n"), loop()) == [1, 0, 1]


FRAME = pd.DataFrame(Q)
NAMED = pd.DataFrame(Q, columns=MOVES).rename_axis("State")
SAVERS = {
    "pandas": FRAME.to_csv,
    "no index": partial(FRAME.to_csv, index=False),
    "no header": partial(FRAME.to_csv, header=False),
    "neither": partial(FRAME.to_csv, index=False, header=False),
    "german": partial(NAMED.to_csv, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    "shuffled": NAMED.iloc[::-1, ::-1].to_csv,
    "two indexes": NAMED.iloc[::-1].reset_index().to_csv,
    "prefixed": FRAME.add_prefix("action_").iloc[:, ::-1].to_csv,
    "titled": lambda path: path.write_text("My agent,,,,\n,,,,\n" + NAMED.to_csv() + ",,,,\n\n"),
    "extra columns": NAMED.reset_index().iloc[:, ::-1].assign(comment="seen").to_csv,
    "from one": FRAME.rename(columns=lambda a: f"a{a + 1}").to_csv,
    "with values": NAMED.assign(action=BEST, value=-1)[["value", "action"]].to_csv,
    "long": NAMED.rename_axis(columns="action").stack().rename("q").to_csv,
    "series": pd.Series(BEST).to_csv,
    "bare series": partial(pd.Series(BEST).to_csv, index=False),
    "names": NAMED.idxmax(axis=1).rename("action").to_csv,
    "bare names": partial(NAMED.idxmax(axis=1).to_csv, header=False),
    "savetxt": lambda path: np.savetxt(path, Q),
    "savetxt header": lambda path: np.savetxt(path, Q[:, ::-1], delimiter=",", header=",".join(MOVES[::-1])),
    "savetxt actions": lambda path: np.savetxt(path, BEST),
    "one line": lambda path: path.write_text(",".join(map(str, BEST))),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_csv_as_people_save_it(kind, tmp_path):
    SAVERS[kind](tmp_path / "q.csv")
    assert is_best(tmp_path / "q.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("0,1\n1,0\n0,1\n", [1, 0, 1]), ("0,1\n0,1\n1,0\n0,1\n", [1, 0, 1]), ("0,1\n1,1\n2,0\n", [1, 1, 0])],
)
def test_a_first_row_that_looks_like_a_header(text, expected, write):
    assert chosen(write("q.csv", text), loop()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("state,0,1\n", "no rows"),
        ("state,action\n0,\n1,\n2,\n", "no action in any state"),
        (",0,1,2\n0,1,2,3\n1,1,2,3\n2,1,2,3\n", "not the world's 2 actions"),
        ("state,0,1\n0,1,2\n1,x,2\n2,1,2\n", "line 3, 'x' is no number"),
        ("state,0,1\n0,1,2\n1,,2\n2,1,2\n", "state 1, a value is nan"),
        ("state;0;1\n0;1,000;2\n1;1;2\n2;1;2\n", "line 2, '1,000' could"),
        ("state,0,0\n0,1,2\n1,1,2\n2,1,2\n", "not the world's 2 actions"),
        ("state,0,1\n0,1,2\n1,1,2\n1,1,2\n", "state 1 twice"),
    ],
)
def test_csv_refusals(text, message, write):
    with pytest.raises(InputError, match=message):
        tabulate(write("q.csv", text), loop())


def test_json_and_npy(write, tmp_path):
    assert is_best(write("q.json", {str(s): row for s, row in enumerate(Q.tolist())}))
    assert tabulate(write("q.json", {"qtable": Q.tolist(), "gamma": 0.9}), lake()).gamma == 0.9
    for content in Q, np.asfortranarray(Q), Q.astype(">f4"), BEST, dict(enumerate(Q)):
        np.save(tmp_path / "q.npy", content)
        assert is_best(tmp_path / "q.npy")


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_pickles(protocol, write):
    course = {"env_id": "FrozenLake-v1", "gamma": 0.95, "eval_seed": [], "qtable": Q}
    assert tabulate(write("q.pkl", pickle.dumps(course, protocol)), lake()).gamma == 0.95
    rows = {np.int64(s): row for s, row in enumerate(Q)}
    nested = {s: defaultdict(float, enumerate(row)) for s, row in rows.items()}
    tables = [course, Q, np.asfortranarray(Q), defaultdict(partial(np.zeros, 4), rows)]
    for table in (
        *tables,
        defaultdict(lambda: defaultdict(float), nested),
        defaultdict(lambda: np.zeros(4), rows),
    ):
        assert is_best(write("q.pkl", cloudpickle.dumps(table, protocol)))


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __call__(self):
        return 0

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_opening_a_file_runs_nothing(write, tmp_path):
    trap = Trap(tmp_path / "ran")
    np.save(tmp_path / "q.npy", {"qtable": Q, "extra": trap})
    for path in tmp_path / "q.npy", write("q.pkl", pickle.dumps({"qtable": Q, "extra": trap})):
        with pytest.raises(InputError, match="mkdir"):
            tabulate(path, lake())
    assert is_best(write("q.pkl", pickle.dumps(defaultdict(trap, enumerate(Q)))))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["q.npy", "q.pkl", "q.json", "q.zip", "q.onnx", "q.csv", "q.pt"])
@pytest.mark.parametrize("content", [b"", b"\x93NUMPY\x01\x00\xff\xfe", pickle.dumps(Q)[:200]])
def test_damaged_files_are_named(name, content, write):
    with pytest.raises(InputError, match=name):
        tabulate(write(name, content), lake())


AWKWARD = [
    "=1+1",
    "+cmd",
    "@x",
    "007",
    "1e3",
    "'quoted",
    "a,b;c",
    'say "hi"',
    "policy",
    "state",
    "é ",
    "# x",
    "1.0",
]
WORLDS = {
    "lake": lake,
    "awkward": lambda: loop(AWKWARD, ["action", "-x"]),
    "shifted": lambda: loop([1, 2, 3], [1, 2]),
    "semicolons": lambda: loop(["a;b", "c;d", "e;f"], 3),
    "one action": lambda: loop(3, 1),
    "log": lambda: learned([7, 2, 3], (1, 0)),
    "tuples": lambda: learned(["(0, 1)", "(2, 0)"]),
    "named end": lambda: World.from_table({s: {a: [(1, "end", 1, True)] for a in (0, 1)} for s in (5, 3)}),
    "twin": lambda: World.from_table({0: {0: [(1, 0, 1, True)], 1: [(1, 0, 0, False)]}}),
}


@pytest.mark.parametrize("suffix", ["npy", "csv", "json"])
@pytest.mark.parametrize("kind", WORLDS)
def test_a_written_policy_reads_back(kind, suffix, tmp_path):
    world, path = WORLDS[kind](), tmp_path / f"policy.{suffix}"
    table = np.random.default_rng(0).dirichlet(np.ones(len(world.actions)), len(world.states))
    for pairs in world.pair_policy(table), world.pair_policy(table == table.max(axis=1, keepdims=True)):
        write_policy(path, world, pairs)
        assert tabulate(path, world).pairs == pytest.approx(pairs, abs=1e-15)


def test_written_names_stay_text(tmp_path):
    world = WORLDS["awkward"]()
    for name in "p.csv", "p.json":
        write_policy(tmp_path / name, world, tabulate("random", world).pairs)
    header, *rows = csv.reader((tmp_path / "p.csv").read_text("utf-8-sig").splitlines())
    assert all(name.startswith("'") for name in header[1:] + [row[0] for row in rows])
    assert list(json.loads((tmp_path / "p.json").read_text())["policy"]) == AWKWARD
    with pytest.raises(InputError, match=r"\.npy, \.csv, \.json"):
        write_policy(tmp_path / "p.xlsx", world, tabulate("random", world).pairs)
