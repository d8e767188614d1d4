"""What can go wrong. Every message names the cause, and the fix where there is one."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from typing import Any


class ReasonerError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(ReasonerError, ValueError):
    """A world, file, formula or argument that cannot be used. Commands exit with status 2."""


class ProofError(ReasonerError):
    """A proof or a rule that does not hold. Commands exit with status 1."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a mistyped one, or nothing."""
    by_case = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_case, n=1)
    return f" Did you mean '{by_case[nearest[0]]}'?" if nearest else ""


def extra(module: str, name: str, purpose: str) -> Any:
    """An optional library, or an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra '{name}'. In reasoner's folder, run: pip install \".[{name}]\""
        ) from error
