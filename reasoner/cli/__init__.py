"""The command line. Each command reads its arguments, calls the library and prints."""

import atexit
import gc
import os
import sys

from ..errors import ProofError, ReasonerError


def main() -> None:
    # Start-up makes 400,000 objects and no garbage; collecting as it goes would cost a fifth of a run.
    gc.set_threshold(500_000)
    # Taking them apart at the exit would cost a quarter. Exit handlers still run, and output is flushed.
    atexit.register(gc.freeze)
    try:
        _run()
    except KeyboardInterrupt:  # before Typer is there to heed it
        sys.exit(130)


def _run() -> None:
    # Importing a module registers its commands.
    from . import asking, planning, policies, questions, rules, training, workbench  # noqa: F401
    from .common import app, show

    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # now, while a failure can still be told plainly
    except ReasonerError as error:
        show(f"error: {error}", sys.stderr)
        sys.exit(1 if isinstance(error, ProofError) else 2)
    except MemoryError:
        show("error: This needs more memory than there is.", sys.stderr)
        sys.exit(2)
    except OSError as error:  # a closed pipe or a full disk, where the output goes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            show(f"error: {error}.", sys.stderr)
        sys.exit(1 if isinstance(error, BrokenPipeError) else 2)
