"""Zips of NumPy arrays, which may claim to be far larger than they are."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import Location


@contextmanager
def arrays_in(path: Location, limit: int, expected: str) -> Iterator[Mapping[str, Any]]:
    """Whatever goes wrong, in reading them or in making sense of them, is blamed on the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise InputError(f"It unpacks to over the limit of {limit:,} bytes.")
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as arrays:
            yield arrays
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # NumPy parses each header as a Python literal, and allocates what that claims
        raise InputError(f"{path} is not {expected}, or it is damaged.") from error
