"""Real runs from one continuous observation: a small plot for each feature, with a line for each first action."""

import json
from typing import NamedTuple

import numpy as np

from ...primitives.sampled import SampledSource
from ..answer import Answer
from ..words import number

WIDTH, HEIGHT = 360, 62
STEPS, EVERY = 60, 5  # drawn of a run, and between the observations that can be clicked


class Trace(NamedTuple):
    feature: str
    low: str
    high: str
    lines: list[list[tuple[float, float]]]


class Traces(NamedTuple):
    plots: list[Trace]
    steps: int
    endings: list[bool]  # whether each run ends its episode in view
    spots: dict[int, str]  # observations of the first run, by step
    size: tuple[int, int] = (WIDTH, HEIGHT)


def of_runs(answer: Answer, actions: list[int]) -> Traces | None:
    source = answer.words.source
    if not isinstance(source, SampledSource) or source.survey.origin is None:
        return None
    fit, runs, endings = source.survey.fit, [], []
    for action in actions:
        steps = np.flatnonzero(fit.tail == fit.tail[fit.first & (fit.action == action)][0])[:STEPS]
        runs.append(np.vstack([source.survey.origin, fit.after[steps]]))
        endings.append(bool(fit.ends[steps[-1]]))
    longest, plots = max(map(len, runs)) - 1, []
    for feature, seen, *columns in zip(
        source.survey.features, np.vstack(runs).T, *(r.T for r in runs), strict=True
    ):
        heights = [
            HEIGHT - 7 - (HEIGHT - 14) * (column - seen.min()) / (np.ptp(seen) or 1) for column in columns
        ]
        lines = [
            [(round(WIDTH * t / longest, 1), round(y, 1)) for t, y in enumerate(ys.tolist())]
            for ys in heights
        ]
        plots.append(Trace(feature, number(seen.min()), number(seen.max()), lines))
    spots = {t: json.dumps(runs[0][t].tolist()) for t in range(EVERY, len(runs[0]) - endings[0], EVERY)}
    return Traces(plots, longest, endings, spots)
