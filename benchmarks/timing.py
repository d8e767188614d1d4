"""Timing, and the row that each measurement prints."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

IMPORTS = [sys.executable, "-c", "import numpy, sympy, networkx, lark, gymnasium"]
REASONER = str(Path(sys.executable).with_name("reasoner"))


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median of some runs, after one to warm the caches."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def process(*command: str, repeats: int = 5) -> float:
    def work() -> None:
        if subprocess.run(command, capture_output=True, check=False).returncode > 1:
            raise RuntimeError(f"{command} failed")

    return seconds(work, repeats)


def report(work: str, ours: float, beside: str, theirs: float, target: str, *, faster: bool = False) -> None:
    ratio = f"{theirs / ours:.3g}x faster" if faster else f"{ours / theirs:.3g}x its time"
    print(f"| {work} | {beside} | {ratio} | {target} | {ours:.3g} s, {theirs:.3g} s |", flush=True)
