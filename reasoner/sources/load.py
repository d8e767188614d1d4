"""Whatever a user offers as a world, read."""

import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..errors import InputError
from ..world.model import World

if TYPE_CHECKING:
    import gymnasium as gym

    from ..files import Location

Kind = Literal["json", "arrays", "agent", "log", "minari"]

PARQUET = (".parquet", ".pq")
KINDS: dict[str, Kind] = {".json": "json", ".npz": "arrays", ".agent": "agent"}
KINDS |= dict.fromkeys([".csv", ".tsv", *PARQUET], "log")
KINDS |= dict.fromkeys([".hdf5", ".h5"], "minari")
LIVE_ONLY = "Weights and info entries go with a live environment only, and MiniGrid is not learned live."
POLICY = "looks like a policy, which is not a world. Name the world first, and give this file with --policy"
MISTAKES = {
    **dict.fromkeys([".onnx", ".npy", ".pkl", ".pickle", ".pt", ".pth", ".zip"], POLICY),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "is a workbook. Save the log's sheet as CSV UTF-8"),
    **dict.fromkeys([".gz", ".bz2", ".xz", ".zst"], "is compressed. Unpack it first"),
    ".toml": "looks like a vocabulary. Name the world first, and give this file with --vocabulary",
}


def is_file(given: object) -> bool:
    """Or a folder, unless it only happens to be called as an environment is."""
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    if os.path.isdir(given):
        return not re.search(r"-v\d+$", given) or os.path.isfile(os.path.join(given, "data", "metadata.json"))
    return (
        given.lower().endswith((*KINDS, *MISTAKES)) or os.path.isfile(given) or given.startswith(("/", "."))
    )


def is_frame(given: object) -> bool:
    """Whether this is a table of Polars' or pandas', without importing either."""
    return any(kind.__name__ in ("DataFrame", "LazyFrame") for kind in type(given).__mro__)


def kind_of_file(given: "Location") -> Kind:
    """By its content where that tells, since an agent may be saved under any name. Else by its ending."""
    path = Path(given)
    suffix = path.suffix.lower()
    if path.is_dir():
        return "minari"
    try:
        with path.open("rb") as file:
            start = file.read(100)
        if start.startswith(b"PK") and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                members = archive.namelist()
            if "header.npy" in members:
                return "agent"
            if members and all(member.endswith(".npy") for member in members):
                return "arrays"
            if suffix == ".zip" and "policy.pth" not in members:
                raise InputError(f"{given} {MISTAKES['.gz']}.")
    except OSError as error:
        raise InputError(f"Cannot read {given}: {error.strerror or error}.") from error
    except zipfile.BadZipFile as error:
        raise InputError(f"{given} is a damaged zip.") from error
    if suffix in MISTAKES:
        raise InputError(f"{given} {MISTAKES[suffix]}.")
    if suffix in KINDS:
        return KINDS[suffix]
    return "agent" if start.startswith(b"PK") else "json" if b"{" in start[:20] else "log"


def is_agent(given: "Location") -> bool:
    try:
        return zipfile.is_zipfile(given) and kind_of_file(given) == "agent"
    except InputError:
        return False


def read_model(given: "Location") -> World | None:
    """The world in a file, if that is a model rather than experience."""
    kind = kind_of_file(given)
    if kind == "arrays":
        from .array_file import read_arrays

        return read_arrays(given)
    return World.from_json(given) if kind == "json" else None


def load_environment(given: object, arguments: Mapping[str, Any] | None = None) -> "gym.Env[Any, Any]":
    import gymnasium as gym

    from .environment import make

    if isinstance(given, str):
        return make(given, arguments or {})
    if isinstance(given, gym.Env):
        return given
    raise InputError(
        "A world is a World, one Gymnasium environment, its id, an agent, a DataFrame or a file, "
        f"not a {type(given).__name__}."
    )
