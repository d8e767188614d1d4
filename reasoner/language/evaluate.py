"""Formulas evaluated over NumPy arrays, or over whatever else a subclass supplies."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from .nodes import GAMMA, Call, Combined, Formula, Near, Total

Binding = Mapping[str, Any]
_NO_SETS = "This evaluator knows no sets. Skip each rule for which book.sets_in(rule) holds."

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}


class Evaluator(ABC):
    gamma: Any
    events: Sequence[Any] = ()  # that partition the reward
    states: Sequence[Any] = ()

    @abstractmethod
    def call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        """The value of a primitive."""

    def combine(self, operation: str, parts: list[Any]) -> Any:
        """The union, intersection, complement or entering of some sets."""
        raise NotImplementedError(_NO_SETS)

    def members(self, states: Any) -> Sequence[Any]:
        raise NotImplementedError(_NO_SETS)

    def argument(self, variable: str, binding: Binding) -> Any:
        if type(variable) is Combined:
            return self.combine(variable.operation, [self.argument(part, binding) for part in variable.parts])
        return binding[variable]

    def arguments(self, call: Call, binding: Binding) -> tuple[Any, ...]:
        if call.is_plain:
            return tuple(map(binding.__getitem__, call.variables))
        return tuple(self.argument(variable, binding) for variable in call.variables)

    def value_of(self, formula: Formula, binding: Binding) -> Any:
        kind = type(formula)
        if kind is Call:
            return self.call(formula.name, self.arguments(formula, binding))
        if kind in _FOLDS:
            fold, (first, *others) = getattr(self, _FOLDS[kind]), formula.args
            result = self.value_of(first, binding)
            for part in others:
                if result is False and kind is sp.And:  # what is left could take solving
                    break
                result = fold(result, self.value_of(part, binding))
            return result
        if formula.is_Rational:
            return self.number(formula)
        if kind is Total:
            return self.total(formula, binding)
        if formula is GAMMA:
            return self.gamma
        if kind is sp.Pow:
            return self.power(self(formula.base, binding), int(formula.exp))
        parts = [self(part, binding) for part in formula.args]
        if kind is sp.Abs:
            return self.magnitude(parts[0])
        if kind is Near:
            return self.compare("<=", self.magnitude(self.add(parts[0], self.minus(parts[1]))), parts[2])
        return self.compare(formula.rel_op, *parts) if parts else self.truth(bool(formula))

    __call__ = value_of  # calling an object is slower than calling a method, so the hot paths use the name

    def total(self, total: Total, binding: Binding) -> Any:
        return self.folded(total, [self.value_of(total.body, inner) for inner in self.summed(total, binding)])

    def folded(self, total: Total, summands: list[Any]) -> Any:
        if total.fold == "sum":
            return reduce(self.add, summands, self.number(sp.S.Zero))
        if not summands:  # the least of nothing has no value, as 1 / 0 has none
            return self.power(self.number(sp.S.Zero), -1)
        return reduce(self.least if total.fold == "min" else self.greatest, summands)

    def summed(self, total: Total, binding: Binding) -> Iterator[Binding]:
        """The binding of each term of a sum."""
        items = {"events": self.events, "states": self.states}.get(total.domain)
        if type(total.domain) is Combined:
            items = self.members(self.argument(total.domain, binding))
        elif items is None:
            items = [event for event in self.events if (event in binding[total.domain]) != total.outside]
        return ({**binding, total.variable: item} for item in items)

    def number(self, rational: Formula) -> Any:
        return rational.p / rational.q

    def truth(self, value: bool) -> Any:
        return value

    def add(self, x: Any, y: Any) -> Any:
        return x + y

    def multiply(self, x: Any, y: Any) -> Any:
        return x * y

    def power(self, x: Any, exponent: int) -> Any:
        return x**exponent

    def least(self, x: Any, y: Any) -> Any:
        return np.minimum(x, y)

    def greatest(self, x: Any, y: Any) -> Any:
        return np.maximum(x, y)

    def magnitude(self, x: Any) -> Any:
        return self.greatest(x, self.minus(x))

    def minus(self, x: Any) -> Any:
        return self.multiply(self.number(sp.S.NegativeOne), x)

    def compare(self, relation: str, x: Any, y: Any) -> Any:
        return COMPARE[relation](x, y)

    def both(self, x: Any, y: Any) -> Any:
        return x & y

    def either(self, x: Any, y: Any) -> Any:
        return x | y


_FOLDS = {
    sp.Add: "add",
    sp.Mul: "multiply",
    sp.Min: "least",
    sp.Max: "greatest",
    sp.And: "both",
    sp.Or: "either",
}
