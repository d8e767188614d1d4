"""Formulas, typeset as MathML and as LaTeX. Whatever a user named is set as text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from ...files import printable
from ..tree import Branch, Derivation, Equation
from .layers import wrapped

if TYPE_CHECKING:
    from ..answer import Answer

SIGNS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠", "~=": "≈", "*": "·", "-": "−"}
LETTERS = {"Gamma": "Γ", "gamma": "γ", "l": "ℓ"}
KEYWORDS = {"when", "and", "or", "not", "for", "in", "within", "assuming", "event"}
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|\d+\.?\d*|\w+['′]*\(?|[<>=!~]=|\)?\^-?\d+|\S""")
COMMANDS = {"≥": r"\ge", "≤": r"\le", "≠": r"\ne", "≈": r"\approx", "Γ": r"\Gamma"}
# TeX and MathJax disagree on escapes inside \text, so these are set outside it, where both agree.
SPECIAL = {c: "\\" + c for c in "#$%&_{}"} | {c: f"{{{c}}}" for c in "<>|[]"}
SPECIAL |= {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "…": r"{\ldots}"}


@lru_cache(maxsize=4096)
def mathml(formula: Equation | str) -> Markup:
    """In pieces, since a browser breaks no line inside <math>. Text is read as the rule language."""
    pieces = _equation(formula) if isinstance(formula, Equation) else _formula(formula)
    return Markup("<wbr>".join(f"<math>{piece}</math>" for piece in pieces))


def _equation(equation: Equation) -> Iterator[str]:
    piece = _function(equation.claim.name)
    for position, argument in enumerate(equation.arguments):
        piece += "<mo>,</mo>" * bool(position)
        if len(argument) > 12:
            yield piece
            piece = ""
        piece += _tag("mi" if argument == "x" else "mtext", argument)
    yield piece + _operator(")")
    yield _operator(equation.relation) + _tag("mtext", re.sub(r"(?<![\w])-(?=\d)", "−", equation.value))


def _formula(text: str) -> Iterator[str]:
    piece, depth = "", 0
    for token in TOKEN.findall(text):
        if token in KEYWORDS or (token in (*SIGNS, "+", "<", ">") and depth < 2 and piece.endswith(")</mo>")):
            yield piece
            piece = ""
        depth += token.endswith("(") - token.startswith(")")
        base, _, exponent = token.partition("^")
        if token[0] == '"':
            piece += _tag("mtext", token)
        elif token in KEYWORDS:
            piece += f'<mspace width=".4em"/>{_tag("mtext", token)}<mspace width=".4em"/>'
        elif exponent:
            piece += f"<msup>{_operator(base) if base else '<mrow/>'}{_tag('mn', exponent)}</msup>"
        elif token[1:].endswith("("):
            piece += _function(token[:-1])
        elif token[0].isalnum() or token[0] == "_":
            piece += _tag("mn" if token[0].isdigit() else "mi", LETTERS.get(token, token))
        else:
            piece += _operator(token, prefix=piece.endswith("</mo>") and not piece.endswith(")</mo>"))
    yield piece


def _function(name: str) -> str:
    base = name.removesuffix("_pi")
    symbol = _tag("mi", LETTERS.get(base, base), ' mathvariant="normal"' * (len(base) > 1))
    return (symbol if base == name else f"<msup>{symbol}<mi>π</mi></msup>") + _operator("(")


def _operator(sign: str, prefix: bool = False) -> str:
    form = ' stretchy="false"' if sign in "()" else f' form="{"prefix" if prefix else "infix"}"'
    return _tag("mo", SIGNS.get(sign, sign), form)


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(printable(text))}</{name}>"


def derivation_latex(answer: "Answer") -> str:
    derivation = Derivation(answer.words)

    def rows(branch: Branch, depth: int) -> Iterator[str]:
        indent, rule = r"\quad " * depth, branch.step and f"by {branch.step.rule}{branch.remark}"
        told = _latex(branch.formula) if isinstance(branch.formula, Equation) else _text(branch.formula)
        remarks = [*map(_latex, branch.factors), *filter(None, [_text(rule or "")])]
        yield indent + r" \qquad ".join([told, *remarks])
        yield from (rf"{indent}\quad {_text(line)}" for line in wrapped(branch.caption, 80, 10))
        for child in branch.children:
            yield from rows(child, depth + 1)

    lines = [_text(line) for line in wrapped(answer.text, 90, 100)]
    lines += [row for root in answer.roots for branch in derivation.branches(root) for row in rows(branch, 0)]
    return "\\begin{align*}\n" + " \\\\\n".join(f"& {line}" for line in lines) + "\n\\end{align*}"


def _latex(equation: Equation) -> str:
    name, sign = equation.claim.name, SIGNS.get(equation.relation, equation.relation)
    base = name.removesuffix("_pi")
    symbol = COMMANDS["Γ"] if base == "Gamma" else base if base in ("Q", "V", "I", "r") else _text(base)
    arguments = ", ".join("x" if argument == "x" else _text(argument) for argument in equation.arguments)
    value = equation.value if re.fullmatch(r"-?[\d.]+", equation.value) else _text(equation.value)
    twin = r"^{\pi}" * (base != name)
    return f"{symbol}{twin}({arguments}) {COMMANDS.get(sign, sign)} {value}"


def _text(text: str) -> str:
    runs = groupby(" ".join(printable(text).splitlines()), key=SPECIAL.__contains__)
    return "".join(
        "".join(map(SPECIAL.__getitem__, run)) if special else rf"\text{{{''.join(run)}}}"
        for special, run in runs
    )
