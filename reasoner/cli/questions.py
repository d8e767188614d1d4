"""why, eval and verify."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..errors import ProofError
from ..files import write_text
from .common import SOLVING, Json, Options, World, app, show, show_json, with_options
from .progress import working
from .workbench import Html


@app.command()
@with_options
def why(
    options: Options,
    world: World,
    state: Annotated[str, typer.Option(metavar="S", help="The state: its number, name or observation.")],
    action: Annotated[
        str | None, typer.Option(metavar="A", help="The action. By default, the agent's own.")
    ] = None,
    versus: Annotated[str | None, typer.Option(metavar="B", help="Compare it with this action.")] = None,
    proof: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the proof, for 'verify'.")] = None,
    html: Html = None,
    dot: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the proof for Graphviz.")] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the proof.")] = None,
    as_json: Json = False,
) -> None:
    """Explain an action: why it, why not it, or why it rather than another."""
    with working(SOLVING) as update:
        answer = options.open(world, update).why(state, action, versus=versus)
    if proof:
        write_text(proof, json.dumps(answer.proof.to_json(), allow_nan=False, indent=1) + "\n")
    for path, render in [(html, answer.html), (dot, answer.dot), (svg, answer.svg)]:
        if path:
            write_text(path, render())
    show_json(answer.to_json()) if as_json else show(str(answer))


@app.command("eval", context_settings={"ignore_unknown_options": True})  # a formula may start with a minus
@with_options
def evaluate(
    options: Options,
    world: World,
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help='Such as "Gamma(0, 15)". Names go in quotes.')
    ],
    as_json: Json = False,
) -> None:
    """Compute a primitive, or any formula of primitives."""
    with working(SOLVING) as update:
        reasoner = options.open(world, update)
        estimate = reasoner.eval(formula)
    if as_json:
        show_json({**estimate.to_json(), "gamma": reasoner.gamma, "notes": reasoner.source.notes})
    else:
        show(f"{formula} = {estimate}\n{reasoner.source.provenance()}")


@app.command()
@with_options
def verify(
    options: Options,
    world: World,
    proof: Annotated[Path, typer.Argument(metavar="PROOF.json", help="From 'why --proof' or 'why --json'.")],
    as_json: Json = False,
) -> None:
    """Replay a saved proof against a world. Exits with status 1 if it does not hold."""
    try:
        with working(SOLVING) as update:
            options.open(world, update).verify(proof)
    except ProofError as fault:
        show_json({"ok": False, "fault": str(fault)}) if as_json else show(
            f"The proof does not hold. {fault}"
        )
        raise typer.Exit(1) from None
    show_json({"ok": True}) if as_json else show("The proof holds.")
