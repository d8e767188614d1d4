"""A rule applied: one of its forms, with every variable bound."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice, product
from typing import Any

from ..language.evaluate import Binding
from ..language.nodes import STATES, Call, Combined, Formula, Total, walk
from ..language.rearrange import FLIPPED, Form
from ..language.rules import Rule, Template
from ..primitives.estimate import NEAR, ZERO, Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from ..world.events import Target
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
                yield Term(formula.name, self.source.evaluate.arguments(formula, binding))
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
        if bound.value is None and (
            bound.source == "exact" or not bound.width
        ):  # such as the least of no states
            return None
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
    sets = _sets(claim, source) if "set" in rule.variables.values() else None
    if sets == []:  # single states have rules of their own
        return
    for variable, argument in zip(form.subject.variables, claim.arguments, strict=True):
        if type(variable) is Combined:  # matched below, once its variables are chosen
            continue
        fits = isinstance(argument, int) or rule.variables[variable] == (
            "event" if world.events.members(argument) is None else "set"
        )
        if not fits or binding.setdefault(variable, argument) != argument:
            return
    if not all(map(world.meets, rule.assumptions)):
        return
    free = {variable: kind for variable, kind in rule.variables.items() if variable not in binding}
    partition = world.events.partition
    choices: dict[str, Sequence[Any]] = {
        "state": states() if "state" in free.values() else (),
        "action": range(len(world.actions)),
        "event": partition,
        "set": sets or (),
        # All events, then fewer and fewer, dropping the least likely to matter.
        "events": _likeliest_first(partition, claim, source) if "events" in free.values() else (),
    }
    for chosen in islice(product(*(enumerate(choices[kind]) for kind in free.values())), BINDINGS):
        full = binding | {variable: value for variable, (_, value) in zip(free, chosen, strict=True)}
        if (
            all(full[a] in world.available(full[s]) for s, a in rule.pairs)
            and source.evaluate.arguments(form.subject, full) == claim.arguments
            and all(_extent(domain, full, source) <= SUMMED_STATES for domain in _domains(rule))
        ):
            ranks = (rank for (rank, _), kind in zip(chosen, free.values(), strict=True) if kind == "state")
            yield max(ranks, default=BINDINGS), Application(form, full, claim, source)


def _is_tight(bound: Estimate, own: Estimate) -> bool:
    if bound.value is None or own.value is None:
        return False
    return abs(bound.value - own.value) <= bound.noise + own.noise + min(own.width, NEAR * abs(own.value))


@lru_cache(maxsize=4096)
def _domains(rule: Rule) -> list[Combined]:
    """The sets of states that a rule's sums run over."""
    domains = (node.domain for node in (*walk(rule.claim), *walk(rule.guard)) if type(node) is Total)
    return [STATES if d == "states" else d for d in domains if d == "states" or type(d) is Combined]


def _extent(domain: Combined, binding: Binding, source: Source) -> int:
    return int(source.world.events.required(source.evaluate.argument(domain, binding)).sum())


def _sets(claim: Term, source: Source) -> list[Target]:
    """What the claim's own sets were made from, those sets themselves, and then the vocabulary's."""
    events = source.world.events
    own = [name for name in claim.arguments if isinstance(name, str) and events.members(name) is not None]
    parts = [part for name in own for part in events.state_sets.parts.get(name, ())]
    return list(
        dict.fromkeys([*parts, *own, *(name for name, members in events.sets.items() if members.any())])
    )


def _likeliest_first(events: Sequence[str], claim: Term, source: Source) -> list[tuple[str, ...]]:
    """By the posterior that the reward at the horizon is that event's, with rewards taken by their size."""

    def weight(event: str) -> float:
        count = source.model.estimate(Term("sr", (claim.arguments[0], event))).value
        return (count or 0) * abs(source.world.events.reward(event))

    ranked = sorted(events, key=weight, reverse=True)
    return [tuple(ranked[:count]) for count in range(len(ranked), 0, -1)]
