"""Numba, set up once."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own raises at a damaged file or a full disk, where all that is needed is to compile again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can file one's code under the other's types.
        return found if found and found.signature.args == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def compiled(function: F, **options: Any) -> F:
    """The cache watches only the file that a function is in, so kernels that call each other share one."""
    kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder is writable, so compile on every run
        kernel._cache = _Cache(function)
    return cast(F, kernel)


def fused(function: F) -> F:
    """A product and a sum may be rounded as one. That is quicker, but the last digit depends on the processor."""
    return compiled(function, fastmath={"contract"})
