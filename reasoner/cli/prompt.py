"""The prompt of `ask`, at a terminal or from a pipe."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from platformdirs import user_state_path
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from ..api.asking import Reply
from ..api.conversation import Conversation
from ..errors import ReasonerError
from ..files import printable
from .common import show
from .progress import working

OFFERED = 50


def converse(conversation: Conversation, as_json: bool) -> int:
    """Gives the exit status: from a pipe, 2 if any line was bad input. With `as_json`, one JSON value a line."""
    status, typed = 0, sys.stdin.isatty()
    if not as_json:
        show(conversation.go().text + " Ask a question, or type 'help'." * typed)
    for line in _typed(conversation) if typed else _piped():
        if line.strip().casefold() in ("quit", "exit"):
            break
        if not line.strip():
            continue
        try:
            with working("Thinking"):
                said = conversation.say(line.strip())
        except ReasonerError as error:
            show(f"error: {error}", sys.stderr)
            status = 0 if typed else 2
        except KeyboardInterrupt:
            if not typed:
                raise
            show("Stopped.", sys.stderr)
        else:
            text = said.brief if isinstance(said, Reply) else str(said)
            print(json.dumps(said.to_json(), allow_nan=False)) if as_json else show(f"{text}\n")
            sys.stdout.flush()
    return status


def _piped() -> Iterator[str]:
    return (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)


def _typed(conversation: Conversation) -> Iterator[str]:
    folder = Path(os.environ.get("REASONER_CACHE") or user_state_path("rl-reasoner"))
    session: PromptSession[str] = PromptSession(
        history=History(folder / "history"), completer=Phrases(*conversation.completions())
    )
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                state = printable(str(conversation.state))
                yield session.prompt(f"{state}> " if len(state) <= 20 else "> ")


class History(FileHistory):
    """Where it cannot be read or written, it lasts for this run only."""

    def load_history_strings(self) -> Iterator[str]:
        with suppress(OSError):
            yield from super().load_history_strings()

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            os.makedirs(os.path.dirname(self.filename), exist_ok=True)
            super().store_string(string)


class Phrases(Completer):
    """Openings complete a line, and names complete its last few words."""

    def __init__(self, openings: list[str], names: list[str]) -> None:
        self.openings, self.names = openings, names

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        starts = [word.start() for word in re.finditer(r"(?<![^\s(])\S", line)][-12:]
        found = (
            Completion(phrase, start - len(line), printable(phrase))
            for start in dict.fromkeys([0, *starts])
            for phrase in (self.names if start else self.openings)
            if phrase.casefold().startswith(line[start:].casefold()) and len(phrase) > len(line) - start
        )
        return islice(found, OFFERED)
