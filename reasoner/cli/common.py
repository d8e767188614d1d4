"""The application, the options that commands share, and output."""

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from ..errors import InputError
from ..files import printable

if TYPE_CHECKING:
    from ..api.questions import Reasoner
    from ..api.worlds import Learning
    from .progress import Progress

app = typer.Typer(
    help="Ask a reinforcement-learning agent why, and get a true answer with a proof.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

World = Annotated[
    str, typer.Argument(metavar="WORLD", help="A Gymnasium id, a model file, a log or a saved agent.")
]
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
Weights = Annotated[str | None, typer.Option(metavar="W,W,...", help="Of the components of a vector reward.")]
Info = Annotated[
    list[str] | None, typer.Option(metavar="KEY", help="An entry of each step's info, to count as an event.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
SOLVING = "Solving. The first run also compiles the solver."


@dataclass(frozen=True)
class Options:
    """What every command about a world takes."""

    policy: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Your own agent: a Q-table, ONNX or a Stable-Baselines3 zip."),
    ] = None
    gamma: Gamma = None
    env_args: EnvArgs = None
    rules: Rules = None
    vocabulary: VocabularyFile = None
    facts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A teacher's facts, such as vdist(3, 7) = -4.")
    ] = None
    reward_range: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="What an untried action could pay.")
    ] = None
    weights: Weights = None
    info: Info = None
    only_seen: Annotated[
        bool,
        typer.Option(
            "--only-seen", help="In a log, an action never taken in a state is not available there."
        ),
    ] = False
    learn: Annotated[
        int | None,
        typer.Option(metavar="STEPS", min=1, help="The steps to learn from, where there is no true table."),
    ] = None
    seed: Seed = 0

    def open(self, world: str, update: "Progress") -> "Reasoner":
        from ..api.questions import Reasoner

        return Reasoner(
            world,
            policy=self.policy,
            gamma=self.gamma,
            rules=self.rules or (),
            vocabulary=self.vocabulary,
            facts=self.facts or (),
            reward_range=self.reward_range,
            learning=self.learning(update),
        )

    def learning(self, update: "Progress") -> "Learning":
        from ..api.worlds import Learning
        from ..sources.arguments import parse_arguments

        try:
            weights = (
                None if self.weights is None else [float(w) for w in self.weights.strip("[]() ").split(",")]
            )
        except ValueError:
            raise InputError(f"--weights takes numbers between commas, not {self.weights!r}.") from None
        return Learning(
            arguments=parse_arguments(self.env_args or []),
            steps=self.learn,
            seed=self.seed,
            weights=weights,
            info=self.info or (),
            only_seen=self.only_seen,
            progress=update.steps,
        )


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of Options in place of a command's first parameter, `options`."""
    shared = inspect.signature(Options).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    def run(**given: Any) -> None:
        command(Options(**{name: given.pop(name) for name in shared}), **given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {p.name: p.annotation for p in (*own, *shared.values())}
    vars(run)["__signature__"] = inspect.Signature([*own, *shared.values()])
    return run


def show(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), file=stream)


def show_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False, indent=1))
