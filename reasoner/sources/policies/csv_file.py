"""Tables in CSV, as NumPy, pandas and spreadsheets save them."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...errors import InputError
from ...files import read_text
from ...world.names import Key, Names, as_key
from .choice import columns
from .tables import Table, from_data, from_rows

SAMPLE = 200  # lines, from which the layout is judged
INDEX = re.compile(r"(?i)|unnamed: \d+|index|(states?|obs|observation|s)([ _]?(id|index))?|state\W+actions?")
ACTION = re.compile(r"(?i)(best|greedy|optimal)?[ _]?(actions?|policy)|a|pi")
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
Cells = np.ndarray[Any, Any]  # of text


def from_csv(path: Path, actions: Names, states: Names | None) -> Table:
    cells, lines = _cells(read_text(path))
    if len(cells) == 1 and cells.shape[1] > len(actions) + 1:  # one line of actions
        cells, lines = cells.T, lines.repeat(cells.size)
    header: list[str] = []
    if _is_header(cells, actions, states):
        header, cells, lines = cells[0].tolist(), cells[1:], lines[1:]
    if not len(cells):
        raise InputError("It has no rows.")
    labels = _label_columns(header, cells, actions)
    keys: list[Key] | None = [_key(text) for text in cells[:, labels - 1]] if labels else None
    header, cells = header[labels:], cells[:, labels:]
    if keys and len(header) == 2 and ACTION.fullmatch(header[0]) and _named(header, actions) is None:
        return _long(keys, cells, lines, actions, states)
    if keys == list(range(len(cells))):
        keys = None  # pandas' default index says no more than the order does
    if cells.shape[1] == 1 and len(actions) > 1:
        return from_rows(keys, [_key(text) if text else None for text in cells[:, 0]], actions)
    order, notes = _named(header, actions), []
    if order is None:
        order = columns(actions, cells.shape[1]).tolist()
        notes += (
            [f"Its columns {', '.join(header):.100} are taken as the actions in order."] if header else []
        )
    return Table(_numbers(cells, lines)[:, order], keys, notes=tuple(notes))


def _cells(text: str) -> tuple[Cells, Any]:
    """The table without titles, comments and empty rows or columns, and the line of each row."""
    sample = [line for line in text.split("\n", SAMPLE)[:SAMPLE] if line.strip(" ,;\t")]
    mark = _separator(sample)
    if sample and re.fullmatch(r"\s*([-+.\deE]+ +)+[-+.\deE]+\s*", sample[-1]):  # numpy.savetxt's default
        text, mark = re.sub(r"(?m)^#? *| +$", "", re.sub(" +", " ", text)), " "
    try:
        head = csv.reader(text.split("\n", SAMPLE)[:SAMPLE], delimiter=mark)
        schema = {str(column): pl.String for column in range(max(1, *map(len, head)))}
        padded = f"{mark * (len(schema) - 1)}\n{text}"  # polars takes the width from the first line
        frame = pl.read_csv(padded.encode(), separator=mark, has_header=False, schema=schema)
    except (pl.exceptions.PolarsError, csv.Error) as error:
        raise InputError(f"It cannot be read as a table: {str(error).splitlines()[0]}") from error
    cells = frame.select(pl.all().fill_null("").str.strip_chars().str.strip_prefix("# ")).to_numpy()
    filled = (cells != "").sum(axis=1)
    lines = np.flatnonzero(filled)
    if not len(lines):
        raise InputError("It is empty.")
    usual = Counter(filled[lines[::-1]].tolist()).most_common(1)[0][0]
    while len(lines) > 1 and filled[lines[0]] < usual and _is_title(cells[lines[0]], cells[lines[1]], usual):
        lines = lines[1:]
    return cells[lines][:, (cells[lines] != "").any(axis=0)], lines


def _separator(lines: list[str]) -> str:
    """The mark that splits the most lines alike. A comma loses a tie, since it may be decimal."""
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    alike = {
        mark: max(Counter(line.count(mark) for line in unquoted if mark in line).values(), default=0)
        for mark in "\t;|,"
    }
    return next((mark for mark, count in alike.items() if count >= max(alike[","], len(lines) / 2)), ",")


def _is_title(row: Cells, below: Cells, usual: int) -> bool:
    """A row with fewer cells than the table. pandas' header is one too, but lacks only its first."""
    worded = any(re.search(r"[^\W\deE]", cell) for cell in row)
    return bool(
        worded and row[0] and (not row[1:].any() or (row != "").sum() < usual - 1 or len(set(below)) > 1)
    )


def _is_header(cells: Cells, actions: Names, states: Names | None) -> bool:
    first = cells[0].tolist()
    if (INDEX.fullmatch(first[0]) and not (states and first[0] in states.keys)) or ACTION.fullmatch(
        first[-1]
    ):
        return len(first) > 2 or not _is_action(first[-1], actions) or bool(INDEX.fullmatch(first[0]))
    if first == [str(column) for column in range(len(first))] and len(first) in (1, len(actions)):
        # The header of a frame saved without its index, unless it is a row that happens to count up.
        if len(first) > 2 or any(re.search(r"[.,]", text) for text in cells[1:SAMPLE].ravel()):
            return True
        return bool(states and len(cells) == _listed(states) + 1)
    if len(cells) > 1 and _is_action(first[-1], actions) and not _is_number(cells[-1, -1]):
        return False  # a column of actions by name
    return bool(first[-1]) and not _is_number(first[-1])


def _listed(states: Names) -> int:
    return sum(not str(key).rstrip("'").endswith(" (ended)") for key in states.keys)


def _label_columns(header: list[str], cells: Cells, actions: Names) -> int:
    """How many of the first columns say which state a row is for. The last of them counts."""
    width = cells.shape[1]
    named = 0
    while named < len(header) - 1 and INDEX.fullmatch(header[named]):
        named += 1
    if named or width == 1:
        return named
    first = cells[:, 0].tolist()
    counts = len(first) > 2 and first == [str(row) for row in range(len(first))]
    labelled = counts or not _is_number(first[0] or "0")
    if width == len(actions):
        return int(width == 2 and (labelled or bool(header and ACTION.fullmatch(header[1]))))
    whole = all(re.fullmatch(r"-?\d+", text) for text in first) and len(set(first)) == len(first)
    return int(width in (2, len(actions) + 1) and (labelled or whole))


def _named(header: list[str], actions: Names) -> list[int] | None:
    """Each action's column, if the header names the actions: as "left", "Q(left)", "2" or "action_2"."""
    if all(_is_action(text, actions) for text in header):
        found = [actions.find(_key(text)) for text in header]
    else:
        bare = [re.sub(r"(?i)^(q|p|prob|action|act|a)([\W_]+|(?=\d))|[)\]]$", "", text) for text in header]
        known = [text for text in bare if _is_action(text, actions)]
        if len(known) < len(bare):
            if any(not text.isdigit() for text in known) and len(header) == len(actions):
                actions.find(next(text for text in bare if text not in known))  # which refuses it by name
            return None
        found = [actions.find(_key(text)) for text in bare]
    if header and sorted(found) != list(range(len(actions))):
        raise InputError(f"Its columns {', '.join(header):.100} are not the world's {len(actions)} actions.")
    return np.argsort(found).tolist() or None


def _long(keys: list[Key], cells: Cells, lines: Any, actions: Names, states: Names | None) -> Table:
    """A line for each state and action."""
    nested: dict[Key, dict[Key, float]] = {}
    for key, action, number in zip(keys, cells[:, 0], _numbers(cells[:, 1:], lines)[:, 0], strict=True):
        if _key(action) in nested.setdefault(key, {}):
            raise InputError(f"It lists state {key!r} with action {action!r} twice.")
        nested[key][_key(action)] = number
    return from_data({"policy": nested}, actions, states)


def _numbers(cells: Cells, lines: Any) -> Any:
    """An empty cell is not given. Commas are decimal unless each could as well mark thousands."""
    texts = pl.Series(cells.ravel().tolist(), dtype=pl.String).str.replace("−", "-").replace("", "nan")
    commas = texts.filter(texts.str.contains(",", literal=True))
    thousands = commas.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").all()
    spelled = texts if thousands else texts.str.replace(",", ".", literal=True)
    if len(strays := (~spelled.str.contains(NUMBER)).arg_true()):
        text = texts[strays[0]]
        cause = (
            "could have a decimal comma or one for thousands"
            if text in commas and thousands
            else "is no number"
        )
        raise InputError(f"In line {lines[strays[0] // cells.shape[1]]}, {text!r:.40} {cause}.")
    return spelled.cast(pl.Float64).to_numpy().reshape(cells.shape)


def _key(text: str) -> Key:
    """A leading apostrophe is how a spreadsheet is told that a name is text."""
    whole = re.fullmatch(r"[-+]?\d{1,15}([.,]0+(e\+\d\d)?|[.,]\d+e\+\d\d)?", text)
    return as_key(float(text.replace(",", ".")) if whole else text.removeprefix("'"))


def _is_number(text: str) -> bool:
    return bool(re.match(NUMBER, text.replace("−", "-").replace(",", ".")))


def _is_action(text: str, actions: Names) -> bool:
    try:
        actions.find(_key(text))
    except InputError:
        return False
    return True
