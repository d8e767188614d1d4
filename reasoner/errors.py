"""What can go wrong. Every message names the cause, and the fix where there is one."""

import difflib
from collections.abc import Iterable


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
