"""train."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .common import (
    EnvArgs,
    Gamma,
    Info,
    Json,
    Options,
    Rules,
    Seed,
    VocabularyFile,
    Weights,
    app,
    show,
    show_json,
)
from .progress import working


@app.command()
def train(
    world: Annotated[str, typer.Argument(metavar="WORLD", help="A Gymnasium id, a model file or a log.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the agent. Ctrl-C saves it too.")],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="counts (the default), horde, uvfa or pirel.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="By default, from the world's size.")] = None,
    seed: Seed = 0,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the agent in --out, for more steps.")
    ] = False,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option of the agent.")
    ] = None,
    explore: Annotated[
        str | None, typer.Option(metavar="directed", help="Aim at the least confident segment.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="For uvfa: cpu, cuda, cuda:1 and so on.")] = None,
    gamma: Gamma = None,
    env_args: EnvArgs = None,
    rules: Rules = None,
    vocabulary: VocabularyFile = None,
    weights: Weights = None,
    info: Info = None,
    as_json: Json = False,
) -> None:
    """Learn a world's primitives from live steps or a log, and save an agent that any command takes as its WORLD."""
    from ..api import training
    from ..primitives.source import DISCOUNT
    from ..sources.arguments import parse_arguments
    from ..sources.load import is_agent, is_file, load_environment

    if out.exists() and not is_agent(out):
        raise InputError(f"{out} exists and is not a saved agent, so it will not be overwritten.")
    if not out.resolve().parent.is_dir():
        raise InputError(f"Cannot write {out}: there is no such folder.")
    options = parse_arguments(option or []) | ({"device": device} if device else {})
    learner = training.load_agent(out, rules=rules or (), **options) if resume else agent or "counts"
    if not isinstance(learner, str) and (
        agent not in (None, learner.name) or gamma not in (None, learner.gamma)
    ):
        raise InputError(
            f"{out} holds a {learner.name} agent at discount {learner.gamma}, and resumes as one."
        )
    with working("Training") as update:
        learning = Options(env_args=env_args, weights=weights, info=info).learning(update)
        if env_args and is_file(world):
            raise InputError("Environment arguments go with a Gymnasium id only.")
        try:
            trained = training.train(
                world if is_file(world) else load_environment(world, learning.arguments),
                learner,
                steps=steps,
                seed=seed,
                gamma=DISCOUNT if gamma is None else gamma,
                rules=rules or (),
                vocabulary=vocabulary,
                explore=explore,
                out=out,
                weights=learning.weights,
                info=learning.info,
                progress=update.steps,
                **({} if resume else options),
            )
        except training.Interrupted:
            typer.echo(f"Interrupted. What was learned is in {out}; go on with --resume.", err=True)
            raise typer.Exit(130) from None
    seen = trained.experience.world()
    met = seen.reachable[seen.pair_state] & ~seen.ended[seen.pair_state]
    summary = {
        "agent": trained.name,
        "gamma": trained.gamma,
        "steps": trained.experience.steps,
        "episodes": int(trained.experience.starts.sum()),
        "pairs_tried": int((met & ~seen.untried).sum()),
        "pairs_untried": int((met & seen.untried).sum()),
        "out": str(out),
    }
    told = (
        "Saved a {agent} agent to {out}, after {steps:,} steps in {episodes:,} episodes at discount {gamma}. "
        "In the states that it met, it has tried {pairs_tried:,} actions and not tried {pairs_untried:,}."
    )
    show_json(summary) if as_json else show(told.format(**summary))
