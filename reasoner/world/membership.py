"""Conditions on features, such as "row <= 1 and passenger == 'aboard'". They are parsed, and never run."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import Any

import numpy as np
from lark import Lark, Token, UnexpectedInput, UnexpectedToken

from .. import limits
from ..errors import InputError, suggest
from .arrays import Mask
from .names import plain

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_SYMBOLS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"})


@cache
def _parser() -> Lark:
    grammar = files("reasoner.grammar").joinpath("conditions.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start="either")


class Conditions:
    """`features` has an array for each, and `place` gives the members of a set or a state by its name."""

    def __init__(self, features: Mapping[str, Any], place: Callable[[str], Mask], size: int) -> None:
        self.features, self.place, self.size = features, place, size
        self._names = {_spoken(name): name for name in features}

    def meeting(self, text: str) -> Mask:
        depths = accumulate((c in "([") - (c in ")]") for c in text)
        if len(text) > limits.RULE_CHARACTERS or max(depths, default=0) > limits.CONDITION_NESTING:
            raise InputError(
                f"The condition {text!r:.60} is too long, or nests too deeply. "
                f"The limits are {limits.RULE_CHARACTERS:,} characters and {limits.CONDITION_NESTING} levels."
            )
        try:
            tree = _parser().parse(text)
        except UnexpectedInput as error:
            ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
            fault = (
                "stops too soon" if ended else f"cannot be read from {text[error.pos_in_stream :]!r:.30} on"
            )
            raise InputError(
                f"The condition {text!r:.80} {fault}. One reads like: row <= 1 and lamp == 'lit'"
            ) from None
        return self._mask(tree)

    def having(self, feature: str, values: Sequence[Any]) -> Mask:
        """The states at which a feature has one of some values."""
        name = self._feature(feature)
        return np.isin(self.features[name], [self._checked(name, value) for value in values])

    def _mask(self, node: Any) -> Mask:
        parts = node.children
        if node.data in ("either", "both"):
            return np.asarray(
                (np.any if node.data == "either" else np.all)(list(map(self._mask, parts)), axis=0)
            )
        if node.data == "complement":
            return ~self._mask(parts[0])
        if node.data == "choice":
            found = self.having(_text(parts[0]), list(map(_literal, parts[2:])))
            return found if parts[1].lower() == "in" else ~found
        if node.data == "comparison":
            triples = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
            return np.asarray(np.all([self._compared(*triple) for triple in triples], axis=0))
        text = _text(parts[0])
        if self._is_feature(parts[0]):
            if not np.isin(self.features[self._feature(text)], [0, 1]).all():
                raise InputError(f"The feature {text!r} is not true or false, so compare it with a value.")
            return self.having(text, [True])
        if not isinstance(parts[0], Token) and text in ("everywhere", "nowhere"):
            return np.full(self.size, text == "everywhere")
        return self.place(text)

    def _compared(self, left: Any, relation: Token, right: Any) -> Any:
        sign = relation.translate(_SYMBOLS)
        named = next((side for side in (left, right) if self._is_feature(side)), None)
        # A feature whose name is more than words goes in quotes, on the left.
        named = named or (right if isinstance(left, Token) and left.type == "NUMBER" else left)
        name, other = self._feature(_text(named)), right if named is left else left
        own = self.features[name]
        if self._is_feature(other) and _text(other) not in own.tolist():
            value = self.features[self._feature(_text(other))]
            if _is_text(value) != _is_text(own):
                raise InputError(f"Of {name!r} and {_text(other)!r}, one is text and the other a number.")
        else:
            value = self._checked(name, _literal(other))
        if _is_text(own) and sign[0] in "<>":
            raise InputError(f"The feature {name!r} is text, so it takes == or != rather than {relation}.")
        return _COMPARE.get(sign, operator.eq)(*((own, value) if named is left else (value, own)))

    def _is_feature(self, node: Any) -> bool:
        return not isinstance(node, Token) and _spoken(_text(node)) in self._names

    def _feature(self, given: str) -> str:
        if name := given if given in self.features else self._names.get(_spoken(given)):
            return name
        known = (
            f" The features are: {', '.join(self.features)}." if self.features else " List it in [features]."
        )
        raise InputError(f"There is no feature called {given!r}.{suggest(given, self.features) or known}")

    def _checked(self, name: str, value: Any) -> Any:
        """A mistyped value would otherwise give an empty set in silence."""
        own = self.features[name]
        if not _is_text(own):
            if not isinstance(value, int | float | np.number | np.bool_):
                raise InputError(f"The feature {name!r} is a number, and {value!r} is not.")
            return value
        taken = np.unique(own).tolist()
        spellings = [str(value), f"{value:g}"] if isinstance(value, float) else [str(value)]
        if (found := next((text for text in spellings if text in taken), None)) is None:
            hint = suggest(str(value), taken) or f" Its values are: {', '.join(taken[:12])}."
            raise InputError(f"The feature {name!r} is never {value!r}.{hint}")
        return found


def _is_text(values: Any) -> bool:
    return values.dtype.kind not in "biuf"


def _spoken(name: str) -> str:
    return plain(name.replace("_", " "))


def _text(node: Any) -> str:
    if not isinstance(node, Token):
        return " ".join(node.children)
    if node.type == "NUMBER":
        return node.translate(_SYMBOLS)
    return re.sub(r"(?s)\\(.)", r"\1", node[1:-1]) if node[0] == '"' else node[1:-1]


def _literal(node: Any) -> Any:
    if isinstance(node, Token):
        return float(_text(node)) if node.type == "NUMBER" else _text(node)
    return {"true": True, "false": False}.get(_text(node).lower(), _text(node))
