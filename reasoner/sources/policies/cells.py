"""The cells of a CSV file, whatever the habits of the program that saved it."""

import csv
import re
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from ...errors import InputError
from ...world.names import Key, as_key

SAMPLE = 200  # lines, from which the layout is judged
NUMBER = r"(?i)^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)$"
Cells = np.ndarray[Any, Any]  # of text


def read_cells(text: str) -> tuple[Cells, Any]:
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
    while len(lines) > 1 and _is_title(cells[lines[0]], usual):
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


def _is_title(row: Cells, usual: int) -> bool:
    """Words in fewer cells than the table has. A header may lack only the one above the index."""
    worded = bool(row[0]) and not is_number(row[0])
    return worded and int((row != "").sum()) < min(usual, max(usual - 1, 2))


def numbers_in(cells: Cells, lines: Any) -> Any:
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


def key_in(text: str) -> Key:
    """A leading apostrophe is how a spreadsheet is told that a name is text."""
    whole = re.fullmatch(r"(?i)[-+]?\d{1,15}([.,]0+|([.,]\d+)?e\+\d\d)?", text)
    return as_key(float(text.replace(",", ".")) if whole else text.removeprefix("'"))


def is_number(text: str) -> bool:
    return bool(re.match(NUMBER, text.replace("−", "-").replace(",", ".")))
