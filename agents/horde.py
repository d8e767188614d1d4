"""A Horde: model-free, off-policy TD learning of every goal from every step.

Tables are kept online for what fits. Any other demon is learned when it is first asked for, by one pass
over the stored steps, and so comes out just as it would have if it had been kept online all along.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.language.rulebook import Rulebook
from reasoner.primitives.learned import Agent, RewardRange
from reasoner.primitives.source import Source
from reasoner.world.arrays import Floats
from reasoner.world.experience import Experience, Transitions
from reasoner.world.model import World

from .consistency import absorb
from .horde_demons import Family, groups, precision
from .horde_kernels import step_sizes
from .horde_source import HordeSource


class Horde(Agent):
    """`primitives` are kept online for the goals in `landmarks`, within `memory` megabytes.

    The step size at a pair's visit n is patience / (patience + n - 1): by default 16, or 6 where the rules
    do part of the work. Every `consistency` steps, if that is not 0, the tables are moved toward the rules.
    `hints` landmarks are offered by a learned generator.
    """

    name = "horde"

    def __init__(
        self,
        experience: Experience,
        book: Rulebook,
        gamma: float,
        seed: int,
        *,
        primitives: Sequence[str] | None = None,
        landmarks: Sequence[int | str] | None = None,
        memory: float = 256,
        patience: float | None = None,
        consistency: int = 0,
        hints: int = 0,
    ) -> None:
        super().__init__(experience, book, gamma, seed)
        patience = (6 if consistency else 16) if patience is None else patience
        for option, number in [("memory", memory), ("patience", patience)]:
            if not (isinstance(number, Real) and 0 < float(number) < np.inf):
                raise InputError(f"The horde's {option} must be a number above 0, not {number!r}.")
        for option, count in [("consistency", consistency), ("hints", hints)]:
            if type(count) is not int or count < 0:
                raise InputError(f"The horde's {option} must be a whole number, 0 or more, not {count!r}.")
        S, A = len(experience.states), len(experience.actions)
        kept = groups(book, names := None if primitives is None else _listed(primitives))
        each = S * A * precision(gamma).itemsize * sum(len(group) + 1 for group, aimed in kept if aimed)
        self.landmarks = self._chosen(landmarks, int(min(memory * 1e6 / max(each, 1), S)))
        self.families = [
            Family(group, self.gamma, (S, A), self.landmarks if aimed else ())
            for group, aimed in kept
            if self.landmarks or not aimed
        ]
        if hints and not self.family_of("Gamma"):
            raise InputError("The horde's hints need Gamma to be kept online, for at least one landmark.")
        self.patience, self.consistency, self.hints = float(patience), consistency, hints
        self.options = {
            "primitives": names,
            "landmarks": None if landmarks is None else [experience.states.keys[g] for g in self.landmarks],
            "memory": memory,
            "patience": patience,
            "consistency": consistency,
            "hints": hints,
        }
        self.revisions = 0  # by anything but TD, after which the stored steps no longer give the tables
        self._log = [(Transitions.of([], [], [], [], []), np.zeros(0))]
        self._seen = np.zeros((S * A, 3))
        self._pending: list[tuple[Transitions, Floats]] = []  # restored, and not yet in the tables

    def learn(self, batch: Transitions) -> None:
        self.experience.check(batch)
        every, done = self.consistency, self.experience.steps
        for part in _cut(batch, range(every - done % every, len(batch), every) if every else ()):
            super().learn(part)
            self._store(part)
            self.catch_up()
            if every and len(part) and self.experience.steps % every == 0:
                absorb(self)

    def revise(self) -> None:
        """Ready the tables to be changed by other means than TD, which must know how far to trust them."""
        if not self.revisions:
            shape, self._pending = self.visits.shape, list(self._log)
            self.families = [
                Family(f.members, f.gamma, shape, f.goals.tolist(), trust=True) for f in self.families
            ]
        self.revisions += 1
        self.catch_up()

    def catch_up(self) -> None:
        """Bring the tables up to date. A loaded agent puts that off until it needs them whole."""
        while self._pending:
            batch, alpha = self._pending.pop(0)
            for family in self.families:
                family.learn(batch, alpha)

    def family_of(self, leader: str) -> Family | None:
        return next((family for family in self.families if family.members[0].name == leader), None)

    def way(self, goal: int, states: Sequence[int]) -> Family:
        """Gamma and xdist toward one goal, with a column for each state counted."""
        members = (self.book.signatures[name].primitive for name in [("Gamma", 2), ("xdist", 3)])
        family = Family(list(filter(None, members)), self.gamma, self.visits.shape, states, toward=goal)
        family.learn(*self.log())
        return family

    def current(self, steps: int) -> list[Family]:
        """The online tables, if they stand at that many steps."""
        return self.families if steps == self.experience.steps and not self._pending else []

    def log(self) -> tuple[Transitions, Floats]:
        """Every step so far, with its step size."""
        if len(self._log) > 1:
            batches, alphas = zip(*self._log, strict=True)
            columns = zip(*(vars(batch).values() for batch in batches), strict=True)
            self._log = [(Transitions(*map(np.concatenate, columns)), np.concatenate(alphas))]
        return self._log[0]

    def source(self, world: World, book: Rulebook, gamma: float, reward_range: RewardRange | None) -> Source:
        return HordeSource(self, world, book, gamma, reward_range)

    def arrays(self) -> dict[str, Any]:
        """The steps give the tables again, unless those have been revised."""
        revised = {"landmarks": np.array(self.landmarks), **self._tables()} if self.revisions else {}
        return {**vars(self.log()[0]), **revised}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        steps = Transitions.of(*(arrays[name] for name in vars(self.log()[0])))
        self.experience.check(steps)
        recount = Experience(self.experience.states, self.experience.actions, "")
        recount.add(steps)
        if not all(map(np.array_equal, vars(recount.tally).values(), vars(self.experience.tally).values())):
            raise ValueError("its steps are not those that it tallied")
        if "landmarks" in arrays:
            self.revise()
        self._store(steps)
        if self.revisions:
            self._restore_tables(arrays)

    def _restore_tables(self, arrays: Mapping[str, Any]) -> None:
        """Other rule files may declare other primitives. Whatever was not saved comes from the steps."""
        _, ours, saved = np.intersect1d(self.landmarks, arrays["landmarks"], return_indices=True)
        if len(ours) < len(self.landmarks) or self._tables().keys() - arrays.keys():
            self.catch_up()
        self._pending = []
        for family in self.families:
            family.tried[...] = self.visits > 0
            for name, table in family.named().items():
                if name in arrays:
                    here, there = (ours, saved) if len(family.goals) else ([0], [0])
                    table[..., here] = (
                        arrays[name].reshape(*self.visits.shape, -1).take(there, 2, mode="clip")
                    )

    def _tables(self) -> dict[str, Floats]:
        return {name: table for family in self.families for name, table in family.named().items()}

    @property
    def visits(self) -> Floats:
        """By state and action."""
        return self._seen[:, 0].reshape(len(self.experience.states), -1)

    def _store(self, batch: Transitions) -> None:
        pair = batch.state * len(self.experience.actions) + batch.action
        alpha = step_sizes(self._seen, pair, 2 * batch.next_state + batch.ends, batch.reward, self.patience)
        self._log.append((batch, alpha))
        self._pending.append((batch, alpha))

    def _chosen(self, landmarks: Sequence[int | str] | None, room: int) -> list[int]:
        """Those given, or all states, or as many as fit, evenly spread."""
        states = self.experience.states
        if landmarks is None:
            return [round(g) for g in np.linspace(0, len(states) - 1, min(room, len(states)))]
        chosen = list(dict.fromkeys(map(states.find, _listed(landmarks))))
        if len(chosen) > room:
            raise InputError(f"The horde's memory holds {room:,} landmarks, not {len(chosen):,}.")
        return chosen


def _cut(batch: Transitions, cuts: Sequence[int]) -> list[Transitions]:
    """Copies, since they are kept and the caller may reuse its arrays."""
    columns = (np.split(column.copy(), cuts) for column in vars(batch).values())
    return [Transitions(*part) for part in zip(*columns, strict=True)]


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]
