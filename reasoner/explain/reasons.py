"""The reasons for a gap between two actions, as clauses."""

from collections.abc import Callable, Sequence

from ..reasoning.contrast import Contrast, Difference, Reason, Slip
from ..world.events import END
from .words import Words, listing, number, percent


def because(group: Sequence[Contrast], words: Words, one: str = "it") -> str:
    """What follows "is worth less", for one worse action or several that lose for the same reasons."""
    if not group[0].reasons:
        return ""
    plural, share = len(group) > 1, min(contrast.share for contrast in group)
    clauses = listing([clause(reason, words, plural) for reason in group[0].reasons])
    hedge = " " if share > 0.999 else ", mainly " if share > 0.5 else ", partly "
    return f"{hedge}because {'they' if plural else one} {clauses}"


def clause(reason: Reason, words: Words, plural: bool) -> str:
    """A predicate for the action that does worse by one event."""

    def does(verb: str) -> str:
        first, _, rest = verb.partition(" ")
        return (
            verb if plural else f"{first}{'es' if first.endswith(('s', 'sh', 'o')) else 's'} {rest}".strip()
        )

    difference, bad = reason.difference, reason.reward <= 0
    event, this, that = words.thing(difference.event, "event"), difference.this, difference.that
    # An event without a name of its own is called after its reward already.
    price = (
        f"reward {number(reason.reward)}" if reason.reward and event in words.world.vocabulary.events else ""
    )
    due = f"{words.steps(reason.due)} away" if reason.due else ""
    if reason.hazard:
        risk = clause(Reason(0, reason.hazard), words, plural)
        loss = (
            clause(Reason(reason.reward, difference), words, plural)
            if this
            else f"{does('rule out')} {event}"
        )
        return f"{risk}, and so {loss}"
    match difference.aspect, bad:
        case "now", True if this == 1 and difference.event == END:
            return f"{does('end')} the episode at once"
        case "now", True if this == 1:
            return f"{does('mean')} {event} right away{_aside(price)}"
        case "now", True:
            return f"{does('risk')} {event} on this step{_aside(_odds(difference), price)}"
        case "ever", True if this == 1 and that == 0:
            return f"{does('lead to')} {event}{_aside(due, price)}"
        case "ever", True:
            return f"{does('risk')} {event} sooner or later{_aside(_odds(difference), price)}"
        case "ever", False if this == 0:
            return (
                f"{does('pass up')} {event}{_aside(_odds(Difference(event, 'ever', that)) * (that < 1), due)}"
            )
        case "now" | "ever", False:
            now, (lower, higher) = " on this step" * (difference.aspect == "now"), _apart(percent, this, that)
            return f"{does('lower')} the chance of {event}{now} from {higher} to {lower}"
        case "timing", _:
            return (
                f"{does('bring' if bad else 'delay')} {event}{' sooner' * bad} ({_times(difference, words)})"
            )
        case "length", True:
            return f"{does('take')} longer to finish ({_times(difference, words)})"
        case "length", False:
            return f"{does('end')} the episode sooner ({_times(difference, words)})"
        case "endless", _:
            return f"never {does('finish')}, and so {does('go')} on paying {number(-reason.reward)} a step"
        case "pay", _:
            mean = "" if words.world.deterministic else " on average"
            return f"{does('pay')} less on this step ({number(this)}{mean} rather than {number(that)})"
        case "prospects", _:
            return f"{does('lead')} to states with poorer prospects"
    if difference.event in words.world.measures:  # it comes in amounts, so it may be sooner and yet less
        return f"{does('lose more to' if bad else 'gain less from')} {event}, after discounting"
    if bad and reason.reward == words.world.events.usual_reward:
        return f"{does('take')} more or earlier steps that cost {number(-reason.reward)}"
    return f"{does('bring')} {event} {'sooner or more often' if bad else 'later or less often'}"


def slipping(slip: Slip, better: str, words: Words, plural: bool) -> str:
    """To follow a sentence about the worse action."""
    place = f"{words.state(slip.state)}, a worse place to be (worth {number(slip.worth)})"
    risk = f"{'They' if plural else 'It'} can end up at {place}, which {better} avoids"
    if not slip.idle:
        return f"{risk}."
    idling = slip.idle.event if isinstance(slip.idle.event, str) else "staying put"
    often = "" if slip.idle.this == 1 else f" {percent(slip.idle.this)} of the time"
    return f"{risk}. So {better} is the safer bet, even though it just means {idling}{often}."


def _odds(difference: Difference) -> str:
    this, that = _apart(percent, difference.this, difference.that)
    return f"{this} chance" + (f" rather than {that}" if difference.that else "")


def _times(difference: Difference, words: Words) -> str:
    if words.world.deterministic:
        return f"{words.steps(difference.this)} rather than {difference.that:.0f}"
    this, that = _apart(lambda x, digits: f"{x:.{digits}f}", difference.this, difference.that)
    return f"{'1 step' if difference.this == 1 else f'about {this} steps'} rather than {that}"


def _apart(show: Callable[[float, int], str], x: float, y: float) -> tuple[str, str]:
    """Two numbers, with enough digits that their difference looks about as large as it is."""
    scale = 100 if show is percent else 1
    for digits in range(9):
        shown = show(x, digits), show(y, digits)
        if (
            abs(float(shown[0].strip("%")) - float(shown[1].strip("%")) - scale * (x - y))
            <= scale * abs(x - y) / 4
        ):
            break
    return shown


def _aside(*remarks: str) -> str:
    return f" ({', '.join(filter(None, remarks))})" if any(remarks) else ""
