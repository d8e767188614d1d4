"""A Stable-Baselines3 zip, rebuilt from its weights and from the readable text beside its pickled entries."""

import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...world.names import Names
from .choice import columns
from .mlp import perceptron, read_weights, unpacked
from .networks import WHOLE, Batch, Network, Part, one_hot
from .normalize import Statistics, beside, statistics_of
from .sb3 import network, require_supported

POLICIES = ("stable_baselines3.common.policies", "stable_baselines3.dqn.policies")
EXTRACTORS = tuple(
    f"stable_baselines3.common.torch_layers.{kind}Extractor" for kind in ("Flatten", "Combined")
)
INSTEAD = "If you trust the file, load it in Python and give the model itself, or export it to ONNX."


def from_zip(path: Path, statistics: Any, actions: Names) -> Network:
    try:
        with zipfile.ZipFile(path) as archive:
            if missing := {"data", "policy.pth"} - set(archive.namelist()):
                raise InputError(f"It is not a Stable-Baselines3 model: it has no {min(missing)!r}.")
            data = json.loads(unpacked(archive, "data"))
            _require_rebuildable(data)
            columns(actions, int(data["action_space"]["n"]))
            return _rebuilt(data, read_weights(unpacked(archive, "policy.pth")), path, statistics)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        OverflowError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(f"It is damaged, or not a Stable-Baselines3 model: {error!r:.100}.") from error


def _require_rebuildable(data: dict[str, Any]) -> None:
    module = data["policy_class"]["__module__"]
    require_supported(module, _class(data["action_space"][":type:"]).rpartition(".")[2])
    if module not in POLICIES:
        raise InputError(f"Its policy is a class from {module:.80}, which is code. {INSTEAD}")
    extractor = _class(data["policy_kwargs"].get("features_extractor_class", EXTRACTORS[0]))
    if extractor not in EXTRACTORS:
        raise InputError(f"It has a custom features extractor, {extractor:.80}, which is code. {INSTEAD}")


def _rebuilt(data: dict[str, Any], weights: dict[str, Any], path: Path, statistics: Any) -> Network:
    if any("features_extractor." in name for name in weights):
        raise InputError(f"It has a convolutional features extractor, which is not rebuilt. {INSTEAD}")
    settings, valued = data["policy_kwargs"], "action_net.weight" not in weights
    activation = _class(settings.get("activation_fn", f"torch.nn.{'ReLU' if valued else 'Tanh'}"))
    if not re.fullmatch(
        r"torch\.nn\.(modules\.activation\.\w+|modules\.linear\.Identity|ReLU|Tanh)", activation
    ):
        raise InputError(f"It has a custom activation, {activation:.80}, which is code. {INSTEAD}")
    # Before version 1.8, the actor and the critic could share their first layers.
    stacks = (
        ["q_net.q_net"] if valued else ["mlp_extractor.shared_net", "mlp_extractor.policy_net", "action_net"]
    )
    forward = perceptron(weights, stacks, activation.rpartition(".")[2])
    parts, brightest = _parts(data["observation_space"]), 255 if settings.get("normalize_images", True) else 1

    def run(batch: Batch) -> Any:
        features = [
            one_hot(batch[name], part.sizes)
            if part.sizes
            else batch[name].reshape(len(batch[name]), -1).astype(np.float32)
            / (brightest if part.image else 1)
            for name, part in parts.items()
        ]
        return forward(np.concatenate(features, axis=1))

    run({name: np.zeros((1, *part.shape), int) for name, part in parts.items()})  # the weights must fit
    # An on-policy algorithm keeps its last original observation only under VecNormalize.
    telling = not valued and data.get("_last_obs") is not None
    needed = telling and data.get("_last_original_obs") is not None
    found = beside(path) if statistics is None else None
    if found and telling and not needed:
        scaling = Statistics(
            {}, notes=(f"It was not trained under VecNormalize, so {found.name} is not applied.",)
        )
    else:
        scaling = statistics_of(found or statistics, parts, needed=needed)
    return network(run, "values" if valued else "scores", parts, scaling, float(data["gamma"]))


def _class(text: str) -> str:
    return text.removeprefix("<class '").removesuffix("'>")


def _parts(space: dict[str, Any]) -> dict[str, Part]:
    kind = _class(space[":type:"]).rpartition(".")[2]
    if kind == "Dict":
        members = re.findall(r"'([^']*)'[:,] (\w+)\(((?:[^()]|\([^()]*\))*)\)", space["spaces"])
        return {name: _part(kind, text) for name, kind, text in members}
    if kind == "Box":
        shape = tuple(space.get("_shape") or space["shape"])
        return {WHOLE: _part(kind, f"{space['low']}, {space['high']}, {shape}, {space['dtype']}")}
    return {WHOLE: _part(kind, str(space.get("nvec", space.get("n"))))}


def _part(kind: str, text: str) -> Part:
    """From the arguments that Gymnasium prints for a space."""
    if kind == "Box":
        bounds, _, rest = text.rpartition("(")
        shape = _numbers(rest.partition(")")[0])
        low, high = (set(_numbers(end)) for end in bounds.split(",")[:2])
        return Part(shape, image=len(shape) == 3 and rest.endswith("uint8") and (low, high) == ({0}, {255}))
    numbers = _numbers(re.split(r"start=|dtype=", text)[0])
    if kind == "MultiBinary":
        return Part(numbers)
    if kind in ("Discrete", "MultiDiscrete"):
        return Part(() if kind == "Discrete" else (len(numbers),), numbers)
    raise InputError(f"Its observations are of the kind {kind:.40}, which is not rebuilt. {INSTEAD}")


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\b\d+", text)))
