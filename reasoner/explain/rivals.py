"""The actions that lose, and why."""

from collections.abc import Iterator
from itertools import groupby

from ..primitives.intervals import Term
from ..reasoning.contrast import Contrast
from ..reasoning.justify import Justification
from .reasons import because, clause, slipping
from .sentences import ESSENTIAL, EXTRA, USEFUL, Sentence
from .words import Words, listing, number


def rivals(why: Justification, words: Words) -> Iterator[Sentence]:
    """Rivals that lose for the same reasons share a sentence."""
    alike = groupby(
        why.contrasts, key=lambda found: [clause(reason, words, True) for reason in found.reasons]
    )
    groups = [list(group) for _, group in alike]
    for rank, group in enumerate(groups[:2]):
        plural, last = len(group) > 1, why.values[group[-1].worse]
        # Only a few rivals are compared in detail, and others may be just as good as the last of them.
        compared = {found.worse for found in why.contrasts}
        more = why.versus is None and any(last.ties(v) for a, v in why.values.items() if a not in compared)
        names = listing([words.action(action) for action in sorted(found.worse for found in group)])
        gaps = " to ".join(dict.fromkeys(number(found.gap) for found in (group[0], group[-1])))
        if why.versus is not None:
            subject = words.numbered(why.versus).replace("action", "Action", 1)
        elif more:
            subject = f"After that, {names}, among others," if rank else f"Among the next best, {names}"
        elif len(group) == len(why.values) - len(why.best):
            subject = f"The other actions ({names})" if plural else f"The alternative ({names})"
        else:
            subject = f"The next best ({names})" if rank == 0 else f"After that, {names}"
        text = f"{subject} {'are' if plural else 'is'} worth {gaps} less{because(group, words)}."
        yield Sentence(EXTRA if rank else ESSENTIAL, text, gap_of(why, group[0]))
        if rank == 0:
            details = list(details_of(why, group, words))
            yield from details
            if details:
                return


def gap_of(why: Justification, found: Contrast) -> Term:
    return why.question.about("gap", found.better, found.worse)


def details_of(why: Justification, group: list[Contrast], words: Words) -> Iterator[Sentence]:
    """What holds of every action in a group: a point in its favour, and where it can slip to."""
    first, better = group[0], words.action(group[0].better)
    if first.slip and all(found.slip and found.slip.state == first.slip.state for found in group):
        risk = Term("chance_next", (why.state, first.worse, first.slip.state))
        yield Sentence(USEFUL, slipping(first.slip, better, words, plural=len(group) > 1), risk)
    objections = {found.objection and clause(found.objection, words, plural=False) for found in group}
    if first.objection and len(objections) == 1:
        ground = "after discounting that" if (first.objection.due or 1) > 1 else "that"
        yield Sentence(
            USEFUL,
            f"It is true that {better} {objections.pop()}, but {ground} matters less.",
            gap_of(why, first),
        )
