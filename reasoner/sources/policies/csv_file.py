"""Tables in CSV, as NumPy, pandas and spreadsheets lay them out."""

import re
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...files import read_text
from ...world.names import Key, Names
from .cells import SAMPLE, Cells, is_number, key_in, numbers_in, read_cells
from .choice import columns
from .tables import Table, from_rows

STATE = re.compile(r"(?i)(states?|obs|observation|s)([ _]?(id|index))?|state\W+actions?")
INDEX = re.compile(r"(?i)|unnamed: 0|index")
ACTION = re.compile(r"(?i)(best|greedy|optimal)?[ _]?(actions?|policy)|a|pi")
VALUE = re.compile(r"(?i)q|p|(q[ _-]?)?values?|prob(ability)?")


def from_csv(path: Path, actions: Names, states: Names | None) -> Table:
    cells, lines = read_cells(read_text(path))
    if len(cells) == 1 and cells.shape[1] > len(actions) + 1:  # one line of actions
        cells, lines = cells.T, lines.repeat(cells.size)
    header: dict[int, str] = {}
    if _is_header(cells, actions, states):
        header, cells, lines = dict(enumerate(cells[0].tolist())), cells[1:], lines[1:]
    if not len(cells):
        raise InputError("It has no rows.")
    labels = _label_columns(header, cells, actions)
    keys = [key_in(text) for text in cells[:, labels[0]]] if labels else None
    if keys == list(range(len(cells))):
        keys = None  # pandas' default index says no more than the order does
    header = {at: text for at, text in header.items() if at not in labels}
    rest = [at for at in range(cells.shape[1]) if at not in labels]

    if order := _action_columns(header, actions):
        return Table(numbers_in(cells[:, order], lines), keys)
    chosen = _matching(header, ACTION) if len(rest) > 1 else rest
    if chosen and len(actions) > 1:
        picks = [key_in(text) if text else None for text in cells[:, chosen[0]]]
        amounts = _matching(header, VALUE) or [at for at in rest if at != chosen[0]]
        if keys and amounts and len(set(keys)) < len(keys):
            return _long(keys, picks, numbers_in(cells[:, amounts[:1]], lines).ravel(), actions)
        return from_rows(keys, picks, actions)
    numbers = numbers_in(cells[:, rest], lines)[:, columns(actions, len(rest))]
    note = f"Its columns {', '.join(header.values()):.100} are taken as the actions in order."
    return Table(numbers, keys, notes=(note,) if header else ())


def _is_header(cells: Cells, actions: Names, states: Names | None) -> bool:
    first = cells[0].tolist()
    if not first[0] or (STATE.fullmatch(first[0]) and not (states and first[0] in states.keys)):
        return True
    if first == [str(column) for column in range(len(first))] and len(first) in (1, len(actions)):
        # The header of a frame saved without its index, unless it is a row that happens to count up.
        if len(first) > 2 or any(re.search(r"[.,]", text) for text in cells[1:SAMPLE].ravel()):
            return True
        return bool(states and len(cells) == _listed(states) + 1)
    if _is_action(first[-1], actions) and not is_number(cells[-1, -1] or "0") and len(first) <= 2:
        return False  # a column of actions by name
    return bool(first[-1]) and not is_number(first[-1])


def _label_columns(header: dict[int, str], cells: Cells, actions: Names) -> list[int]:
    """The columns that say which state a row is for. The first of them counts."""
    width, first = cells.shape[1], cells[:, 0].tolist()
    if width == 1:
        return []
    states = [at for at in _matching(header, STATE) if at == 0 or not _is_action(header[at], actions)]
    if named := states[:1] + [at for at in _matching(header, INDEX) if at == 0]:
        return named
    counts = len(first) > 2 and first == [str(row) for row in range(len(first))]
    labelled = counts or not is_number(first[0] or "0")
    whole = all(re.fullmatch(r"-?\d+", text) for text in first) and len(set(first)) == len(first)
    if width == len(actions) and not _matching(header, ACTION):
        return [0] if width == 2 and labelled and not _action_columns(header, actions) else []
    return [0] if width in (2, len(actions) + 1) and (labelled or whole) else []


def _action_columns(header: dict[int, str], actions: Names) -> list[int]:
    """Each action's column, if the header names the actions: as "left", "Q(left)", "2" or "action_2"."""
    found: dict[int, int] = {}
    for at, text in header.items():
        bare = re.sub(r"(?i)^(q|p|prob|action|act|a)([\W_]+|(?=\d))|[)\]]$", "", text)
        if name := next((each for each in (text, bare) if _is_action(each, actions)), None):
            found[at] = actions.find(key_in(name))
    strays = [text for at, text in header.items() if at not in found]
    numbered = [text for text in strays if re.search(r"\d\)?$", text) and not text.startswith("Unnamed")]
    if sorted(found.values()) == list(range(len(actions))) and not numbered:
        return sorted(found, key=found.__getitem__)
    from_one = [re.sub(r"\D", "", text) for text in header.values()] == [
        str(n + 1) for n in range(len(actions))
    ]
    if found and len(header) > 1 and not from_one and not _matching(header, ACTION):
        raise InputError(
            f"Its columns {', '.join(header.values()):.100} are not the world's {len(actions)} actions: "
            f"{', '.join(map(actions.phrase, range(len(actions)))):.200}."
        )
    return []


def _long(keys: list[Key], picks: list[Any], numbers: Any, actions: Names) -> Table:
    """A line for each state and action."""
    nested: dict[Key, dict[Key, float]] = {}
    for key, action, number in zip(keys, picks, numbers, strict=True):
        if action in nested.setdefault(key, {}):
            raise InputError(f"It lists state {key!r} with action {action!r} twice.")
        nested[key][action] = number
    return from_rows(list(nested), list(nested.values()), actions)


def _matching(header: dict[int, str], pattern: re.Pattern[str]) -> list[int]:
    return [at for at, text in header.items() if pattern.fullmatch(text)]


def _listed(states: Names) -> int:
    return sum(not str(key).rstrip("'").endswith(" (ended)") for key in states.keys)


def _is_action(text: str, actions: Names) -> bool:
    try:
        actions.find(key_in(text))
    except InputError:
        return False
    return True
