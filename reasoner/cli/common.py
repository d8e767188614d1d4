"""The application, the options that commands share, and output."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from ..files import printable

if TYPE_CHECKING:
    from ..api.questions import Reasoner

app = typer.Typer(
    help="Ask a reinforcement-learning agent why, and get a true answer with a proof.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

World = Annotated[str, typer.Argument(metavar="WORLD", help="A Gymnasium id, or a world in a JSON file.")]
Gamma = Annotated[float, typer.Option(help="The discount, from 0 to just under 1.")]
EnvArgs = Annotated[
    list[str] | None, typer.Option("--env-arg", metavar="KEY=VALUE", help="An argument for gymnasium.make.")
]
Rules = Annotated[list[Path] | None, typer.Option("--rules", metavar="FILE", help="A rule file of your own.")]
VocabularyFile = Annotated[
    Path | None,
    typer.Option("--vocabulary", metavar="FILE", help="Names for states, actions and events, in TOML."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]


def open_reasoner(
    world: str, env_args: list[str] | None, gamma: float, rules: list[Path] | None, vocabulary: Path | None
) -> "Reasoner":
    from ..api.questions import Reasoner
    from ..sources.arguments import parse_arguments
    from ..sources.load import load_world

    loaded = load_world(world, parse_arguments(env_args or []))
    return Reasoner(loaded, gamma=gamma, rules=rules or (), vocabulary=vocabulary)


def show(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), file=stream)


def show_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False, indent=1))


@contextmanager
def working(message: str) -> Iterator[Callable[[str], None]]:
    """Progress on standard error, once the work has lasted long enough to look like a hang.

    A terminal gets a spinner. A log gets a line now and then, if the work has news.
    """
    latest, done = [message], threading.Event()

    def report() -> None:
        if done.wait(1.5):
            return
        if not sys.stderr.isatty():
            while not done.wait(4):
                if latest[0] != message:
                    print(latest[0], file=sys.stderr, flush=True)
            return
        from rich.console import Console

        with Console(stderr=True).status(message) as status:
            while not done.wait(0.2):
                status.update(latest[0])

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield lambda news: latest.__setitem__(0, news)
    finally:
        done.set()
        thread.join()
