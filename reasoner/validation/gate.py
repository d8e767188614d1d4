"""No rule of a user's is reasoned with until it has passed. Verdicts are cached by content."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from ..errors import InputError, ProofError
from ..files import write_text
from ..language.rulebook import Rulebook, shipped_rules
from ..language.rules import Rule


def admitted(book: Rulebook) -> Rulebook:
    """The book with every rule's standing filled in, or a ProofError that names those that fail."""
    unjudged = [rule for rule in book.rules.values() if not rule.standing]
    if not unjudged:
        return book
    entries = _entries(unjudged, book)
    standings = {name: _recall(entry) for name, entry in entries.items()}
    if new := [book.rules[name] for name, standing in standings.items() if not standing]:
        from .verdict import check_denominators, decide

        check_denominators(new, book)
        findings = [decide(rule, book, shrunk=False) for rule in new]
        for finding in findings:
            if finding.passed:
                standings[finding.rule.name] = "proved" if finding.verdict == "proved" else "tested"
                _remember(entries[finding.rule.name], finding.verdict)
        if failed := [
            f"{finding.rule.name} is {finding.verdict}" for finding in findings if not finding.passed
        ]:
            raise ProofError(
                f"Only proved or tested rules are reasoned with, and {', and '.join(failed)}. "
                "'reasoner validate FILE' shows why, and what is true instead."
            )
    passed = {name: replace(book.rules[name], standing=standing) for name, standing in standings.items()}
    return Rulebook(book.signatures, {**book.rules, **passed})


def _entries(rules: list[Rule], book: Rulebook) -> dict[str, Path]:
    """A verdict rests on the rule, on what its terms mean, on the axioms and on this release."""
    meanings = [(name, s.parameters, s.primitive, s.definition) for name, s in book.signatures.items()]
    shipped = [known.text for known in shipped_rules().rules.values()]
    ground = repr((version("rl-reasoner"), meanings, shipped))
    folder = Path(os.environ.get("REASONER_CACHE") or user_cache_path("rl-reasoner")) / "verdicts"
    return {
        rule.name: folder / hashlib.sha256((ground + repr(rule.text)).encode()).hexdigest() for rule in rules
    }


def _recall(entry: Path) -> Literal["proved", "tested"] | None:
    with suppress(OSError):
        stored = entry.read_bytes()
        return "proved" if stored == b"proved" else "tested" if stored == b"tested" else None
    return None


def _remember(entry: Path, verdict: str) -> None:
    with suppress(OSError, InputError):  # without a cache, it only takes longer
        entry.parent.mkdir(parents=True, exist_ok=True)
        write_text(entry, verdict)
