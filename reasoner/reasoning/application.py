"""A rule applied: one of its forms, with every variable bound."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import Any

from ..language.evaluate import Binding
from ..language.nodes import Call, Formula, Total, walk
from ..language.rearrange import FLIPPED, Form
from ..language.rules import Rule, Template
from ..primitives.estimate import NEAR, ZERO, Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from .proof import Step

BINDINGS = 64  # tried per form
SUMMED_STATES = 100  # a sum over more would bury the proof in leaves


@dataclass(frozen=True, eq=False)
class Application:
    form: Form
    binding: Binding
    claim: Term
    source: Source
    _steps: dict[tuple[Estimate, ...], Step | None] = field(default_factory=dict)

    @cached_property
    def needs(self) -> list[Term]:
        """The terms of the bound. If the claim is among them, the rule says nothing new about it."""
        return self.terms(self.form.bound, self.form.tolerance)

    @cached_property
    def premises(self) -> list[Term]:
        rule = self.form.rule
        conditions = self.terms(rule.guard, self.form.slope, *(d for d, _ in rule.denominators))
        return list(dict.fromkeys([*self.needs, *(term for term in conditions if term != self.claim)]))

    def terms(self, *formulas: Formula) -> list[Term]:
        def within(formula: Formula, binding: Binding) -> Iterator[Term]:
            if type(formula) is Call:
                yield Term(formula.name, tuple([binding[variable] for variable in formula.variables]))
            elif type(formula) is Total:
                for inner in self.source.evaluate.summed(formula, binding):
                    yield from within(formula.body, inner)
            for part in formula.args:
                yield from within(part, binding)

        return list(dict.fromkeys(term for formula in formulas for term in within(formula, self.binding)))

    def step(self, known: Callable[[Term], Estimate]) -> Step | None:
        """What the rule concludes from these estimates of its premises, if its conditions surely hold."""
        given = tuple(map(known, self.premises))
        if given not in self._steps:  # reasoning often leaves the premises as GENERATE found them
            self._steps[given] = self._conclude(dict(zip(self.premises, given, strict=True)))
        return self._steps[given]

    def _conclude(self, known: dict[Term, Estimate]) -> Step | None:
        form, binding, own = self.form, self.binding, self.source.estimate(self.claim)
        evaluate = self.source.evaluator((known | {self.claim: own}).__getitem__)
        if not evaluate(form.rule.guard, binding):
            return None
        slope, *denominators = (
            evaluate(f, binding) for f in (form.slope, *(d for d, _ in form.rule.denominators))
        )
        if not all(x.exceeds(ZERO) or ZERO.exceeds(x) for x in (slope, *denominators)):
            return None
        bound, margin = evaluate(form.bound, binding), evaluate(form.tolerance, binding)
        parts = {}
        if type(form.bound) is Total:
            summands = evaluate.summed(form.bound, binding)
            parts = {
                str(inner[form.bound.variable]): evaluate(form.bound.body, inner).value for inner in summands
            }
        exact = bound.source == margin.source == "exact"
        bound = bound._replace(noise=bound.noise + margin.noise, source="exact" if exact else "derived")
        return Step(
            rule=form.rule.name,
            subject=str(form.subject),
            binding=binding,
            claim=self.claim,
            relation=form.relation if slope.low > 0 else FLIPPED[form.relation],
            bound=bound._replace(low=bound.low - margin.high, high=bound.high + margin.high),
            premises=tuple(self.premises),
            tight=_is_tight(bound, own),
            standing=form.rule.standing or "tested",
            parts=parts,
        )

    def template(self) -> Template | None:
        """The first of the rule's wordings whose condition holds."""
        evaluate = self.source.evaluator(lambda term: self.source.estimate(term).point)
        return next((t for t in self.form.rule.templates if evaluate(t.condition, self.binding)), None)


def applications(
    form: Form, claim: Term, source: Source, states: Callable[[], Sequence[int]]
) -> Iterator[tuple[int, Application]]:
    """The ways to aim a form at a claim, each with the rank of its least favoured state."""
    rule, world = form.rule, source.world
    binding: dict[str, Any] = {}
    for variable, argument in zip(form.subject.variables, claim.arguments, strict=True):
        fits = isinstance(argument, int) or (
            rule.variables[variable] == "event" and argument in world.events.masks
        )
        if not fits or binding.setdefault(variable, argument) != argument:
            return
    if not all(map(world.meets, rule.assumptions)):
        return
    if len(world.states) > SUMMED_STATES and _sums_over_states(rule):
        return
    free = {variable: kind for variable, kind in rule.variables.items() if variable not in binding}
    partition = world.events.partition
    choices: dict[str, Sequence[Any]] = {
        "state": states() if "state" in free.values() else (),
        "action": range(len(world.actions)),
        "event": partition,
        # All events, then fewer and fewer, dropping the least likely to matter.
        "events": _likeliest_first(partition, claim, source) if "events" in free.values() else (),
    }
    for chosen in islice(product(*(enumerate(choices[kind]) for kind in free.values())), BINDINGS):
        full = binding | {variable: value for variable, (_, value) in zip(free, chosen, strict=True)}
        if all(full[a] in world.available(full[s]) for s, a in rule.pairs):
            ranks = (rank for (rank, _), kind in zip(chosen, free.values(), strict=True) if kind == "state")
            yield max(ranks, default=BINDINGS), Application(form, full, claim, source)


def _is_tight(bound: Estimate, own: Estimate) -> bool:
    if bound.value is None or own.value is None:
        return False
    return abs(bound.value - own.value) <= bound.noise + own.noise + min(own.width, NEAR * abs(own.value))


def _sums_over_states(rule: Rule) -> bool:
    return any(
        type(node) is Total and node.domain == "states" for node in (*walk(rule.claim), *walk(rule.guard))
    )


def _likeliest_first(events: Sequence[str], claim: Term, source: Source) -> list[tuple[str, ...]]:
    """By the posterior that the reward at the horizon is that event's, with rewards taken by their size."""

    def weight(event: str) -> float:
        count = source.model.estimate(Term("sr", (claim.arguments[0], event))).value
        return (count or 0) * abs(source.world.events.reward(event))

    ranked = sorted(events, key=weight, reverse=True)
    return [tuple(ranked[:count]) for count in range(len(ranked), 0, -1)]
