"""Errors that quote the author's own line."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import InputError

WIDTH = 100  # of a quoted line


@dataclass(frozen=True)
class Span:
    """A stretch of a file or a formula."""

    origin: str
    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    def inside(self, start: int, end: int) -> "Span":
        return Span(self.origin, self.source, self.start + start, self.start + end)

    def __repr__(self) -> str:
        return f"<{self.origin}: {self.text!r:.40}>"


@dataclass(frozen=True)
class Problem:
    span: Span
    message: str

    def __str__(self) -> str:
        span = self.span
        line_start = span.source.rfind("\n", 0, span.start) + 1
        shown_from = max(line_start, span.start - WIDTH // 2 - 20)
        line = span.source[shown_from : shown_from + WIDTH].split("\n")[0]
        line = "".join(character if character.isprintable() else " " for character in line)
        indent = span.start - shown_from
        carets = "^" * max(1, min(span.end - span.start, len(line) - indent))
        place = f"{span.origin}:{span.line}:{span.start - line_start + 1}: " if span.origin else ""
        return f"{place}{self.message}\n    {line.rstrip()}\n    {' ' * indent}{carets}"


class RuleError(InputError):
    """All that is wrong with some rule text."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: (problem.span.origin, problem.span.start))
        super().__init__("\n".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[type, tuple[list[Problem]]]:
        return type(self), (self.problems,)


def error_at(span: Span, message: str) -> RuleError:
    return RuleError([Problem(span, message)])
