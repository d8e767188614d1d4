"""Transition logs, read in batches."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import polars as pl

from .. import limits
from ..errors import InputError
from ..world.experience import Transitions
from ..world.names import Key, Names, as_key, numbers_in
from .load import is_frame
from .log_table import scanned

TRUE = ["true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai", "verdadero"]
FALSE = ["false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso"]
BATCH = 250_000
NUMBER = r"[-+]?([0-9]{1,40}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"


@dataclass
class Log:
    """From a file or a DataFrame. Its states and actions are numbered as they appear."""

    given: Any
    required: tuple[str, ...] = ("state", "action", "reward", "next_state", "terminated")
    progress: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        self.name = "The table" if is_frame(self.given) else str(self.given)
        self.states: dict[Key, int] = {}
        self.actions: dict[Key, int] = {}
        self.joints: Counter[str] = Counter()  # how episodes follow one another
        self.unsure_of_endings = False  # with `done` alone, which a time limit sets too
        self._styles: set[str] = set()  # of the rewards' decimals
        self._read: dict[Any, Key] = {}

    def __iter__(self) -> Iterator[Transitions]:
        try:
            yield from self._batches()
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from error
        except (
            UnicodeDecodeError,
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
            csv.Error,
        ) as error:
            if "utf-8" in str(error).lower():
                raise InputError(f"{self.name} is not UTF-8 text. Save it again as CSV UTF-8.") from error
            raise InputError(
                f"{self.name} cannot be read as a table: {str(error).splitlines()[0]}"
            ) from error

    def _batches(self) -> Iterator[Transitions]:
        self._table = table = scanned(self.given, self.name, self.required)
        total = table.rows.select(pl.len()).collect().item() if self.progress else 0
        last, done = None, 0
        for frame in table.rows.with_row_index("line", table.first_line).collect_batches(chunk_size=BATCH):
            done += len(frame)
            if len(frame := frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))):
                batch, last = self._transitions(frame, last)
                yield batch
            if self.progress:
                self.progress(done, total)
        if last is None:
            raise InputError(f"{self.name} has no rows.")
        if {"comma", "point"} <= self._styles or (
            "ambiguous" in self._styles and "comma" not in self._styles
        ):
            raise InputError(
                f"{self.name} has rewards in which a comma or a point could mark thousands or decimals, as in "
                "1,000. Save them with a decimal point and nothing between the thousands."
            )
        sizes = {len(numbers_in(key) or [0]): key for key in self.states if _is_numeric(key)}
        if len(sizes) > 1:
            one, other = list(sizes.values())[:2]
            raise InputError(
                f"{self.name} has states of different lengths, such as {one!r:.40} and {other!r:.40}."
            )

    def _transitions(self, frame: pl.DataFrame, last: Any) -> tuple[Transitions, Any]:
        def numbered(name: str, known: dict[Key, int], absent: int = 0) -> Any:
            return self._column(
                frame, name, lambda cell: known.setdefault(self._key(cell), len(known)), absent
            )

        state, action = numbered("state", self.states), numbered("action", self.actions)
        successor, reward = numbered("next_state", self.states, -1), self._rewards(frame)
        ends, cut = (self._column(frame, name, _flag, False) for name in ("terminated", "truncated"))
        if self._table.done:
            ends, self.unsure_of_endings = ends & ~cut, "truncated" not in frame
        episode = (
            frame["episode"].hash().to_numpy() if "episode" in frame else np.zeros(len(frame), np.uint64)
        )
        over, reached, number = last or (True, -1, episode[0])
        over, reached = np.append(over, (ends | cut)[:-1]), np.append(reached, successor[:-1])
        begins, gap = over | (np.append(number, episode[:-1]) != episode), (reached >= 0) & (reached != state)
        self.joints.update(
            gaps=int((gap & ~begins).sum()),
            seams=int((over & (reached >= 0)).sum()),
            resets=int((over & (reached == state) & (reward == 0) & ~ends).sum()),
        )
        batch = Transitions.of(state, action, reward, successor, ends, begins | gap)
        return batch, (ends[-1] | cut[-1], successor[-1], episode[-1])

    def _column(self, frame: pl.DataFrame, name: str, read: Callable[[Any], Any], absent: Any) -> Any:
        """Each distinct cell is read once."""
        if name not in frame:
            return np.full(len(frame), absent)
        cells, values = frame[name].unique(maintain_order=True), []
        for cell in cells:
            try:
                if cell is None:
                    raise InputError("it is empty")
                values.append(read(cell))
            except InputError as error:
                self._refuse(frame, name, frame[name].eq_missing(cell), str(error).rstrip("."))
        return frame[name].replace_strict(cells, pl.Series(values)).to_numpy()

    def _rewards(self, frame: pl.DataFrame) -> Any:
        if "reward" not in frame:
            return np.zeros(len(frame))
        cells = frame["reward"]
        numbers = cells.cast(pl.Float64, strict=False)
        if cells.dtype == pl.String and cells.str.contains(".", literal=True).any():
            self._styles.add("point")
        if cells.dtype == pl.String and numbers.has_nulls():
            text = cells.str.replace("−", "-")
            doubtful = text.filter(text.str.contains(",")).str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
            self._styles.update("ambiguous" if doubt else "comma" for doubt in doubtful.unique())
            numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        if (faulty := ~(numbers.abs() <= limits.REWARD).fill_null(False)).any():
            cell = cells.filter(faulty)[0]
            cause = f"{cell!r:.40} is not a plain number within ±{limits.REWARD:g}"
            self._refuse(frame, "reward", faulty, "it is empty" if cell is None else cause)
        return numbers.to_numpy()

    def _key(self, cell: Any) -> Key:
        if type(cell) is int:
            return cell
        if cell not in self._read:
            self._read[cell] = _key(str(cell), self._table.decimal_comma)
        return self._read[cell]

    def _refuse(self, frame: pl.DataFrame, name: str, faulty: pl.Series, cause: str) -> NoReturn:
        place = "line" if self._table.first_line > 1 else "row"
        raise InputError(f"{self.name}, {place} {frame['line'].filter(faulty)[0]}, {name}: {cause}.")


def positions(known: dict[Key, int], names: Names) -> Any:
    """Where each of a log's states or actions is among a world's."""
    return np.array([names.find(key) for key in known], np.int64)


def _key(text: str, decimal_comma: bool) -> Key:
    if text.casefold() in ("nan", "inf", "-inf") or re.fullmatch(r"#[A-Z/0]+[!?]?", text):
        raise InputError(f"{text!r} is a missing value")
    plain = text.replace("−", "-")
    if decimal_comma and re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", plain):
        plain = plain.replace(",", ".")
    # NumPy and PyTorch print their types: np.int64(3), array([1, 2], dtype=int32), tensor(3).
    plain = re.sub(
        r",\s*dtype=[\w.]+|\b(?:np\.\w+|array|tensor)(?=\()|\bnp\.(?=True|False)|(?<=True|alse)_", "", plain
    )
    plain = re.sub(r"(?i)\btrue\b", "1", re.sub(r"(?i)\bfalse\b", "0", plain)) if "," in plain else plain
    parts = re.findall(r"[^\s,()\[\]]+", plain)
    if not parts or not all(re.fullmatch(NUMBER, part) for part in parts):
        return as_key(text)
    numbers = [int(part) if part.lstrip("-+").isdecimal() else float(part) for part in parts]
    if any(number % 1 for number in numbers):
        raise InputError(
            f"{text!r:.40} is continuous, and a log needs discrete states and actions. Put them in bins first"
        )
    return int(numbers[0]) if len(numbers) == 1 else as_key(list(map(int, numbers)))


def _is_numeric(key: Key) -> bool:
    return isinstance(key, int) or numbers_in(key) is not None


def _flag(cell: Any) -> bool:
    if (text := str(cell).casefold()) not in TRUE + FALSE:
        raise InputError(f"{cell!r:.40} is neither true nor false")
    return text in TRUE
