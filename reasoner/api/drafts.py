"""Rules as they are being typed. They are validated in a process of their own, which can be ended at any time."""

import multiprocessing
import re
import signal
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from cachetools import LRUCache

from .. import limits
from ..errors import InputError
from ..explain import pictures
from ..files import Location, read_text
from ..language.diagnostics import Span
from ..language.rulebook import Rulebook, shipped_rules
from ..language.rules import Rule
from ..language.syntax import items
from ..validation.report import reports
from ..validation.verdict import Verdict

PATIENCE = 2.0  # seconds that a stale validation may run on, which is about what a new process costs
BARE = "my_rule"  # the name of a formula that has none


class Checked(NamedTuple):
    html: str
    verdicts: dict[str, Verdict]

    @property
    def passed(self) -> bool:
        return all(verdict in ("proved", "tested") for verdict in self.verdicts.values())


def drafted(text: str, base: Rulebook) -> tuple[Rulebook, list[Rule]]:
    """A book with the rules of a text, each in place of any that has its name; and those rules."""
    if len(text) > limits.RULE_FILE_BYTES:
        raise InputError(f"This is over the limit of {limits.RULE_FILE_BYTES:,} characters.")
    found = list(items(Span("", text, 0, len(text))))
    if found and found[0][1] == "statement":
        book = Rulebook(base.signatures, {BARE: base.statement(text, BARE)})
    else:
        heads = (re.match(r"(?i)rule\s+([\w-]+)", span.text) for span, _ in found)
        book = base.without(*{head[1] for head in heads if head} & base.rules.keys()).extended({"": text})
    rules = [rule for name, rule in book.rules.items() if base.rules.get(name) is not rule]
    return Rulebook(book.signatures, {**base.rules, **book.rules}), rules


def spelled(rule: Rule) -> str:
    return "\n    ".join([f"rule {rule.name}:", *rule.written])


def as_file(text: str, base: Rulebook) -> str:
    """A bare formula gets a name, without which a file would take each of its lines for a rule."""
    rules = drafted(text, base)[1]
    return f"{(spelled(rules[0]) if rules and not rules[0].named else text).rstrip()}\n"


def admit(text: str, base: Rulebook, checked: Checked) -> Rulebook:
    if not checked.passed:
        raise InputError("Only proved or tested rules are reasoned with.")
    book, rules = drafted(text, base)
    passed = {
        r.name: replace(r, standing="proved" if checked.verdicts[r.name] == "proved" else "tested")
        for r in rules
    }
    return Rulebook(book.signatures, {**book.rules, **passed})


class Validator:
    """Any thread may call it, and the latest call wins. `files` are those that `base` adds to the shipped rules."""

    def __init__(self, base: Rulebook, files: Iterable[Location], seed: int) -> None:
        # The process gets them as text: a formula does not keep its meaning through pickle.
        texts = {str(path): read_text(path, limits.RULE_FILE_BYTES) for path in files}
        self.base, self._setting = base, (texts, seed)
        self._turn, self._latest = threading.Lock(), object()
        self._known: LRUCache[str, Checked] = LRUCache(64)
        self._start()

    def check(self, text: str) -> Checked | None:
        """None if a later call made this one stale."""
        ticket = self._latest = object()
        if not drafted(text, self.base)[1]:  # a slip of the pen waits for no validation
            return Checked("", {})
        with self._turn:
            if text not in self._known and ticket is self._latest and (found := self._ask(text, ticket)):
                self._known[text] = found
            return self._known.get(text) if ticket is self._latest else None

    def close(self) -> None:
        self._latest = None
        self._process.kill()
        self._process.join()

    def _ask(self, text: str, ticket: object) -> Checked | None:
        try:
            self._pipe.send((text, *self._setting))
            self._pipe.recv()  # it has begun; the time that it took to start is not held against it
            deadline = time.monotonic() + PATIENCE
            while not self._pipe.poll(0.05):
                if ticket is not self._latest and time.monotonic() > deadline:
                    raise EOFError
            found: Checked | InputError = self._pipe.recv()
        except (EOFError, OSError):
            self._process.kill()
            if self._latest is not None:
                self._start()
            if ticket is self._latest:
                raise InputError("The validation stopped with no verdict.") from None
            return None
        if isinstance(found, InputError):
            raise found
        return found

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()


def _work(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the workbench, which then ends this
    with suppress(EOFError, BrokenPipeError):
        while True:
            text, texts, seed = pipe.recv()
            pipe.send(None)
            try:
                book, rules = drafted(text, shipped_rules().extended(texts))
                found = list(reports(rules, book, seed, None))
                html = pictures.pages.fragment("validation", reports=found, live=True)
                pipe.send(Checked(html, {report.rule.name: report.verdict for report in found}))
            except InputError as error:
                pipe.send(error)
