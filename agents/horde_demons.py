"""Demons: declared primitives turned into tables that the TD kernel can learn."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from reasoner.errors import InputError, suggest
from reasoner.language.rulebook import Rulebook
from reasoner.language.rules import Primitive
from reasoner.primitives.cumulant import Cumulant
from reasoner.world.arrays import Floats, Ints, Mask
from reasoner.world.experience import Transitions

from .horde_kernels import td

LARGEST = 1e25  # cumulant whose sums stay within single precision
CHUNK = 10_000  # steps whose cumulants are worked out together


class Happenings(NamedTuple):
    """What each of some steps does to a target, given the name of the parameter that stands for it."""

    arrives: Callable[[str], Any]
    counts: Callable[[str], Any]
    enters: Callable[[str], Any]  # the next state is one of the target's


def leader_of(primitive: Primitive, targets: tuple[Any, ...], book: Rulebook) -> tuple[Primitive, Any]:
    """The primitive whose greedy policy this one follows, with its targets."""
    if primitive.follow == "best":
        return primitive, targets
    if isinstance(primitive.follow, str):  # the agent's own policy is greedy in Q
        leader, targets = book.signatures["V", 1].primitive, ()
    else:
        binding = dict(zip(primitive.parameters[1:], targets, strict=True))
        leader = book.signature(primitive.follow).primitive
        targets = tuple(binding[name] for name in primitive.follow.variables[1:])
    assert leader
    return leader_of(leader, targets, book)


def in_two_passes(primitive: Primitive) -> bool:
    """Without a discount, a loop never forgets what an earlier policy put there. So the policy comes first."""
    return primitive.given_arrival or (primitive.discount == 1 and primitive.follow != "best")


def groups(book: Rulebook, names: list[str] | None) -> list[tuple[list[Primitive], bool]]:
    """The members of each family, and whether it has goals. By default, goals that steer their leader."""
    declared = {s.name: s.primitive for s in book.signatures.values() if s.primitive}
    fitting = {name: p for name, p in declared.items() if len(p.parameters) <= 2 and not in_two_passes(p)}
    for name in names or ():
        if not isinstance(name, str) or name not in declared:
            raise InputError(f"There is no primitive called {name!r}.{suggest(str(name), fitting)}")
        if name not in fitting:
            raise InputError(f"{name} cannot be kept online. It is learned when it is asked for.")
    found: dict[tuple[Primitive, bool], dict[Primitive, None]] = {}
    for name, primitive in fitting.items():
        leader, targets = leader_of(primitive, primitive.parameters[1:], book)
        if targets == primitive.parameters[1:] if names is None else name in names:
            found.setdefault((leader, len(primitive.parameters) > 1), {leader: None})[primitive] = None
    return [(list(members), aimed) for (_, aimed), members in found.items()]


def one_step(primitive: Primitive, gamma: float, reward: Floats, ends: Mask, steps: Happenings) -> Floats:
    """The cumulant and the discount of each step's TD target."""
    stops = np.zeros_like(ends) | (steps.arrives(primitive.until) if primitive.until else False)
    discount = (gamma if primitive.discount is None else float(primitive.discount)) * ~stops
    with np.errstate(over="ignore", invalid="ignore"):
        cumulant = Cumulant(primitive, gamma)
        amount = cumulant.on_steps(reward, stops * 1.0, steps.counts)
        amount = amount + discount * ends * cumulant.at_the_end(steps.enters)
    if not np.max(abs(amount), initial=0) < LARGEST:
        raise InputError(f"The quantity that {primitive.name} sums is too large for a horde to learn.")
    return np.array([amount, discount * ~ends])


def precision(gamma: float) -> Any:
    """Single precision halves the memory and the time, but blurs a discount that is very near 1."""
    return np.dtype(np.float32 if 0.5 <= gamma <= 0.999 else np.float64)


class Family:
    """A leader and the primitives that follow its greedy policy, for all of some goals at once.

    With `trust`, a last demon learns how much of each value rests on data, and not on the initial 0.
    With `toward`, every column stops at that one goal, and `goals` are the states that they count.
    """

    def __init__(
        self,
        members: Sequence[Primitive],
        gamma: float,
        shape: tuple[int, int],
        goals: Sequence[int] = (),
        *,
        trust: bool = False,
        toward: int | None = None,
    ) -> None:
        self.members, self.gamma, self.goals = list(members), gamma, np.array(goals, np.int64)
        (states, actions), self.trust, self.toward = shape, trust, toward
        self.q = np.zeros((states, actions, len(members) + trust, max(len(goals), 1)), precision(gamma))
        self.tried = np.zeros((states, actions), bool)
        self.column = np.full(states, -1)  # of each state that is a goal
        self.column[self.goals] = np.arange(len(goals))

    def learn(self, batch: Transitions, alpha: Floats) -> None:
        for start in range(0, len(batch), CHUNK):
            part = slice(start, start + CHUNK)
            self._learn(Transitions(*(column[part] for column in vars(batch).values())), alpha[part])

    def _learn(self, batch: Transitions, alpha: Floats) -> None:
        """A step treats all goals alike, but for the state that it leaves and the one that it enters."""
        goal = np.array([np.full(len(batch), -1), batch.state, batch.next_state])
        enters, leaves = goal == batch.next_state, (goal == batch.state) * 1.0
        arrives = enters if self.toward is None else batch.next_state == self.toward
        steps = Happenings(lambda _: arrives, lambda _: leaves, lambda _: enters * 1.0)
        ends = np.broadcast_to(batch.ends, goal.shape)
        terms = [one_step(member, self.gamma, batch.reward, ends, steps) for member in self.members]
        if self.trust:
            terms.append(np.array([1 - terms[0][1], terms[0][1]]))
        moves = np.column_stack([batch.state, batch.action, batch.next_state])
        self.update(np.arange(len(batch)), alpha, moves, self.column[goal[1:].T], np.array(terms))

    def update(self, order: Ints, alpha: Floats, moves: Ints, goals: Ints, terms: Floats) -> None:
        """`terms` is indexed by member, cumulant or discount, kind of goal, and row."""
        amount, discount = np.ascontiguousarray(terms.transpose(1, 3, 0, 2), self.q.dtype)
        alpha, goals = np.asarray(alpha, self.q.dtype), np.ascontiguousarray(goals)
        td(self.q, self.tried, order, alpha, moves, goals, amount, discount)

    def named(self) -> dict[str, Floats]:
        """A view of each demon's values, under the name that it is saved by."""
        names = [member.name for member in self.members] + ["(trust)"] * self.trust
        leader = f"{'goals' if len(self.goals) else 'values'}/{names[0]}"
        return {f"{leader}/{name}": self.q[:, :, i] for i, name in enumerate(names)}

    def greedy(self, state: Any, column: Any) -> Ints:
        """The leader's action, for arrays of states and columns. Ties go to the lowest."""
        return np.asarray(np.where(self.tried[state], self.q[state, :, 0, column], -np.inf).argmax(axis=-1))

    def table(self, member: int, column: int = 0) -> tuple[Floats, Ints]:
        """One demon's values by state and action, and the action that it follows in each state."""
        return self.q[:, :, member, column].astype(float), self.greedy(np.arange(len(self.q)), column)
