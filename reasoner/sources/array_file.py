"""Worlds from .npz files of transition matrices, as pymdptoolbox and ICU-Sepsis lay them out."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError
from ..files import Location, read_text
from ..world.arrays import Mask, marked
from ..world.matrices import from_listing, listed
from ..world.model import World
from .npz import arrays_in
from .sepsis import from_dynamics

ALIASES = {
    "P": ["p", "p_action_first", "p_state_first", "tx_mat", "t", "transitions", "transition"],
    "R": ["r", "r_mat", "rewards", "reward"],
    "start": ["start", "d_0", "d0", "p0", "initial", "initial_state_distrib"],
    "terminal": ["terminal", "terminals", "ends"],
}
STATE_FIRST = {"p_action_first": False, "p_state_first": True, "tx_mat": True}
SEPSIS = {"tx_mat", "r_mat", "d_0", "expert_policy", "sofa_scores"}


def read_arrays(path: Location) -> World:
    with arrays_in(path, limits.DATA_FILE_BYTES, "an .npz file of arrays") as arrays:
        return _world(arrays, Path(path))


def _world(archive: Mapping[str, Any], path: Path) -> World:
    names, source = {name.casefold(): name for name in archive}, f"the arrays in {path.name}"
    found = {role: name for role, aliases in ALIASES.items() for name in aliases[::-1] if name in names}
    if not {"P", "R"} <= found.keys():
        raise InputError(
            f"It has the arrays {', '.join(archive) or 'none':.200}, and a world needs P and R: "
            "np.savez(file, P=P, R=R)."
        )
    if names.keys() >= SEPSIS:
        arrays = {name: _numbers(archive, names[name]) for name in SEPSIS}
        return from_dynamics(arrays, _admissible(path.with_name("admissible_actions.txt")), source)

    given = {role: _numbers(archive, names[name]) for role, name in found.items()}
    P, R, start = given["P"], given["R"], given.get("start")
    if _is_state_first(P, found["P"]):
        P, R = P.swapaxes(0, 1), R.swapaxes(0, 1) if R.ndim == 3 else R
    if R.shape == P.shape[:2] != R.shape[::-1]:
        R = R.T
    listing, (S, A) = listed(P, R)
    if "terminal" in given:
        listing = replace(listing, ends=_terminal(given["terminal"], S)[listing.next_state])
        if start is None and (live := ~_terminal(given["terminal"], S)).any():
            start = live / live.sum()
    return from_listing(listing, (S, A), start, source)


def _numbers(archive: Mapping[str, Any], name: str) -> Any:
    try:
        if (array := np.asarray(archive[name])).dtype.kind in "biuf":
            return array
    except ValueError as error:
        if "pickle" not in str(error):
            raise
    raise InputError(
        f"{name} is not a plain array of numbers. Objects, such as sparse matrices, are pickled, "
        "and reading them could run code. Save it as a dense array."
    )


def _is_state_first(P: Any, name: str) -> bool:
    if P.ndim != 3 or P.shape[2] not in P.shape[:2]:
        raise InputError(f"P has the shape {P.shape}, which is neither (A, S, S) nor (S, A, S).")
    if not P.size:
        raise InputError(f"P has the shape {P.shape}, so it is empty.")
    if name in STATE_FIRST:
        return STATE_FIRST[name]
    if P.shape[0] == P.shape[1] > 1:
        raise InputError(
            f"P has the shape {P.shape}, which could be (A, S, S) or (S, A, S). Save it under the name "
            "P_action_first, as for pymdptoolbox, or P_state_first."
        )
    return bool(P.shape[0] == P.shape[2])


def _terminal(given: Any, S: int) -> Mask:
    """From a flag for each state, or from a list of states."""
    if given.shape == (S,) and np.isin(given, [0, 1]).all():
        return np.asarray(given, bool)
    if given.dtype.kind == "b" or not np.isin(given, range(S)).all():
        raise InputError(f"terminal must list states from 0 to {S - 1}, or have a flag for each.")
    return marked(given.astype(np.int64).ravel(), S)


def _admissible(path: Path) -> list[list[int]] | None:
    """After a line of counts, a line of actions for each state."""
    if not path.exists():
        return None
    return [list(map(int, line.split())) for line in read_text(path).splitlines()[1:]]
