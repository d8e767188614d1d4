"""A long discovery on two workers, beside the same in one process. Each run starts from nothing."""

import subprocess
import time

from .timing import REASONER, report

PRIMITIVES = ["Gamma", "vdist", "xdist", "maxsr", "V", "Gamma_pi", "vdist_pi", "xdist_pi", "sr_pi", "V_pi"]


def timed(*command: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, output


def main() -> None:
    import dask
    from distributed import LocalCluster

    timed(REASONER, "discover", "--primitive=V")  # warms the caches
    command = [REASONER, "discover", *(f"--primitive={name}" for name in PRIMITIVES)]
    alone, expected = timed(*command)
    runs = {"--jobs 2": timed(*command, "--jobs=2")}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # By default a worker hands freed memory back at once, and then pays for it again with every array.
    dask.config.set(
        {"distributed.nanny.pre-spawn-environ": {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}}
    )
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet) as cluster:
        runs["--cluster of two workers"] = timed(*command, f"--cluster={cluster.scheduler_address}")
    for how, (taken, output) in runs.items():
        assert output == expected, how
        report(
            f"Discovery over {len(PRIMITIVES)} primitives, {how}",
            taken,
            "one process",
            alone,
            "1.7x",
            faster=True,
        )
