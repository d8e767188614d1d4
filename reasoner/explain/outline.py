"""A derivation that opens one step at a time."""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import InputError
from .answer import Answer
from .tree import Branch, Derivation


class Outline:
    """Each line gets a number when it is first shown, and keeps it."""

    def __init__(self, answer: Answer) -> None:
        derivation = Derivation(answer.words)
        self._answer = answer
        self._roots = [branch for root in answer.roots for branch in derivation.branches(root)]
        self._shown: dict[int, Branch] = {id(branch): branch for branch in self._roots}

    def top(self) -> str:
        return "\n".join(map(self._line, self._roots))

    def expanded(self, number: int) -> str:
        if not 1 <= number <= len(self._shown):
            raise InputError(f"The steps shown so far are numbered from 1 to {len(self._shown)}.")
        return "\n".join(self._opened(list(self._shown.values())[number - 1]))

    def _opened(self, branch: Branch) -> Iterator[str]:
        yield self._line(branch)
        if branch.caption:
            yield f"    {branch.caption}"
        if step := branch.step:
            yield f"    By the {step.standing} rule {self._answer.proof.formulas[step.rule]}"
        elif branch.remark != "as above":
            yield f"    This rests on no other step. {self._answer.words.source.describe()}"
        yield from (f"    {self._line(child)}" for child in branch.children)

    def _line(self, branch: Branch) -> str:
        self._shown.setdefault(id(branch), branch)
        head = next(replace(branch, caption="", children=[]).lines())
        return f"{list(self._shown).index(id(branch)) + 1}{'+' if branch.children else '.'} {head}"
