"""Whole processes, beside importing the libraries that they stand on."""

import tempfile
from itertools import product
from pathlib import Path

from .timing import IMPORTS, REASONER, process, report

FORMULAS = {
    "proved": "V(s) >= maxsr(s, s) * vdist(s, s)",
    "refuted and repaired": "Gamma(s, g) >= xdist(s, x, g) * Gamma(x, g)",
    "tested": "xdist(s, s, l) >= xdist(l, s, l) * xdist(l, l, s)",
}


def hundred_rules() -> str:
    """Variations on the landmark bounds, true and false."""
    shapes = [
        "V(s) {} vdist({}) + Gamma({}) * V(l)",
        "Gamma(s, g) {} Gamma({}) * Gamma({})",
        "maxsr(s, g) {} Gamma({}) * maxsr({})",
        "xdist(s, l, g) {} maxsr({}) - Gamma(s, g) * maxsr({})",
    ]
    filled = product([">=", "<="], ["s, l", "l, s", "l, g", "s, g"], ["s, l", "l, g", "g, l", "g, g"], shapes)
    return "\n".join([shape.format(*parts) for *parts, shape in filled][:100])


def main() -> None:
    imports = process(*IMPORTS)

    def row(work: str, target: str, *arguments: str, repeats: int = 5) -> None:
        report(
            work, process(REASONER, *arguments, repeats=repeats), "the imports", imports, f"at most {target}"
        )

    row("`why Taxi-v4`", "2x", "why", "Taxi-v4", "--state", "252")
    row("`--help`", "0.5x", "--help")
    for verdict, formula in FORMULAS.items():
        row(f"`validate`, one formula, {verdict}", "3x", "validate", formula)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "hundred.rules")).write_text(hundred_rules())
        row("`validate`, a file of 100", "20x", "validate", str(path), repeats=2)
