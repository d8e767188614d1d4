"""Policies that are code: a function of one observation, or an object with `predict`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError
from ...world.arrays import Floats
from ...world.model import World
from ...world.names import Names
from .choice import Place, action_of, columns, in_observations, in_states, sum_to_one
from .lookup import pairs_of
from .policy import Actor, Tabulated

Function = Callable[[Any], Any]
PROBES = 2_000  # calls spent on finding out whether a function draws its action at random
DRAWS = 200_000  # and on estimating its probabilities, if it does


def function_of(given: Any) -> Function:
    if not hasattr(given, "predict"):
        return given  # type: ignore[no-any-return]
    if hasattr(given, "n_features_in_"):  # scikit-learn's estimators take only batches
        return lambda observation: given.predict(np.reshape(observation, (1, -1)))
    chooses = (
        inspect.isroutine(given.predict) and "deterministic" in inspect.signature(given.predict).parameters
    )
    return partial(given.predict, deterministic=True) if chooses else given.predict


def function_on_world(name: str, function: Function, world: World) -> Tabulated:
    acting = np.flatnonzero(~world.ended)
    observations = [world.states.observation(state) for state in acting.tolist()]
    ask = partial(_ask, function, world.actions, observations, in_states(world, acting))
    policy, notes, draws = np.zeros((len(world.states), len(world.actions))), [], 0
    policy[acting] = first = ask()
    if not all(np.allclose(ask(), first) for _ in range(max(1, PROBES // len(acting)))):
        draws = int(np.clip(DRAWS // len(acting), 20, 5_000))
        policy[acting] = sum(ask() for _ in range(draws)) / draws
        notes.append(
            f"The policy draws its actions at random, so their probabilities are estimated from {draws:,} calls "
            "in each state. For exact answers, have it return the probabilities."
        )
    return Tabulated(name, pairs_of(policy, world), notes=tuple(notes), draws=draws)


def function_actor(name: str, function: Function, actions: Names) -> Actor:
    return Actor(name, lambda batch: _ask(function, actions, batch, in_observations(batch)))


def _ask(function: Function, actions: Names, observations: Sequence[Any], place: Place) -> Floats:
    rows = np.zeros((len(observations), len(actions)))
    position = {key: index for index, key in enumerate(actions.keys)}
    for index, observation in enumerate(observations):
        try:
            answer = function(observation)
        except Exception as error:  # the user's code can raise anything
            raise InputError(f"In {place(index)}, the policy raised {error!r:.200}.") from error
        if isinstance(answer, int | np.integer | np.bool_ | str) and answer in position:
            rows[index, position[answer]] = 1  # type: ignore[index]
            continue
        try:
            _fill(rows[index], answer, actions)
        except (TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else "That is neither an action nor probabilities."
            raise InputError(f"In {place(index)}, the policy returned {answer!r:.80}. {cause}") from error
    return rows


def _fill(row: Floats, answer: Any, actions: Names) -> None:
    if isinstance(answer, tuple) and len(answer) == 2 and not isinstance(answer[1], Real):
        answer = answer[0]  # beside a recurrent state, as Stable-Baselines3 returns it
    if isinstance(answer, Mapping):
        row[[action_of(action, actions) for action in answer]] = list(answer.values())
    else:
        numbers = np.ravel(answer.tolist() if hasattr(answer, "tolist") else answer)  # a tensor too
        if numbers.size == 1:
            row[action_of(numbers[0], actions)] = 1
            return
        row[:] = numbers[columns(actions, numbers.size)]
    if not sum_to_one(row[None])[0]:
        raise InputError("Probabilities must sum to 1. If these are Q-values or logits, return their argmax.")
    row /= row.sum()
