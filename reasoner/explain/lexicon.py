"""The words of a question, and the stretches of them that are names in a world."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from ..world.model import World
from ..world.names import Key
from .reading import numbered

INDEXED = 5_000  # states. In a larger world, one with no name in the vocabulary must be spelled exactly.
_NUMBER = r"[-+]?\.?\d[\d.]*(?:e[-+]?\d+)?|true|false"
_OBSERVATION = rf"[(\[]\s*(?:{_NUMBER})(?:[\s,]+(?:{_NUMBER}))+[\s,]*[)\]]"
_WORD = re.compile(
    rf"(?i){_OBSERVATION}|(?<!\w)-?\d+(?:\.\d+)?\b|[^\W_]+(?:['’][^\W_]+)*|!(?=\w)|[^\s?!.,;:()_…—–-]"
)
_QUOTED = re.compile(r""""(?:\\.|[^"\\])+"|“[^”]+”|'.+'|‘.+’|`[^`]+`""")
_SHORT = [
    (r"^won'?t$", "will not"),
    (r"^(do|does|did|is|are|was|were|would|should|has|have|had)n'?t$", r"\1 not"),
    (r"^(what|where|how|why|when|that|there)'?s$|^(it)'s$", r"\1\2 is"),
    (r"^(you|what|where|why)'?re$", r"\1 are"),
    (r"^(you|what|why|where|how)'?d$|^(i|it|we)'d$", r"\1\2 would"),
    (r"'ll$", " will"),
    (r"'ve$", " have"),
    (r"^let'?s$", "let us"),
    (r"^u$", "you"),
    (r"^r$", "are"),
    (r"^ur$", "your"),
    (r"^pl[sz]$", "please"),
    (r"^gonna$", "going to"),
    (r"'", ""),
]


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Name(NamedTuple):
    """Words from `start` up to `end` that may stand for something, and the key to look it up by."""

    start: int
    end: int
    kind: str  # a terminal of the grammar
    key: Key | None  # None for wherever episodes start


def words_of(text: str) -> list[Word]:
    return [Word(found[0].casefold().replace("’", "'"), *found.span()) for found in _WORD.finditer(text)]


def spelled_out(word: str) -> list[str]:
    """A contraction as the words that it stands for."""
    for pattern, full in _SHORT:
        word = re.sub(pattern, full, word)
    return word.split()


def _gist(words: Sequence[str]) -> str:
    """What "falling into a hole" shares with "fall in the hole", and "pickup" with "picked up"."""
    kept = [word for word in words[:-1] if word not in ("a", "an", "the")] + list(words[-1:])
    stems = (
        re.sub(r"(?<=[a-z]{3})(ing|ed|es|e|s)$|(?<=^go)(ing|es)$|(?<=^in)to$", "", word) for word in kept
    )
    return "".join(re.sub(r"([a-z])\1$", r"\1", stem) if stem.isalpha() else f" {stem} " for stem in stems)


class Lexicon:
    def __init__(self, world: World, keywords: frozenset[str]) -> None:
        self._keywords = keywords
        self._known: dict[str, list[tuple[str, str, Key | None]]] = {}
        states, actions = world.states, world.actions
        for a, key in enumerate(actions.keys):
            self._add("ACTION", key, actions.name(a), key, numbered(world, a))
        for s in range(len(states)) if len(states) <= INDEXED else states.given:
            self._add("STATE", states.keys[s], states.name(s), states.keys[s])
        for name in (*world.events.sets, *world.events.masks):
            self._add("EVENT", name, name)
        if not any(kind == "STATE" for kind, _, _ in self._known.get("start", ())):
            self._add("STATE", None, "the start", "the beginning", "the initial state", "the starting state")

    def names(self, text: str, words: list[Word]) -> Iterator[Name]:
        """Every stretch that could be a name. The grammar decides which of them are."""
        for start, first in enumerate(words):
            if re.fullmatch(rf"-?\d+|{_OBSERVATION}", first.text):
                yield from (Name(start, start + 1, kind, first.text) for kind in ("ACTION", "STATE"))
            for end in range(len(words), start, -1):
                typed = text[first.start : words[end - 1].end]
                if _QUOTED.fullmatch(typed):
                    inner = re.sub(r'\\(["\\])', r"\1", typed[1:-1])
                    yield from (Name(start, end, kind, inner) for kind in ("ACTION", "STATE", "EVENT"))
                for kind, key in self._matches(typed, [word.text for word in words[start:end]]):
                    yield Name(start, end, kind, key)

    def _matches(self, typed: str, words: list[str]) -> Iterator[tuple[str, Key | None]]:
        """The closest spellings of each kind. A word of the grammar is never bent: "not" is no "note"."""
        known = self._known.get(_gist(words), [])
        for kind in dict.fromkeys(kind for kind, _, _ in known):
            alike = [(name, key) for each, name, key in known if each == kind]
            same = [key for name, key in alike if name == typed]
            same = same or [key for name, key in alike if name.casefold() == typed.casefold()]
            if not same and typed.casefold() not in self._keywords:
                same = [key for _, key in alike]
            yield from ((kind, key) for key in dict.fromkeys(same))

    def _add(self, kind: str, key: Key | None, *spellings: Key | None) -> None:
        for name in dict.fromkeys(normalize("NFC", name) for name in spellings if isinstance(name, str)):
            gist = _gist([word.text for word in words_of(name)])
            self._known.setdefault(gist, []).append((kind, name, key))
