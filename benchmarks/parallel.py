"""A long discovery on two workers, beside the same in one process. Each run starts from nothing."""

import subprocess
import time

from .timing import REASONER, report

PRIMITIVES = ["Gamma", "vdist", "xdist", "maxsr", "V", "Gamma_pi", "vdist_pi", "xdist_pi", "sr_pi", "V_pi"]
MORE = ["sr", "chance", "chance_pi", "chance_next"]


def timed(*command: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, output


def main() -> None:
    timed(REASONER, "discover", "--primitive=V")  # compiles the kernels
    for names in (PRIMITIVES, PRIMITIVES + MORE):
        compare(names)


def compare(names: list[str]) -> None:
    from distributed import LocalCluster

    command = [REASONER, "discover", *(f"--primitive={name}" for name in names)]
    alone, expected = timed(*command)
    runs = {"--jobs 2": timed(*command, "--jobs=2")}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet) as cluster:
        runs["--cluster of two workers"] = timed(*command, f"--cluster={cluster.scheduler_address}")
    for how, (taken, output) in runs.items():
        assert output == expected, how
        report(
            f"Discovery over {len(names)} primitives, {how}",
            taken,
            "one process",
            alone,
            "1.7x",
            faster=True,
        )
