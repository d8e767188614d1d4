import subprocess
import sys
import zipfile

import numpy as np
import pytest
from naive import Naive

from reasoner import InputError, Reasoner, Rulebook, Transitions, World, load_agent, shipped_rules, train
from reasoner.api.training import save_agent
from reasoner.language.rules import BUILT_IN

pytest.importorskip("torch")

GAMMA = 0.7
# A ring of five cells. One action steps on and the other skips a cell; entering cell 0 pays 1.
RING = {s: {a: [(1.0, (s + a + 1) % 5, float(s + a == 4), False)] for a in range(2)} for s in range(5)}
NAIVE = Naive(RING, GAMMA)


def book(primitives, *rules):
    """A few primitives learn faster than all."""
    whole = shipped_rules()
    kept = {
        name: s
        for name, s in whole.signatures.items()
        if name in BUILT_IN or s.name in ("V", "Q", *primitives)
    }
    return Rulebook(kept, {name: whole.rules[name] for name in rules})


def trained(updates, rules=None, steps=200, **options):
    options = {"members": 2, "width": 32, "replay": 0, "gamma": GAMMA} | options
    agent = train(World.from_table(RING), "uvfa", steps=steps, rules=rules or book(["Gamma"]), **options)
    agent.practise(updates)
    return agent


def truth(name):
    return np.array([[NAIVE.value(name, s, g) for g in range(5)] for s in range(5)])


@pytest.fixture(scope="module")
def agent():
    return trained(300, book(["Gamma", "vdist"]))


def test_td_finds_the_values_of_a_naive_solver(agent):
    reasoner = Reasoner(agent)
    assert reasoner.table("V") == pytest.approx([NAIVE.value("V", s) for s in range(5)], abs=0.03)
    assert reasoner.table("Gamma") == pytest.approx(truth("Gamma"), abs=0.03)
    # From cell 3, one skip leads to cell 0 and is paid.
    assert reasoner.table("vdist")[3, 0] == pytest.approx(1, abs=0.1)


def test_a_primitive_that_was_not_learned_has_no_value(agent):
    value, low, high = Reasoner(agent, rules=book(["maxsr"])).eval("maxsr(0, 1)")[:3]
    assert (value, low, high) == (None, 0, pytest.approx(1 / (1 - GAMMA)))


def test_the_interval_narrows_with_practice(agent):
    early, late = (Reasoner(each, rules=book(["Gamma"])).eval("Gamma(0, 3)") for each in (trained(40), agent))
    assert 0 < late.width < early.width


def test_the_duality_teaches_a_goal_that_was_held_out():
    def error(consistency):
        rules = book(["Gamma", "maxsr"], "distance_density_duality")
        agent = trained(300, rules, members=1, held_out_goals=[2], consistency=consistency)
        return abs(Reasoner(agent).table("Gamma") - truth("Gamma"))[:, 2].mean()

    assert error(1) < error(0) / 2


def test_it_takes_a_hordes_values_over_its_own_experience():
    poorer = {s: {a: [(1.0, t, 0.5 * r, False)] for a, [(_, t, r, _)] in RING[s].items()} for s in RING}
    horde = train(World.from_table(poorer), "horde", steps=3_000, gamma=GAMMA)
    values = Reasoner(trained(300, book([]), teacher=horde)).table("V")
    assert values == pytest.approx([NAIVE.value("V", s) / 2 for s in range(5)], abs=0.03)
    with pytest.raises(InputError, match=r"teacher learned at discount 0\.7"):
        trained(1, teacher=horde, gamma=0.9)


def test_an_untried_action_has_no_data_and_an_end_is_worth_nothing():
    world = World.from_table({0: {a: [(1.0, 1, 2.0, True)] for a in range(2)}, 1: {}})
    agent = train(world, "uvfa", steps=0, rules=book([]), members=2, replay=3)
    agent.learn(Transitions.of([0] * 100, [0] * 100, [2] * 100, [1] * 100, [True] * 100))
    reasoner = Reasoner(agent, rules=book([]))
    assert reasoner.eval("Q(0, 0)").value == pytest.approx(2, abs=0.05)
    assert (reasoner.eval("Q(0, 1)").value, reasoner.eval("V(1)").value) == (None, 0)


def test_the_same_seed_gives_the_same_weights():
    first, again, other = (trained(3, shipped_rules(), seed=seed).arrays() for seed in (1, 1, 2))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["middle"], other["middle"])


def test_a_saved_agent_answers_the_same_and_holds_no_pickle(agent, tmp_path):
    save_agent(agent, path := tmp_path / "ring.agent")
    assert np.array_equal(Reasoner(path).table("Gamma"), Reasoner(agent).table("Gamma"))
    with np.load(path, allow_pickle=False) as arrays:
        assert not any(array.dtype.hasobject for array in arrays.values())
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(path).namelist())

    resumed = train(World.from_table(RING), load_agent(path, rules=agent.book, replay=0.1), steps=100)
    assert resumed.experience.steps == 300
    assert 0 < abs(Reasoner(resumed).table("Gamma") - Reasoner(agent).table("Gamma")).max() < 0.05
    with pytest.raises(InputError, match="2 members of width 32"):
        load_agent(path, width=8)
    with pytest.raises(InputError, match=r"learned at discount 0\.7"):
        Reasoner(path, gamma=0.9)


def test_the_commands_train_resume_and_explain(run, tmp_path):
    command = "train", "FrozenLake-v1", "--steps", 200, "--out", (path := tmp_path / "lake.agent")
    assert run(*command, "--agent", "uvfa", "--device", "cpu", "--option", "members=2")[0] == 0
    assert "after 400 steps" in run(*command, "--resume")[1]
    status, printed, _ = run("why", path, "--state", 0)
    assert status == 0
    assert "Learned by uvfa" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "abacus"}, "cannot use the device 'abacus'"),
        ({"device": "cuda:99"}, "cannot use the device 'cuda:99'"),
        ({"members": 0}, "members must be a whole number from 1"),
        ({"width": 2.5}, "width must be a whole number"),
        ({"rate": float("nan")}, "rate must be a number"),
        ({"held_out_goals": [9]}, "9"),
        ({"held_out_goals": 2}, "must be a list of states"),
        ({"teacher": 3}, "teacher must be an agent"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        trained(1, **options)


def test_without_torch_the_extra_is_named():
    code = "import sys; sys.modules['torch'] = None; import reasoner.agents.uvfa_torch"
    failure = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "InputError: The uvfa agent needs the extra 'neural'" in failure
