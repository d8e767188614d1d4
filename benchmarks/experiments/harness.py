"""What the experiments share: runs over seeds, intervals, and plots."""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import track
from scipy.stats import bootstrap, sem, t

from reasoner.parallel import SERIAL

PLOTS = Path(__file__).parents[2] / "docs" / "plots"
TUNING_SEEDS = range(1_000, 1_005)  # settings are chosen on these, and never on the seeds reported
workers = SERIAL  # set by --jobs and --cluster


class Row(NamedTuple):
    experiment: str
    target: str
    measured: str


def over_seeds(trial: Callable[[int], Any], seeds: Iterable[int]) -> list[Any]:
    seeds = list(seeds)
    with workers.sharing(trial) as spread:
        shown = track(
            spread(operator.call, seeds),
            total=len(seeds),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        return list(shown)


def mean(samples: Any) -> tuple[Any, Any]:
    """The mean over seeds, which are the first axis, and the half-width of its 95% interval."""
    return np.mean(samples, axis=0), t.ppf(0.975, len(samples) - 1) * sem(samples, axis=0)


def ratio(top: Any, bottom: Any) -> str:
    """A ratio of means over the same seeds, with its 95% bootstrap interval."""

    def statistic(x: Any, y: Any, axis: int = -1) -> Any:
        return np.mean(x, axis) / np.mean(y, axis)

    interval = bootstrap(
        (top, bottom), statistic, paired=True, method="percentile", rng=0
    ).confidence_interval
    return f"{statistic(top, bottom):.3g}x ({interval.low:.3g} to {interval.high:.3g})"


def band(axes: Any, x: Any, samples: Any, label: str) -> None:
    middle, width = mean(samples)
    (line,) = axes.plot(x, middle, label=label)
    axes.fill_between(x, middle - width, middle + width, color=line.get_color(), alpha=0.2, linewidth=0)


@contextmanager
def plot(name: str, panels: int = 1) -> Iterator[Any]:
    """Axes, saved as docs/plots/NAME.png."""
    figure = Figure(figsize=(4.6 * panels, 3.2), layout="constrained")
    yield figure.subplots(1, panels)
    for axes in figure.axes:
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False, fontsize=8)
    figure.savefig(PLOTS / f"{name}.png", dpi=90)
