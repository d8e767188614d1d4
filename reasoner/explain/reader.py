"""From English to a Reading. A question is read only if all of its words fit, and fit in just one way."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from lark import Token

from .. import limits
from ..errors import InputError
from ..language.diagnostics import Span
from ..language.syntax import parse
from ..world.model import World
from ..world.names import Key
from .cues import cues_of, is_grammar, spelled_out, tree_of
from .lexicon import Lexicon, Name, Word, words_of
from .nearest import nearest
from .reading import Reading

NAMES = 3  # no question has more
SLOTS = {"rival": "versus", "rule": "formula", "eval": "formula"}  # the others are named as in the grammar
# The kinds whose meaning a cue would change, though the grammar's rules do not see it.
BARRED = {
    "PLACE": ("when", "critical", "rule", "eval"),
    "NEXT": ("chance", "steps", "value", "when"),
    "PAST": ("chance", "steps", "heading", "when"),
    "EVER": ("rule",),
    "REACH": ("when",),
    "RIDER": ("why", "why_not", "what_if", "choice", "value", "flip"),
}
Split = tuple[str | Name, ...]
_lexicon = lru_cache(maxsize=4)(Lexicon)


class Reader:
    """`find_state` gives a state's key, or an observation, from what was typed; or raises an InputError."""

    def __init__(self, world: World, find_state: Callable[[Key | None], Key]) -> None:
        self.world, self._find_state, self._lexicon = world, find_state, _lexicon(world)

    def read(self, text: str) -> Reading:
        if len(text) > limits.QUESTION_CHARACTERS:
            raise InputError(f"This question is over the limit of {limits.QUESTION_CHARACTERS:,} characters.")
        text = normalize("NFC", text)
        words = words_of(text)
        names = self._lexicon.names(text, words) if len(words) <= limits.QUESTION_WORDS else []
        faults: list[InputError] = []
        strangers = _strangers(text, words, names)
        for splits in (_splits(words, names), _around_formula(text), _splits(words, strangers)):
            if len(readings := self._readings(splits, faults)) == 1:
                return readings[0]
            if readings:
                raise self._refusal("That can be read in several ways. Ask one of these:", readings)
        cause = f" {faults[0]}" if faults else ""
        lead = f"I cannot read that question.{cause}\nThe nearest that I can read:"
        raise self._refusal(lead, self._nearest(words, names))

    def _readings(self, splits: Iterator[Split], faults: list[InputError]) -> list[Reading]:
        """Those that differ in meaning. The event "reaching the goal" is the same as reaching "the goal"."""
        found: dict[int, dict[object, Reading]] = {0: {}}
        with _noting(faults):
            for split in splits:
                with _noting(faults):
                    if reading := self._reading(split):
                        target = reading.target
                        arrivals = target is not None and self.world.events.arrivals(target).tobytes()
                        alike = found.setdefault(sum(isinstance(part, Name) for part in split), {})
                        alike.setdefault((replace(reading, target=None), arrivals), reading)
        return list(found[max(found)].values())  # a word that can be read as a name is one

    def _reading(self, split: Split) -> Reading | None:
        names = [part for part in split if isinstance(part, Name)]
        cues = cues_of(
            tuple(part if isinstance(part, str) else f"{part.kind}{names.index(part)}" for part in split)
        )
        if not cues or not (tree := tree_of(cues)):
            return None
        kind = tree.data.removeprefix("faint_")
        if any(kind in BARRED.get(cue.rstrip("0123456789"), ()) for cue in cues):
            return None
        filled = [("state", cue) for cue in cues if cue.startswith("PLACE")] + [
            (SLOTS.get(node.data, str(node.data)), child)
            for node in tree.iter_subtrees()
            for child in node.children
            if isinstance(child, Token) and child[-1].isdigit()
        ]
        if len(dict(filled)) < len(filled):
            return None
        slots: dict[str, Any] = {slot: self._find(slot, names[int(cue[-1])]) for slot, cue in filled}
        if "versus" in slots and slots["versus"] == slots.get("action"):
            return None
        return Reading(kind, **slots, in_world=kind == "rule" and "HERE" in cues)

    def _find(self, slot: str, name: Name) -> object:
        if name.kind == "STATE":
            key = self._find_state(name.key)
            return key if slot == "state" else self.world.states.find(key)
        finders = {"ACTION": self.world.actions.find, "EVENT": self.world.events.find}
        return finders[name.kind](name.key) if name.kind in finders else name.key

    def _nearest(self, words: list[Word], names: list[Name]) -> list[Reading]:
        said = [each for word in words[: limits.QUESTION_WORDS] for each in spelled_out(word.text)]
        found: dict[str, list[Any]] = {"action": [], "state": [], "target": []}
        for name in names[:20]:
            before = words[name.start - 1].text if name.start else ""
            slot = {"ACTION": "action", "STATE": "state", "EVENT": "target"}[name.kind]
            if not (isinstance(name.key, str) and name.key.isdigit()) or before == slot:
                with suppress(InputError):
                    found[slot].append(self._find(slot, name))
        return nearest(self.world, said, found)

    def _refusal(self, lead: str, readings: list[Reading]) -> InputError:
        return InputError("\n  ".join([lead, *(reading.worded(self.world) for reading in readings[:5])]))


@contextmanager
def _noting(faults: list[InputError]) -> Iterator[None]:
    try:
        yield
    except InputError as fault:
        faults.append(fault)


def _splits(words: list[Word], names: list[Name]) -> Iterator[Split]:
    """Each way to take every word as part of a name or as a word of the grammar, longer names first."""
    if len(words) > limits.QUESTION_WORDS:
        raise InputError(f"It is over the limit of {limits.QUESTION_WORDS} words.")
    after: dict[int, list[Split]] = {len(words): [()]}
    for at in reversed(range(len(words))):
        ways: list[Split] = [
            (name, *rest)
            for name in names
            if name.start == at
            for rest in after[name.end]
            if sum(isinstance(part, Name) for part in rest) < NAMES
        ]
        if is_grammar(words[at].text):
            ways += [(*spelled_out(words[at].text), *rest) for rest in after[at + 1]]
        if len(ways) > limits.QUESTION_SPLITS:
            raise InputError("Too many of its words could be names. Put the names in quotes.")
        after[at] = ways
    yield from after[0]


def _strangers(text: str, words: list[Word], names: list[Name]) -> list[Name]:
    """Unknown words taken for a name, so that looking it up can say what is wrong with it."""
    known = {at for name in names for at in range(name.start, name.end)}
    odd = [at for at, word in enumerate(words) if not is_grammar(word.text)]
    if not (unknown := [at for at in odd if at not in known]):
        return []
    start, end = unknown[0], unknown[-1] + 1
    while end in odd:
        end += 1
    while start - 1 in odd:
        start -= 1
    typed = text[words[start].start : words[end - 1].end]
    if typed.isdigit():  # a count, as in "at step 2"
        return []
    return [*names, *(Name(start, end, kind, typed) for kind in ("ACTION", "EVENT", "STATE"))]


def _around_formula(text: str) -> Iterator[Split]:
    """A formula is whatever lies between the words of the grammar at either end."""
    chunks = text.split()
    plain = [chunk.strip("?!.,:;").casefold().replace("’", "'") for chunk in chunks]
    inside = [at for at, word in enumerate(plain) if (word and not is_grammar(word)) or word in (">", "/")]
    if not inside or not re.search(r"\w\(|[<>=≥≤≈≠γ]|gamma", text):
        return
    start, end = inside[0], inside[-1] + 1
    start -= plain[:start][-2:] in (["not"], ["that", "not"])  # here "not" can only be the formula's own
    formula = re.sub(r"^([\"'`])(.*)\1$", r"\2", " ".join(chunks[start:end]).rstrip("?!.,:; "))
    top: Any = parse(Span("", formula, 0, len(formula)), "statement").children[0]
    while top.data == "group":
        top = top.children[0]
    kind = "CLAIM" if top.data in ("relation", "both", "either", "denial") else "FORMULA"
    before, behind = (
        [each for word in part for each in spelled_out(word)] for part in (plain[:start], plain[end:])
    )
    yield (*before, Name(start, end, kind, formula), *behind)
