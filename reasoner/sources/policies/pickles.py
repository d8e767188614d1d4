"""Pickles, read without running them. Each name that one may call leads to a stand-in of ours."""

import io
import pickle
import pickletools
import re
from collections.abc import Mapping
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from ...errors import InputError

SCANNED = 50_000  # a pickle's first operations, which are slow to look at


class Inert:
    """Stands for any function or object. It keeps the state that it is given, and does nothing."""

    state: Any = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    def __call__(self, *arguments: Any) -> "Inert":
        return Inert()

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dtype:
    """NumPy trusts a pickled dtype's flags, with which bytes could pose as pointers."""

    def __init__(self, code: str, *flags: Any) -> None:
        if not re.fullmatch(r"[biufUO]\d+", code):
            raise InputError(f"It holds an array of the type {code!r:.20}, and not of numbers or text.")
        self.real = np.dtype("O" if code[0] == "O" else code)

    def __setstate__(self, state: Any) -> None:
        self.real = self.real.newbyteorder(">" if state[1] == ">" else "<")


class _Array(np.ndarray[Any, Any]):
    def __setstate__(self, state: Any) -> None:
        _, shape, dtype, fortran, data = state
        if dtype.real.hasobject and not (isinstance(data, list) and len(data) == prod(shape)):
            raise ValueError("an array does not fill its shape")
        super().__setstate__((1, shape, dtype.real, fortran, data))


def _buffered(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any, axes: Any = None) -> Any:
    flat = np.frombuffer(data, dtype.real)
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


class _Dict(dict[Any, Any]):
    """Unlike a plain dict, it accepts attributes."""


PLAIN: dict[str, Any] = {
    "collections.OrderedDict": _Dict,
    **{f"builtins.{kind}": Inert for kind in ("float", "int", "list", "dict")},  # as a defaultdict's default
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "builtins.bytes": lambda: b"",
    "_codecs.encode": lambda text, encoding: text.encode("latin-1"),
    "numpy.dtype": _Dtype,
    "numpy.ndarray": Inert,
    "numpy._core.multiarray._reconstruct": lambda *arguments: _Array(0),
    "numpy._core.multiarray.scalar": lambda dtype, data: np.frombuffer(data, dtype.real).item(),
    "numpy._core.numeric._frombuffer": _buffered,
    "dill._dill._create_array": lambda make, arguments, state, *rest: _filled(state),
}


def _filled(state: Any) -> _Array:
    array = _Array(0)
    array.__setstate__(state)
    return array


class _Reader(pickle.Unpickler):
    allowed: Mapping[str, Any]
    inert: tuple[str, ...]
    factories = 0  # how many defaultdicts are still reading their default, which we have no use for

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}".replace("numpy.core.", "numpy._core.").replace("__builtin__.", "builtins.")
        if full == "collections.defaultdict":
            self.factories += 1
            return self._defaultdict
        if full in self.allowed:
            return self.allowed[full]
        if self.factories or full.startswith(self.inert):
            return Inert
        raise InputError(
            f"It would call {full:.80}, and a pickle is read only if it holds plain containers and arrays."
        )

    def _defaultdict(self, *factory: Any) -> dict[Any, Any]:
        self.factories = max(self.factories - 1, 0)
        return {}


def unpickle(
    content: bytes, more: Mapping[str, Any] | None = None, inert: tuple[str, ...] = (), stored: Any = None
) -> Any:
    """`more` adds stand-ins, names that begin as one of `inert` become Inert, and `stored` finds outside data."""
    kind = type("Reader", (_Reader,), {"persistent_load": staticmethod(stored)}) if stored else _Reader
    reader = kind(io.BytesIO(content), encoding="latin-1")
    reader.allowed, reader.inert = {**PLAIN, **(more or {})}, inert
    try:
        # Python makes room for every slot up to the one named, so one changed byte could take gigabytes.
        for operation, slot, _ in islice(pickletools.genops(content), SCANNED):
            if operation.name.endswith("PUT") and (slot or 0) > len(content):
                raise ValueError(f"it names slot {slot:,}")
        return reader.load()
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"It is damaged, or not a pickle: {error!s:.100}.") from error


def read_npy(content: bytes) -> Any:
    """`numpy.save` of a dict writes a pickle after the header."""
    file, npy = io.BytesIO(content), np.lib.format
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        shape, fortran, dtype = read_header(file)
        if not dtype.hasobject:
            return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if fortran else "C")
    except Exception as error:  # NumPy parses the header as a Python literal
        raise InputError(f"It is damaged, or not a .npy file: {error!s:.100}.") from error
    held = unpickle(file.read())
    return held.tolist() if isinstance(held, np.ndarray) else held
