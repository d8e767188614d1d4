"""A rule applied: one of its forms, with every variable bound."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, product
from typing import Any

from ..language.evaluate import Binding
from ..language.nodes import STATES, Call, Combined, Formula, Total, walk
from ..language.rearrange import FLIPPED, Form
from ..language.rules import Kind, Rule, Template
from ..primitives.estimate import NEAR, ZERO, Estimate
from ..primitives.intervals import Term
from ..primitives.source import Source
from ..world.events import Target
from .proof import Step

BINDINGS = 64  # tried per form
SUMMED_STATES = 100  # a sum over more would bury the proof in leaves


@dataclass(eq=False)
class Application:
    form: Form
    binding: Binding
    claim: Term
    source: Source
    _given: tuple[Estimate, ...] | None = None
    _step: Step | None = None

    @cached_property
    def needs(self) -> list[Term]:
        """The terms of the bound. If the claim is among them, the rule says nothing new about it."""
        return self.terms(self.form.bound, self.form.tolerance)

    @cached_property
    def premises(self) -> list[Term]:
        rule, needs = self.form.rule, self.needs
        conditions = self.terms(rule.guard, self.form.slope, *[d for d, _ in rule.denominators])
        return needs + [term for term in conditions if term != self.claim and term not in needs]

    def terms(self, *formulas: Formula) -> list[Term]:
        found = [term for formula in formulas for term in self._within(formula, self.binding)]
        return list(dict.fromkeys(found))

    def _within(self, formula: Formula, binding: Binding) -> Iterator[Term]:
        evaluate = self.source.evaluate
        for node in _atoms(formula):
            if type(node) is Call:
                yield Term(node.name, evaluate.arguments(node, binding))
            else:
                for inner in evaluate.summed(node, binding):
                    yield from self._within(node.body, inner)

    def step(self, known: Callable[[Term], Estimate]) -> Step | None:
        """What the rule concludes from these estimates of its premises, if its conditions surely hold."""
        given = tuple(map(known, self.premises))
        if given != self._given:  # reasoning often leaves the premises as GENERATE found them
            self._given, self._step = given, self._conclude(dict(zip(self.premises, given, strict=True)))
        return self._step

    def _conclude(self, known: dict[Term, Estimate]) -> Step | None:
        form, binding, own = self.form, self.binding, self.source.estimate(self.claim)
        evaluate = self.source.evaluator((known | {self.claim: own}).__getitem__)
        if not evaluate(form.rule.guard, binding):
            return None
        divisors = [evaluate(f, binding) for f in (form.slope, *(d for d, _ in form.rule.denominators))]
        if not all(x.exceeds(ZERO) or ZERO.exceeds(x) for x in divisors):
            return None
        parts = {}
        if type(total := form.bound) is Total:
            inners = evaluate.summed(total, binding)
            parts = {str(inner[total.variable]): evaluate(total.body, inner) for inner in inners}
            bound = evaluate.folded(total, list(parts.values()))
        else:
            bound = evaluate(form.bound, binding)
        if bound.value is None and (bound.source == "exact" or not bound.width):  # as the least of no states
            return None
        margin = evaluate(form.tolerance, binding)
        bound = Estimate(
            bound.value,
            bound.low - margin.high,
            bound.high + margin.high,
            "exact" if bound.source == margin.source == "exact" else "derived",
            bound.noise + margin.noise,
        )
        return Step(
            rule=form.rule.name,
            subject=str(form.subject),
            binding=binding,
            claim=self.claim,
            relation=form.relation if divisors[0].low > 0 else FLIPPED[form.relation],
            bound=bound,
            premises=tuple(self.premises),
            tight=_is_tight(bound, own),
            standing=form.rule.standing or "tested",
            parts={name: part.value for name, part in parts.items()},
        )

    def template(self) -> Template | None:
        """The first of the rule's wordings whose condition holds."""
        evaluate = self.source.evaluator(lambda term: self.source.estimate(term).point)
        return next((t for t in self.form.rule.templates if evaluate(t.condition, self.binding)), None)


def applications(
    form: Form, claim: Term, source: Source, states: Callable[[], Sequence[int]]
) -> Iterator[tuple[int, Application]]:
    """The ways to aim a form at a claim, each with the rank of its least favoured state."""
    rule, world, kinds = form.rule, source.world, form.rule.variables
    binding: dict[str, Any] = {}
    sets = _sets(claim, source) if "set" in kinds.values() else None
    if sets == []:  # single states have rules of their own
        return
    for variable, argument in zip(form.subject.variables, claim.arguments, strict=True):
        if type(variable) is Combined:  # matched below, once its variables are chosen
            continue
        fits = isinstance(argument, int) or kinds[variable] == (
            "event" if world.events.members(argument) is None else "set"
        )
        if not fits or binding.setdefault(variable, argument) != argument:
            return
    if not all(map(world.meets, rule.assumptions)):
        return

    def choices(kind: Kind) -> Sequence[Any]:
        match kind:
            case "state":
                return states()
            case "action":
                return range(len(world.actions))
            case "set":
                return sets or ()
            case "events":  # all, then fewer and fewer, dropping the least likely to matter
                return _likeliest_first(world.events.partition, claim, source)
        return world.events.partition

    free = [variable for variable in kinds if variable not in binding]
    for chosen in islice(product(*[enumerate(choices(kinds[variable])) for variable in free]), BINDINGS):
        full, ranks = dict(binding), []
        for variable, (rank, value) in zip(free, chosen, strict=True):
            full[variable] = value
            if kinds[variable] == "state":
                ranks.append(rank)
        if _fits(form, full, claim, source):
            yield max(ranks, default=BINDINGS), Application(form, full, claim, source)


def _fits(form: Form, binding: Binding, claim: Term, source: Source) -> bool:
    """Whether a binding's actions are available, its sums short, and its subject the claim."""
    for state, action in form.rule.pairs:
        if binding[action] not in source.world.available(binding[state]):
            return False
    if not form.subject.is_plain and source.evaluate.arguments(form.subject, binding) != claim.arguments:
        return False
    for domain in _domains(form.rule):
        if source.world.events.required(source.evaluate.argument(domain, binding)).sum() > SUMMED_STATES:
            return False
    return True


def _is_tight(bound: Estimate, own: Estimate) -> bool:
    if bound.value is None or own.value is None:
        return False
    return abs(bound.value - own.value) <= bound.noise + own.noise + min(own.width, NEAR * abs(own.value))


@lru_cache(maxsize=4096)
def _atoms(formula: Formula) -> list[Formula]:
    """A formula's calls and sums, in order, without what is inside the sums."""
    if type(formula) in (Call, Total):
        return [formula]
    return [atom for part in formula.args for atom in _atoms(part)]


@lru_cache(maxsize=4096)
def _domains(rule: Rule) -> list[Combined]:
    """The sets of states that a rule's sums run over."""
    domains = (node.domain for node in (*walk(rule.claim), *walk(rule.guard)) if type(node) is Total)
    return [STATES if d == "states" else d for d in domains if d == "states" or type(d) is Combined]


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
