"""Parse trees of whole declarations to primitives, definitions and rules."""

from typing import Any

import sympy as sp

from .. import limits
from ..errors import suggest
from . import sets
from .formulas import FUNCTIONS, Formulas
from .nodes import Call, Combined, Total, calls, walk
from .rules import ARRIVAL, ASSUMPTIONS, BUILT_IN, REWARD, Kind, Primitive, Rule, Signature
from .syntax import one_line, span_of, spelled


def primitive(tree: Any, build: Formulas) -> list[Signature]:
    """The state form of a primitive, and its state-action form."""
    head, action_head, summed, followed, until, discount, given, gloss = tree.children
    name, parameters = _head(head, build)
    state, *others = parameters
    build.variables = dict.fromkeys(parameters, "state")
    build.quantities |= {"reward": REWARD} | ({"arrival": ARRIVAL} if until else {})
    build.closed = True

    cumulant, follow = build.number(summed), _followed(followed, state, build)
    counted = [call for call in calls(cumulant) if call.variables]
    for call in counted:
        if (
            call.name != "I"
            or call.variables[0] != state
            or call.variables[1] not in others
            or type(call.variables[1]) is Combined
        ):
            build.fail(
                summed, f"A step's quantity is made of reward, arrival, gamma and I({state}, x) alone."
            )
    if any(type(node) is Total for node in walk(cumulant)) or any(
        not d.is_Rational or not d for d, _ in build.denominators
    ):
        build.fail(summed, "A step's quantity holds no sum, and divides only by a number other than 0.")
    if until and spelled(until) not in others:
        build.fail(until, f"The place to stop must be a parameter after the first.{suggest(until, others)}")
    if discount not in (None, "0", "1"):
        build.fail(discount, "A discount other than gamma is 0 (one step only) or 1 (none).")
    if given and (given != "arrival" or not until or follow == "best"):
        build.fail(given, "Only 'given arrival' is known. It needs 'until', and a policy other than 'best'.")
    if discount == "1" and (follow == "best" or not (given or cumulant == ARRIVAL)):
        build.fail(discount, "An undiscounted sum could be endless. Sum arrival, or add 'given arrival'.")

    events = {call.variables[-1] for call in counted}
    kinds: tuple[Kind, ...] = ("state", *("event" if other in events else "goal" for other in others))
    action_name, action_parameters = _head(action_head, build) if action_head else (name, None)
    if action_parameters and (action_parameters[0], *action_parameters[2:]) != parameters:
        build.fail(action_head, "The state-action form has the same parameters, with the action second.")
    fixed = {"0": 0, "1": 1}.get(discount)
    declared = Primitive(name, parameters, cumulant, follow, until and spelled(until), fixed, bool(given))
    words = gloss and build.template(gloss)
    _only_names(words, gloss, build)
    action = next(letter for letter in ("a", "a'", "action") if letter not in parameters)
    return [
        Signature(name, parameters, kinds, declared, gloss=words),
        Signature(
            action_name,
            (state, action, *others),
            ("state", "action", *kinds[1:]),
            declared,
            pairs=((0, 1),),
            gloss=words,
        ),
    ]


def definition(tree: Any, build: Formulas) -> list[Signature]:
    head, _, body, declaration, gloss = tree.children
    name, parameters = _head(head, build)
    if declaration:
        _declare(declaration, build)
    formula = build.number(body)
    build.sets.require_declarations()
    if set(parameters) != set(build.variables) or "events" in build.variables.values():
        build.fail(head, f"The parameters must be the formula's variables: {', '.join(build.variables)}.")
    build.closed = True
    words = gloss and build.template(gloss)
    _only_names(words, gloss, build)
    build.finish()
    kinds = tuple(build.variables[parameter] for parameter in parameters)
    pairs = tuple((parameters.index(s), parameters.index(a)) for s, a in sorted(build.pairs))
    return [Signature(name, parameters, kinds, definition=formula, pairs=pairs, gloss=words)]


def rule(statement: Any, build: Formulas, name: str) -> Rule:
    formula, *clauses = statement.children
    of_kind = {
        kind: [c for c in clauses if c.data == kind] for kind in ("guard", "say", "declaration", "assumption")
    }
    for declaration in of_kind["declaration"]:
        _declare(declaration, build)
    assumptions = [token for clause in of_kind["assumption"] for token in clause.children]
    for token in assumptions:
        if token not in ASSUMPTIONS:
            hint = suggest(token, ASSUMPTIONS) or f" A rule can assume: {', '.join(ASSUMPTIONS)}."
            build.fail(token, f"{token} is not a known assumption.{hint}")
    claim = build.condition(formula)
    guards = [build.condition(clause.children[0]) for clause in of_kind["guard"]]

    # What only the English mentions is no part of the claim.
    denominators, pairs, build.closed = tuple(build.denominators), frozenset(build.pairs), True
    templates = tuple(
        build.template(text, build.condition(condition) if condition else sp.true)
        for text, condition in (clause.children for clause in of_kind["say"])
    )
    build.sets.require_declarations()
    build.finish()
    written = {id(part): one_line(span_of(part, build.span).text) for part in statement.children}
    return Rule(
        name=name,
        claim=claim,
        guard=guards[0] if len(guards) == 1 else sp.And(*guards, evaluate=False),
        text=" ".join(written[id(part)] for part in statement.children if part.data != "say"),
        written=tuple(written.values()),
        variables=build.variables,
        pairs=pairs,
        denominators=denominators,
        assumptions=frozenset(map(str, assumptions)),
        templates=templates,
        constants=build.constants,
    )


def _declare(declaration: Any, build: Formulas) -> None:
    word, *tokens = declaration.children
    if word.lower() not in ("event", "events", "set", "sets"):
        build.fail(word, "A variable is declared as in 'for event x' or 'for set A, B'.")
    kind: Kind = "set" if word.lower().startswith("set") else "event"
    for token in tokens:
        if spelled(token) in (*sets.CONSTANTS, "events", "gamma"):
            build.fail(token, f"The name {spelled(token)} is taken.")
        elif build.variables.setdefault(spelled(token), kind) != kind:
            build.fail(token, f"{token} cannot be both an event and a set.")
    if len(build.variables) > limits.VARIABLES:
        build.fail(declaration, f"This is over the limit of {limits.VARIABLES} variables.")


def _head(head: Any, build: Formulas) -> tuple[str, tuple[str, ...]]:
    name, *parameters = map(spelled, head.children)
    taken = {
        *FUNCTIONS,
        *sets.FUNCTIONS,
        "sum",
        "gamma",
        "reward",
        "arrival",
        *(name for name, _ in (*BUILT_IN, *build.signatures)),
    }
    if name in taken:
        build.fail(head.children[0], f"The name {name} is taken.")
    if len(set(parameters)) < len(parameters):
        build.fail(head, "Each parameter needs a name of its own.")
    return name, tuple(parameters)


def _followed(node: Any, state: str, build: Formulas) -> Any:
    if node.data == "name" and node.children[0] in ("best", "policy"):
        return str(node.children[0])
    call = build.number(node) if node.data == "call" else None
    signature = build.signatures.get((call.name, len(call.variables))) if type(call) is Call else None
    greedy = (
        signature and signature.primitive and signature.primitive.follow == "best" and not signature.pairs
    )
    if not (
        greedy and call and call.variables[0] == state and tuple(dict.fromkeys(call.names)) == call.variables
    ):
        build.fail(node, f"Follow 'best', 'policy', or a primitive that follows best, as in V({state}).")
    return call


def _only_names(words: Any, gloss: Any, build: Formulas) -> None:
    if words and words.figures:
        build.fail(gloss, "This text can name the parameters, but holds no formulas.")
