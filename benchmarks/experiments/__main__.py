"""Run the experiments named on the command line, or all of them, and draw their plots in docs/plots."""

import argparse
import pkgutil
from importlib import import_module

from reasoner import ReasonerError
from reasoner.parallel import Workers

from . import __path__ as folder
from . import harness

known = [module.name for module in pkgutil.iter_modules(folder) if module.name not in ("__main__", "harness")]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
parser.add_argument("--seeds", type=int, default=20)
parser.add_argument("--jobs", type=int, default=1, metavar="N", help="processes to run the seeds in")
parser.add_argument("--cluster", metavar="ADDRESS", help="the scheduler of a Dask cluster that you trust")
arguments = parser.parse_args()

try:
    harness.workers = Workers(arguments.jobs, arguments.cluster)
    print("| Experiment | Target | Measured |\n|---|---|---|")
    for name in arguments.names or known:
        for row in import_module(f".{name}", __package__).run(range(arguments.seeds)):
            print(f"| {' | '.join(row)} |", flush=True)
except ReasonerError as error:
    parser.exit(2, f"error: {error}\n")
