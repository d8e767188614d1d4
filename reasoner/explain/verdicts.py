"""A verdict in English, with its counterexample as a little story."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from ..language.nodes import Near
from ..validation.in_world import Trial
from ..validation.refute import Counterexample, as_float
from ..validation.report import Report

WHERE = {
    "deterministic": "in deterministic worlds",
    "endless": "in worlds with no end states",
    "nonnegative_rewards": "where no reward is negative",
    "nonpositive_rewards": "where no reward is positive",
}


def told(report: Report) -> str:
    rule = report.rule
    heading = f"{report.verdict}: {rule.text}" + (f"   [{rule.name}]" if rule.named else "")
    lines = _in_world(report, report.trial) if report.trial else _in_general(report)
    return "\n  ".join([heading, *lines])


def _in_general(report: Report) -> Iterator[str]:
    assert report.general
    search, axioms = report.general.search, ", ".join(report.axioms)
    searched = f"{search.cases:,} cases, in {search.worlds:,} worlds of up to {search.largest} states"
    basis = f"the axiom{'s' * (len(report.axioms) > 1)} {axioms}" if axioms else "arithmetic alone"
    if not axioms and search.book.sets_in(search.rule):
        basis = "arithmetic and the meaning of sets alone"
    if report.counterexample:
        yield from story(report.counterexample, isinstance(report.rule.claim, Near))
    elif report.rule.axiom:
        yield f"It is an axiom, and it held in all {searched}."
    else:
        yield {
            "proved": f"It follows from {basis}.",
            "vacuous": f"Its guard can never hold, by {basis}. So the rule says nothing.",
            "tested": f"No proof was found, but it held in all {searched}.",
            "unknown": f"No proof was found, and its guard was met too seldom for a test: in {searched}.",
        }[report.verdict]
    if report.error and not report.counterexample:
        yield "The largest error seen was {}, against a tolerance of {}.".format(*map(_number, report.error))
    if report.same_as:
        yield f"It adds nothing to the known rules: {report.same_as} says as much already."
    elif report.verdict == "proved" and not report.axioms:
        yield "It adds nothing to the known rules."
    for repair in report.repairs:
        where = " and ".join(
            words for name, words in WHERE.items() if name in repair.formula.partition("assuming")[2]
        )
        lead = {
            "assumption": f"It does hold {where}",
            "guard": "It holds with a guard",
            "edit": "One edit mends it",
        }
        yield f"{lead[repair.kind]} ({repair.verdict}):"
        yield f"    {repair.formula}"


def story(found: Counterexample, approximate: bool = False) -> Iterator[str]:
    assert isinstance(found.world, dict)
    table = found.world["P"]
    yield f"Take this world, at discount {found.gamma:.15g}:"
    for state, rows in table.items():
        for action, outcomes in rows.items():
            told = [_outcome(int(state), *outcome) for outcome in outcomes]
            yield f"    In state {state}, action {action} {', and '.join(told)}."
    for state, shares in (found.policy or {}).items():
        if len(table[state]) > 1:
            choices = [
                f"action {action}" + (f" {_percent(p)}" if p < 1 else "") for action, p in shares.items()
            ]
            yield f"    In state {state}, the agent takes {' and '.join(choices)}."
    yield f"{_bound(found.binding)}, in exact arithmetic:" if found.binding else "In exact arithmetic:"
    yield from _values(found.values)
    yield "So the error is over its tolerance." if approximate else "So the rule does not hold."


def _outcome(state: int, p: float, successor: int, reward: float, ends: bool) -> str:
    move = (
        f"ends in state {successor}"
        if ends
        else "stays put"
        if successor == state
        else f"leads to state {successor}"
    )
    return f"{move}{f' for a reward of {reward:.12g}' if reward else ''}{f' {_percent(p)}' if p < 1 else ''}"


def _in_world(report: Report, trial: Trial) -> Iterator[str]:
    tried = f"{'all' if trial.exhaustive else 'a sample of'} {trial.bindings:,} bindings".replace(
        "all 1 bindings", "its one binding"
    )
    if not trial.worst:
        yield f"In this world it applies at no binding{'' if trial.exhaustive else ' that was tried'}."
    else:
        if trial.violations:
            yield f"In this world it fails at {trial.violations:,} of {tried.removeprefix('all ')}."
        else:
            yield f"In this world it holds at {tried}{', within the intervals' * bool(trial.noise)}."
        if trial.noise:
            yield f"The estimates break it at {trial.noise:,} others, but only within their intervals."
        if trial.violations and report.passed:
            yield "The rule is sound, so there the agent's estimates are wrong."
        yield f"It is tight at {100 * (trial.tight or 0):.3g}% of them."
        slack = trial.worst["slack"]
        margin = (
            f"fails by {_number(-slack)}"
            if slack < 0
            else f"holds by {_number(slack)}"
            if slack
            else "is tight"
        )
        yield f"At the worst it {margin}. {_bound(trial.worst['binding'])}:".replace(". :", ":")
        yield from _values(trial.worst["values"])
    if report.general and report.general.verdict != report.verdict:
        yield f"For worlds in general it is {report.general.verdict}; validate it without --in to see why."


def _bound(binding: dict[str, Any]) -> str:
    def shown(value: Any) -> Any:
        return f"{{{', '.join(map(repr, value))}}}" if isinstance(value, list) else value

    return (
        "With " + ", ".join(f"{name} = {shown(value)}" for name, value in binding.items()) if binding else ""
    )


def _values(values: dict[str, Any]) -> Iterator[str]:
    """With as many digits as it takes to keep different values apart."""
    distinct = len({v if isinstance(v, Fraction) else f"{v:.9g}" for v in values.values()})
    digits = next((d for d in (4, 6, 9, 12) if len({_number(v, d) for v in values.values()}) == distinct), 16)
    return (f"    {term} = {_number(value, digits)}" for term, value in values.items())


def _number(value: float | Fraction, digits: int = 4) -> str:
    if isinstance(value, Fraction) and value.denominator < 100 and 10**6 % value.denominator:
        return f"{value} ({float(value):.{digits}g})"
    rounded = as_float(value)
    return f"{rounded:.{max(digits, 7 * (abs(rounded) >= 1e3))}g}"


def _percent(p: float) -> str:
    return f"{100 * p:.10g}% of the time"
