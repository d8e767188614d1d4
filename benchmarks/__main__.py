"""Run the benchmarks named on the command line, or all of them."""

import sys
from importlib import import_module

print("| Work | Beside | Measured | Target | Times |\n|---|---|---|---|---|")
for name in sys.argv[1:] or [
    "solvers",
    "commands",
    "learning",
    "planning",
    "workbench",
    "parallel",
    "logs",
    "million",
]:
    import_module(f".{name}", __package__).main()
