"""explore, and the option that writes a page."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..errors import extra
from .common import SOLVING, Options, World, app, show, with_options
from .progress import working

Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a page with pictures, which works offline.")
]


@app.command()
@with_options
def explore(
    options: Options,
    world: World,
    state: Annotated[
        str | None, typer.Option(metavar="S", help="By default, the start of an episode.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open it in your browser.")] = True,
) -> None:
    """Open a workbench in the browser: click a state and see why, or edit a rule and see its verdict."""
    for module in ("starlette", "uvicorn"):
        extra(module, "web", "The workbench")
    import webbrowser
    from threading import Thread

    from ..api.workbench import Workbench
    from ..web.server import serving

    with working(SOLVING) as update:
        bench = Workbench(options.open(world, update), state, options.seed, options.rules or ())
    with suppress(KeyboardInterrupt), serving(bench, port) as (address, server):
        show(f"The workbench is at {address}  Press Ctrl-C to stop it.")
        sys.stdout.flush()
        if browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while server.is_alive():
            time.sleep(1)  # Ctrl-C during a join would mark the thread as finished while it still runs
