"""CONFIDENT, GENERATE and RESOLVE, for two purposes: to estimate a value, and to justify one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from math import atan2, cos, inf
from operator import itemgetter

from ..language.nodes import Total, walk
from ..language.rearrange import Form, as_written, forms
from ..language.rulebook import Rulebook
from ..language.rules import Name, Rule
from ..primitives.estimate import ZERO, Estimate, bonferroni
from ..primitives.intervals import Term
from .application import Application, applications
from .proof import Step
from .search import Metacognition, Search

PRECISION = 0.02  # an interval this narrow, as a share of its value, needs no reasoning
SURER = 1  # when justifying, how deep to go for the sake of confidence alone
LARGE = 200_000  # outcomes, past which the cheaper rules are tried first
BREADTH = 8  # applications per claim, when estimating


def confident(prim: Term, own: Estimate, search: Search) -> bool:
    if search.source.consistent or own.source in ("exact", "taught"):
        return True
    if search.open and search.spent > search.budget.applications / 2:  # the rest is for the open claims
        return True
    return own.value is not None and own.width <= PRECISION * abs(own.value)


def plain(prim: Term, own: Estimate, search: Search) -> bool:
    """CONFIDENT when justifying. A sum of rewards is not plain enough to say until it is taken apart."""
    signature = search.source.book.signatures[prim.name, len(prim.arguments)]
    return (
        confident(prim, own, search)
        and bool(search.open)
        and (not signature.is_worth or own.point.ties(ZERO))
    )


def generate(prim: Term, search: Search) -> Iterator[Application]:
    """The applications whose premises, as now estimated, most narrow the interval or move the value."""
    tried = trials(candidates(prim, search, forms, search.prior.waypoints), search)
    own = search.source.estimate(prim)

    def doubt(step: Step) -> float:
        return min(step.interval[1], own.high) - max(step.interval[0], own.low) - abs(_pull(own, step))

    useful = [(step, application) for step, application in tried if doubt(step) < own.width]
    useful.sort(key=lambda trial: doubt(trial[0]))
    yield from (application for _, application in useful[:BREADTH])


def generate_for_reader(prim: Term, search: Search) -> Iterator[Application]:
    """GENERATE when justifying: what tells the story, then what may make an unsure value surer."""
    if search.source.book.signatures[prim.name, len(prim.arguments)].is_worth:
        yield from _telling(prim, search)
    own = search.source.estimate(prim)
    if not confident(prim, own, search) and len(search.open) <= SURER:
        # Only those that will be kept, since the premises of the others would litter the proof.
        tried = dict(trials(candidates(prim, search, forms, search.prior.waypoints), search))
        yield from (tried[step] for step in _narrowed(own, _complete(list(tried), search))[1])


def _telling(prim: Term, search: Search) -> Iterator[Application]:
    """The first tight shipped rule, or failing that the nearest.

    A user's tight rule comes before it, but does not take its place, which could lose the reasons.
    """
    own, distance = search.source.estimate(prim), inf
    nearest: list[Application] = []
    tight = told = False
    # A hint may sharpen a bound, but need not mean anything to a reader.
    found = candidates(prim, search, as_written, search.prior.landmarks, hinted=False)
    if len(search.source.world.reward) > LARGE:
        found = iter(sorted(found, key=lambda application: _needs_planning(application, search)))
    shown = {name for name in search.proof.formulas if not search.source.book.rules[name].shipped}
    for step, application in trials((each for each in found if each.form.rule.name not in shown), search):
        error = inf if step.bound.value is None else abs(step.bound.value - (own.value or 0))
        if step.tight and not application.form.rule.shipped:
            yield application
            shown.add(step.rule)
            told = True
        elif tight and step.parts:  # the ways by a landmark have all been tried
            break
        elif step.tight and (error <= own.noise + step.bound.noise or step.parts):
            yield application
            return
        elif (
            error < distance
        ):  # a learned bound can be within the noise, and yet be by a way that is never taken
            nearest, distance, tight = [application], error, step.tight
    yield from nearest if tight or not told else ()


def _needs_planning(application: Application, search: Search) -> bool:
    """Whether it follows the best way to some goal, which costs as much to find as the agent's whole policy."""
    signatures = (search.source.book.signatures[term.name, len(term.arguments)] for term in application.needs)
    return any(s.primitive and s.primitive.until and s.primitive.follow != "policy" for s in signatures)


def resolve(own: Estimate, steps: list[Step], search: Search) -> tuple[Estimate, list[Step]]:
    """Narrow the interval, and move the value by the strongest pull each way among the bounds that it breaks."""
    steps = _complete(steps, search)
    estimate, kept = _narrowed(own, steps)
    if own.source == "exact" or own.value is None:
        return estimate, kept
    fitting = (step for step in steps if step.interval[0] <= own.high and step.interval[1] >= own.low)
    pulls = {step: pull for step in fitting if (pull := _pull(own, step))}
    up, down = max([0, *pulls.values()]), min([0, *pulls.values()])
    strongest = {pull: step for step, pull in pulls.items() if pull in (up, down)}.values()
    if not strongest:
        return estimate, kept
    value, kept = own.value + up + down, [step for step in steps if step in kept or step in strongest]
    return estimate._replace(value=min(max(value, estimate.low), estimate.high), source="derived"), kept


def _complete(steps: list[Step], search: Search) -> list[Step]:
    """Events are made of the rewards seen. Where an untried action may pay another, their sum bounds nothing."""
    if not search.source.unseen_rewards:
        return steps
    claims = {step: walk(search.source.book.rules[step.rule].claim) for step in steps}
    return [
        step
        for step in steps
        if not any(
            type(node) is Total and isinstance(node.domain, str) and node.domain != "states"
            for node in claims[step]
        )
    ]


def _pull(own: Estimate, step: Step) -> float:
    """How far a value gives way to a bound that it breaks: by its share of their variance in that direction.

    So a bound that may itself be inflated, as the best of many often is, has little pull.
    """
    bound = step.bound
    if own.value is None or bound.value is None or abs(bound.value - own.value) <= own.noise + bound.noise:
        return 0.0
    if bound.value > own.value:
        mine, its, broken = own.high - own.value, bound.value - bound.low, step.relation != "<="
    else:
        mine, its, broken = own.value - own.low, bound.high - bound.value, step.relation != ">="
    return (
        (bound.value - own.value) * cos(atan2(its, mine)) ** 2 if broken and mine > 0 and its < inf else 0.0
    )


def _narrowed(own: Estimate, steps: list[Step]) -> tuple[Estimate, list[Step]]:
    """Intersect the intervals, and keep the steps that decide the result."""
    if own.source == "exact" or not steps:
        return own, steps
    # The best of many noisy bounds is biased, so each is widened as if by Bonferroni's correction.
    stretch = bonferroni(len(steps) + 1)

    def widened(end: float, estimate: Estimate) -> float:
        return end if estimate.value is None else estimate.value + stretch * (end - estimate.value)

    floor = max(steps, key=lambda step: widened(step.interval[0], step.bound))
    ceiling = min(steps, key=lambda step: widened(step.interval[1], step.bound))
    low = max(own.low, widened(floor.interval[0], floor.bound))
    high = min(own.high, widened(ceiling.interval[1], ceiling.bound))
    if low > high or (low, high) == (own.low, own.high):  # estimates that clash settle nothing
        return own, []
    kept = [
        step for step in steps if (step is floor and low > own.low) or (step is ceiling and high < own.high)
    ]
    guess = kept[0].bound.value if own.value is None else own.value
    return Estimate(
        None if guess is None else min(max(guess, low), high), low, high, "derived", own.noise
    ), kept


def resolve_for_reader(own: Estimate, steps: list[Step], search: Search) -> tuple[Estimate, list[Step]]:
    """RESOLVE when justifying. The first tight step stays even if it narrows nothing: it is the story."""
    if search.source.consistent:
        return own, steps
    estimate, kept = _narrowed(own, _complete(steps, search))
    story = next((step for step in steps if step.tight or step.parts), None)
    return estimate, [step for step in steps if step is story or step in kept]


ESTIMATING = Metacognition(confident=confident, generate=generate, resolve=resolve)
JUSTIFYING = Metacognition(confident=plain, generate=generate_for_reader, resolve=resolve_for_reader)


def candidates(
    prim: Term,
    search: Search,
    forms_of: Callable[[Rule], Iterable[Form]],
    prior: Callable[[int, int | None], Sequence[int]],
    hinted: bool = True,
) -> Iterator[Application]:
    """The user's rules first; then by the landmark's rank, with rules that take none last."""
    book = search.source.book
    signature = book.signatures[prim.name, len(prim.arguments)]

    def states() -> Sequence[int]:
        if signature.kinds[0] != "state":
            return ()
        origin = prim.arguments[0], prim.arguments[1] if (0, 1) in signature.pairs else None
        return list(dict.fromkeys([*(search.source.hints(*origin) if hinted else ()), *prior(*origin)]))

    for (_, unranked), group in _about(book, (prim.name, len(prim.arguments)), forms_of):
        found = (each for form in group for each in applications(form, prim, search.source, states))
        for _, application in found if unranked else sorted(found, key=itemgetter(0)):
            yield application


def trials(tried: Iterable[Application], search: Search) -> Iterator[tuple[Step, Application]]:
    """Each application's conclusion from the primitives as they stand, while the budget lasts."""
    for application in tried:
        if set(search.open).isdisjoint(application.premises):
            if not search.spend():
                return
            step = application.step(search.source.estimate)
            if step and not _contradicts(step, search.source.estimate(step.claim)):
                yield step, application


def _contradicts(step: Step, own: Estimate) -> bool:
    noise = own.noise + step.bound.noise
    return own.source == "exact" and (
        step.interval[0] > own.high + noise or step.interval[1] < own.low - noise
    )


@lru_cache(maxsize=1024)
def _about(
    book: Rulebook, name: Name, forms_of: Callable[[Rule], Iterable[Form]]
) -> list[tuple[tuple[bool, bool], list[Form]]]:
    """The forms about a primitive, grouped by whether they are shipped and whether they take no landmark."""
    groups: dict[tuple[bool, bool], list[Form]] = {}
    for rule in book.rules.values():
        for form in forms_of(rule):
            if (form.subject.name, len(form.subject.variables)) == name:
                free = [kind for each, kind in rule.variables.items() if each not in form.subject.variables]
                groups.setdefault((rule.shipped, "state" not in free), []).append(form)
    return sorted(groups.items())
