"""Numbers, names and templates as words."""

from collections.abc import Mapping, Sequence
from itertools import count
from math import inf
from typing import Any

from ..language.nodes import Call
from ..language.rules import Kind, Slot, Template
from ..primitives.estimate import Estimate
from ..primitives.sampled import SampledSource
from ..primitives.source import Source
from ..reasoning.proof import Proof, Step
from .reading import numbered


def number(x: float | None) -> str:
    """Two decimals from 1 up, and three significant digits below."""
    if x is None:
        return "unknown"
    if abs(x) == inf:
        return "infinity" if x > 0 else "minus infinity"
    if abs(x) >= 1e9 or 0 < abs(x) < 0.9995:
        return f"{x:.3g}"
    return f"{round(x):d}" if abs(x - round(x)) <= 1e-9 * abs(x) else f"{x:.2f}"


def percent(p: float, digits: int = 0) -> str:
    """Never 0% or 100% unless it is so."""
    if p == 0 or abs(p - 1) <= 1e-9:
        return f"{p:.0%}"
    if p < 0.0095:
        return f"{100 * p:.{2 + digits}g}%"
    return next(text for more in count(digits) if float((text := f"{p:.{more}%}")[:-1]) < 100)


def listing(names: Sequence[str], word: str = "and") -> str:
    if len(names) > 6:
        names = [*names[:5], "others"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Words:
    """The words of one answer. A state is called whatever the proof calls it."""

    def __init__(self, source: Source, proof: Proof) -> None:
        self.source, self.world, self.proof = source, source.world, proof
        self.regional = isinstance(source, SampledSource)  # a state stands for many observations

    def steps(self, x: float, digits: int = 0) -> str:
        if x <= 1 + 1e-9:
            return "1 step"
        if self.world.deterministic:
            return f"{x:.0f} steps"
        text = next(t for more in count(digits + (x < 9.95)) if float(t := f"{x:.{more}f}") > 1)
        return f"about {text.removesuffix('.0')} steps"

    def estimate(self, estimate: Estimate) -> str:
        low, high = number(estimate.low), number(estimate.high)
        if estimate.value is None:
            return "undefined" if estimate.source == "exact" else f"anything from {low} to {high}"
        return number(estimate.value) if low == high else f"about {number(estimate.value)} ({low} to {high})"

    def action(self, action: int) -> str:
        """A name from a model file can be any word at all, so it is set in quotes."""
        actions = self.world.actions
        return f'"{actions.keys[action]}"' if self._is_label(actions, action) else actions.phrase(action)

    def numbered(self, action: int) -> str:
        return numbered(self.world, action)

    def wavers(self, state: int, action: int) -> bool:
        """Whether the agent sometimes does something else in this very state."""
        return bool(self.source.model.policy[self.world.pair(state, action)] < 1) and not self.regional

    def state(self, state: int) -> str:
        states, copied = self.world.states, int(self.world.original[state])
        if copied != state and state not in states.given:
            return self.proof.names.setdefault(state, f"the episode's end ({states.phrase(copied)})")
        plain = f'"{states.keys[state]}"' if self._is_label(states, state) else states.phrase(state)
        return self.proof.names.setdefault(state, plain)

    def thing(self, value: Any, kind: Kind) -> str:
        if isinstance(value, tuple):
            return listing(value)
        if isinstance(value, str):
            return value
        if kind == "action":
            return self.action(value)
        question = self.proof.question
        return "this state" if question and value == question.state else self.state(value)

    def fill(
        self,
        template: Template,
        binding: Mapping[str, Any],
        kinds: Mapping[str, Kind],
        figures: Mapping[str, float | None],
    ) -> str:
        def said(part: str | Slot) -> str:
            if isinstance(part, str):
                return part
            if part.formula is None:
                return self.thing(binding[part.text], kinds[part.text])
            value, unit = figures[part.text], self._unit(part)
            if value is None or unit == "worth":
                return number(value)
            return percent(value) if unit == "chance" else self.steps(value)

        return "".join(map(said, template.parts))

    def caption(self, step: Step) -> str:
        rule = self.source.book.rules[step.rule]
        return self.fill(step.template, step.binding, rule.variables, step.figures) if step.template else ""

    def _unit(self, slot: Slot) -> str:
        if type(slot.formula) is not Call:
            return "worth"
        primitive = self.source.book.signature(slot.formula).primitive
        return primitive.unit if primitive else "worth"

    @staticmethod
    def _is_label(names: Any, index: int) -> bool:
        return index not in names.given and names.name(index) == names.keys[index]
