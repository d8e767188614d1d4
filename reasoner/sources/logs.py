"""Transition logs, from CSV as programs and spreadsheets save it, or from Parquet."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import InputError
from ..files import Location
from ..world.experience import Transitions
from ..world.names import Key, Names, as_key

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
FLAGS = {"true": True, "t": True, "yes": True, "y": True, "1": True, "1.0": True, "1,0": True}
FLAGS |= {"false": False, "f": False, "no": False, "n": False, "0": False, "0.0": False, "0,0": False}
TITLE_LINES = 30
BATCH = 250_000


@dataclass
class Log:
    """Read in batches, so that its size does not matter. Its states and actions are numbered as they appear."""

    path: Location
    required: tuple[str, ...] = ("state", "action", "reward", "next_state", "terminated")
    progress: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        self.states: dict[Key, int] = {}
        self.actions: dict[Key, int] = {}

    def __iter__(self) -> Iterator[Transitions]:
        try:
            yield from self._batches()
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}.") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path} is not UTF-8 text. Save it again as CSV UTF-8.") from error
        except (pl.exceptions.PolarsError, csv.Error) as error:
            raise InputError(
                f"{self.path} cannot be read as a table: {str(error).splitlines()[0]}"
            ) from error

    def _batches(self) -> Iterator[Transitions]:
        table, first_line = self._scan()
        total = table.select(pl.len()).collect().item()
        self._styles: set[str] = set()
        last, done = None, 0
        for frame in table.with_row_index("line", first_line).collect_batches(chunk_size=BATCH):
            done += len(frame)
            text = pl.exclude("line")
            frame = frame.with_columns(text.cast(pl.String).str.strip_chars().replace("", None))
            if len(frame := frame.filter(pl.any_horizontal(text.is_not_null()))):
                batch, last = self._transitions(frame, last)
                yield batch
            if self.progress:
                self.progress(done, total)
        if last is None:
            raise InputError(f"{self.path} has no rows.")
        if "ambiguous" in self._styles and "decimal" not in self._styles:
            raise InputError(
                f"{self.path} has rewards such as 1,000, which could be one or a thousand. Save them with a point."
            )

    def _scan(self) -> tuple[pl.LazyFrame, int]:
        """The columns under their own names, and the line of the first row."""
        path = Path(self.path)
        if path.suffix.lower() in (".parquet", ".pq"):
            table = pl.scan_parquet(path, glob=False)
            return self._selected(table, table.collect_schema().names()), 1
        with path.open(encoding="utf-8-sig") as file:
            lines = list(islice(file, TITLE_LINES))
        splits = [
            (skip, mark, next(csv.reader([line], delimiter=mark)))
            for skip, line in enumerate(lines)
            for mark in ",;\t|"
        ]
        skip, mark, header = max(splits, key=lambda split: len(_columns(split[2])), default=(0, ",", []))
        self._require(header)
        names = [f"column {i}" for i in range(len(header))]
        schema = dict.fromkeys(names, pl.String)
        table = pl.scan_csv(
            path,
            separator=mark,
            skip_lines=skip + 1,
            has_header=False,
            schema=schema,
            glob=False,
            raise_if_empty=False,
        )
        return self._selected(table, header), skip + 2

    def _selected(self, table: pl.LazyFrame, header: list[str]) -> pl.LazyFrame:
        self._require(header)
        self._done = any(header[at].strip().casefold().startswith("done") for at in _columns(header).values())
        return table.select(pl.nth(position).alias(name) for name, position in _columns(header).items())

    def _require(self, header: list[str]) -> None:
        if missing := [name for name in self.required if name not in _columns(header)]:
            found = ", ".join(header[:12]) or "none"
            raise InputError(
                f"{self.path} has no column for {', '.join(missing)}. Its columns are: {found:.200}."
            )

    def _transitions(self, frame: pl.DataFrame, last: Any) -> tuple[Transitions, Any]:
        def column(name: str, read: Callable[[str], Any], absent: Any = 0) -> Any:
            """Each distinct text is read once."""
            if name not in frame:
                return np.full(len(frame), absent)
            texts, values = frame[name].unique(maintain_order=True), []
            for text in texts:
                try:
                    if text is None:
                        raise InputError("it is empty")
                    values.append(read(text))
                except ValueError as error:
                    line = frame.filter(pl.col(name).eq_missing(text))["line"][0]
                    raise InputError(
                        f"{self.path}, line {line}, {name}: {str(error).rstrip('.')}."
                    ) from error
            return frame[name].replace_strict(texts, values).to_numpy()

        def numbered(known: dict[Key, int]) -> Callable[[str], int]:
            return lambda text: known.setdefault(_key(text), len(known))

        state, action = column("state", numbered(self.states)), column("action", numbered(self.actions))
        successor, cut = column("next_state", numbered(self.states), -1), column("truncated", _flag, False)
        ends = column("terminated", _flag, False)
        if self._done:  # an old-style flag, which is also set by a time limit
            ends = ends & ~cut
        episode = (
            frame["episode"].hash().to_numpy() if "episode" in frame else np.zeros(len(frame), np.uint64)
        )
        over, reached, number = last or (True, -1, episode[0])
        reached = np.append(reached, successor[:-1])
        first = np.append(over, (ends | cut)[:-1]) | (np.append(number, episode[:-1]) != episode)
        first |= (reached >= 0) & (reached != state)
        batch = Transitions.of(state, action, column("reward", self._number), successor, ends, first)
        return batch, (ends[-1] | cut[-1], successor[-1], episode[-1])

    def _number(self, text: str) -> float:
        plain = text.replace("−", "-")
        if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", plain):
            self._styles.add("ambiguous" if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain) else "decimal")
            plain = plain.replace(",", ".")
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", plain):
            raise InputError(f"{text!r:.40} is not a plain number")
        return float(plain)


def positions(known: dict[Key, int], names: Names) -> Any:
    """Where each of a log's states or actions is among a world's."""
    return np.array([names.find(key) for key in known], np.int64)


def _columns(header: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", name.casefold().replace("'", "prime")) for name in header]
    found = {
        name: next((plain.index(a) for a in aliases if a in plain), None) for name, aliases in ALIASES.items()
    }
    return {name: position for name, position in found.items() if position is not None}


def _key(text: str) -> Key:
    if whole := re.fullmatch(r"\+?(-?\d{1,18})([.,]0+)?", text):
        return int(whole[1])
    if re.search(r"(^|[\s(\[,-])\d*\.\d*[1-9]", text) and re.fullmatch(r"[-+\d\s.,eE()\[\]]+", text):
        raise InputError(f"{text!r:.40} is continuous, and a log needs discrete states and actions")
    return as_key(re.sub(r"(?<=\d)\s+(?=[-\d])", ", ", text) if text[0] == "[" else text)


def _flag(text: str) -> bool:
    if text.casefold() not in FLAGS:
        raise InputError(f"{text!r:.40} is neither true nor false")
    return FLAGS[text.casefold()]
