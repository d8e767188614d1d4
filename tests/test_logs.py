import json
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import polars as pl
import pytest

from reasoner import InputError, Learning, Reasoner, limits, load_agent, train
from reasoner.sources import logs

HEADER = "state,action,reward,next_state,terminated,truncated\n"
ROWS = [(2, 1, -0.5, 0, False, False), (0, 0, 1.5, 1, True, False), (2, 0, 0.25, 1, True, False)] * 2
CLEAN = HEADER + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
WORTH = -0.5 + 0.9 * 1.5  # of action 1 in state 2


def value(world, formula, **options):
    return Reasoner(world, gamma=0.9, **options).eval(formula).value


def test_truncation_is_not_ending(write):
    assert value(write("log.csv", HEADER + "0,0,1,0,false,true\n" * 20), "V(0)") == pytest.approx(10)
    old = "obs,action,reward,next_obs,done,timeout\n" + "0,0,1,0,1,1\n" * 20
    assert value(write("old.csv", old), "V(0)") == pytest.approx(10)


@pytest.mark.parametrize("others", ["", "0,2,0,1,true,false\n"])
def test_an_action_never_taken_has_no_data(write, run, others):
    path = write("log.csv", HEADER + "0,0,1,1,true,false\n" * 9 + others)
    answer = json.loads(run("why", path, "--state", 0, "--action", 1, "--json")[1])
    assert (answer["values"][1]["value"], answer["verdict"]) == (None, "unsure")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ",").upper(),
        "\ufeffMy run,,,,,\n\n" + CLEAN.replace("\n", "\r\n,,,,,\r\n\r\n"),
        CLEAN.replace(",", "\t").replace("next_state", " Next State ").replace("-", "−"),
        CLEAN.replace("True", "1.0").replace("False", "0.0").replace("\n2,", "\n2.0,"),
        CLEAN.replace("\n2,1,", "\nnp.int64(2),[1],"),
    ],
)
def test_a_log_as_spreadsheets_and_programs_save_it(write, text):
    reasoner = Reasoner(write("log.csv", text), gamma=0.9)
    assert list(reasoner.world.states.keys) == [0, 1, 2]
    assert reasoner.eval("Q(2, 1)").value == pytest.approx(WORTH)
    assert reasoner.world.start.tolist() == [0, 0, 1]


def test_tables_in_memory_and_parquet(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "BATCH", 1)
    names = HEADER.strip().split(",")
    table = pl.DataFrame(ROWS, names, orient="row")
    table.write_parquet(tmp_path / "log.parquet")
    for given in [table, table.lazy(), pd.DataFrame(ROWS, columns=names), tmp_path / "log.parquet"]:
        assert value(given, "Q(2, 1)") == pytest.approx(WORTH)


def test_states_of_several_numbers_and_named_actions():
    rows = [((s, 7), ["stay", "go"][a], r, np.array([t, 7]), ends) for s, a, r, t, ends, _ in ROWS]
    tuples = pd.DataFrame(rows, columns=["obs", "action", "reward", "next_obs", "done"])
    lists = pl.DataFrame(
        [(list(s), a, r, t.tolist(), ends) for s, a, r, t, ends in rows], list(tuples), orient="row"
    )
    columns = pl.DataFrame(
        [(*s, a, r, *t.tolist(), ends) for s, a, r, t, ends in rows],
        ["obs_0", "obs_1", "action", "reward", "next_obs_0", "next_obs_1", "done"],
        orient="row",
    )
    for table in tuples, lists, columns:
        reasoner = Reasoner(table, gamma=0.9)
        assert reasoner.eval('Q("2, 7", "go")').value == pytest.approx(WORTH)
        assert reasoner.world.vocabulary.features["obs_0"] == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no rows"),
        ("state,action\n0,0\n", "no column for reward, next_state"),
        ("reward," + HEADER, "two columns called"),
        (CLEAN + "0,0,lots,1,true,false\n", "line 8, reward: 'lots'"),
        (CLEAN + "0,0,nan,1,true,false\n", "line 8, reward"),
        (CLEAN + "\n0,,1,1,true,false\n", "line 9, action: it is empty"),
        (CLEAN + "0,0,1,1,maybe,false\n", "neither true nor false"),
        (CLEAN + '0,0,"1,000",1,true,false\n', "thousands"),
        (CLEAN + '"1,234",0,1,1,true,false\n', "different lengths"),
        (CLEAN + "0,0.37,1,1,true,false\n", "action: '0.37' is continuous"),
        (HEADER + "[ 1.e-02 -3.e-01],0,1,[0. 0.],true,false\n", "continuous"),
        (HEADER.replace(",", ";") + "0,5;0;1;1;true;false\n", "continuous"),
    ],
)
def test_a_broken_log_is_refused_with_the_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        Reasoner(write("log.csv", text))


def test_the_logged_policy_survives_saving(write, run, tmp_path):
    path, out = write("log.csv", CLEAN + "2,1,-0.5,0,false,true\n" * 4), tmp_path / "horde.agent"
    assert json.loads(run("train", path, "--agent", "horde", "--out", out, "--json")[1])["steps"] == 10
    for world in path, out:
        assert Reasoner(world).world.policies["logged"].tolist() == [[1, 0], [0.5, 0.5], [0.25, 0.75]]
    assert Reasoner(out).eval("Q(0, 0)").value == pytest.approx(1.5)
    assert value(path, "V_pi(2)", policy="logged") == pytest.approx(0.25 * 0.25 + 0.75 * WORTH)
    assert train(write("more.csv", HEADER + "0,1,0,1,true,false\n"), load_agent(out)).experience.steps == 11
    with pytest.raises(InputError, match="does not fit"):
        train(write("other.csv", HEADER + "9,1,0,1,true,false\n"), load_agent(out))


def test_pooling_many_rewards_keeps_the_mean_and_the_spread(monkeypatch):
    monkeypatch.setattr(limits, "LOG_OUTCOMES", 100)
    random, seen = np.random.default_rng(0), []
    action = random.integers(2, size=20_000)
    reward = random.normal(action, 1 + 9 * action)
    table = pl.DataFrame({"a": action, "r": reward}).with_columns(state=0, next_state=1, done=True)
    reasoner = Reasoner(table, learning=Learning(progress=lambda *news: seen.append(news)))
    world = reasoner.world
    assert len(world.reward) < 50
    assert "pooled" in reasoner.source.provenance()
    assert seen[-1] == (20_000, 20_000)
    for a in range(2):
        mean = reward[action == a].mean()
        assert reasoner.eval(f"Q(0, {a})").value == pytest.approx(mean)
        assert world.expected((world.reward - mean) ** 2)[a] == pytest.approx(
            reward[action == a].var(), rel=0.03
        )


def test_names_that_differ_only_in_spelling_are_noted(write):
    path = write("log.csv", HEADER + "home,go,1,Home,false,false\nHome,go,0,home,false,false\n")
    assert "both 'home' and 'Home'" in Reasoner(path).source.provenance()


def test_the_false_rows_of_a_vector_environment_are_left_out():
    envs, rows = gym.make_vec("FrozenLake-v1", 1), []
    state = envs.reset(seed=0)[0][0]
    for _ in range(200):
        rows.append((state, 1, *(column[0].item() for column in envs.step([1])[:4])))
        state = rows[-1][2]
    table = pd.DataFrame(rows, columns=["state", "action", "next_state", "reward", "terminated", "truncated"])
    found, clean = Reasoner(table), Reasoner(table[~table.terminated.shift(fill_value=False)])
    assert "vector environment" in found.source.provenance()
    assert found.world.start.tolist() == clean.world.start.tolist()
    assert found.world.ended.tolist() == clean.world.ended.tolist()
    laps = pd.DataFrame([(0, 0, 1, 0, False, False), (1, 0, 0, 1, True, False)] * 9, columns=table.columns)
    assert "18 steps" in Reasoner(laps).source.provenance()  # these really start where they end


@pytest.fixture
def record(tmp_path, monkeypatch):
    """A dataset written by Minari itself, and its steps as a table."""
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def recorded(name):
        env, episodes, rows = gym.make(name), [], []
        env.action_space.seed(0)
        for seed in range(12):
            seen, steps = [env.reset(seed=seed)[0]], []
            while not (steps and any(steps[-1][4:])):
                action = env.action_space.sample()
                after, reward, ends, cut, _ = env.step(action)
                steps.append((seen[-1], action, reward, after, ends, cut))
                seen.append(after)
            _, actions, rewards, _, endings, cuts = map(list, zip(*steps, strict=True))
            shown = tuple(map(list, zip(*seen, strict=True))) if isinstance(after, tuple) else seen
            columns = {"actions": actions, "rewards": rewards, "terminations": endings, "truncations": cuts}
            episodes.append(EpisodeBuffer(observations=shown, **columns))
            rows += steps
        with warnings.catch_warnings(action="ignore"):
            minari.create_dataset_from_buffers("run-v0", episodes, env=env, data_format="hdf5")
        return tmp_path / "run-v0", pd.DataFrame(rows, columns=HEADER.strip().split(","))

    return recorded


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1"])
def test_a_minari_dataset_is_the_log_of_its_steps(record, name):
    folder, table = record(name)
    metadata = folder / "data" / "metadata.json"
    assert "gymnasium.envs.toy_text" in metadata.read_text()
    metadata.write_text(metadata.read_text().replace("gymnasium.envs.toy_text", "no_such_module"))
    expected = Reasoner(table).world.to_json()
    for given in str(folder), folder / "data", folder / "data" / "main_data.hdf5":
        assert Reasoner(given).world.to_json() == expected


@pytest.mark.parametrize(("name", "cause"), [("CartPole-v1", "continuous"), ("Pendulum-v1", "only discrete")])
def test_a_continuous_dataset_is_refused(record, name, cause):
    with pytest.raises(InputError, match=cause):
        Reasoner(record(name)[0])


def test_a_log_whose_actions_differ_by_state(run, write):
    rows = ["a,go,0,b,0", "b,cash,5,end,1", "a,quit,1,end,1"] * 50
    log = write("log.csv", "\n".join(["state,action,reward,next_state,terminated", *rows]))
    unknown, seen = (
        json.loads(run("why", log, "--state", "a", "--json", *more)[1]) for more in ([], ["--only-seen"])
    )
    assert (unknown["verdict"], len(unknown["values"])) == ("unsure", 3)
    assert seen["verdict"] == "best"
    assert {q["name"]: q["value"] for q in seen["values"]} == pytest.approx({"go": 0.99 * 5, "quit": 1})


def test_done_alone_is_no_ending_at_a_time_limit(write):
    cut_off, ended = ["0,0,1,0,False"] * 4 + ["0,0,1,0,True"], ["0,0,1,0,False", "0,1,3,1,True"]
    log = write("log.csv", "\n".join(["obs,action,reward,next_obs,done", *(cut_off + ended) * 20]))
    reasoner = Reasoner(log, gamma=0.9)
    assert (reasoner.eval("Q(0, 0)").value, reasoner.eval("Q(0, 1)").value) == pytest.approx((10, 3))
    assert "time limit" in " ".join(reasoner.source.notes)
