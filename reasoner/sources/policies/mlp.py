"""A multilayer perceptron from PyTorch's saved weights, run with NumPy, since importing PyTorch takes seconds."""

import io
import re
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import limits
from ...errors import InputError, extra
from .pickles import unpickle

Layer = Callable[[Any], Any]
ACTIVATIONS: dict[str, Layer] = {"Tanh": np.tanh, "ReLU": lambda x: np.maximum(x, 0)}
STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8"}


def unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    if (size := archive.getinfo(name).file_size) > limits.DATA_FILE_BYTES:
        raise InputError(
            f"Its {name} unpacks to {size:,} bytes, and the limit is {limits.DATA_FILE_BYTES:,}."
        )
    return archive.read(name)


def read_weights(content: bytes) -> dict[str, Any]:
    """A state dict is itself a zip: of raw numbers, and of an index that is read through the allow-list."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        folder = archive.namelist()[0].partition("/")[0]

        def stored(label: tuple[Any, ...]) -> Any:
            return np.frombuffer(unpacked(archive, f"{folder}/data/{label[2]}"), np.dtype(str(label[1])))

        names = {f"torch.{kind}Storage": code for kind, code in STORAGES.items()}
        more = {**names, "torch._utils._rebuild_tensor_v2": _tensor}
        return dict(unpickle(unpacked(archive, f"{folder}/data.pkl"), more, stored=stored))


def _tensor(storage: Any, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *rest: Any) -> Any:
    size = storage.itemsize
    # Unlike as_strided, this constructor checks that the view stays inside the buffer.
    return np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])


def perceptron(weights: dict[str, Any], stacks: list[str], activation: str) -> Layer:
    """The linear layers of these modules in turn, with the activation between each two."""
    linear = []
    for stack in stacks:
        found = [re.fullmatch(rf"({re.escape(stack)}\.?(\d*))\.bias", name) for name in weights]
        linear += sorted((int(each[2] or 0), each[1], stack) for each in found if each)
    matrices = [(weights[f"{name}.weight"].T, weights[f"{name}.bias"]) for _, name, _ in linear]
    between = [
        _activation(activation, weights.get(f"{stack}.{at + 1}.weight")) for at, _, stack in linear[:-1]
    ]
    last, offsets = matrices.pop()

    def forward(x: Any) -> Any:
        with np.errstate(all="ignore"):  # what is not a number is refused later, with its state
            for (matrix, bias), activate in zip(matrices, between, strict=True):
                x = activate(x @ matrix + bias)
            return x @ last + offsets

    return forward


def _activation(name: str, weight: Any) -> Layer:
    if name in ACTIVATIONS:
        return ACTIVATIONS[name]
    torch = extra("torch", "sb3", f"A network with the activation {name}")
    module = getattr(torch.nn, name)().eval().requires_grad_(False)
    module.load_state_dict({} if weight is None else {"weight": torch.tensor(weight)})
    return lambda x: module(torch.from_numpy(x)).numpy()
