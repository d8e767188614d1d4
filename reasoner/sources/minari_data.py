"""Minari datasets. Minari's own reader may import what the metadata names, so this one reads the arrays alone."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .. import limits
from ..errors import InputError, extra
from ..files import Location, read_json
from .components import names_of

DATA = "main_data.hdf5"
COLUMNS = {"action": "actions", "reward": "rewards", "terminated": "terminations", "truncated": "truncations"}


class Dataset(NamedTuple):
    log: pl.DataFrame
    actions: Sequence[int]  # none, if there is no metadata to list them
    components: Sequence[str]  # of an observation


def read_minari(given: Location, progress: Callable[[int, int], None] | None) -> Dataset:
    path = Path(given)
    if path.is_dir():
        path = path / DATA if (path / DATA).exists() else path / "data" / DATA
        if not path.exists():
            raise InputError(
                f"{given} is a folder, but not a Minari dataset in the hdf5 format: it has no data/{DATA}."
            )
    h5py, actions = extra("h5py", "minari", "A Minari dataset"), _actions(path.with_name("metadata.json"))
    try:
        with h5py.File(path, "r") as file:
            names = sorted(
                (name for name in file if re.fullmatch(r"episode_\d+", name)), key=lambda n: int(n[8:])
            )
            if not names:
                raise InputError("It has no episodes, so it is no Minari dataset.")
            episodes, done = [], 0
            for name in names:
                episodes.append(_episode(file[name]))
                done += len(episodes[-1][0]["action"])
                if progress:
                    progress(done, done * len(names) // len(episodes))
        return _joined(episodes, actions)
    except InputError as error:
        raise InputError(f"{given}: {error}") from error
    except (OSError, KeyError, ValueError, TypeError, IndexError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{given} cannot be read as a Minari dataset: {error!s:.200}") from error


def _actions(metadata: Path) -> Sequence[int]:
    try:
        space = json.loads(read_json(metadata)["action_space"]) if metadata.exists() else {}  # type: ignore[index]
        if space.get("type", "Discrete") != "Discrete":
            raise InputError(f"Its actions are a {space['type']}, and only discrete ones can be explained.")
        return range(
            space.get("start", 0), space.get("start", 0) + min(space.get("n", 0), limits.DATASET_NUMBERS)
        )
    except InputError as error:
        raise InputError(f"{metadata}: {error}") from error
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{metadata} does not give the action_space as Minari does.") from error


def _episode(group: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns of the steps, and the parts of the observations, which have one row more."""
    columns = {name: np.ravel(group[stored][()]) for name, stored in COLUMNS.items()}
    parts = dict(_parts(group["observations"], ""))
    if {len(column) for column in columns.values()} | {len(part) - 1 for part in parts.values()} != {
        len(columns["reward"])
    }:
        raise InputError(f"{group.name[1:]} needs one action for each reward, and one observation more.")
    return columns, parts


def _parts(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    """In the order of a live environment's: a dict's by name, and a tuple's by position."""
    if hasattr(node, "keys"):
        for key in sorted(node, key=lambda key: (len(key) * key.startswith("_index_"), key)):
            stem = (
                f"{name or 'obs'}_{key[7:]}"
                if key.startswith("_index_")
                else f"{name}_{key}"
                if name
                else key
            )
            yield from _parts(node[key], stem)
        return
    if node.size > limits.DATASET_NUMBERS * len(node):
        raise InputError(f"An observation has over the limit of {limits.DATASET_NUMBERS:,} numbers.")
    values = node[()].reshape(len(node), -1)
    if values.dtype.kind == "f" and not (values == values.round()).all():
        raise InputError("Its observations are continuous, and a log needs discrete states and actions.")
    yield name or "obs", values


def _joined(episodes: list[tuple[dict[str, Any], dict[str, Any]]], actions: Sequence[int]) -> Dataset:
    columns = {name: np.concatenate([steps[name] for steps, _ in episodes]) for name in COLUMNS}
    parts = {name: np.concatenate([shown[name] for _, shown in episodes]) for name in episodes[0][1]}
    components = [each for name, part in parts.items() for each in names_of(name, part.shape[1])]
    # A text, such as MiniGrid's mission, counts as its number among the texts.
    coded = (
        np.unique(p, return_inverse=True)[1].reshape(p.shape) if p.dtype == object else p
        for p in parts.values()
    )
    seen = np.hstack([part.astype(np.int64) for part in coded])
    seen = seen[:, 0] if len(components) == 1 else seen
    episode = np.repeat(np.arange(len(episodes)), [len(steps["reward"]) for steps, _ in episodes])
    before = np.arange(len(episode)) + episode
    log = pl.DataFrame({"state": seen[before], "next_state": seen[before + 1], "episode": episode, **columns})
    return Dataset(log, actions, components)
