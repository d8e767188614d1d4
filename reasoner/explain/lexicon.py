"""The words of a question, and the stretches of them that are names in a world."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from ..world.events import END
from ..world.model import World
from ..world.names import Key, plain
from .cues import ARTICLES, IRREGULAR, is_cue
from .reading import numbered

INDEXED = 5_000  # states. In a larger world, one with no name in the vocabulary must be spelled exactly.
_NUMBER = r"[-+]?\.?\d[\d.]*(?:e[-+]?\d+)?|true|false"
_OBSERVATION = rf"[(\[]\s*(?:{_NUMBER})(?:[\s,]+(?:{_NUMBER}))+[\s,]*[)\]]"
_WORD = re.compile(
    rf"(?i){_OBSERVATION}|\d+%|(?<!\w)-?\d+(?:\.\d+)?\b|[^\W_]+(?:['’][^\W_]+)*|!(?=\w)|[^\s?!.,;:()_…—–-]"
)
_QUOTED = re.compile(r""""(?:\\.|[^"\\])+"|“[^”]+”|'.+'|‘.+’|`[^`]+`""")
# In these, "right" is no direction, and a number is neither a state nor an action.
_IDIOM = re.compile(
    r"(?i)\b(?:(?:go|going|went|move|moving|moved|turn|head|why|not|than|of|over)\s+right"
    r"|(right\s+(?:now|here|away))|(?:that|this|it|is|was|s)\s+the\s+(right)"
    r"|(\d+)\s*(?:more\s+)?(?:steps?|moves?|turns?|times)\b|(?:at|on|in|after)\s+(?:step|move|turn)\s+(\d+))"
)
# Words that may stand around a deed or within it, as in "pick your passenger up".
_PEOPLE = re.compile(
    r"(passenger|customer|rider|person|guy|fare|client)s?|people|man|woman|lady|(some|any)(one|body)"
)
_PRONOUN = re.compile(r"them|him|her|it|em|me")
_JOINING = re.compile(r"your|ur|my|our|its|this|that|of|is|be|being|was|get|gets|getting|got|will")
_NEGATIONS = {"no", "not", "never", "without", "non"}
_ALSO_CALLED = {
    "pickup": ("collect", "grab", "load", "take on board", "let in"),
    "dropoff": ("drop", "let out", "let off", "unload", "set down"),
    **{  # never a bare "up", which could be the end of "pick up"
        bearing: tuple(f"{verb} {way}" for verb in ("go", "move", "turn", "head", "drive"))
        for bearing, way in [("north", "up"), ("south", "down"), ("east", "right"), ("west", "left")]
    },
}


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


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    endings = (
        r"(?<=[a-z]{3})(ing|ed|es|e|s|(?<=er)(y|ies)|wards?|bound|(?<=al)ly)$|(?<=^up)wards?$|(?<=^in)to$"
    )
    stem = re.sub(endings, "", IRREGULAR.get(word, word))
    return re.sub(r"([a-z])\1$", r"\1", stem) if stem.isalpha() else f" {stem} "


def _stems(words: Sequence[str]) -> list[str]:
    return [_stem(word) for word in (*(word for word in words[:-1] if word not in ARTICLES), *words[-1:])]


def _gist(words: Sequence[str]) -> str:
    """What "falling into a hole" shares with "fall in the hole", and "pickup" with "picked up"."""
    return "".join(_stems(words))


def _is_part(part: list[str], whole: list[str]) -> bool:
    """Some of a name's words, in order, from its first; or the noun that ends "driving into a wall"."""
    if _NEGATIONS.intersection(whole) - set(part):
        return False
    left = {"".join(part).removeprefix(whole[0])} - {"".join(part)}
    for stem in whole[1:]:
        left |= {rest.removeprefix(stem) for rest in left}
    return "" in left or (len(whole) == 3 and whole[1] in ("in", "of") and part == whole[2:])


class Lexicon:
    def __init__(self, world: World) -> None:
        self._known: dict[str, list[tuple[str, str, Key | None]]] = {}
        self._events = {name: _stems([word.text for word in words_of(name)]) for name in world.events.masks}
        states, actions = world.states, world.actions
        for a, key in enumerate(actions.keys):
            self._add("ACTION", key, actions.name(a), key, numbered(world, a))
        for a, key in enumerate(actions.keys):
            others = _ALSO_CALLED.get(re.sub(r"[\W_]", "", actions.name(a) or "").casefold(), ())
            self._add("ACTION", key, *(other for other in others if _gist(other.split()) not in self._known))
        self._east = [key for a, key in enumerate(actions.keys) if plain(actions.phrase(a)) == "east"]
        for s in range(len(states)) if len(states) <= INDEXED else states.given:
            self._add("STATE", states.keys[s], states.name(s), states.keys[s])
        for name in (*world.events.sets, *world.events.masks):
            self._add("EVENT", name, name)
        if "finish" not in self._known:
            self._add("EVENT", END, "finish", "the episode ends", "the episode finishes")
        if not any(kind == "STATE" for kind, _, _ in self._known.get("start", ())):
            self._add("STATE", None, "the start", "the beginning", "the initial state", "the starting state")

    def names(self, text: str, words: list[Word]) -> list[Name]:
        """Every stretch that could be a name, unless a longer one takes it in. The grammar decides which are."""
        idioms = {found.start(found.lastindex) for found in _IDIOM.finditer(text) if found.lastindex}
        found = [
            name
            for name in dict.fromkeys(self._stretches(text, words))
            if words[name.start].start not in idioms and not self._is_idiom(name, words)
        ]
        return [name for name in found if not any(self._takes_in(other, name, words) for other in found)]

    def _is_idiom(self, name: Name, words: list[Word]) -> bool:
        """To "go right now" is not to go east."""
        ending = " ".join(word.text for word in words[name.end - 1 : name.end + 1])
        return name.key in self._east and ending in ("right now", "right here", "right away")

    def _takes_in(self, outer: Name, inner: Name, words: list[Word]) -> bool:
        """As "falling off the cliff" does "the cliff", and "pick up the passenger" does "pick up"."""
        if outer[:2] == inner[:2] or not outer.start <= inner.start < inner.end <= outer.end:
            return False
        around = words[outer.start : inner.start] + words[inner.end : outer.end]
        event = outer.kind == "EVENT" and outer.key in self._events
        return outer[2:] == inner[2:] or (event and any(word.text not in ARTICLES for word in around))

    def _stretches(self, text: str, words: list[Word]) -> Iterator[Name]:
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
        known = self._known.get(_gist(words)) or self._paraphrased(words)
        for kind in dict.fromkeys(kind for kind, _, _ in known):
            alike = [(name, key) for each, name, key in known if each == kind]
            same = [key for name, key in alike if name == typed]
            same = same or [key for name, key in alike if plain(name) == plain(typed)]
            if not same and (len(words) > 1 or not is_cue(words[0]) or words[0].endswith(("ing", "ed"))):
                same = [key for _, key in alike]
            yield from ((kind, key) for key in dict.fromkeys(same))

    def _paraphrased(self, words: list[str]) -> list[tuple[str, str, Key | None]]:
        """A deed with its object, as in "dropping them off", or a part of just one event's name."""
        first, last = words[0], words[-1]
        if (
            _PRONOUN.fullmatch(first)
            or _JOINING.fullmatch(first)
            or _JOINING.fullmatch(last)
            or last in ARTICLES
        ):
            return []
        bare = [
            word
            for word in words
            if word not in ARTICLES
            and not any(each.fullmatch(word) for each in (_PEOPLE, _PRONOUN, _JOINING))
        ]
        if deeds := [each for each in self._known.get(_gist(bare), []) if bare and each[0] != "STATE"]:
            return deeds
        if all(map(is_cue, bare)) or (is_cue(words[-1]) and words[-1] not in ("off", "up")):
            return []
        stems = _stems(
            [words[-1], *words[:-1]] if words[-1].endswith("ally") else words
        )  # "pick up illegally"
        events = [name for name, whole in self._events.items() if whole and _is_part(stems, whole)]
        return [("EVENT", name, name) for name in events if len(events) == 1]

    def _add(self, kind: str, key: Key | None, *spellings: Key | None) -> None:
        for name in dict.fromkeys(normalize("NFC", name) for name in spellings if isinstance(name, str)):
            gist = _gist([word.text for word in words_of(name)])
            self._known.setdefault(gist, []).append((kind, name, key))
