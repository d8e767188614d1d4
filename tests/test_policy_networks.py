"""Stable-Baselines3 and ONNX. The expected actions are the library's own."""

import base64
import json
import pickle
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from onnx import TensorProto, helper, numpy_helper
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from test_policies import BEST, Q, Trap, is_best, lake, loop
from torch import nn

from reasoner.errors import InputError
from reasoner.sources.policies.load import actor, tabulate
from reasoner.world.names import Names

ACTIONS = Names("action", range(4))
BOX = spaces.Box(-3, 9, (5,))
MIXED = spaces.Dict(
    [
        ("z", spaces.Box(np.float32([-1, -2]), np.float32([3, 4]))),
        ("door", spaces.Discrete(5)),
        ("cell", spaces.MultiDiscrete([3, 4])),
        ("bits", spaces.MultiBinary(3)),
    ]
)


class Noise(gym.Env):
    def __init__(self, space, actions=None):
        self.observation_space, self.action_space = space, actions or spaces.Discrete(4)
        space.seed(0)

    def reset(self, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def made(algorithm, env, **settings):
    kind = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    sizes = {"buffer_size": 10} if algorithm is DQN else {"n_steps": 64}
    model = algorithm(kind, env, policy_kwargs=settings, seed=0, device="cpu", **sizes)
    for weights in model.policy.parameters():  # fresh ones take the same action nearly everywhere
        nn.init.normal_(weights, std=0.5 if weights.ndim > 1 else 0.1)
    return model


def agree(given, model, space, shown=lambda observation: observation):
    observations = [space.sample() for _ in range(100)]
    expected = [int(model.predict(shown(each), deterministic=True)[0]) for each in observations]
    assert len(set(expected)) > 1
    return actor(given, ACTIONS).probabilities(observations).argmax(axis=1).tolist() == expected


@pytest.mark.parametrize(
    ("algorithm", "space", "settings"),
    [
        (PPO, BOX, {}),
        (DQN, BOX, {}),
        (PPO, BOX, {"activation_fn": nn.ReLU, "net_arch": {"pi": [32, 16, 24], "vf": [4]}}),
        (PPO, BOX, {"activation_fn": nn.PReLU, "share_features_extractor": False}),
        (PPO, BOX, {"net_arch": [16] * 7}),
        (A2C, BOX, {"activation_fn": nn.GELU}),
        (A2C, spaces.Discrete(16), {"net_arch": []}),
        (DQN, spaces.Discrete(16), {"activation_fn": nn.Tanh, "net_arch": [32]}),
        (DQN, MIXED, {"activation_fn": nn.LeakyReLU}),
        (PPO, MIXED, {}),
        (PPO, spaces.MultiDiscrete([3, 5]), {}),
        (PPO, spaces.MultiBinary(6), {}),
        (PPO, spaces.Box(-1, 1, (2, 3)), {}),
        (PPO, spaces.Box(0, 255, (7, 7, 3), np.uint8), {}),
    ],
)
def test_a_zip_and_a_live_model_act_as_predict_does(algorithm, space, settings, tmp_path):
    model = made(algorithm, Noise(space), **settings)
    model.save(tmp_path / "m.zip")
    for given in tmp_path / "m.zip", model, model.predict:
        assert agree(given, model, space)


def test_dqn_gives_its_values_and_discount(tmp_path):
    model = made(DQN, gym.make("FrozenLake-v1"))
    model.save(tmp_path / "m.zip")
    expected, acting = model.q_net(torch.arange(16)).detach().numpy(), ~lake().ended
    for given in tmp_path / "m.zip", model:
        found = tabulate(given, lake())
        assert found.values[acting] == pytest.approx(expected[acting], abs=1e-4)
        assert found.gamma == 0.99
        for world, message in (loop(9, 4), "16 states"), (loop(20, 4), "0 to 15"), (loop(16, 3), "4 actions"):
            with pytest.raises(InputError, match=message):
                tabulate(given, world)


def normalised(space, **settings):
    env = VecNormalize(DummyVecEnv([lambda: Noise(space)]), clip_obs=1.5, **settings)
    return made(A2C, env).learn(64), env


@pytest.mark.parametrize(
    ("model_at", "statistics_at"),
    [
        ("m.zip", "vecnormalize.pkl"),
        ("m.zip", "vec_normalize.pkl"),
        ("rl_model_64_steps.zip", "rl_model_vecnormalize_64_steps.pkl"),
        ("Env-v1_1/Env-v1.zip", "Env-v1_1/Env-v1/vecnormalize.pkl"),
        ("Env-v1_1/best_model.zip", "Env-v1_1/Env-v1/vecnormalize.pkl"),
    ],
)
def test_statistics_beside_a_zip_are_applied(model_at, statistics_at, tmp_path):
    model, env = normalised(BOX)
    (tmp_path / statistics_at).parent.mkdir(parents=True, exist_ok=True)
    model.save(path := tmp_path / model_at)
    with pytest.raises(InputError, match=r"beside the zip as vecnormalize\.pkl"):
        actor(path, ACTIONS)
    env.save(tmp_path / statistics_at)
    (tmp_path / "rl_model_vecnormalize_32_steps.pkl").touch()
    assert agree(path, model, BOX, env.normalize_obs)
    assert "are normalised" in actor(path, ACTIONS).notes[0]


def test_statistics_from_the_environment_or_in_a_pair(tmp_path):
    model, env = normalised(MIXED, norm_obs_keys=["z"])
    model.save(path := tmp_path / "m.zip")
    env.save(saved := tmp_path / "scales.pkl")
    for given in model, (A2C.load(path), env), (path, saved), (str(path), env):
        assert agree(given, model, MIXED, env.normalize_obs)


def test_statistics_of_another_model(tmp_path):
    normalised(spaces.Box(0, 1, (2,)))[1].save(tmp_path / "vecnormalize.pkl")
    made(A2C, Noise(BOX)).learn(64).save(tmp_path / "plain.zip")
    assert "is not applied" in actor(tmp_path / "plain.zip", ACTIONS).notes[0]
    normalised(BOX)[0].save(tmp_path / "m.zip")
    with pytest.raises(InputError, match="other observations"):
        actor(tmp_path / "m.zip", ACTIONS)
    (tmp_path / "vecnormalize.pkl").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(InputError, match="mkdir"):
        actor(tmp_path / "m.zip", ACTIONS)
    assert not (tmp_path / "ran").exists()


def edited(path, change):
    with zipfile.ZipFile(path) as archive:
        data, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    change(data)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", weights)


def test_a_zip_runs_nothing_and_imports_no_torch(tmp_path):
    model, path = made(PPO, Noise(BOX), activation_fn=nn.ReLU), tmp_path / "m.zip"
    model.save(path)
    trap = {":serialized:": base64.b64encode(pickle.dumps(Trap(tmp_path / "ran"))).decode()}
    edited(
        path, lambda data: [v.update(trap) for v in data.values() if isinstance(v, dict) and ":type:" in v]
    )
    assert agree(path, model, BOX)
    assert not (tmp_path / "ran").exists()
    script = (
        "import sys; from reasoner.sources.policies.load import actor, Names;"
        "actor(sys.argv[1], Names('action', range(4))); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


class Halved(nn.Module):
    def forward(self, x):
        return x / 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features_extractor_class": Doubled}, "extractor.*Doubled"),
        ({"activation_fn": Halved}, "activation.*Halved"),
    ],
)
def test_custom_code_works_live_and_is_refused_in_a_zip(settings, message, tmp_path):
    model = made(PPO, Noise(BOX), **settings)
    model.save(tmp_path / "m.zip")
    assert agree(model, model, BOX)
    with pytest.raises(InputError, match=message):
        actor(tmp_path / "m.zip", ACTIONS)


def test_continuous_and_recurrent_policies_are_refused(tmp_path):
    model, path = made(PPO, Noise(BOX, spaces.Box(-1, 1, (4,)))), tmp_path / "m.zip"
    model.save(path)
    for given in model, path:
        with pytest.raises(InputError, match="continuous"):
            actor(given, ACTIONS)
    edited(path, lambda data: data["policy_class"].update(__module__="sb3_contrib.common.recurrent.policies"))
    with pytest.raises(InputError, match="is recurrent"):
        actor(path, ACTIONS)


def graph(path, last, output, shape):
    """Q's row for a state, given by number or one-hot, and then one more operator."""
    by_number, whole = len(shape) < 2 and shape != [16], last == "ArgMax"
    nodes = [
        helper.make_node("Gather", ["Q", "x"], ["row"])
        if by_number
        else helper.make_node("MatMul", ["x", "Q"], ["row"]),
        helper.make_node(last, ["row"], [output], **({"axis": -1} if whole else {})),
    ]
    given = helper.make_tensor_value_info("x", TensorProto.INT64 if by_number else TensorProto.FLOAT, shape)
    found = helper.make_tensor_value_info(output, TensorProto.INT64 if whole else TensorProto.FLOAT, None)
    made = helper.make_graph(nodes, "policy", [given], [found], [numpy_helper.from_array(np.float32(Q), "Q")])
    model = helper.make_model(made, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize("shape", [["n"], [1], [], ["n", 16], [1, 16], [3, 16], [16]])
def test_onnx_outputs(shape, tmp_path):
    path, acting = tmp_path / "m.onnx", ~lake().ended
    assert is_best(graph(path, "ArgMax", "action", shape))
    assert is_best(graph(path, "Identity", "logits", shape))
    assert tabulate(path, lake()).values is None
    assert tabulate(graph(path, "Identity", "q_values", shape), lake()).values[acting] == pytest.approx(
        Q[acting]
    )
    found = actor(graph(path, "Softmax", "out", shape), ACTIONS).probabilities(range(16))
    assert found == pytest.approx(np.exp(Q) / np.exp(Q).sum(axis=1, keepdims=True), abs=1e-6)
    assert (found.argmax(axis=1) == BEST).all()


class Exported(nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        return self.policy(observation, deterministic=True)


@pytest.mark.filterwarnings("ignore")
def test_onnx_exported_from_a_model(tmp_path):
    model, path = made(PPO, Noise(BOX)), tmp_path / "m.onnx"
    torch.onnx.export(Exported(model.policy), (torch.zeros(1, 5),), path, dynamo=False)
    assert agree(path, model, BOX)
    with pytest.raises(InputError, match=r"shape \(5,\)"):
        actor(path, ACTIONS).probabilities(np.zeros((2, 3)))


def test_onnx_refusals(tmp_path, monkeypatch):
    path = tmp_path / "m.onnx"
    with pytest.raises(InputError, match="at random"):
        actor(graph(path, "RandomUniformLike", "out", ["n"]), ACTIONS)
    with pytest.raises(InputError, match="each of the 2 actions"):
        tabulate(graph(path, "Identity", "out", ["n"]), loop())
    (tmp_path / "vecnormalize.pkl").touch()
    with pytest.raises(InputError, match="may or may not apply"):
        actor(path, ACTIONS)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install .*onnx"):
        actor(path, ACTIONS)
