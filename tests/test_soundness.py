"""A slice of the sweep in benchmarks/experiments/soundness.py."""

from pathlib import Path

import pytest

LOOPED = 6061  # its outcomes that share a next state once sent the solver round for ever


@pytest.fixture
def conclusions(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from benchmarks.experiments.soundness import conclusions

    return conclusions


def test_nothing_false_follows_from_exact_primitives(conclusions):
    found = [each for number in [*range(100), LOOPED] for each in conclusions("exact", number)]
    assert len(found) > 1_000
    assert [about for _, true, about in found if not true] == []


def test_little_false_follows_from_learned_primitives(conclusions):
    found = [true for number in range(20) for _, true, _ in conclusions("counts", number)]
    assert sum(found) >= 0.95 * len(found) > 0
