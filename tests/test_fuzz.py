"""Whatever is read ends in an answer or a refusal with its cause: never a traceback or a wrong number."""

from pathlib import Path

import pytest
from fuzzing import KINDS, survives

from reasoner import InputError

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


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("rules", "primitive p(s): sum reward follow best discount 0.5", "other than gamma"),
        ("vocabularies", f"[features]\nx = [0, 1, 2, {10**30}]", "ordinary size"),
        ("vocabularies", f"x = {'9' * 5_000}", "not valid TOML"),
        ("worlds", '{"P": [[[[1, 1, 0, false]]], [[[1, true, 0, false]]]]}', "outcomes must be"),
        ("proofs", '{"format": "reasoner-proof", "version": 1, "\\ud800": 0}', "malformed"),
        ("policy.csv", "1,2\n1,2\n٣1,2\n1,2\n", "no number"),
    ],
    ids=lambda text: text[:20],
)
def test_what_longer_hunts_have_found(kind, content, cause, write):
    name, _, use = KINDS[kind]
    with pytest.raises(InputError, match=cause):
        use(Path(write(name, content)))
