"""plan."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .common import Json, Options, World, app, show, show_json, with_options
from .progress import working


@app.command()
@with_options
def plan(
    options: Options,
    world: World,
    state: Annotated[str | None, typer.Option(metavar="S", help="The state to plan from.")] = None,
    goal: Annotated[
        list[str] | None,
        typer.Option(
            metavar="G", help="A state, set or event; by default the rewards. Repeat G=P for a soft goal."
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="The actions to take. By default, geometric.")
    ] = None,
    prior: Annotated[
        str, typer.Option(metavar="uniform|agent", help="How the agent acts before inference.")
    ] = "uniform",
    weighting: Annotated[
        str, typer.Option(metavar="bayes|printed", help="How horizons are averaged.")
    ] = "bayes",
    episodes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A log. Infer which --goal and --discount it shows.")
    ] = None,
    discount: Annotated[
        list[float] | None, typer.Option(help="With --episodes, one to compare; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Infer the first action from a goal, or the goal from observed episodes."""
    if (
        (state is None) == (episodes is None)
        or (episodes and steps is not None)
        or (discount and not episodes)
    ):
        raise InputError(
            "Give --state (and --steps) to plan, or else --episodes (and --discount) to infer a goal."
        )
    if weighting not in ("bayes", "printed") or prior not in ("uniform", "agent"):
        raise InputError("--prior is uniform or agent, and --weighting is bayes or printed.")
    found: Any
    with working("Inferring") as update:
        reasoner = options.open(world, update)
        if episodes:
            discounts = discount or ([options.gamma] if options.gamma is not None else None)
            found = reasoner.infer(
                episodes,
                goal or (),
                progress=lambda done, total: update(f"Goal {done:,} of {total:,}", done / total),
                **({"discounts": discounts} if discounts else {}),
            )
        else:
            found = reasoner.plan(state, _goal(goal or []), steps=steps, prior=prior, weighting=weighting)  # type: ignore[arg-type]
    show_json({**found.to_json(), "gamma": reasoner.gamma}) if as_json else show(str(found))


def _goal(given: list[str]) -> Any:
    if len(given) <= 1 and not any(re.search(r"(?<![=<>!])=(?!=)", goal) for goal in given):
        return given[0] if given else None
    try:
        return {goal.partition("=")[0]: float(goal.partition("=")[2] or 1) for goal in given}
    except ValueError:
        raise InputError("A soft goal is written STATE=P, with P from 0 to 1.") from None
