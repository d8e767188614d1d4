"""Whatever is read ends in an answer or a refusal with its cause: never a traceback or a wrong number."""

import pytest
from fuzzing import KINDS, survives

CASES = {
    "proposals": 12,
    "facts": 20,
    "questions": 15,
    "logs": 20,
    "counts": 30,
    "horde": 15,
    "pirel": 10,
    "uvfa": 10,
}  # of the slow kinds


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_input_is_answered_or_refused(kind, tmp_path):
    assert {survives(kind, seed, tmp_path) for seed in range(CASES.get(kind, 120))} == {True, False}
