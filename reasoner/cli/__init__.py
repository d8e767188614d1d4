"""The command line. Each command reads its arguments, calls the library and prints."""

import gc
import sys

from ..errors import ProofError, ReasonerError


def main() -> None:
    # Start-up makes a million objects and no garbage; collecting as it goes would cost a fifth of a run.
    gc.set_threshold(200_000)
    from . import planning, policies, questions, rules, training  # noqa: F401  (they register their commands)
    from .common import app, show

    try:
        app()
    except ReasonerError as error:
        show(f"error: {error}", sys.stderr)
        sys.exit(1 if isinstance(error, ProofError) else 2)
