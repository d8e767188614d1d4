"""Text to parse trees, with syntax errors in words."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from .. import limits
from ..errors import suggest
from .diagnostics import RuleError, Span, error_at

Node = Tree[Token]

_INERT = r"""#[^\n]*|"(?:\\.|[^"\\\n])*"|“[^”\n]*”|(?<![\w'])'[^'\n]*'"""
_ITEM = re.compile(rf"{_INERT}|(?<![\w-])(rule|axiom|primitive|define)(?![\w-])", re.IGNORECASE)
_BRACKET = re.compile(rf"{_INERT}|([()])")
_WORDS = ["rule", "primitive", "define", "when", "say", "within", "assuming", "follow", "until", "and"]
_WORDS += ["union", "intersection", "subset", "superset"]
_SPELLING = str.maketrans({"Γ": "Gamma", "γ": "gamma", "ℓ": "l", "π": "pi", "′": "'", "∅": "empty"})
_EXPECTED = {
    "LABEL": "a name for the rule",
    "_COLON": "':'",
    "_SUM": "'sum'",
    "_FOLLOW": "'follow'",
    "NUMBER": "a number or a primitive such as V(s)",
    "TIMES": "an operator such as * or >=",
    "AMONG": "'in'",
    "STRING": "text in double quotes",
    "NAME": "a name",
    "_OPEN": "'('",
    "_CLOSE": "',' or ')'",
    "EQ": "'='",
    "RULE": "'rule NAME:', 'primitive' or 'define'",
}


@cache
def _parser() -> Lark:
    grammar = files("reasoner.grammar").joinpath("rules.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=["item", "statement", "formula"], propagate_positions=True)


def items(file: Span) -> Iterator[tuple[Span, str]]:
    """Each declaration of a file with its grammar symbol, apart so that one error hides no other."""
    starts = [match.start() for match in _ITEM.finditer(file.text) if match[1]]
    if starts:
        stretches, symbol = list(pairwise([0, *starts, len(file.text)])), "item"
    else:  # a plain list of formulas, one to a line
        stretches, symbol = [line.span() for line in re.finditer(".+", file.text)], "statement"
    for start, end in stretches:
        if re.sub(r"#.*|[\s\ufeff]", "", file.text[start:end]):
            yield file.inside(start, end), symbol


def parse(span: Span, symbol: str) -> Node:
    if len(re.sub(r"(?m)^\s*#.*", "", span.text)) > limits.RULE_CHARACTERS:
        raise error_at(span, f"This is over the limit of {limits.RULE_CHARACTERS:,} characters.")
    _check_brackets(span)
    try:
        tree = _parser().parse(span.text, start=symbol)
    except UnexpectedInput as error:
        raise _in_words(error, span) from None
    level = [tree]
    for _ in range(3 * limits.NESTING):  # a bracket takes up to three levels
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise error_at(span_of(level[0], span), f"This nests deeper than the limit of {limits.NESTING}.")
    return tree


def one_line(text: str) -> str:
    """Without comments and line breaks, but with what is in quotes untouched."""
    tokens = re.findall(rf"(?:(?!#)(?:{_INERT})|[^\s#])+|#[^\n]*", text)
    return " ".join(token for token in tokens if token[0] != "#")


def spelled(token: str) -> str:
    return str(token).translate(_SPELLING)


def span_of(node: Node | Token, within: Span) -> Span:
    place = node if isinstance(node, Token) else node.meta
    return within.inside(place.start_pos or 0, place.end_pos or 0)


def _check_brackets(span: Span) -> None:
    """The parser would blame an unclosed bracket on whatever comes after it."""
    opened: list[Span] = []
    for match in _BRACKET.finditer(span.text):
        here = span.inside(*match.span())
        if match[1] == "(":
            opened.append(here)
            if len(opened) > limits.NESTING:
                raise error_at(here, f"This nests deeper than the limit of {limits.NESTING}.")
        elif match[1] == ")":
            if not opened:
                raise error_at(here, "This ')' closes nothing.")
            opened.pop()
    if opened:
        raise error_at(opened[-1], "This '(' is never closed.")


def _in_words(error: UnexpectedInput, span: Span) -> RuleError:
    start = error.pos_in_stream or 0
    expected = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
    wanted = next((words for terminal, words in _EXPECTED.items() if terminal in expected), "nothing more")
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = error.token.end_pos or 0
        return error_at(span.inside(end, end + 1), f"This stops too soon: expected {wanted}.")
    rest = span.text[start:]
    if isinstance(error, UnexpectedCharacters) and rest[0] in "\"“'":
        return error_at(span.inside(start, start + 1), "This quote is not closed on its line.")
    found = re.findall(r"\w+|\S|$", rest[:40])[0]
    hint = "" if found.casefold() in _WORDS or len(found) < 3 else suggest(found, _WORDS)
    return error_at(span.inside(start, start + len(found)), f"Expected {wanted}, not {found!r}.{hint}")
