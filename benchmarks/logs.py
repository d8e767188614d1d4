"""The time and the peak memory of opening a log of ten million rows, and of one answer from it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from .timing import report

ROWS, STATES, ACTIONS = 10_000_000, 500, 6
# The peak is read inside the process, since the rusage of a child starts from its parent's size.
MEASURED = """
import re, sys, time
import polars as pl
from reasoner import Reasoner
path, start = sys.argv[1], time.process_time()
{work}
print(time.process_time() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def walk(rows: int, noise: float) -> pl.LazyFrame:
    """Episodes of 100 steps around a ring. Noise makes every reward distinct."""
    random = np.random.default_rng(0)
    action = random.integers(ACTIONS, size=rows)
    state = np.append(0, np.cumsum(action + random.integers(-3, 0, size=rows))) % STATES
    reward = (state[1:] % 50 == 0) - 0.25 + noise * random.normal(size=rows)
    columns = {"state": state[:-1], "action": action, "reward": reward, "next_state": state[1:]}
    return pl.LazyFrame(columns).with_columns(terminated=False, truncated=pl.row_index() % 100 == 99)


def measured(work: str, path: Path) -> tuple[float, float]:
    """Seconds of CPU time, and GiB. It needs Linux."""
    command = [sys.executable, "-c", MEASURED.format(work=work), path]
    time, peak = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    return float(time), int(peak) / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for kind, noise in [("csv", 0.0), ("csv", 0.5), ("parquet", 0.5)]:
            path = Path(folder, f"log.{kind}")
            getattr(walk(ROWS, noise), f"sink_{kind}")(path)
            time, peak = measured("Reasoner(path, gamma=0.9).why(0)", path)
            work = (
                f"`why` from {ROWS:,} rows of {kind}{', all rewards distinct' * bool(noise)}: {peak:.2f} GiB"
            )
            report(
                work,
                time,
                f"Polars' `read_{kind}`",
                measured(f"pl.read_{kind}(path)", path)[0],
                "under 2 GiB",
            )
