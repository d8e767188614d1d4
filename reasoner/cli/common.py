"""The application, the options that commands share, and output."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from ..files import printable

if TYPE_CHECKING:
    from ..api.questions import Reasoner
    from .progress import Progress

app = typer.Typer(
    help="Ask a reinforcement-learning agent why, and get a true answer with a proof.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

World = Annotated[str, typer.Argument(metavar="WORLD", help="A Gymnasium id, a JSON world or a saved agent.")]
Gamma = Annotated[
    float | None, typer.Option(help="The discount, from 0 to just under 1: 0.99, or an agent's own.")
]
EnvArgs = Annotated[
    list[str] | None, typer.Option("--env-arg", metavar="KEY=VALUE", help="An argument for gymnasium.make.")
]
Rules = Annotated[list[Path] | None, typer.Option("--rules", metavar="FILE", help="A rule file of your own.")]
VocabularyFile = Annotated[
    Path | None,
    typer.Option("--vocabulary", metavar="FILE", help="Names for states, actions and events, in TOML."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
FactsFile = Annotated[
    Path | None, typer.Option("--facts", metavar="FILE", help="A teacher's facts, such as vdist(3, 7) = -4.")
]
RewardRange = Annotated[
    tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="What an untried action could pay.")
]
Learn = Annotated[
    int | None,
    typer.Option(metavar="STEPS", min=1, help="The steps to learn from, where there is no true table."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]


def open_reasoner(world: str, options: Mapping[str, Any], update: "Progress") -> "Reasoner":
    """`options` are a command's own parameters, of which those about the world are read."""
    from ..api.questions import Reasoner
    from ..api.worlds import Learning
    from ..sources.arguments import parse_arguments

    arguments = parse_arguments(options["env_args"] or [])
    return Reasoner(
        world,
        gamma=options["gamma"],
        rules=options.get("rules") or (),
        vocabulary=options["vocabulary"],
        facts=options.get("facts") or (),
        reward_range=options.get("reward_range"),
        learning=Learning(
            arguments=arguments, steps=options["learn"], seed=options["seed"], progress=update.steps
        ),
    )


def show(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), file=stream)


def show_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False, indent=1))
