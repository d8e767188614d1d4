"""Arguments for an environment, from the command line."""

import ast
from collections.abc import Iterable
from typing import Any

from ..errors import InputError

WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


def parse_arguments(settings: Iterable[str]) -> dict[str, Any]:
    """Keyword arguments from key=value texts. A value is a literal, a word like "false", or text."""
    arguments = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise InputError(f"An environment argument is written key=value, not {setting!r}.")
        try:
            arguments[key] = WORDS[text.casefold()] if text.casefold() in WORDS else ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            if key.startswith("is_"):  # any text would count as true
                raise InputError(f"{key} is true or false, not {text!r}.") from None
            arguments[key] = text
    return arguments
