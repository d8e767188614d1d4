"""The columns of a log, found in CSV as programs and spreadsheets save it, in Parquet, or in a DataFrame."""

import csv
import re
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..errors import InputError
from .load import PARQUET, is_frame

ALIASES = {
    "state": ["state", "obs", "observation", "s", "states", "observations", "currentstate"],
    "action": ["action", "act", "a", "actions"],
    "reward": ["reward", "rew", "r", "rewards"],
    "next_state": [
        "nextstate",
        "nextobs",
        "nextobservation",
        "statenext",
        "obsnext",
        "newstate",
        "newobs",
        "snext",
        "nexts",
        "s2",
        "sprime",
        "nextstates",
        "nextobservations",
    ],
    "terminated": [
        "terminated",
        "terminal",
        "termination",
        "terminations",
        "terminals",
        "ends",
        "done",
        "dones",
    ],
    "truncated": ["truncated", "truncation", "truncations", "timeout", "timeouts"],
    "episode": ["episode", "episodeid", "ep", "episodes", "trajectory"],
}
TITLE_LINES = 30


class Table(NamedTuple):
    rows: pl.LazyFrame  # with the columns under their own names, each of numbers, flags or text
    first_line: int
    done: bool  # whether the ending flag is of the old kind, which a time limit also sets
    decimal_comma: bool = False  # whether 1,5 is one number rather than two


def scanned(given: Any, name: str, required: tuple[str, ...]) -> Table:
    line, mark = 1, ","
    if is_frame(given):
        header = list(map(str, given.columns if hasattr(given, "iloc") else given.collect_schema()))
        found = _found(header, name, required)
        rows = _from_pandas(given, found) if hasattr(given, "iloc") else given.lazy()
    elif Path(given).suffix.lower() in PARQUET:
        rows = pl.scan_parquet(Path(given), glob=False)
        found = _found(header := rows.collect_schema().names(), name, required)
    else:
        skip, mark, header, ending = _header(Path(given))
        found, line = _found(header, name, required), skip + 2
        rows = pl.scan_csv(
            Path(given),
            separator=mark,
            eol_char=ending,
            skip_lines=skip + 1,
            has_header=False,
            schema={f"column {i}": pl.String for i in range(len(header))},
            glob=False,
            raise_if_empty=False,
        )
    kinds = rows.collect_schema().dtypes()
    rows = rows.select(_column(places, kinds).alias(role) for role, places in found.items())
    done = any(_plain(header[at]).startswith("done") for at in found.get("terminated", ()))
    return Table(rows, line, done, mark == ";")


def _header(path: Path) -> tuple[int, str, list[str], str]:
    """The line and the separator that give the most known columns, with all their columns and the line ending."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, TITLE_LINES))
        ending = "\r" if file.newlines == "\r" else "\n"
    splits = [
        (skip, mark, next(csv.reader([line], delimiter=mark)))
        for skip, line in enumerate(lines)
        for mark in ",;\t|"
    ]
    return *max(splits, key=lambda split: len(_columns(split[2])), default=(0, ",", [])), ending


def _found(header: list[str], name: str, required: tuple[str, ...]) -> dict[str, list[int]]:
    found, plain = _columns(header), list(map(_plain, header))
    if missing := [role for role in required if role not in found]:
        raise InputError(
            f"{name} has no column for {', '.join(missing)}. Its columns are: {', '.join(header[:12]) or 'none':.200}."
        )
    for at in (places[0] for places in found.values() if plain.count(plain[places[0]]) > 1):
        raise InputError(f"{name} has two columns called {header[at]!r}.")
    return found


def _columns(header: list[str]) -> dict[str, list[int]]:
    """Where each column is. A state may be spread over several, such as obs_0 and obs_1."""
    plain, found = list(map(_plain, header)), {}
    for role, aliases in ALIASES.items():
        for alias in aliases:
            parts = [at for at, name in enumerate(plain) if re.fullmatch(rf"{alias}\d+", name)]
            if alias in plain or (role.endswith("state") and len(alias) > 1 and len(parts) > 1):
                by_number = sorted(parts, key=lambda at: int(plain[at].removeprefix(alias)))
                found[role] = [plain.index(alias)] if alias in plain else by_number
                break
    return found


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold().replace("'", "prime"))


def _column(places: list[int], kinds: list[pl.DataType]) -> pl.Expr:
    column, kind = pl.nth(places[0]), kinds[places[0]]
    if len(places) > 1:
        parts = (pl.nth(at).cast(pl.String).str.strip_chars().replace("", None) for at in places)
        return pl.format(
            "[{}]", pl.concat_str((part.str.replace(",", ".") for part in parts), separator=", ")
        )
    if isinstance(kind, pl.List | pl.Array):
        return pl.format("[{}]", column.cast(pl.List(pl.String)).list.join(", "))
    if kind.is_integer() or kind.is_float() or kind == pl.Boolean:
        return column
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _from_pandas(frame: Any, found: dict[str, list[int]]) -> pl.LazyFrame:
    """Polars' own conversion needs PyArrow, and cannot take tuples."""

    def series(at: int) -> pl.Series:
        column = frame.iloc[:, at]
        if not any(at in places for places in found.values()):
            return pl.repeat(None, len(frame), eager=True)
        if (values := column.to_numpy()).dtype.kind in "biuf":
            return pl.Series(values, nan_to_null=True)
        texts = (str(np.ravel(v).tolist() if isinstance(v, tuple | list | np.ndarray) else v) for v in values)
        return pl.Series(
            [None if gap else t for t, gap in zip(texts, column.isna(), strict=True)], dtype=pl.String
        )

    return pl.LazyFrame({str(at): series(at) for at in range(frame.shape[1])})
