"""The Reasoner: one world, one discount, one book of rules, and the questions that can be put to them."""

from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError, ProofError, suggest
from ..explain.answer import Answer, explain, summary
from ..files import Location, read_json
from ..language.diagnostics import error_at
from ..language.nodes import calls
from ..language.rulebook import Rulebook, book_of
from ..primitives.estimate import ZERO, Estimate
from ..primitives.exact import ExactSource
from ..primitives.intervals import Term
from ..reasoning import proof_file
from ..reasoning.checker import check
from ..reasoning.justify import justify
from ..reasoning.landmarks import Landmarks
from ..reasoning.metacognition import ESTIMATING, JUSTIFYING
from ..reasoning.proof import Proof
from ..reasoning.search import Budget, Metacognition, Search, reason_to
from ..sources.load import load_vocabulary, load_world
from ..validation.gate import admitted
from ..world.arrays import Floats
from ..world.vocabulary import Vocabulary


class Reasoner:
    """`world` is a World, a Gymnasium environment or id, or the path of a JSON world.

    `rules` are files to add to the shipped ones, or a whole Rulebook to use in their place.
    """

    def __init__(
        self,
        world: object,
        *,
        gamma: float = 0.99,
        rules: Location | Iterable[Location] | Rulebook = (),
        vocabulary: Vocabulary | Location | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.rules = admitted(book_of(rules))
        self.world = load_world(world)
        if vocabulary is not None:
            self.world = self.world.named(load_vocabulary(vocabulary))
        self.source = ExactSource(self.world, self.rules, gamma)
        self.gamma, self.budget = self.source.gamma, budget or Budget()
        self._landmarks = Landmarks(self.source)

    def why(
        self, state: object, action: object = None, *, versus: object = None, mind: Metacognition = JUSTIFYING
    ) -> Answer:
        """Why this action, which by default is the agent's own; or why it rather than another."""
        world = self.world
        s = world.states.find(state)
        if world.ended[s]:
            raise InputError(
                f"The episode has ended in state {world.label(s)!r}, so no action is taken there."
            )
        a, b = (None if given is None else world.actions.find(given) for given in (action, versus))
        for chosen in {a, b} - {None}:
            world.pair(s, chosen or 0)
        why = justify(Search(self.source, self._landmarks, mind, self.budget), s, a, b)
        if why.action == b:
            whose = ", which is the agent's own action," * (a is None)
            raise InputError(f"{world.actions.phrase(b)!r}{whose} cannot be compared with itself.")
        return explain(why, self.source, self._landmarks)

    def eval(self, formula: str, *, mind: Metacognition = ESTIMATING) -> Estimate:
        """The value of a formula such as "Gamma(0, 15)". States, actions and events go by number or name."""
        expression, built = self.rules.expression(formula)
        search = Search(self.source, self._landmarks, mind, self.budget)
        world = self.world
        finders = {"state": world.states.find, "action": world.actions.find}

        def estimate(term: Term) -> Estimate:
            kinds = self.rules.signatures[term.name, len(term.arguments)].kinds
            found = [
                finders.get(kind, world.events.find)(given.key) if isinstance(given, _Given) else given
                for given, kind in zip(term.arguments, kinds, strict=True)
            ]
            return reason_to(Term(term.name, tuple(found)), search)

        if chosen := [name for name, kind in built.variables.items() if kind == "events"]:
            raise InputError(f"{chosen[0]} is no particular set of events. Sum over 'events' or 'states'.")
        binding = {
            name: _Given(built.constants.get(name, name)) for name in (*built.variables, *built.constants)
        }
        evaluate = self.source.evaluator(estimate)
        value: Estimate = evaluate(expression, binding)
        if value.value is None:
            for denominator, span in built.denominators:
                names = {name for call in calls(denominator) for name in call.variables}
                if names <= binding.keys() and evaluate(denominator, binding).ties(ZERO):
                    raise error_at(span, "This is 0, and cannot be divided by.")
        return value

    def table(self, name: str, *, actions: bool = False) -> Floats:
        """A whole primitive, as table[s, g]; with `actions`, or for Q, as table[s, a, g]."""
        known = [s for s in self.rules.signatures.values() if s.primitive]
        named = [s for s in known if s.name == name]
        if not named:
            raise InputError(f"There is no primitive called {name}.{suggest(name, (s.name for s in known))}")
        primitive, world = named[0].primitive, self.world
        assert primitive
        S, by_action = len(world.states), actions or bool(named[0].pairs)
        if len(primitive.parameters) > 2:
            raise InputError(f"The table of {name} would have states³ entries. Ask for the ones you need.")
        shape = (S, *[len(world.actions)] * by_action, *[S] * (len(primitive.parameters) - 1))
        if prod(shape) > limits.TABLE_ENTRIES:
            raise InputError(
                f"A table of shape {shape} is over the limit of {limits.TABLE_ENTRIES:,} entries."
            )
        table = np.full(shape, np.nan)
        for targets in product(range(S), repeat=len(primitive.parameters) - 1):
            column = self.source.column(primitive, targets)
            entries = table[..., targets[0]] if targets else table
            if by_action:
                entries[world.pair_state, world.pair_action] = column.q
                entries[world.ended] = column.v[world.ended, None]
            else:
                entries[:] = column.v
        return table

    def verify(self, proof: Proof | Mapping[str, Any] | Location) -> bool:
        """True if a proof holds in this world, at its own discount. If not, a ProofError says why."""
        answer: Any = {}
        if not isinstance(proof, Proof):
            saved = dict(proof) if isinstance(proof, Mapping) else read_json(proof)
            answer = saved if isinstance(saved, dict) and "proof" in saved else {}
            origin = "The proof" if isinstance(proof, Mapping) else str(proof)
            proof = proof_file.from_json(answer.get("proof", saved), origin)
        if not 0 <= proof.gamma <= limits.DISCOUNT:
            raise ProofError(f"No proof holds at the discount {proof.gamma}.")
        same = proof.gamma == self.gamma
        check(proof, self.source if same else ExactSource(self.world, self.rules, proof.gamma))
        for key, proved in summary(proof, self.world).items():
            if answer.get(key, proved) != proved:
                raise ProofError(f"The answer's {key!r} is not what its proof shows.")
        return True


class _Given:
    """A number or a name as typed, to be looked up once its position tells what it is."""

    def __init__(self, key: int | str) -> None:
        self.key = key
