"""PIReL's time, at ten times the outcomes and at ten times the horizon."""

from reasoner import Reasoner

from .timing import report, seconds
from .worlds import torus


def main() -> None:
    usual, large = (Reasoner(torus(0, side=side)) for side in (50, 158))
    base = seconds(lambda: usual.plan(0, 1_275, steps=200), 3)
    for work, reasoner, steps in [("10x the outcomes", large, 200), ("10x the horizon", usual, 2_000)]:
        time = seconds(lambda: reasoner.plan(0, 1_275, steps=steps), 3)  # noqa: B023
        report(f"`plan`, {work}", time, "2,500 states, 200 steps", base, "about 10x")
