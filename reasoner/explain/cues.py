"""The grammar of questions at work: from words to cues, and from cues to a tree."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import Any

from lark import Lark, Token, UnexpectedInput
from lark.lexer import Lexer

LONGEST = 8  # words in a cue
MOST = 24  # cues in a question
_SHORT = [
    (r"^won'?t$", "will not"),
    (r"^(can'?t|cannot)$", "can not"),
    (r"^ain'?t$", "is not"),
    (r"^(do|does|did|is|are|was|were|would|should|could|has|have|had)n'?t$", r"\1 not"),
    (r"^(what|where|how|why|when|that|there)'?s$|^(it|he|she)'s$", r"\1\2 is"),
    (r"^(you|what|where|why|how)'?re$|^(we|they)'re$|^(i)'?m$", r"\1\2\3 are"),
    (r"^(why|how)'?d$", r"\1 did"),
    (r"^(you|what|where)'?d$|^(i|it|we|that)'d$", r"\1\2 would"),
    (r"'ll$|(?<=^what)ll$|(?<=^you)ll$", " will"),
    (r"'ve$|(?<=ould)(ve|a)$", " have"),
    (r"^let'?s$", "let us"),
    (r"^wh?at?cha$", "what are you"),
    (r"^(wat|wut|wht)$", "what"),
    (r"^(wats|wuts)$", "what is"),
    (r"^(y|wh+y+)$", "why"),
    (r"^r$", "are"),
    (r"^(ur|yer|(agent|taxi|robot|model)'s)$", "your"),
    (r"\b(u|ya|yu|we|he|she|they|agent|taxi|cab|car|driver|robot|bot|model|player|system|ai)\b", "you"),
    (r"^(pl[sz]|thx)$", "please"),
    (r"^(gonna|gunna)$", "going to"),
    (r"^wanna$", "want to"),
    (r"^gotta$", "have to"),
    (r"^tryna$", "trying to"),
    (r"^(go|do|head|think|look)in$", r"\1ing"),
    (r"^rn$", "now"),
    (r"^wyd$", "what are you doing"),
    (r"^(d'?you|d'?ya)$", "do you"),
    (r"^did(ja|ya)$", "did you"),
    (r"^dunno$", "do not know"),
    (r"^(cuz|coz|bc)$", "because"),
    (r"^(rly|srsly)$", "really"),
    (r"^w(en|er|ich)$", r"wh\1"),
    (r"^wher$", "where"),
    (r"^(w|sh|c)ud$", r"\1ould"),
    (r"^(state|position|situation)'s$", r"\1"),
    (r"^(a|bo)b?o?ut$|^abt$", "about"),
    (r"^prob$", "probability"),
    (r"^100%$", "totally"),
    (r"(?<=[a-z]{2})-(?=[a-z]{2})", " "),
    (r"'|^-$", ""),
    (r"\b(is|are|am|was|were|been|being)\b", "be"),
    (r"\bwould\b", "will"),
    (r"\bdoes\b", "do"),
]
IRREGULAR = {
    **{"went": "go", "gone": "go", "goes": "go", "going": "go", "did": "do", "done": "do", "doing": "do"},
    **{"took": "take", "taken": "take", "chose": "choose", "chosen": "choose", "made": "make", "led": "lead"},
    **{"drove": "drive", "driven": "drive", "has": "have", "had": "have", "got": "get", "kept": "keep"},
    **{"fell": "fall", "fallen": "fall", "held": "hold", "ran": "run", "thought": "think", "said": "say"},
}
ARTICLES = ("a", "an", "the")


class _Cues(Lexer):
    """Lark's own lexers take the first terminal that fits, so `cues_of` finds the longest beforehand."""

    def __init__(self, _: object) -> None: ...

    def lex(self, cues: Any) -> Iterator[Token]:  # type: ignore[override]
        return (Token(cue.rstrip("0123456789"), cue) for cue in str(cues).split())


@cache
def _parser() -> Lark:
    grammar = files("reasoner.grammar").joinpath("questions.lark").read_text(encoding="utf-8")
    return Lark(grammar, start=["question", "faint", "weak", "unseen", "refused"], lexer=_Cues)


@cache
def _phrases() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{each.name}>{each.pattern.value})" for each in _parser().terminals))


@cache
def _vocabulary() -> frozenset[str]:
    return frozenset([*re.findall(r"\b[a-z]+\b|[%>/]", _phrases().pattern), *ARTICLES]) - {"d"}


@cache
def _listed(rule: str) -> frozenset[str]:
    return frozenset(each.expansion[0].name for each in _parser().rules if each.origin.name == rule)


@lru_cache(maxsize=4096)
def spelled_out(word: str) -> tuple[str, ...]:
    """A contraction, or slang, as the words that the grammar has for it."""
    for pattern, full in _SHORT:
        word = re.sub(pattern, full, word)
    return tuple(word.split())


@lru_cache(maxsize=4096)
def _base(word: str) -> str:
    """The word of the grammar that this one is a form of."""
    stem = re.sub(r"(?<=..)(ing|ed|es|s)$", "", re.sub(r"ie[sd]$", "ys", word))
    forms = [stem + "e", stem, re.sub(r"(.)\1$", r"\1", stem)] * (stem != word)
    closed = ("the", "not", "no", "be", "or", "if", "on")  # "thing" is no form of "the"
    return IRREGULAR.get(word) or next((f for f in forms if f in _vocabulary() and f not in closed), word)


def is_grammar(word: str) -> bool:
    return all(each in _vocabulary() or _base(each) in _vocabulary() for each in spelled_out(word))


def is_cue(word: str) -> bool:
    """It means something to the grammar on its own, and not only within a phrase."""
    return cues_of(spelled_out(word)) is not None


@lru_cache(maxsize=16_384)
def _cue(words: tuple[str, ...]) -> str | None:
    """The terminal's name, followed by the number of any name within."""
    found = _phrases().fullmatch(" ".join(words)) or _phrases().fullmatch(" ".join(map(_base, words)))
    return found and f"{found.lastgroup}{re.sub(r'[^0-9]', '', found[0])}"


@lru_cache(maxsize=4096)
def cues_of(words: tuple[str, ...]) -> tuple[str, ...] | None:
    """The longest phrases, from the left, that leave no word over. None if there are none."""
    if not (words := tuple(word for word in words if word not in ARTICLES)):
        return ()
    for size in range(min(LONGEST, len(words)), 0, -1):
        if (cue := _cue(words[:size])) and (rest := cues_of(words[size:])) is not None:
            return (cue, *rest)
    return None


def tree_of(cues: Sequence[str]) -> Any:
    """The node for the kind of question, or None."""
    for start, skipped in [("question", _listed("unseen") | _listed("weak")), ("faint", _listed("unseen"))]:
        seen = [cue for cue in cues if cue.rstrip("0123456789") not in skipped]
        seen = [each for cue, run in groupby(seen) for each in (run if cue in ("NOT", "AVOID") else [cue])]
        if len(seen) <= MOST and (tree := _parsed(" ".join(seen), start)):
            return next(child for child in tree.children if not isinstance(child, Token))
    return None


@lru_cache(maxsize=1024)
def _parsed(cues: str, start: str) -> Any:
    with suppress(UnexpectedInput):
        return _parser().parse(cues, start)
    return None
