"""ask."""

from typing import Annotated

import typer

from .common import SOLVING, Json, Options, World, app, show, show_json, with_options
from .progress import working


@app.command()
@with_options
def ask(
    options: Options,
    world: World,
    question: Annotated[
        list[str] | None,
        typer.Argument(metavar="[QUESTION]", help='Such as "why not west?". With none, a prompt opens.'),
    ] = None,
    state: Annotated[
        str | None, typer.Option(metavar="S", help="The state, unless the question names one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Ask a question in English. Exits with status 1 if it is about a rule that does not pass."""
    with working(SOLVING) as update:
        reasoner = options.open(world, update)
        reply = reasoner.ask(" ".join(question), state) if question else None
    if reply is None:
        from ..api.conversation import Conversation
        from .prompt import converse

        raise typer.Exit(converse(Conversation(reasoner, state, options.seed), as_json))
    show_json(reply.to_json()) if as_json else show(str(reply))
    raise typer.Exit(int(not reply.passed))
