import json
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from reasoner import InputError, Learning, Reasoner, limits, load_agent, train
from reasoner.sources.environment import from_environment, make

# The forest of pymdptoolbox's manual: wait or cut, with a fire one year in ten.
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
PAY = np.array([[0, 0], [0, 1], [4, 2]])
EACH = np.broadcast_to(PAY[..., None], (3, 2, 3))
DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"


@pytest.fixture
def saved(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "world.npz", **arrays)
        return tmp_path / "world.npz"

    return save


@pytest.mark.parametrize(
    "arrays",
    [
        {"P": FOREST.astype(np.float32), "R": PAY},
        {"P": FOREST, "R": PAY.T},
        {"transitions": FOREST.swapaxes(0, 1), "rewards": PAY},
        {"tx_mat": FOREST.swapaxes(0, 1), "r_mat": EACH, "d_0": [1, 0, 0]},
    ],
)
def test_arrays_in_every_layout(saved, arrays):
    assert Reasoner(saved(**arrays), gamma=0.9).table("V") == pytest.approx(
        [26.244, 29.484, 33.484], abs=1e-4
    )


def test_square_arrays_must_say_which_axis_is_first(saved):
    P, R = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1]]]), [0, 1]
    with pytest.raises(InputError, match="P_action_first"):
        Reasoner(saved(P=P, R=R))
    assert Reasoner(saved(P_action_first=P, R=R), gamma=0.9).table("V") == pytest.approx([9, 10])
    assert Reasoner(saved(P_state_first=P, R=R), gamma=0.9).table("V") == pytest.approx([0, 10])
    assert Reasoner(saved(P_action_first=P, R=[2, 1], terminal=[1]), gamma=0.5).table("Q")[
        0
    ] == pytest.approx([4, 2])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"q": PAY}, "needs P and R"),
        ({"P": np.array([{}]), "R": PAY}, "pickled"),
        ({"P": PAY, "R": PAY}, "neither"),
        ({"P": FOREST * 2, "R": PAY}, "sum to 2"),
        ({"P": FOREST, "R": PAY, "terminal": [7]}, "terminal must"),
    ],
)
def test_broken_arrays(saved, arrays, cause):
    with pytest.raises(InputError, match=cause):
        Reasoner(saved(**arrays))


def test_what_is_no_world_is_named_for_what_it_is(tmp_path, write, saved, run):
    with zipfile.ZipFile(tmp_path / "ppo.zip", "w") as archive:
        archive.writestr("policy.pth", "")
    for given, cause in [
        (write("net.onnx", "\x08\x07"), "--policy"),
        (tmp_path / "ppo.zip", "--policy"),
        (write("log.xlsx", "PK"), "workbook"),
        (write("cut.npz", "PK"), "damaged"),
        (write("weights.h5", "?"), "Minari"),
        (tmp_path, "folder"),
        ("absent.csv", "Cannot read"),
    ]:
        with pytest.raises(InputError, match=cause):
            Reasoner(given)
    path = saved(P=FOREST, R=PAY)
    assert "not be overwritten" in run("train", path, "--out", path)[2]
    train(path, steps=100, out=tmp_path / "agent.npz")
    assert not Reasoner(tmp_path / "agent.npz").source.exact


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("MiniGrid-Unseen-v0", "minigrid", "minigrid"),
        ("Sepsis/ICU-Sepsis-v9", "icu_sepsis", "sepsis"),
        ("mo_gymnasium:deep-sea-treasure-v0", "mo_gymnasium", "mo"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        Reasoner(name)


def test_sepsis_gives_the_published_returns():
    reasoner = Reasoner("Sepsis/ICU-Sepsis-v2", gamma=0.99999999)
    world = reasoner.world
    assert world.start @ reasoner.table("V") == pytest.approx(0.875142, abs=1e-6)
    for policy, expected in [
        (np.full((716, 25), 1 / 25), 0.780071),
        (world.policies["clinicians"], 0.781845),
    ]:
        flow = world.pair_policy(policy)[world.outcome_pair] * world.probability
        P = np.bincount(world.outcome_state * 716 + world.next_state, flow, 716**2).reshape(716, 716)
        V = np.linalg.solve(np.eye(716) - P, np.bincount(world.outcome_state, flow * world.reward, 716))
        assert world.start @ V == pytest.approx(expected, abs=1e-6)
    assert np.flatnonzero(world.ended).tolist() == [713, 714, 715]
    assert world.borrowed.sum() == 17_900 - 2_313
    # Most states get fluids, and few get vasopressors. That tells the two digits of an action apart.
    doses = world.policies["clinicians"].mean(axis=0).reshape(5, 5)
    assert doses[:, 0].sum() > 0.5 > doses[0].sum()
    assert world.actions.name(5) == "fluids at level 1 with no vasopressors"

    stored = Reasoner(Path(sys.modules["icu_sepsis"].__file__).parent / "envs/assets/dynamics.npz").world
    assert np.array_equal(stored.probability, world.probability)
    assert np.array_equal(stored.borrowed, world.borrowed)


def test_sepsis_where_thin_actions_are_fatal():
    world = from_environment(make("Sepsis/ICU-Sepsis-v2", {"inadmissible_action_strategy": "terminate"}))
    assert set(world.next_state[world.borrowed[world.outcome_pair]]) == {world.states.find("death")}


def test_door_key_names_the_key_and_the_door():
    reasoner = Reasoner(DOOR_KEY)
    answer = reasoner.why("the start")
    assert (~reasoner.world.ended).sum() == 260
    assert answer.text.index("picking up the yellow key") < answer.text.index("opening the yellow door")
    assert "seed 0" in reasoner.source.provenance()


@pytest.mark.parametrize(
    ("name", "seed"), [(DOOR_KEY, 3), ("MiniGrid-LavaGapS5-v0", 1), ("MiniGrid-KeyCorridorS3R1-v0", 2)]
)
def test_a_minigrid_world_plays_as_the_environment_does(name, seed):
    env = make(name, {})
    from minigrid import wrappers

    env = wrappers.ImgObsWrapper(wrappers.FullyObsWrapper(env) if seed > 1 else env)
    reasoner, s, steps, ends = Reasoner(env, learning=Learning(seed=seed)), 0, 0, False
    world, Q, shown = reasoner.world, reasoner.table("Q"), env.reset(seed=seed)[0]
    assert from_environment(env, seed=99).to_json() == world.to_json()  # now it has a layout of its own
    while not ends:
        assert data_equivalence(world.states.observation(s), shown)
        assert world.layout.cells[s].tolist() == list(env.unwrapped.agent_pos[::-1])
        action = int(Q[s].argmax())
        shown, reward, ends, *_ = env.step(action)
        s, steps = world.next_state[world.outcomes(s, action)[0]], steps + 1
    assert world.ended[s]
    assert reward > 0
    assert Q[0].max() == pytest.approx(0.99 ** (steps - 1))


def test_a_minigrid_that_is_not_a_function_of_its_state_is_refused(monkeypatch):
    env = make(DOOR_KEY, {})
    from minigrid import wrappers

    for given, cause in [
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", "random"),
        ("BabyAI-GoToRedBall-v0", "memory"),
        (wrappers.PositionBonus(make("MiniGrid-Empty-5x5-v0", {})), "PositionBonus"),
    ]:
        with pytest.raises(InputError, match=cause):
            Reasoner(given)
    stacked = gym.wrappers.FrameStackObservation(wrappers.ImgObsWrapper(make("MiniGrid-Empty-5x5-v0", {})), 2)
    with pytest.raises(InputError, match="more than the state"):
        from_environment(stacked).states.observation(0)
    monkeypatch.setattr(limits, "GRID_STATES", 100)
    with pytest.raises(InputError, match="limit of 100"):
        Reasoner(env)


def test_deep_sea_treasure_finds_the_pareto_front(run, tmp_path):
    out, weights = tmp_path / "sea.agent", np.array([0.4, 0.6])
    run("train", "deep-sea-treasure-v0", "--weights", "0.4,0.6", "--steps", 8_000, "--out", out)
    best = max(make("deep-sea-treasure-v0", {}).unwrapped.pareto_front(0.99), key=weights.dot)
    reasoner = Reasoner(out)
    assert reasoner.eval('V("0, 0")').value == pytest.approx(weights @ best, rel=1e-6)
    counts = [reasoner.eval(f'sr("0, 0", "{event}")').value for event in ("treasure", "the time penalty")]
    assert counts == pytest.approx(abs(best), rel=1e-6)
    layout = reasoner.world.layout
    assert layout.cells[reasoner.world.states.find("the treasure worth 0.7")].tolist() == [1, 0]
    assert [row[0] for row in layout.marks[:3]] == ["", "treasure", "wall"]
    again = ["train", "deep-sea-treasure-v0", "--resume", "--steps", 10, "--out", out, "--json"]
    assert "other weights" in run(*again)[2]
    assert json.loads(run(*again, "--weights", "0.4,0.6")[1])["steps"] == 8_010


def test_a_small_treasure_at_once_is_told_as_less_and_not_as_later():
    reasoner = Reasoner("deep-sea-treasure-v0", learning=Learning(steps=8_000, weights=[1, 0.5]))
    text = reasoner.why("0, 0").text
    assert "gains less from treasure" in text
    assert "later or less often" not in text


def test_the_weights_of_a_linear_reward_wrapper_are_used():
    env = make("deep-sea-treasure-v0", {})
    from mo_gymnasium.wrappers import LinearReward

    weighed, learning = LinearReward(env, np.array([2, 0.5])), Learning(steps=200)
    measures = Reasoner(weighed, learning=learning).world.measures
    assert {name: each.weight for name, each in measures.items()} == {"treasure": 2, "the time penalty": -0.5}
    clipped = Reasoner(gym.wrappers.ClipReward(weighed, 0, 1), learning=learning).world
    assert not clipped.measures.keys() & set(clipped.events.partition)


class Vault(gym.Env):
    """Three steps along a corridor, in a space of 10^12 observations. Going on earns, and waiting spends."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        place=gym.spaces.Box(0, 10**6, (2,), np.int32), lamp=gym.spaces.Discrete(2)
    )

    def reset(self, *, seed=None, options=None):
        self.x = 0
        return self.shown(), {}

    def shown(self):
        return {"place": np.array([self.x * 1000, 7], np.int32), "lamp": self.x // 2}

    def step(self, action):
        self.x += action
        info = {"cash": 3 if action else -2, "mood": "calm", "map": [1, 2]} | (
            {} if action else {"idle": True}
        )
        return self.shown(), [self.x == 3, 2 * action - 1], self.x == 3, False, info


@pytest.mark.parametrize("agent", ["counts", "horde"])
def test_a_huge_space_is_numbered_as_it_is_seen(agent, tmp_path):
    out = tmp_path / "vault.agent"
    trained = train(
        Vault(), agent, steps=1_500, gamma=0.5, weights=[8, 1], info=["cash", "idle", "mood"], out=out
    )
    assert data_equivalence(
        trained.experience.states.observation(2), {"lamp": 1, "place": np.int32([2000, 7])}
    )
    reasoner = Reasoner(out)
    assert reasoner.world.vocabulary.features["place_0"] == [0, 1000, 2000, 3000]
    assert reasoner.world.states.name(1) == "lamp 0, place_0 1000, place_1 7"
    for formula, expected in {
        "V(0)": 1.75 + 8 / 4,
        'sr(0, "a gain in cash")': 3 * 1.75,
        'sr(0, 0, "a loss in cash")': 2,
        'sr(0, 0, "idle")': 1,
        'sr(0, "mood being calm")': 1.75,
        'r("a loss in reward component 1")': -1,
    }.items():
        assert reasoner.eval(formula).value == pytest.approx(expected, rel=1e-3)


class Overstepping(Vault):
    observation_space = gym.spaces.Dict(place=gym.spaces.MultiDiscrete([2, 2]), lamp=gym.spaces.Discrete(2))


@pytest.mark.parametrize("kind", [Vault, Overstepping])
def test_a_resumed_agent_takes_on_new_states(kind, tmp_path):
    assert len(train(kind(), steps=1, out=tmp_path / "a").experience.states) <= 2
    agent = train(kind(), load_agent(tmp_path / "a"), steps=300)
    assert Reasoner(agent, gamma=0.5).eval("V(0)").value == pytest.approx(1.75 + 1 / 4)


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        (Vault(), {"weights": [1]}, "2 components"),
        (Vault(), {"info": ["csah"]}, "Did you mean 'cash'"),
        (Vault(), {"info": ["map"]}, "one number"),
        ("FrozenLake-v1", {"weights": [1, 1]}, "nothing to weigh"),
        ("log.csv", {"info": ["cash"]}, "live environment"),
    ],
)
def test_weights_and_info_that_do_not_fit(world, options, cause):
    with pytest.raises(InputError, match=cause):
        Reasoner(world, learning=Learning(steps=10, **options))


def test_the_map_and_the_features_of_taxi(taxi, tmp_path):
    train("Taxi-v4", steps=10, out=tmp_path / "taxi.agent")
    for world in taxi.world, Reasoner(tmp_path / "taxi.agent").world:
        features, layout = world.vocabulary.features, world.layout
        assert [features[name][252] for name in features] == [2, 2, "Blue", "Red"]
        assert (layout.cells[252].tolist(), layout.marks[4][3]) == ([2, 2], "B")
    blocked = {
        (*layout.cells[s].tolist(), layout.cells[s][0], layout.cells[s][1] + 1)
        for s, rows in gym.make("Taxi-v4").unwrapped.P.items()
        if rows[2][0][1] == s and layout.cells[s][1] < 4
    }
    assert set(layout.walls) == blocked
