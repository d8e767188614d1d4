"""The command line. Each command reads its arguments, calls the library and prints."""

import atexit
import gc
import sys

from ..errors import ProofError, ReasonerError


def main() -> None:
    # Start-up makes a million objects and no garbage; collecting as it goes would cost a fifth of a run.
    gc.set_threshold(200_000)
    # Taking them apart at the exit would cost a quarter. Exit handlers still run, and output is flushed.
    atexit.register(gc.freeze)
    # Importing a module registers its commands.
    from . import asking, planning, policies, questions, rules, training, workbench  # noqa: F401
    from .common import app, show

    try:
        app()
    except ReasonerError as error:
        show(f"error: {error}", sys.stderr)
        sys.exit(1 if isinstance(error, ProofError) else 2)
