"""An ONNX graph from observations to logits. Needs the extra 'onnx', and the package onnx to make one."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
import onnx
from onnx import helper, numpy_helper

from reasoner import Learning, Reasoner

# Push toward the side to which the pole leans and swings.
weights = np.array([[0, 0], [0, 0], [-1, 1], [-0.3, 0.3]], np.float32)
graph = helper.make_graph(
    [helper.make_node("MatMul", ["observation", "weights"], ["logits"])],
    "balance",
    [helper.make_tensor_value_info("observation", onnx.TensorProto.FLOAT, ["batch", 4])],
    [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", 2])],
    [numpy_helper.from_array(weights, "weights")],
)
with TemporaryDirectory() as folder:
    path = Path(folder) / "balance.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    print(
        Reasoner(gym.make("CartPole-v1"), policy=path, learning=Learning(steps=20_000)).why(
            [0.0, 0.0, 0.01, 0.1]
        )
    )
