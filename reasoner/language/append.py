"""Adding a rule to a user's file, without disturbing a byte of what is there."""

import re
from pathlib import Path

from ..errors import InputError
from ..files import write_text
from .diagnostics import Span
from .rulebook import Rulebook
from .rules import Rule
from .syntax import items


def append_rule(path: Path, rule: Rule, book: Rulebook, name: str | None = None) -> str | None:
    """The name under which the rule was added, or None if the file has it. `book` lacks the file's rules."""
    held = book.read(path) if path.exists() else book
    if any(_same(rule, other) for other in held.rules.values() if other.name not in book.rules):
        return None
    old = path.read_bytes().decode() if path.exists() else ""
    numbered = (f"rule_{number}" for number in range(1, len(held.rules) + 2))
    name = name or (rule.name if rule.named else next(each for each in numbered if each not in held.rules))
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"A rule's name is made of letters, digits, _ and -, unlike {name!r}.")
    if any(symbol == "statement" for _, symbol in items(Span("", old, 0, len(old)))):
        lines = [" ".join(rule.written)]  # a plain list of formulas stays one
    else:
        lines = [*[""] * bool(old.strip()), f"rule {name}:", *(f"    {part}" for part in rule.written)]
    newline = "\r\n" if "\r\n" in old else "\n"
    new = old + newline * (bool(old) and old[-1] not in "\r\n") + newline.join([*lines, ""])
    book.extended({str(path): new.removeprefix("\ufeff")})  # a file that would not read back is not written
    write_text(path, new)
    return name


def _same(rule: Rule, other: Rule) -> bool:
    return (rule.claim, rule.guard, rule.assumptions) == (other.claim, other.guard, other.assumptions)
