"""Questions about a policy as a whole."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..explain.habits import Description, place, told_changes, told_habit, told_states
from ..explain.words import Words, number, percent
from ..reasoning import habits
from ..reasoning.faults import from_the_start, leaders, values
from ..reasoning.proof import Proof
from ..world.arrays import Floats, Ints, Mask
from .subject import Subject

TOP = 5
LISTED = 6  # states, which are plainer told one by one than by conditions


class Describer(Subject):
    def when(self, action: object) -> Description:
        """A few conditions under which the agent takes an action, with their held-out precision and coverage."""
        a = self.world.actions.find(action)
        deed = f"the agent takes {self._words.numbered(a)}"
        if self.survey:
            return self._among_observations(deed, lambda steps: steps.choices.argmax(axis=1) == a)
        return self._among_states(deed, self._choices() == a)

    def flip(self, state: object, to: object = None) -> Description:
        """The smallest change of state that makes the agent act otherwise, or take the action `to`."""
        world, survey, s = self.world, self.survey, self.acting(state)
        wanted = None if to is None else world.actions.find(to)
        own = self._choice(state)
        own = int(self._choices()[s]) if own is None else own
        if own == wanted:
            raise InputError(f"The agent takes {self._words.numbered(own)} there already.")

        def flips(actions: Ints) -> Mask:
            return np.asarray(actions != own if wanted is None else actions == wanted)

        found: Any
        if survey:
            if (here := survey.observation(state)) is None:
                raise InputError(f"Give an observation, as {len(survey.features)} numbers, and not a region.")

            def choices(observations: Floats) -> Ints:
                return np.asarray(survey.ask(survey.actor, observations).argmax(axis=1))

            found = habits.nearest_observation(
                here, survey.fit.observation, lambda batch: flips(choices(batch))
            )
            if found is not None:
                before, after = (dict(zip(survey.features, x.tolist(), strict=True)) for x in (here, found))
                action, found, where = int(choices(found[None])[0]), found.tolist(), ""
        elif (found := habits.nearest_state(world, s, self.world.live & flips(self._choices()))) is not None:
            both = habits.features_of(world, np.array([s, found]))
            before, after = ({name: column[i].item() for name, column in both.items()} for i in (0, 1))
            action, where, found = (
                int(self._choices()[found]),
                place(world, found),
                world.states.number(found),
            )
        if found is None:
            other = "anything else" if wanted is None else self._words.numbered(wanted)
            return Description(
                f"I found no state in which the agent takes {other}.",
                {"state": None, "action": None, "changes": {}},
            )
        change = told_changes(before, after)
        would = f"the agent would take {self._words.numbered(action)} rather than {self._words.numbered(own)}"
        text = (
            f"If {change}, {would}.{f' That is {where}.' * bool(where)}"
            if change
            else f"In {where}, the nearest that differs, {would}."
        )
        changes = {name: value for name, value in after.items() if before[name] != value}
        return Description(text, {"state": found, "action": world.actions.number(action), "changes": changes})

    def critical(self, top: int = TOP) -> Description:
        """The states, among those that the agent meets, in which another action would lose most."""
        world, words, choices = self.world, self._words, self._choices()
        stake, worst = habits.stakes(self.source)
        q, lines, moments = values(self.source, "Q_pi")[0], [], []
        for s in np.argsort(-stake, kind="stable")[: min(top, np.count_nonzero(stake > 0))].tolist():
            own, other = int(choices[s]), int(world.pair_action[worst[s]])
            lines.append(
                f"- In {place(world, s)}, its {words.action(own)} is worth {number(q[world.pair(s, own)])}, "
                f"and another action {number(stake[s])} less on average. "
                f"The worst is {words.action(other)}, at {number(q[worst[s]])}."
            )
            moments.append(
                {
                    "state": world.states.number(s),
                    "action": world.actions.number(own),
                    "stake": float(stake[s]),
                }
            )
        lead = (
            "The agent's choice matters most here:"
            if lines
            else "Nowhere would another action lose anything, on average."
        )
        return Description("\n".join([lead, *lines, self.source.provenance()]), {"moments": moments})

    def compare(self, other: object, top: int = TOP) -> Description:
        """What differs between this agent and another policy, such as a later checkpoint."""
        world, words, second = self.world, self._words, self._under(other)
        worths = [from_the_start(each.source, "V_pi") for each in (self, second)]
        lines = [
            "From the start, the first policy is worth {} and the second {}.".format(
                *map(words.estimate, worths)
            )
        ]
        details: dict[str, Any] = {"value": worths[0].value, "other_value": worths[1].value, "states": []}
        if (survey := self.survey) and second.survey:
            rival = second.survey.actor

            def differ(steps: Any) -> Mask:
                return np.asarray(
                    survey.ask(rival, steps.observation).argmax(axis=1) != steps.choices.argmax(axis=1)
                )

            share = float(differ(survey.fresh)[survey.fresh.undisturbed].mean())
            lines.append(f"They disagree on {percent(share)} of the first one's steps.")
            where = self._among_observations("they disagree", differ)
        else:
            unlike, gain = habits.changes(self.source, second.source)
            share, where = (
                float(unlike.sum() / self.world.live.sum()),
                self._among_states("they disagree", unlike),
            )
            shift = second.source.model.policy - self.source.model.policy
            dropped, taken = (world.pair_action[leaders(self.source, sign * shift)] for sign in (-1, 1))
            for s in np.argsort(-abs(gain), kind="stable")[
                : min(top, np.count_nonzero(abs(gain) > 1e-12))
            ].tolist():
                lines.append(
                    f"- In {place(world, s)}, the second prefers {words.action(taken[s])} "
                    f"to {words.action(dropped[s])}, "
                    f"which {'gains' if gain[s] > 0 else 'loses'} {number(abs(gain[s]))}."
                )
                details["states"].append({"state": world.states.number(s), "gain": float(gain[s])})
        lines += [where.text] * (share > 0) or ["They act alike."]
        return Description("\n".join(lines), details | {"disagreement": share, "where": where.details})

    @property
    def _words(self) -> Words:
        return Words(self.source, Proof())

    def _choices(self) -> Ints:
        """The agent's likeliest action in each state."""
        source = self.source
        scores = source.model.policy if source.exact or self.policy else values(source, "Q")[0]
        return self.world.pair_action[leaders(source, scores)]

    def _among_states(self, deed: str, wanted: Mask) -> Description:
        states = np.flatnonzero(self.world.live)
        features, chosen = habits.features_of(self.world, states), wanted[states]
        if features and LISTED < chosen.sum() < len(states):
            # Conditions that are right in every state need no check on some that were held out.
            found = habits.habit(chosen, features, np.zeros(len(states), bool))
            found = found if found.precision == found.coverage == 1 else habits.habit(chosen, features)
            if found.conditions:
                return told_habit(deed, found, "states")
        return told_states(deed, self.world, states[chosen].tolist(), len(states))

    def _among_observations(self, deed: str, wanted: Any) -> Description:
        survey = self.survey
        assert survey
        own = survey.fresh.undisturbed
        observations = np.concatenate([survey.fit.observation, survey.fresh.observation[own]])
        chosen = np.append(wanted(survey.fit), wanted(survey.fresh)[own])
        held = np.arange(len(chosen)) >= len(survey.fit.observation)
        if chosen.all() or not chosen.any():
            found = habits.Habit([], None, None, int(held.sum()))
            text = f"{deed[0].upper()}{deed[1:]} on {'every' if chosen.any() else 'no'} step that I watched."
            return Description(text, found._asdict())
        features = dict(zip(survey.regions.names, survey.regions.features(observations).T, strict=True))
        told = told_habit(deed, habits.habit(chosen, features, held), "steps")
        return replace(told, text=told.text + survey.regions.legend(told.text))

    def _under(self, policy: object) -> Subject:
        """The same world, with another agent in it."""
        if self.survey:
            return Subject(
                self.survey.env,
                policy=policy,
                gamma=self.gamma,
                rules=self.rules,
                learning=replace(self._learning, arguments={}),
            )
        other = copy.copy(self)
        other.source = self._source(self.gamma, self._read(policy))
        return other
