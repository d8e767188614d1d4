"""Steps that were taken earlier, ready for any agent to learn from."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import polars as pl

from .. import limits
from ..errors import InputError
from ..world.events import REWARD_CLASSES
from ..world.experience import Experience, Reading, Transitions
from ..world.names import Key, Names, numbers_in, ordered, plain
from ..world.vocabulary import Vocabulary
from .components import component_words, names_of
from .load import is_frame, kind_of_file
from .logs import Log, positions

GAPS = 1_000  # a numbering is filled in if it stays under this, or if a quarter of it is seen
OUTCOME = ["state", "action", "next_state", "ends"]

Stretch = tuple[Transitions, dict[str, Reading]]


class Recording(NamedTuple):
    blank: Experience
    steps: int
    stretches: Iterator[Stretch]


def from_log(
    given: Any,
    most: int | None = None,
    known: Experience | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Recording:
    """The first `most` steps of a table or a Minari dataset, numbered as in `known` if that is given."""
    origin = "the given table" if is_frame(given) else f"the log {Path(given).resolve().name}"
    actions: Sequence[Key] = ()
    components: Sequence[str] = ()
    if not is_frame(given) and kind_of_file(given) == "minari":
        from .minari_data import read_minari

        given, actions, components = read_minari(given, progress)
    log = Log(given, progress=progress)
    small = dict.fromkeys(OUTCOME[:3], pl.Int32)
    steps = pl.concat([pl.DataFrame(vars(batch), schema_overrides=small) for batch in log], rechunk=False)[
        :most
    ]
    notes = list(_doubts(log))
    if log.joints["resets"] == log.joints["seams"] > 4:
        steps, note = _without_resets(steps)
        notes += note
    if log.unsure_of_endings:
        steps, note = _without_time_limits(steps)
        notes += note
    if _has_many_rewards(steps):
        steps = _pooled(steps)
        notes.append(
            "The log has so many rewards that close ones were pooled, keeping each transition's mean."
        )

    states = Names("state", _filled(list(log.states)))
    blank = known or Experience(
        states, Names("action", actions or _actions(log)), origin, _words(states.keys, components)
    )
    blank.notes = tuple(dict.fromkeys([*blank.notes, *notes]))
    try:
        state, action = positions(log.states, blank.states), positions(log.actions, blank.actions)
    except InputError as error:
        raise InputError(
            f"{log.name} does not fit the states and actions of {blank.origin}. {error}"
        ) from error

    def stretches() -> Iterator[Stretch]:
        for part in steps.iter_slices(max(10_000, len(steps) // 20)):
            s, a, r, t, ends, first = (column.to_numpy() for column in part)
            yield Transitions.of(state[s], action[a], r, state[t], ends, first), {}

    return Recording(blank, len(steps), stretches())


def _without_resets(steps: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Each episode begins where the last one stopped, with a reward of 0, as when a vector environment resets.

    Those rows are surely false if some leave a state that ended an episode, and no other row leaves such a state.
    """
    reset = (steps["first"] & (steps["state"] == steps["next_state"].shift())).fill_null(False)
    final = steps["state"].filter(reset & steps["ends"].shift(fill_value=False))
    real = steps.with_columns(first=steps["first"] | reset.shift(fill_value=False)).filter(~reset)
    if len(final) and not real["state"].is_in(final.implode()).any():
        return real, [f"{reset.sum():,} false rows, logged as a vector environment was reset, are left out."]
    doubt = (
        "Every episode of the log begins where the last one stopped, with a reward of 0. A vector "
        "environment logs such a false row as it resets; if that is the cause, drop those rows."
    )
    return steps, [doubt]


def _without_time_limits(steps: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The old `done` is also set by a time limit. That shows as episodes which all stop at one greatest length,
    in states from which others went on, and in which none ever ended sooner.
    """
    row, ends, entered = pl.int_range(pl.len(), dtype=pl.Int32), pl.col("ends"), pl.col("next_state")
    age = row - pl.when("first").then(row).forward_fill()
    late = ends & (age == age.max())
    passing = entered.is_in(entered.filter(~ends).unique().implode())
    final = entered.is_in(entered.filter(ends & ~late).unique().implode())
    cut = steps.select(late & passing & ~final).to_series()
    if cut.sum() < 2:
        return steps, []
    return steps.with_columns(ends=ends & ~cut), [
        f"{cut.sum():,} episodes are taken to be cut off by a time limit, and not to end."
    ]


def _has_many_rewards(steps: pl.DataFrame) -> bool:
    """Whether it is their rewards that keep a great many rows apart."""
    rewards, transitions, outcomes = (
        steps.select(pl.struct(columns).hash().approx_n_unique()).item()
        for columns in (["reward"], OUTCOME, [*OUTCOME, "reward"])
    )
    return bool(outcomes > max(limits.LOG_OUTCOMES, 2 * transitions) and rewards > 2 * REWARD_CLASSES)


def _pooled(steps: pl.DataFrame) -> pl.DataFrame:
    """Each reward becomes the mean of those of its sign on the same transition, in a band of half a deviation.

    No value changes, and the intervals rest on all but about 2% of the rewards' variance.
    """
    reward = pl.col("reward")
    steps = steps.with_columns(centre=reward.mean().over(OUTCOME), spread=reward.std().over(OUTCOME))
    band = ((reward - pl.col("centre")) * 2 / pl.col("spread")).floor().cast(pl.Int32, strict=False)
    steps = steps.with_columns(band=band, sign=reward.sign().cast(pl.Int8)).drop("centre", "spread")
    return steps.with_columns(reward.mean().over(*OUTCOME, "band", "sign")).drop("band", "sign")


def _filled(seen: list[Key]) -> Sequence[Key]:
    """Numbers that the log skips are still there, with no data. Then each is its own position in an array."""
    numbers = [key for key in seen if isinstance(key, int)]
    if len(numbers) == len(seen) and min(numbers) >= 0 and max(numbers) < max(GAPS, 4 * len(seen)):
        return range(max(numbers) + 1)
    return (
        sorted(seen, key=lambda key: numbers_in(key) or ()) if all(map(numbers_in, seen)) else ordered(seen)
    )


def _actions(log: Log) -> Sequence[Key]:
    """They count from 0, unless the states count from 1. There are two at least, or there would be no choice."""
    numbers = [key for key in log.actions if isinstance(key, int)]
    if len(numbers) < len(log.actions) or not 0 <= min(numbers) <= max(numbers) <= 2 * len(numbers) + 1:
        return ordered(log.actions)
    first = int(1 in log.states and 0 not in log.states and 0 not in numbers)
    return range(first, max(*numbers, first + 1) + 1)


def _words(keys: Sequence[Key], components: Sequence[str]) -> Vocabulary:
    if not all(map(numbers_in, keys)):
        return Vocabulary()
    states = [numbers_in(key) or () for key in keys]
    return component_words(states, components or names_of("obs", len(states[0])))


def _doubts(log: Log) -> Iterator[str]:
    for keys in log.states, log.actions:
        spellings: dict[str, str] = {}
        for name in (key for key in keys if isinstance(key, str)):
            if (other := spellings.setdefault(plain(normalize("NFKC", name)).rstrip("."), name)) != name:
                yield f"The log has both {other!r:.40} and {name!r:.40}, which count as different."
                break
    if gaps := log.joints["gaps"]:
        yield f"In {gaps:,} of its rows the log does not go on from the row before, so each counts as a start."
