"""ICU-Sepsis (Choudhary, Gupta and Thomas, 2024), a model of sepsis care made from the MIMIC-III records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..world.arrays import Mask
from ..world.listing import Listing
from ..world.matrices import from_listing, listed
from ..world.model import NO_ACTION, World
from ..world.vocabulary import Event, Vocabulary

LEVELS = 5  # of each treatment; an action is LEVELS * fluids + vasopressors
ENDINGS = ["death", "survival", "the state after the end"]  # the last three states


def from_sepsis(core: Any, name: str) -> World:
    arrays = {**core.dynamics, "expert_policy": core.expert_policy, "sofa_scores": core.sofa_scores}
    strategy = getattr(core, "_inadmissible_action_strategy", "mean")
    return from_dynamics(arrays, arrays["admissible_actions"], f"the dynamics of {name}", strategy)


def from_dynamics(
    arrays: Mapping[str, Any], admissible: Sequence[Sequence[int]] | None, source: str, strategy: str = "mean"
) -> World:
    """`strategy` says what an action does where it is not admissible, that is, was too seldom recorded."""
    listing, (S, A) = listed(*(np.swapaxes(arrays[name], 0, 1) for name in ("tx_mat", "r_mat")))
    sofa, clinicians, death = arrays["sofa_scores"], arrays["expert_policy"].astype(float), S - len(ENDINGS)
    if (LEVELS**2, sofa.shape, clinicians.shape) != (A, (S,), (S, A)) or len(admissible or sofa) != S:
        raise InputError("These arrays have ICU-Sepsis's names, but not its shapes.")
    thin = np.array([~np.isin(range(A), actions) for actions in admissible or [range(A)] * S])
    if strategy != "mean":
        listing = listing[~thin[listing.state, listing.action]]
    if strategy == "terminate":
        listing += _fatal(thin, death)
    listing = replace(listing, ends=listing.next_state >= death)
    world = from_listing(listing, (S, A), arrays["d_0"], source).named(_words(sofa.tolist(), death))

    acting = world.pair_action != NO_ACTION
    borrowed = thin[world.pair_state, world.pair_action] & acting
    notes = ["This is a benchmark, and no guide to treatment."]
    if admissible is None:
        notes += ["Which actions rest on data of their own is unknown, for want of admissible_actions.txt."]
    elif borrowed.any():
        rest = "take the mean of those in their state" if strategy == "mean" else "count as death"
        own = f"{(acting & ~borrowed).sum():,} of its {acting.sum():,}"
        notes += [f"Only {own} state-action pairs rest on data of their own; the others {rest}."]
    clinicians[death:] = 1 / A
    return replace(
        world,
        policies={"clinicians": clinicians},
        borrowed=None if admissible is None else borrowed,
        notes=tuple(notes),
    )


def _fatal(thin: Mask, death: int) -> Listing:
    state, action = np.nonzero(thin)
    ones = np.ones(len(state))
    return Listing(state, action, ones, np.full(len(state), death), 0 * ones, ones > 0)


def _words(sofa: list[float], death: int) -> Vocabulary:
    def dose(level: int, treatment: str) -> str:
        return f"{treatment} at level {level}" if level else f"no {treatment}"

    return Vocabulary(
        states=dict(enumerate(ENDINGS, death)),
        actions={
            action: f"{dose(action // LEVELS, 'fluids')} with {dose(action % LEVELS, 'vasopressors')}"
            for action in range(LEVELS**2)
        },
        events={
            "the patient's survival": Event(entering=death + 1),
            "the patient's death": Event(entering=death),
        },
        features={"SOFA": sofa},
        describe=lambda state: f"patient state {state} (SOFA score {sofa[state]:.1f})",
    )
