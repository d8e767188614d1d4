"""English for the questions that `why` does not answer by itself. Each number is a primitive's."""

from collections.abc import Callable, Iterator

from ..primitives.estimate import Estimate
from ..primitives.intervals import Term
from ..reasoning.justify import route
from ..world.events import END, Target
from .answer import Answer
from .sentences import GOING_ON
from .words import Words, listing, percent

OUTCOMES = 4  # told of an action
Estimator = Callable[[Term], Estimate]


def choice(answer: Answer) -> Iterator[str]:
    action = answer.words.numbered(answer.why.own)
    yield (
        f"The agent {_takes(answer)} {action}." if answer.why.question.outside else f"I would take {action}."
    )
    yield from _standing(answer, "It")


def sureness(answer: Answer) -> Iterator[str]:
    why, words = answer.why, answer.words
    if why.question.outside:
        yield f"I cannot see how sure the agent is, only that it {_takes(answer)} {words.numbered(why.own)}."
    elif why.verdict in ("best", "unsure"):
        sure = "Certain." if words.source.exact else "Sure, as far as 95% intervals go."
        yield sure if why.verdict == "best" else "Not sure."
    yield from _standing(answer)
    if words.source.exact:
        luck = ", though what happens on any one run is partly luck" * (not words.world.deterministic)
        yield f"These values are exact{luck}."


def consequences(answer: Answer, estimate: Estimator) -> Iterator[str]:
    why, words, world = answer.why, answer.words, answer.words.world
    yield from _standing(answer)
    outcomes = sorted(world.outcomes(why.state, why.action), key=lambda o: -world.probability[o])
    places, told = list(dict.fromkeys(world.next_state[outcomes].tolist())), []
    for place in places[:OUTCOMES]:
        chance = estimate(Term("chance_next", (why.state, why.action, place)))
        event = world.events.covering(o for o in outcomes if world.next_state[o] == place)
        name = "this same state" if place == why.state else world.states.phrase(place)
        remarks = [event] * bool(event) + [_share(chance)] * (len(places) > 1 or not words.source.exact)
        told.append(name + f" ({'; '.join(map(str, remarks))})" * bool(remarks))
    if told:
        reward = words.estimate(estimate(Term("reward_next", (why.state, why.action))))
        told += ["elsewhere"] * (len(places) > OUTCOMES)
        yield f"Choosing {words.action(why.action)} leads to {'; or '.join(told)}."
        yield f"The expected reward of that step is {reward}."


def landmarks(answer: Answer, goal: int | None) -> list[int]:
    """Those of the proof, in order, and then where successful routes end."""
    found = [place for _, place in route(answer.proof, answer.why.question.term)]
    return list(dict.fromkeys(found if goal is None else [*found, goal]))


def heading(answer: Answer, places: list[int], estimate: Estimator) -> Iterator[str]:
    why, words = answer.why, answer.words
    first = words.numbered(why.own)
    if why.verdict == "unsure":
        yield f"The data cannot show that {first} is best."
    finishes = Term("chance_pi", (why.state, why.own, END))
    if words.source.exact and words.world.ended.any() and not estimate(finishes).value:
        who = "the agent never finishes" if why.question.outside else "I never finish"
        yield f"After {first}, {who}: the chance that the episode ends is 0%."
        if not places:
            return
    if not places:
        yield f"No landmark stands out on the way ahead, which begins with {first}."
        return
    lead = "The agent's way leads toward" if why.question.outside else "I am heading for"
    yield f"{lead} {', and then '.join(map(words.state, places))}, beginning with {first}."
    for place in places:
        chance, steps = (
            estimate(Term(name, (why.state, why.own, place))) for name in ("chance_pi", "steps_pi")
        )
        yield f"For {words.state(place)}, the chance is {_share(chance)}{_taking(chance, steps, words)}."


def prospect(term: Term, words: Words, estimate: Estimator) -> Iterator[str]:
    """`term` holds a state, perhaps an action, and a target."""
    chance, steps = (estimate(Term(name, term.arguments)) for name in ("chance_pi", "steps_pi"))
    target: Target = term.arguments[-1]
    events = words.world.events
    name = words.state(target) if isinstance(target, int) else target
    if (members := events.members(target)) is not None:
        name = f"{'coming back to' if members[term.arguments[0]] else 'arriving at'} {name}"
    first = f"After {words.numbered(term.arguments[1])}, if" if len(term.arguments) == 3 else "If"
    going = "the agent goes on as it does" if words.source.model.outside else "I go on as I do"
    yield f"{first} {going}, the chance of {name}, sooner or later, is {_share(chance)}{_taking(chance, steps, words)}."
    if not events.arrivals(target).any():
        yield f"No step {'in this world' if words.source.exact else 'in the data'} counts as that, whatever the action."


def worth(term: Term, words: Words, estimate: Estimator) -> Iterator[str]:
    state = term.arguments[0]
    if words.world.ended[state]:
        yield "The episode has ended in this state, so it is worth 0: no more reward will come."
        return
    outside = bool(words.source.model.outside)
    if (value := estimate(term)).value is None:
        yield "I have no data."
    yield f"This state is worth {words.estimate(value)} in expected discounted reward{GOING_ON * outside}."
    if outside and (best := estimate(Term("V", (state,)))).exceeds(value):
        yield f"With the best play it would be worth {words.estimate(best)}."


def _standing(answer: Answer, subject: str = "") -> Iterator[str]:
    """How the action fares against the others, with what is worse, tied or unsure said first."""
    why, words = answer.why, answer.words
    subject = subject or words.numbered(why.action).replace("action", "Action", 1)
    value, others = why.values[why.action], [a for a in why.values if a != why.action]
    close = listing([words.action(a) for a in why.close])
    verdict = {
        "best": "is the best action here" if others else "is the only action here",
        "tied": f"ties for best with {close}",
        "unsure": "has no data behind it here"
        if value.value is None
        else f"cannot be told from {close} by the data",
        "worse": "is not the best action here",
    }[why.verdict]
    yield f"{subject} {verdict}: it is worth {words.estimate(value)}{GOING_ON * why.question.outside}."
    ranked = sorted(others, key=lambda a: (why.values[a].value is None, -(why.values[a].value or 0)))
    behind = [a for a in ranked if why.verdict != "tied" or a not in why.close][:1]
    lead = {"worse": "The best", "unsure": "Its nearest rival"}.get(why.verdict, "The next best")
    for a in behind:
        yield f"{lead}, {words.action(a)}, is worth {words.estimate(why.values[a])}."
        if why.verdict == "best" and not value.exceeds(why.values[a]):
            gap = words.estimate(why.proof.estimate(why.question.about("gap", why.action, a)))
            yield f"Those ranges overlap, but the gap between the two is known better: it is {gap}."
    if why.versus is not None and why.versus not in behind:
        yield f"By comparison, {words.action(why.versus)} is worth {words.estimate(why.values[why.versus])}."


def _takes(answer: Answer) -> str:
    return "most often takes" if answer.words.wavers(answer.why.state, answer.why.own) else "takes"


def _share(chance: Estimate) -> str:
    if chance.value is None:
        return "unknown, for want of data"
    value, low, high = (percent(min(max(p, 0), 1)) for p in (chance.value, chance.low, chance.high))
    return value if chance.source == "exact" else f"about {value}" + f" ({low} to {high})" * (low != high)


def _taking(chance: Estimate, steps: Estimate, words: Words) -> str:
    if not chance.value or steps.value is None:
        return ""
    if words.source.exact and words.world.deterministic and not words.source.model.outside:
        return f", in {words.steps(steps.value)}"
    return f", and when it happens the mean number of steps is {words.estimate(steps)}"
