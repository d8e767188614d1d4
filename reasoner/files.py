"""Users' files and text, on the way in and out."""

import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from . import limits
from .errors import InputError

T = TypeVar("T")
Location = str | os.PathLike[str]


def read_text(path: Location, limit: int = limits.DATA_FILE_BYTES) -> str:
    try:
        if (size := os.path.getsize(path)) > limit:
            raise InputError(f"{path} has {size:,} bytes, and the limit for such a file is {limit:,}.")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def conform(data: object, schema: type[T], what: str) -> T:
    """Plain data as an instance of the schema, or an error that points at the misfit."""
    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        raise InputError(f"{what} is malformed: {error}.") from error


def read_json(path: Location) -> object:
    def without_repeats(members: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in members:
            if found.setdefault(key, value) is not value:
                raise InputError(f"{path} gives the key {key!r} twice in one object.")
        return found

    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error


def write_text(path: Location, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Location, content: bytes) -> None:
    """Replace a file in one move, so that a crash or a full disk leaves the old one whole."""
    target = Path(path).resolve()
    draft = target.parent / f".{target.name}.{os.getpid()}.tmp"
    try:
        draft.write_bytes(content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def printable(text: str) -> str:
    """Users' names stay text: a control character in one could steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
