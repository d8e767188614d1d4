"""All that validation has to say about some rules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..language.nodes import calls
from ..language.rulebook import Rulebook
from ..language.rules import Rule
from ..parallel import SERIAL, Workers
from .in_world import Trial, try_in
from .prove import prove
from .refute import Counterexample, Search
from .repair import Repair, repairs
from .verdict import Finding, Verdict, axioms, check_denominators, decide

if TYPE_CHECKING:
    from ..primitives.source import Source

SHOWN_OUTCOMES = 20_000  # a larger world is named in a counterexample, not written out
ALIKE = 8  # known rules that a new one is compared with


@dataclass(frozen=True)
class Report:
    rule: Rule
    verdict: Verdict
    general: Finding | None  # None for a formula about one world's own states
    counterexample: Counterexample | None = None
    repairs: list[Repair] = field(default_factory=list)
    same_as: str | None = None  # a known rule that says as much already
    trial: Trial | None = None

    @property
    def passed(self) -> bool:
        return self.verdict in ("proved", "tested")

    @property
    def axioms(self) -> tuple[str, ...]:
        return self.general.axioms if self.general else ()

    @property
    def error(self) -> tuple[float, float] | None:
        """For ~=, the largest error seen in the search, and the tolerance at that place."""
        return max(self.general.search.errors, default=None) if self.general else None

    def to_json(self) -> dict[str, Any]:
        search = self.general and self.general.search
        optional = {
            "axioms": list(self.axioms),
            "counterexample": self.counterexample and self.counterexample.to_json(),
            "repairs": [asdict(repair) for repair in self.repairs],
            "same_as": self.same_as,
            "error": self.error and dict(zip(("size", "tolerance"), self.error, strict=True)),
            "search": search and {"worlds": search.worlds, "states": search.largest, "cases": search.cases},
            "in_general": self.trial and self.general and self.general.verdict,
            "in_world": self.trial and asdict(self.trial),
        }
        known = {"rule": self.rule.name, "formula": self.rule.text, "verdict": self.verdict}
        return known | {key: value for key, value in optional.items() if value}


def reports(
    rules: Sequence[Rule], book: Rulebook, seed: int, source: "Source | None", workers: Workers = SERIAL
) -> Iterator[Report]:
    """`book` holds what is known already. Each rule that passes is known to those after it."""
    check_denominators([rule for rule in rules if not rule.constants], book)
    proposed = set(rules)
    known = [rule for rule in book.rules.values() if rule not in proposed]
    with workers.sharing((rules, book, seed, source is None)) as spread:
        for rule, judged in zip(rules, spread(_judged, range(len(rules))), strict=True):
            report = Report(rule, "tested", None)
            if judged:
                verdict, seen, used, counterexample, mended = judged
                finding = Finding(rule, verdict, Search(rule, book, *seen), used, counterexample)
                report = Report(rule, verdict, finding, counterexample, mended)
            if source:
                report = _in_world(report, source, seed)
            elif report.passed and not rule.shipped:
                report = replace(report, same_as=_implied_by(rule, known, book))
                known.append(rule)
            yield report


def _judged(shared: tuple[Sequence[Rule], Rulebook, int, bool], position: int) -> tuple[Any, ...]:
    """One rule's finding and repairs, as plain data. The book need not travel back from a worker."""
    rules, book, seed, in_general = shared
    if (rule := rules[position]).constants:
        return ()
    found = decide(rule, book, seed)
    seen = found.search.worlds, found.search.largest, found.search.cases, found.search.errors
    mended = repairs(rule, book, seed) if in_general and found.verdict == "refuted" else []
    return found.verdict, seen, found.axioms, found.counterexample, mended


def _in_world(report: Report, source: "Source", seed: int) -> Report:
    trial = try_in(report.rule, source, seed)
    # A learned agent that breaks a true rule is wrong; the rule is not.
    if report.general and (report.verdict == "proved" or (report.passed and not source.exact)):
        return replace(report, trial=trial)
    if not trial.worst:
        return replace(
            report, verdict="vacuous" if trial.exhaustive else "unknown", counterexample=None, trial=trial
        )
    if not trial.violations:
        return replace(report, verdict="tested", counterexample=None, trial=trial)
    world = source.world
    shown = world.to_json() if len(world.reward) <= SHOWN_OUTCOMES else world.source
    found = Counterexample(shown, source.gamma, trial.worst["binding"], trial.worst["values"])
    return replace(report, verdict="refuted", counterexample=found, trial=trial)


def _implied_by(rule: Rule, known: Iterable[Rule], book: Rulebook) -> str | None:
    """One known rule from which this one follows, with no help but the range of Gamma."""
    basic = [axiom for axiom in axioms() if axiom.name.startswith("gamma_range")]
    own = _primitives(rule)
    names = own.keys() - {"Gamma"} or {"Gamma"}
    alike = [other for other in known if names <= (_primitives(other).keys() - {"Gamma"} or {"Gamma"})]
    # Trying them all would take a long file the square of its length.
    alike.sort(key=lambda other: (_shape(other) != _shape(rule), (own - _primitives(other)).total()))
    for other in alike[:ALIKE]:
        if other.name in (prove(rule, [other, *basic], book, reach=2) or ()):
            return other.name
    return None


@lru_cache(maxsize=16_384)
def _primitives(rule: Rule) -> Counter[str]:
    return Counter(call.name for call in calls(rule.claim))


@lru_cache(maxsize=16_384)
def _shape(rule: Rule) -> str:
    """The calls in a claim, with the variables numbered in order of use."""
    numbers: dict[str, int] = {}
    used = sorted(calls(rule.claim), key=lambda call: call.name)
    return repr(
        [(call.name, [numbers.setdefault(name, len(numbers)) for name in call.names]) for call in used]
    )
