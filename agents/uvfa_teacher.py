"""Distillation: a trained agent's values, as aims for the network in place of its own TD targets."""

from collections import defaultdict
from math import nan
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.language.rules import Primitive
from reasoner.primitives.learned import Agent
from reasoner.world.model import NO_ACTION

from .uvfa_replay import Replay
from .uvfa_torch import torch

LESSONS = 256  # the most choices of targets that the teacher is asked about, for one primitive


class Teacher:
    def __init__(self, teacher: Agent, pupil: Agent, members: int, device: Any) -> None:
        theirs, ours = teacher.experience, pupil.experience
        if [*theirs.states.keys, None, *theirs.actions.keys] != [*ours.states.keys, None, *ours.actions.keys]:
            raise InputError(f"The teacher learned {theirs.origin}, which has other states or actions.")
        if teacher.gamma != pupil.gamma:
            raise InputError(f"The teacher learned at discount {teacher.gamma}. Train at that discount too.")
        self.source = teacher.source(theirs.world(), pupil.book, pupil.gamma, None)
        self._blank = torch.full((2, len(ours.states), len(ours.actions)), nan, device=device)
        self._lessons: dict[Primitive, dict[tuple[Any, ...], Any]] = defaultdict(dict)
        # The members spread over the teacher's interval, so that its doubt is handed on.
        leaning = torch.arange(members, device=device) - (members - 1) / 2
        self._leaning = (leaning / leaning.std() if members > 1 else leaning)[:, None, None]

    def values(
        self, primitive: Primitive, targets: tuple[Any, ...], state: Any, action: Any, replay: Replay
    ) -> Any:
        """For each member, step and choice of targets. NaN where the teacher has nothing to say."""
        # Ended twins and events may have other positions in the teacher's world, so they go by name.
        keys = [*replay.world.states.keys, *replay.names]
        choices = torch.cat(targets).T.tolist() if targets else [[]]
        lessons = [self._lesson(primitive, tuple(keys[target] for target in choice)) for choice in choices]
        value, error = torch.stack(lessons, -1)[:, state, action]
        return value + self._leaning * error

    def _lesson(self, primitive: Primitive, keys: tuple[Any, ...]) -> Any:
        lessons = self._lessons[primitive]
        if keys not in lessons and len(lessons) < LESSONS:
            lessons[keys] = self._asked(primitive, keys)
        return lessons.get(keys, self._blank)

    def _asked(self, primitive: Primitive, keys: tuple[Any, ...]) -> Any:
        """The teacher's values and their standard errors, by state and action."""
        world = self.source.world
        try:
            value, low, high = self.source.general_values(
                primitive, tuple(map(world.events.find, keys)), True
            )
        except InputError:  # it never met this event, or did not learn this primitive
            return self._blank
        error = np.nan_to_num(np.minimum(value - low, high - value) / 1.96, posinf=0)
        table, acting = np.full(self._blank.shape, nan, np.float32), world.pair_action != NO_ACTION
        table[:, world.pair_state[acting], world.pair_action[acting]] = value[acting], error[acting]
        return torch.tensor(table, device=self._blank.device)
