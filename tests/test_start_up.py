"""What keeps a command quick: the libraries that it does without, and the search that stands in for one."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from reasoner.world.arrays import reached


@pytest.mark.parametrize("seed", range(5))
def test_reached_agrees_with_networkx(seed):
    rng = np.random.default_rng(seed)
    (tails, heads), origins = rng.integers(40, size=(2, 15 * seed), dtype=np.int32), rng.random(40) < 0.1
    graph = nx.empty_graph(40, nx.DiGraph)
    graph.add_edges_from(zip(tails, heads, strict=True))
    expected = {node for origin in np.flatnonzero(origins) for node in nx.bfs_tree(graph, origin)}
    before = origins.copy()
    assert set(np.flatnonzero(reached(tails, heads, origins))) == expected
    assert (origins == before).all()


def test_why_does_without_the_libraries_of_other_commands():
    command = [sys.executable, "-X", "importtime", "-m", "reasoner", "why", "Taxi-v4", "--state", "252"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "sympy" in imported
    assert not imported & {"scipy.special", "scipy.sparse", "polars", "z3", "jinja2", "joblib", "rich"}
