"""Saved agents: a zip of plain arrays and one JSON header. docs/formats.md describes it."""

import io
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import Struct

from .. import limits
from ..errors import InputError
from ..files import Location, conform, write_bytes
from ..world.experience import Experience, Measured, Transitions
from ..world.layout import HEADINGS, Layout
from ..world.listing import Listing, merged
from ..world.names import Names
from .npz import arrays_in
from .vocabulary_file import vocabulary_data, vocabulary_from

FORMAT, VERSION = "reasoner-agent", 1


@dataclass(frozen=True)
class SavedAgent:
    name: str
    gamma: float
    seed: int
    options: dict[str, Any]
    experience: Experience
    arrays: dict[str, Any]


class _Header(Struct):
    agent: str
    gamma: float
    seed: int
    options: dict[str, Any]
    origin: str
    states: list[int | str]
    actions: list[int | str]
    descriptions: list[str | None]
    vocabulary: dict[str, Any]
    notes: list[str] = []
    policies: list[str] = []
    measures: dict[str, float | None] = {}
    marks: list[list[str]] = []
    walls: list[tuple[int, int, int, int]] = []


def write_agent(path: Location, agent: SavedAgent) -> None:
    seen, describe = agent.experience, agent.experience.vocabulary.describe
    header = {
        "format": FORMAT,
        "version": VERSION,
        "agent": agent.name,
        "gamma": agent.gamma,
        "seed": agent.seed,
        "options": agent.options,
        "origin": seen.origin,
        "states": list(seen.states.keys),
        "actions": list(seen.actions.keys),
        "descriptions": [describe(state) for state in range(len(seen.states))] if describe else [],
        "vocabulary": vocabulary_data(seen.vocabulary, seen.states),
        "notes": seen.notes,
        "policies": list(seen.policies),
        "measures": {name: measured.weight for name, measured in seen.measured.items()},
    }
    tallies, places = {"tally": seen.tally}, {}
    for i, measured in enumerate(seen.measured.values()):
        tallies |= {f"above{i}": measured.above, f"below{i}": measured.below}
    if layout := seen.layout:
        header |= {"marks": layout.marks, "walls": layout.walls}
        places = {"cells": layout.cells} | ({} if layout.headings is None else {"headings": layout.headings})
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "starts": seen.starts + np.zeros(len(seen.states)),
        **{
            f"{kind}/{name}": column
            for kind, tally in tallies.items()
            for name, column in vars(tally).items()
        },
        **{f"policy{i}": policy for i, policy in enumerate(seen.policies.values())},
        **places,
        **{f"agent/{name}": array for name, array in agent.arrays.items()},
    }
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_bytes(path, content.getvalue())


def read_agent(path: Location) -> SavedAgent:
    with arrays_in(path, limits.AGENT_BYTES, "an agent saved by 'reasoner train'") as arrays:
        return _agent(json.loads(arrays["header"].tobytes()), dict(arrays), str(path))


def _agent(data: dict[str, Any], arrays: dict[str, Any], path: str) -> SavedAgent:
    if data["format"] != FORMAT:
        raise ValueError(data["format"])
    if data["version"] != VERSION:
        raise InputError(f"{path} has format version {data['version']!r}, and this release reads {VERSION}.")
    header = conform(data, _Header, path)
    if any(array.dtype.kind not in "biuf" for array in arrays.values()):
        raise ValueError("types")
    if any(len(set(keys)) < len(keys) for keys in (header.states, header.actions)):
        raise ValueError("names")
    words = vocabulary_from(header.vocabulary, path)
    if header.descriptions:
        words = replace(words, describe=dict(enumerate(header.descriptions)).get)
    blank = Experience(Names("state", header.states), Names("action", header.actions), header.origin, words)
    shape = len(header.states), len(header.actions)
    starts = arrays["starts"].astype(float).reshape(shape[0])
    if not (_are_amounts(starts) and starts.sum() >= starts.any()) or header.seed < 0:
        raise ValueError("starts")

    def tally(kind: str) -> Listing:
        state, action, count, successor, reward, ends = (
            arrays[f"{kind}/{name}"].astype(column.dtype, casting="safe")
            for name, column in vars(blank.tally).items()
        )
        seen = Transitions.of(state, action, reward, successor, ends)
        blank.check(seen)
        if count.shape != state.shape or not (_are_amounts(count) and count.all()):
            raise ValueError("counts")
        return merged(seen.listed(count))

    experience = replace(
        blank,
        tally=tally("tally"),
        starts=starts,
        layout=_layout(header, arrays) if header.marks else None,
        notes=tuple(header.notes),
        policies={
            n: arrays[f"policy{i}"].astype(float).reshape(shape) for i, n in enumerate(header.policies)
        },
        measured={
            name: Measured(tally(f"above{i}"), tally(f"below{i}"), weight)
            for i, (name, weight) in enumerate(header.measures.items())
        },
    )
    own = {name.removeprefix("agent/"): array for name, array in arrays.items() if name.startswith("agent/")}
    return SavedAgent(header.agent, header.gamma, header.seed, header.options, experience, own)


def _are_amounts(numbers: Any) -> bool:
    return bool(((numbers >= 0) & (numbers <= 1e200)).all())  # so that their sum is finite


def _layout(header: _Header, arrays: dict[str, Any]) -> Layout:
    cells = arrays["cells"].astype(np.int64, casting="safe").reshape(len(header.states), 2)
    headings = arrays.get("headings")
    if not ((cells >= -1) & (cells < np.shape(header.marks))).all():
        raise ValueError("cells")
    if headings is not None:
        headings = headings.astype(np.int64, casting="safe").reshape(len(cells)) % len(HEADINGS)
    return Layout(cells, header.marks, header.walls, headings)
