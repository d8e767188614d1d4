"""From outcomes as a source lists them to a world: their checks, and the meaning of ending."""

from dataclasses import dataclass, replace

import numpy as np

from .. import limits
from ..errors import InputError
from .arrays import Floats, Ints, Mask, marked, offsets, reached, totals
from .model import NO_ACTION, World
from .names import Names

SUM_TOLERANCE = 1e-5  # rows stored as float32, or typed to six decimals, miss 1 by less


@dataclass(frozen=True)
class Listing:
    """One entry per outcome, in any order."""

    state: Ints
    action: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    ends: Mask

    def __add__(self, other: "Listing") -> "Listing":
        return Listing(*map(np.append, vars(self).values(), vars(other).values()))

    def __getitem__(self, chosen: Mask | Ints | slice) -> "Listing":
        return Listing(*(column[chosen] for column in vars(self).values()))


def assemble(
    listing: Listing, start: Floats, states: Names, actions: Names, source: str, *, counted: bool = False
) -> World:
    """If `counted`, the probabilities are counts from experience, and what is not listed is untried."""
    if counted:
        ended = _end_states(listing, (start > 0) | marked(listing.state, len(states)))
    else:
        start, listing = checked_start(start), _checked(listing, states, actions)
        ended = _end_states(listing, start > 0)
        _require_rows(listing, start > 0, ended, states, actions)
        listing = listing[~ended[listing.state]]

    # Whatever else is entered by ending needs a twin, from which nothing follows.
    twinned = np.unique(listing.next_state[listing.ends & ~ended[listing.next_state]])
    twin = np.arange(len(states))
    twin[twinned] = len(states) + np.arange(len(twinned))
    listing = replace(
        listing, next_state=np.where(listing.ends, twin[listing.next_state], listing.next_state)
    )
    original = np.append(np.arange(len(states)), twinned)
    shown = states.observe
    states = replace(
        states,
        keys=[*states.keys, *_twin_names(states, twinned)],
        observe=shown and (lambda state: shown(int(original[state]))),
    )

    listing, width = merged(listing), len(actions) + 1
    codes = listing.state * width + listing.action - NO_ACTION
    acting = codes[np.diff(codes, prepend=-1) > 0]
    if counted:
        acting = (np.flatnonzero(~ended)[:, None] * width + np.arange(1, width)).ravel()
    pairs = np.sort(np.append(acting, np.flatnonzero(~marked(acting // width, len(states))) * width))
    outcome_pair = np.searchsorted(pairs, codes)
    weights = totals(outcome_pair, listing.probability, len(pairs))
    return World(
        pair_state=pairs // width,
        pair_action=pairs % width + NO_ACTION,
        first_outcome=offsets(outcome_pair, len(pairs)),
        probability=listing.probability / weights[outcome_pair],
        visits=weights if counted else None,
        next_state=listing.next_state,
        reward=listing.reward,
        start=np.append(start, np.zeros(len(twinned))),
        original=original,
        states=states,
        actions=actions,
        source=source,
    )


def checked_start(start: Floats) -> Floats:
    if not (start >= 0).all():
        raise InputError("The start probabilities must be numbers from 0 to 1.")
    if not abs(start.sum() - 1) <= SUM_TOLERANCE:
        raise InputError(f"The start probabilities sum to {start.sum():.10g}, not 1.")
    return np.asarray(start / start.sum())


def _checked(listing: Listing, states: Names, actions: Names) -> Listing:
    """The outcomes that can happen, sorted by state and action."""
    codes = listing.state * len(actions) + listing.action
    order = np.argsort(codes, kind="stable")
    listing, pair = listing[order], np.cumsum(np.diff(codes[order], prepend=-1) > 0, dtype=np.int64)
    sums = totals(pair, listing.probability, 0)[pair]
    possible = listing.probability != 0
    faults = [
        (~(listing.probability >= 0), listing.probability, "a probability is {:.10g}, not from 0 to 1"),
        (~(abs(sums - 1) <= SUM_TOLERANCE), sums, "the probabilities sum to {:.10g}, not 1"),
        (
            possible & ~(abs(listing.reward) <= limits.REWARD),
            listing.reward,
            f"a reward is {{:.10g}}, not a number within ±{limits.REWARD:g}",
        ),
    ]
    for faulty, numbers, message in faults:
        if faulty.any():
            first = int(faulty.argmax())
            raise InputError(f"{_place(listing, first, states, actions)}, {message.format(numbers[first])}.")
    return listing[possible]


def _end_states(listing: Listing, starts: Mask) -> Mask:
    """The states that are entered, and only ever by ending."""
    if not listing.ends.any():
        return np.zeros_like(starts)
    goes_on = ~listing.ends
    live = reached(listing.state[goes_on], listing.next_state[goes_on], starts)
    reachable = live | marked(listing.next_state[live[listing.state]], len(starts))
    by_ending = marked(listing.next_state[listing.ends], len(starts))
    by_going_on = marked(listing.next_state[goes_on], len(starts))
    return np.where(reachable, ~live, by_ending & ~by_going_on)


def _require_rows(listing: Listing, starts: Mask, ended: Mask, states: Names, actions: Names) -> None:
    rowless = ~marked(listing.state, len(states))
    stranded = rowless[listing.next_state] & ~listing.ends & ~ended[listing.state]
    if stranded.any():
        first = int(stranded.argmax())
        raise InputError(
            f"{_place(listing, first, states, actions)}, the episode goes on in state "
            f"{states.keys[listing.next_state[first]]!r}, which has no actions. "
            "Give it some, or mark the outcome as ending."
        )
    if (starts & rowless).any():
        raise InputError(f"The start state {states.keys[int((starts & rowless).argmax())]!r} has no actions.")


def merged(listing: Listing) -> Listing:
    """Outcomes that differ in nothing become one. Those whose rewards differ stay apart."""
    _, first, alike = np.unique(_codes(listing), return_index=True, return_inverse=True)
    return replace(listing[first], probability=totals(alike, listing.probability, 0))


def on_outcomes(world: World, listing: Listing) -> Floats:
    """For each outcome of a counted world, the total of the listed numbers that fall on it."""
    entered, size = world.next_state, len(world.next_state)
    action = world.pair_action[world.outcome_pair]
    own = Listing(
        world.outcome_state,
        action,
        np.zeros(size),
        world.original[entered],
        world.reward,
        world.ended[entered],
    )
    both = own + listing
    alike = _ranks(_codes(both))
    return totals(alike, both.probability, 0)[alike[:size]]


def _codes(listing: Listing) -> Ints:
    """One number for each outcome, in the order of its columns. Sorting that is far quicker than sorting five."""
    codes = listing.state
    for column in listing.action, listing.next_state, _ranks(listing.reward), listing.ends:
        width = int(column.max(initial=0)) + 1
        if (int(codes.max(initial=0)) + 1) * width >= 2**63:
            codes = _ranks(codes)
        codes = codes * width + column
    return codes


def _ranks(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _twin_names(states: Names, twinned: Ints) -> list[str]:
    taken, names = set(states.keys), []
    for state in twinned.tolist():
        name = f"{states.keys[state]} (ended)"
        while name in taken:
            name += "'"
        taken.add(name)
        names.append(name)
    return names


def _place(listing: Listing, outcome: int, states: Names, actions: Names) -> str:
    state, action = states.keys[listing.state[outcome]], actions.keys[listing.action[outcome]]
    return f"In state {state!r} under action {action!r}"
