"""Auditing an outside policy, and repairing it."""

from dataclasses import dataclass

from ..errors import InputError
from ..explain import audit
from ..explain.answer import explain
from ..explain.words import number
from ..files import Location
from ..reasoning import faults
from ..reasoning.justify import justify
from ..reasoning.landmarks import Landmarks
from ..reasoning.metacognition import JUSTIFYING
from ..reasoning.search import Search
from ..world.arrays import Floats
from .subject import Subject

TOP = 10
ROUNDED = 1e-7  # a smaller share of the return is lost by storing the best policy in float32


@dataclass(frozen=True)
class Repair:
    policy: Floats  # probabilities by state and action
    changed: int  # states
    value: float | None
    gain: float | None

    def __str__(self) -> str:
        return (
            f"The repaired policy differs in {self.changed:,} state{'s' * (self.changed != 1)}, "
            f"and is worth {number(self.value)}: a gain of {number(self.gain)}."
        )


class Auditor(Subject):
    def audit(self, top: int = TOP) -> audit.Audit:
        """The policy's value against the best achievable, with the `top` faults that cost most."""
        if not self.policy:
            raise InputError("An audit needs a policy. Give one with --policy, or policy= in Python.")
        if top < 1:
            raise InputError(f"An audit lists at least 1 finding, not {top}.")
        # Rollouts show only this policy, so over regions an action is judged by what the agent does after it.
        source, optimal = self.source, None if self.survey else self._source(self.gamma, None)
        judge, best = optimal or source, faults.from_the_start(optimal, "V") if optimal else None
        found = self._regional_faults() if self.survey else list(faults.faults(source, "Q"))
        if best and sum(fault.cost for fault in found) <= ROUNDED * abs(best.value or 0):
            found = []
        landmarks, trapped = Landmarks(judge.model), faults.trapped(source)

        def told(fault: faults.Fault) -> audit.Finding:
            why = justify(
                Search(judge, landmarks, JUSTIFYING, self.budget), fault.state, fault.better, fault.action
            )
            always = fault is found[0] and faults.only_action(source.model) is not None
            answer = explain(why, judge, landmarks)
            return audit.finding(fault, answer, source, trapped=bool(trapped[fault.state]), always=always)

        findings = list(map(told, found[:top]))
        costs = {self.world.states.number(fault.state): fault.cost for fault in found}
        worth = faults.from_the_start(source, "V_pi")
        return audit.Audit(worth, best, findings, list(audit.notes(source, optimal)), costs, source)

    def _regional_faults(self) -> list[faults.Fault]:
        """An action that is rare in a region is taken in odd corners of it, so only well-tried ones are compared."""
        survey, world = self.survey, self.world
        assert survey
        assert world.visits is not None
        return [
            fault
            for fault in faults.faults(self.source, "Q_pi", survey.time_spent())
            if fault.action == survey.usual[fault.state]
            and world.visits[world.pair(fault.state, fault.better)] >= survey.enough
        ]

    def repair(self, out: Location | None = None) -> Repair:
        """The policy, improved wherever it surely falls short of the best. `out` ends in .npy, .csv or .json."""
        if not self.policy or self.survey:
            raise InputError("A repair needs a policy, in a world with finitely many observations.")
        world, mended = (
            self.world,
            faults.repaired(self.source, lambda policy: self._source(self.gamma, policy)),
        )
        before, after = (faults.from_the_start(source, "V_pi").value for source in (self.source, mended))
        pairs = mended.model.policy
        if out is not None:
            from ..sources.policies.write import write_policy

            write_policy(out, world, pairs)
        changed = len(set(world.pair_state[pairs != self.policy.pairs].tolist()))
        return Repair(
            world.by_action(pairs, 0.0),
            changed,
            after,
            None if before is None or after is None else after - before,
        )
