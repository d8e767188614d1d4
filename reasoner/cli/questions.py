"""why, eval and verify."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..errors import ProofError
from ..files import write_text
from .common import (
    EnvArgs,
    FactsFile,
    Gamma,
    Json,
    Learn,
    RewardRange,
    Rules,
    Seed,
    VocabularyFile,
    World,
    app,
    open_reasoner,
    show,
    show_json,
)
from .progress import working

SOLVING = "Solving. The first run also compiles the solver."


@app.command()
def why(
    world: World,
    state: Annotated[str, typer.Option(metavar="S", help="The state, by number or name.")],
    action: Annotated[
        str | None, typer.Option(metavar="A", help="The action. By default, the agent's own.")
    ] = None,
    versus: Annotated[str | None, typer.Option(metavar="B", help="Compare it with this action.")] = None,
    proof: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the proof, for 'verify'.")] = None,
    gamma: Gamma = None,
    env_args: EnvArgs = None,
    rules: Rules = None,
    vocabulary: VocabularyFile = None,
    facts: FactsFile = None,
    reward_range: RewardRange = None,
    learn: Learn = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Explain an action: why it, why not it, or why it rather than another."""
    with working(SOLVING) as update:
        answer = open_reasoner(world, locals(), update).why(state, action, versus=versus)
    if proof:
        write_text(proof, json.dumps(answer.proof.to_json(), allow_nan=False, indent=1) + "\n")
    show_json(answer.to_json()) if as_json else show(str(answer))


@app.command("eval", context_settings={"ignore_unknown_options": True})  # a formula may start with a minus
def evaluate(
    world: World,
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help='Such as "Gamma(0, 15)". Names go in quotes.')
    ],
    gamma: Gamma = None,
    env_args: EnvArgs = None,
    rules: Rules = None,
    vocabulary: VocabularyFile = None,
    facts: FactsFile = None,
    reward_range: RewardRange = None,
    learn: Learn = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compute a primitive, or any formula of primitives."""
    with working(SOLVING) as update:
        reasoner = open_reasoner(world, locals(), update)
        estimate = reasoner.eval(formula)
    if as_json:
        show_json({**estimate.to_json(), "gamma": reasoner.gamma, "notes": reasoner.source.notes})
    else:
        show(f"{formula} = {estimate}\n{reasoner.source.provenance()}")


@app.command()
def verify(
    world: World,
    proof: Annotated[Path, typer.Argument(metavar="PROOF.json", help="From 'why --proof' or 'why --json'.")],
    gamma: Annotated[float | None, typer.Option(help="Unused: a proof carries its own discount.")] = None,
    env_args: EnvArgs = None,
    rules: Rules = None,
    vocabulary: VocabularyFile = None,
    facts: FactsFile = None,
    reward_range: RewardRange = None,
    learn: Learn = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Replay a saved proof against a world. Exits with status 1 if it does not hold."""
    try:
        with working(SOLVING) as update:
            open_reasoner(world, locals(), update).verify(proof)
    except ProofError as fault:
        show_json({"ok": False, "fault": str(fault)}) if as_json else show(
            f"The proof does not hold. {fault}"
        )
        raise typer.Exit(1) from None
    show_json({"ok": True}) if as_json else show("The proof holds.")
