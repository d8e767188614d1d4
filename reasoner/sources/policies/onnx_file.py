"""An ONNX graph from observations to actions, probabilities, logits or Q-values."""

import re
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, extra
from ...world.names import Names
from .choice import sum_to_one
from .networks import WHOLE, Batch, Network, Outputs, Part, one_hot, stacked
from .normalize import beside, statistics_of

PROBES = 64
TYPES = {"float": "float32", "double": "float64"}  # NumPy's names, where ONNX has others
READINGS = {
    "values": "as Q-values, and the policy takes the highest",
    "scores": "as logits or Q-values, and the policy takes the highest",
    "probabilities": "as probabilities, since it sums to 1",
    "actions": "as the action",
}


def from_onnx(path: Path, statistics: Any, actions: Names) -> Network:
    graph = Graph(path)
    random = np.random.default_rng(0)
    probe = {name: random.integers(0, 2, (PROBES, *part.shape)) for name, part in graph.parts.items()}
    name, outputs = _output(graph.run(probe), len(actions))
    if not np.allclose(graph.run(probe)[name], graph.run(probe)[name], equal_nan=True):
        raise InputError("It draws its actions at random. Export it with deterministic=True.")
    scaling, whole = statistics_of(statistics, graph.parts, needed=False), graph.parts.get(WHOLE)
    notes = (f"Its output {name!r} is read {READINGS[outputs]}.", *scaling.notes)
    if statistics is None and (found := beside(path)):
        raise InputError(
            f"{found.name} lies beside it, and the graph may or may not apply those statistics. If it does, "
            "move that file away. If not, give the model's zip, or in Python the pair (graph, statistics)."
        )

    def run(observations: Sequence[Any]) -> Any:
        if whole and (size := prod(whole.shape)) > 1 and isinstance(observations[0], int | np.integer):
            observations = one_hot(stacked(observations, {WHOLE: Part((), (size,))})[WHOLE], (size,))
        return graph.run(scaling.applied(stacked(observations, graph.parts)))[name]

    return Network(run, outputs, notes=notes)


class Graph:
    def __init__(self, path: Path) -> None:
        runtime = extra("onnxruntime", "onnx", "An ONNX policy")
        options = runtime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        try:
            self.session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no base class
            raise InputError(f"It is damaged, or not an ONNX model: {error!s:.200}") from error
        inputs = self.session.get_inputs()
        self.inputs = {each.name if len(inputs) > 1 else WHOLE: each for each in inputs}
        if not inputs or not all(isinstance(size, int) for each in inputs for size in each.shape[1:]):
            raise InputError(
                "Its inputs must be observations of a fixed shape. Only the first axis may vary."
            )
        first = inputs[0].shape
        # A graph exported from one example keeps that example's batch size, or has no batch axis at all.
        self.batched = len(first) > 1 or (
            len(first) == 1 and (first[0] == 1 or not isinstance(first[0], int))
        )
        self.fixed = 1 if not self.batched else first[0] if isinstance(first[0], int) else None
        self.parts = {
            name: Part(shape := tuple(each.shape[self.batched :]), image=len(shape) == 3)
            for name, each in self.inputs.items()
        }

    def run(self, batch: Batch) -> dict[str, Any]:
        """Each numeric output, with a row for each observation."""
        count = len(next(iter(batch.values())))
        size, runs = self.fixed or count, []
        try:
            for start in range(0, count, size):
                rows = np.arange(start, start + size) % count if self.batched else start
                feed = {
                    each.name: np.asarray(batch[name][rows], _type(each))
                    for name, each in self.inputs.items()
                }
                runs.append(self.session.run(None, feed))
            return {
                output.name: np.concatenate([piece.reshape(size, -1) for piece in pieces])[:count]
                for output, pieces in zip(self.session.get_outputs(), zip(*runs, strict=True), strict=True)
                if isinstance(pieces[0], np.ndarray) and pieces[0].size % size == 0
            }
        except Exception as error:
            raise InputError(f"The ONNX model failed on its input: {error!s:.200}") from error


def _type(entry: Any) -> str:
    name: str = entry.type.removeprefix("tensor(").removesuffix(")")
    return TYPES.get(name, name)


def _output(results: dict[str, Any], width: int) -> tuple[str, Outputs]:
    """The graph's own choice comes first: an export also has values and log-probabilities."""
    for name, rows in results.items():
        if rows.dtype.kind in "iu" and rows.shape[1] == 1:
            return name, "actions"
    for name, rows in results.items():
        if rows.dtype.kind == "f" and rows.shape[1] == width:
            valued = re.match(r"(?i)q(\b|_|s\b|val)|action_?val", name)
            return name, "probabilities" if sum_to_one(rows, 1e-3).all() else "values" if valued else "scores"
    found = ", ".join(f"{name!r} ({rows.shape[1]} of {rows.dtype})" for name, rows in results.items())
    raise InputError(
        f"No output is a whole number, or a number for each of the {width} actions. Its outputs are: {found}. "
        "Continuous actions cannot be explained."
    )
