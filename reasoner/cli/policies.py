"""audit and describe."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import write_text
from .common import SOLVING, Json, Options, World, app, show, show_json, with_options
from .progress import working
from .workbench import Html

Top = Annotated[int, typer.Option(min=1, help="How many states to tell of.")]


@app.command()
@with_options
def audit(
    options: Options,
    world: World,
    top: Top = 10,
    repair: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the improved policy: .npy, .csv or .json.")
    ] = None,
    fail_above: Annotated[
        str | None, typer.Option(metavar="LOSS", help="Exit with status 1 past this loss, such as 0.5 or 1%.")
    ] = None,
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Value a --policy against the best achievable, and rank its faults by the return they cost."""
    try:
        allowed = float((fail_above or "inf").removesuffix("%"))
    except ValueError:
        allowed = -1
    if not allowed >= 0:
        raise InputError(f"--fail-above takes a loss such as 0.5 or 1%, not {fail_above!r}.")
    if repair and options.policy and repair.resolve() == Path(options.policy).resolve():
        raise InputError(f"The repair would overwrite {repair}, and its values with it. Choose another name.")
    if repair:
        from ..sources.policies.write import require_writable

        require_writable(repair)
    with working(SOLVING) as update:
        reasoner = options.open(world, update)
        found, mended = reasoner.audit(top), reasoner.repair(repair) if repair else None
    if html:
        write_text(html, found.html())
    if as_json:
        gain = mended and {
            "file": str(repair),
            "changed": mended.changed,
            "value": mended.value,
            "gain": mended.gain,
        }
        show_json(found.to_json() | {"repair": gain})
    else:
        show(f"{found}\n\n{mended} It is in {repair}." if mended else str(found))
    raise typer.Exit(
        int(found.exceeds(allowed / 100, share=True) if "%" in (fail_above or "") else found.exceeds(allowed))
    )


@app.command()
@with_options
def describe(
    options: Options,
    world: World,
    when: Annotated[str | None, typer.Option(metavar="A", help="When does it take this action?")] = None,
    flip: Annotated[
        str | None,
        typer.Option(metavar="S", help="What is the least change to this state that flips its action?"),
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="A", help="With --flip, the action to flip to.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="FILE", help="What differs in this other policy?")
    ] = None,
    top: Top = 5,
    as_json: Json = False,
) -> None:
    """Describe a policy as a whole. With no question, tell its critical moments."""
    if sum(given is not None for given in (when, flip, against)) > 1 or (to is not None and flip is None):
        raise InputError("Ask one of --when, --flip and --against at a time. --to goes with --flip.")
    with working(SOLVING) as update:
        reasoner = options.open(world, update)
        if when is not None or flip is not None:
            found = reasoner.when(when) if flip is None else reasoner.flip(flip, to)
        else:
            found = reasoner.critical(top) if against is None else reasoner.compare(against, top)
    show_json(found.to_json()) if as_json else show(str(found))
