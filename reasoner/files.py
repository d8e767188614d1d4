"""Users' files and text, on the way in and out."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from . import limits
from .errors import InputError

T = TypeVar("T")
Location = str | os.PathLike[str]
ABANDONED = 3_600  # seconds, after which a draft is taken for that of a run that was killed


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
    except (msgspec.ValidationError, UnicodeError) as error:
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
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: Location, content: bytes) -> None:
    """Replace a file in one move, so that a crash or a full disk leaves the old one whole."""
    try:
        if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
            Path(path).write_bytes(content)  # a pipe takes it as it comes, and a protected file refuses
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _replace(target: Path, content: bytes) -> None:
    prefix = f".{target.name[:50]}.draft-"
    with suppress(OSError):
        for old in target.parent.iterdir():
            if old.name.startswith(prefix) and time.time() - old.stat().st_mtime > ABANDONED:
                old.unlink()
    draft = target.with_name(prefix + os.urandom(6).hex())
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or after a power cut, the name could lead to nothing
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def printable(text: str) -> str:
    """Users' names stay text: a control character in one could steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
