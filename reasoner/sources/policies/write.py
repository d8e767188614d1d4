"""A policy saved as its probabilities, in a form that reads back as the same policy."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np

from ... import limits
from ...errors import InputError
from ...files import Location, write_bytes
from ...world.arrays import Floats
from ...world.model import NO_ACTION, World
from ...world.names import Key
from .choice import columns
from .lookup import ordered_rows, state_numbers


def write_policy(path: Location, world: World, pairs: Floats) -> None:
    """In the format that the suffix names."""
    writer = WRITERS[require_writable(path)]
    table, acting = np.zeros((len(world.states), len(world.actions))), world.pair_action != NO_ACTION
    table[world.pair_state[acting], world.pair_action[acting]] = pairs[acting]
    write_bytes(path, writer(table[~world.ended], world))


def require_writable(path: Location) -> str:
    """The suffix, so that a command can refuse a wrong one before it does any work."""
    if (suffix := Path(path).suffix.lower()) not in WRITERS:
        raise InputError(f"Cannot write a policy to {path}. End its name with one of: {', '.join(WRITERS)}.")
    return suffix


def _npy(rows: Floats, world: World) -> bytes:
    numbers = state_numbers(world)
    count = world.listed if numbers is None else len(numbers)
    if numbers is not None and world.visits is not None and np.ptp(numbers) >= count:
        count = int(numbers.max()) + 1  # a log skips the states that it never met
        if numbers.min() < 0 or count * len(world.actions) > limits.TABLE_ENTRIES:
            raise InputError(
                "These states' numbers cannot index an array. Write the policy as .csv or .json."
            )
    table, file = np.zeros((count, len(world.actions))), io.BytesIO()
    table[np.ix_(ordered_rows(count, world), columns(world.actions, len(world.actions)))] = rows
    np.save(file, table)
    return file.getvalue()


def _csv(rows: Floats, world: World) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["state", *map(_as_text, world.actions.keys)])
    writer.writerows([_as_text(key), *row] for key, row in zip(_acting(world), rows.tolist(), strict=True))
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses another encoding


def _json(rows: Floats, world: World) -> bytes:
    policy = {
        key: {action: p for action, p in zip(world.actions.keys, row, strict=True) if p}
        for key, row in zip(_acting(world), rows.tolist(), strict=True)
    }
    return json.dumps({"policy": policy}, ensure_ascii=False, indent=1).encode() + b"\n"


def _acting(world: World) -> list[Key]:
    return [world.label(state) for state in np.flatnonzero(~world.ended).tolist()]


def _as_text(key: Key) -> Key:
    """An apostrophe keeps a spreadsheet from taking a name for a formula, a number or a date.

    It also keeps our reader from taking one for a heading.
    """
    return key if isinstance(key, int) or re.fullmatch(r"\([-\d]+(, [-\d]+)+\)", key) else f"'{key}"


WRITERS = {".npy": _npy, ".csv": _csv, ".json": _json}
