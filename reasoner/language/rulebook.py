"""Rule files, read into one book of primitives and rules."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from .. import limits
from ..errors import InputError
from ..files import Location, read_text
from . import declarations
from .diagnostics import Problem, RuleError, Span
from .formulas import Formulas
from .nodes import Call, Formula, combined_in, walk
from .rules import BUILT_IN, Name, Rule, Signature
from .syntax import items, parse


@dataclass(frozen=True, eq=False, repr=False)
class Rulebook:
    signatures: Mapping[Name, Signature] = field(default_factory=lambda: BUILT_IN)
    rules: Mapping[str, Rule] = field(default_factory=dict)

    def read(self, paths: Location | Iterable[Location]) -> "Rulebook":
        """This book, with the declarations of some files added."""
        listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
        return self.extended({str(path): read_text(path, limits.RULE_FILE_BYTES) for path in listed})

    def extended(self, texts: Mapping[str, str], *, shipped: bool = False) -> "Rulebook":
        """This book, with the declarations of some texts added. The keys say where each is from."""
        signatures, rules = dict(self.signatures), dict(self.rules)
        problems: list[Problem] = []
        parsed: list[tuple[Span, Any]] = []
        for origin, text in texts.items():
            for span, symbol in items(Span(origin, text, 0, len(text))):
                try:
                    parsed.append((span, parse(span, symbol)))
                except RuleError as error:
                    problems += error.problems
        # Declarations go first, so that a rule may stand above the primitives that it uses.
        for span, tree in sorted(parsed, key=lambda item: item[1].data in ("rule", "statement")):
            build = Formulas(span, signatures)
            try:
                if tree.data in ("primitive", "definition"):
                    for signature in getattr(declarations, tree.data)(tree, build):
                        signatures.setdefault((signature.name, len(signature.kinds)), signature)
                    build.finish()
                else:
                    rule = _rule(tree, build, rules, shipped)
                    rules[rule.name] = rule
            except RuleError as error:
                problems += error.problems
        if problems:
            raise RuleError(problems)
        return Rulebook(signatures, rules)

    def without(self, *names: str) -> "Rulebook":
        if unknown := set(names) - self.rules.keys():
            raise InputError(f"There is no rule called {min(unknown)}.")
        return Rulebook(
            self.signatures, {name: rule for name, rule in self.rules.items() if name not in names}
        )

    def expanded(self, *formulas: Formula) -> Iterator[Formula]:
        """Every node of some formulas, and of the definitions that they use."""
        for node in (node for formula in formulas for node in walk(formula)):
            yield node
            if type(node) is Call and (body := self.signature(node).definition) is not None:
                yield from self.expanded(body)

    def signature(self, call: Call) -> Signature:
        return self.signatures[call.name, len(call.variables)]

    def follows_policy(self, *formulas: Formula) -> bool:
        """Whether some formulas depend on the agent's own policy."""
        used = (self.signature(node).primitive for node in self.expanded(*formulas) if type(node) is Call)
        return any(primitive and primitive.follow == "policy" for primitive in used)

    def sets_in(self, rule: Rule) -> bool:
        """Whether a rule speaks of sets of states."""
        return _sets_in(self, rule)

    def statement(self, text: str, name: str, *, constants: bool = False) -> Rule:
        """A rule from a formula and its clauses."""
        span = Span("", text, 0, len(text))
        return declarations.rule(
            parse(span, "statement"), Formulas(span, self.signatures, constants=constants), name
        )

    def expression(self, text: str) -> tuple[Formula, Formulas]:
        """A formula that stands for a number, with its variables and constants."""
        span = Span("", text, 0, len(text))
        build = Formulas(span, self.signatures, constants=True)
        formula = build.number(parse(span, "formula"))
        build.finish()
        return formula, build


@lru_cache(maxsize=4096)
def _sets_in(book: Rulebook, rule: Rule) -> bool:
    nodes = book.expanded(rule.claim, rule.guard)
    return "set" in rule.variables.values() or any(
        combined_in(node) or (type(node) is Call and node.name == "size") for node in nodes
    )


def _rule(tree: Any, build: Formulas, known: Mapping[str, Rule], shipped: bool) -> Rule:
    if tree.data == "statement":
        name = f"line_{build.span.line}"
        while name in known:
            name += "'"
        return declarations.rule(tree, build, name)
    keyword, label, statement = tree.children
    axiom = keyword.type == "AXIOM"
    if axiom and not shipped:
        build.fail(keyword, "Only shipped rules are axioms. Write 'rule', and let it be validated.")
    if label in known:
        whose = "A shipped" if known[label].shipped else "Another"
        build.fail(label, f"{whose} rule is already called {label}. Choose another name.")
    rule = declarations.rule(statement, build, str(label))
    return replace(rule, named=True, axiom=axiom, shipped=shipped, standing="proved" if shipped else None)


@cache
def shipped_rules() -> Rulebook:
    found = sorted(files("reasoner.rules").iterdir(), key=lambda file: file.name)
    texts = {
        file.name: file.read_text(encoding="utf-8-sig") for file in found if file.name.endswith(".rules")
    }
    return Rulebook().extended(texts, shipped=True)


RuleFiles = Location | Iterable[Location] | Rulebook


def book_of(rules: RuleFiles) -> Rulebook:
    """A book as it is, or the shipped one with some files added."""
    if isinstance(rules, Rulebook):
        return rules
    return shipped_rules().read(rules) if rules else shipped_rules()
