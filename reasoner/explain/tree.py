"""The derivation, as a tree."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..language.rules import Kind
from ..primitives.intervals import Term
from ..reasoning.proof import Step
from .words import Words, number


class Equation(NamedTuple):
    """A claim and its value, with each argument as it could be typed into `eval`."""

    claim: Term
    arguments: tuple[str, ...]
    relation: str
    value: str

    def __str__(self) -> str:
        return f"{self.claim.name}({', '.join(self.arguments)}) {self.relation} {self.value}"


@dataclass
class Branch:
    formula: Equation | str
    remark: str = ""
    caption: str = ""
    children: list["Branch"] = field(default_factory=list)
    step: Step | None = None
    factors: list[Equation] = field(default_factory=list)  # of one event's part in a sum

    def lines(self, first: str = "", rest: str = "") -> Iterator[str]:
        remark = f"[{self.step.rule}{self.remark}]" if self.step else self.remark
        yield f"{first}{self.formula}   {remark}{', '.join(map(str, self.factors))}".rstrip()
        if self.caption:
            yield f"{rest}{'│' if self.children else ' '}   {self.caption}"
        for child in self.children:
            last = child is self.children[-1]
            yield from child.lines(rest + ("└── " if last else "├── "), rest + ("    " if last else "│   "))


class Derivation:
    def __init__(self, words: Words) -> None:
        self.words, self.proof, self.book = words, words.proof, words.source.book
        self._expanded: set[Term] = set()

    def text(self, roots: list[Term]) -> str:
        return "\n\n".join("\n".join(branch.lines()) for root in roots for branch in self.branches(root))

    def branches(self, term: Term) -> list[Branch]:
        """One for each step that supports a claim, or a leaf."""
        steps = self.proof.steps_for(term)
        if steps and term not in self._expanded:
            self._expanded.add(term)
            return [self._step(step) for step in steps]
        signature = self.book.signatures[term.name, len(term.arguments)]
        binding = dict(zip(signature.parameters, term.arguments, strict=True))
        kinds = dict(zip(signature.parameters, signature.kinds, strict=True))
        gloss = self.words.fill(signature.gloss, binding, kinds, {}) if signature.gloss else ""
        if signature.kinds[0] == "state" and self.words.world.ended[term.arguments[0]]:
            gloss = "the episode is over"
        return [Branch(self.equation(term), "as above" if steps else gloss)]

    def _step(self, step: Step) -> Branch:
        relation, own = step.relation.replace("==", "="), self.proof.estimate(step.claim).value
        value = own if step.tight else step.bound.value
        mark = "" if relation == "=" else ", tight" if step.tight else f"; it is {number(own)}"
        if step.relation == "~=" and own is not None and value is not None:
            mark = f"; the remainder is {number(own - value)}"
        mark += "; the rule is tested, not proved" * (step.standing == "tested")
        bound = self.proof.estimate(step.claim) if step.tight and relation == "=" else step.bound
        shown = number(value) if step.bound.source == "exact" else self.words.estimate(bound)
        branch = Branch(
            Equation(step.claim, self._arguments(step.claim), relation, shown), mark, step.text, step=step
        )
        by_event = {part: [t for t in step.premises if part in t.arguments] for part in step.parts}
        for part, amount in step.parts.items():
            if amount and by_event[part]:
                factors = [self.equation(term, part) for term in by_event[part]]
                branch.children.append(
                    Branch(
                        f"{number(amount)} from x = {json.dumps(part, ensure_ascii=False)}", factors=factors
                    )
                )
        told = {term for terms in by_event.values() for term in terms}
        branch.children += [
            child for term in step.premises if term not in told for child in self.branches(term)
        ]
        return branch

    def equation(self, term: Term, event: str | None = None) -> Equation:
        estimate = self.proof.estimate(term)
        taught = " (taught)" * (estimate.source == "taught")
        return Equation(term, self._arguments(term, event), "=", self.words.estimate(estimate) + taught)

    def _arguments(self, term: Term, event: str | None = None) -> tuple[str, ...]:
        world = self.words.world

        def shown(argument: int | str, kind: Kind) -> str:
            if isinstance(argument, int):
                argument = (world.actions.name(argument) if kind == "action" else None) or (
                    (world.actions if kind == "action" else world.states).keys[argument]
                )
            elif argument == event:
                return "x"
            bare = isinstance(argument, int) or argument.isidentifier()
            return str(argument) if bare else json.dumps(argument, ensure_ascii=False)

        kinds = self.book.signatures[term.name, len(term.arguments)].kinds
        return tuple(map(shown, term.arguments, kinds))
