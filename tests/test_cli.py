import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_why_as_json_then_verify(run, write):
    status, out, err = run("why", "Taxi-v4", "--state", 252, "--action", "east", "--json")
    answer = json.loads(out)
    assert (status, err, answer["action"], answer["verdict"]) == (0, "", 2, "best")
    east = pytest.approx(7.440591)
    assert answer["values"][2] == {"action": 2, "name": "east", "source": "exact"} | dict.fromkeys(
        ("value", "low", "high"), east
    )
    assert run("verify", "Taxi-v4", write("proof.json", answer["proof"]), "--json")[:2] == (
        0,
        '{\n "ok": true\n}\n',
    )
    answer["proof"]["claims"][0]["value"] += 0.01
    status, out, _ = run("verify", "Taxi-v4", write("forged.json", answer), "--json")
    assert (status, json.loads(out)["ok"]) == (1, False)


def test_a_saved_proof(run, tmp_path):
    lake = "FrozenLake-v1", "--env-arg", "is_slippery=false"
    assert run("why", *lake, "--state", "start", "--gamma", 0.9, "--proof", tmp_path / "p.json")[0] == 0
    assert run("verify", *lake, tmp_path / "p.json")[:2] == (0, "The proof holds.\n")
    assert run("verify", "FrozenLake-v1", tmp_path / "p.json")[0] == 1


def test_eval(run):
    arguments = "--env-arg", "is_slippery=False", "--env-arg", 'desc=["SF", "HG"]', "--gamma", 0.5
    assert "= -0.25\n" in run("eval", "FrozenLake-v1", '-Gamma(0, "the goal")', *arguments)[1]
    assert json.loads(run("eval", "FrozenLake-v1", "steps(5, 15)", "--json")[1])["value"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("why Taxi-v3 --state 1", "Taxi-v4"),
        ("why Taxxi-v4 --state 1", "Did you mean"),
        ("why Taxi-v4 --state 999", "no state 999"),
        ("why Taxi-v4 --state 1 --action fly", "no action called 'fly'"),
        ("why Taxi-v4 --state 1 --gamma 1", "0.999999"),
        ("why Taxi-v4 --state 1 --env-arg is_rainy=flase", "true or false"),
        ("why Taxi-v4 --state 1 --env-arg rain=1", "rain"),
        ("why Taxi-v4 --state 1 --env-arg rain", "key=value"),
        ("why Taxi-v4 --state 1 --rules missing.rules", "missing.rules"),
        ("why Taxi-v4 --state 1 --proof missing/proof.json", "Cannot write"),
        ("why missing.json --state 1", "Cannot read missing.json"),
        ("why CartPole-v1 --state 1", "only discrete"),
        ("eval Taxi-v4 Gama(1,2)", "Did you mean 'Gamma'"),
        ("eval Taxi-v4 V(1)/V(0)", "cannot be divided by"),
        ("eval Taxi-v4 Gamma(1,'the_delivry')", "Did you mean 'the delivery'"),
        ("verify Taxi-v4 pyproject.toml", "not valid JSON"),
        ("validate missing.rules", "Cannot read missing.rules"),
        ("validate V(s)>=", "stops too soon"),
        ("validate V(s)>0 --inn x", "no option --inn"),
        ("discover --primitive Gama", "Did you mean"),
    ],
)
def test_bad_input_gets_status_2_and_one_message(run, arguments, cause):
    status, out, err = run(*arguments.split(), "--json")
    assert (status, out, err.count("error:")) == (2, "", 1)
    assert cause in err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "reasoner", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "verify" in done.stdout
    assert not any(library in done.stderr for library in ("numpy", "sympy", "numba"))


def test_a_counterexample_can_be_fed_back_in(run, tmp_path):
    status, out, _ = run("validate", "Gamma(s, g) == Gamma(g, s)", "--save", tmp_path / "w.json", "--json")
    (found,) = (report["counterexample"] for report in json.loads(out))
    difference = "Gamma({s}, {g}) - Gamma({g}, {s})".format(**found["binding"])
    value = json.loads(run("eval", tmp_path / "w.json", difference, "--gamma", found["gamma"], "--json")[1])[
        "value"
    ]
    assert (status, abs(value)) == (1, found["gamma"])
    assert run("validate", "Gamma(s, g) == Gamma(g, s)", "--in", tmp_path / "w.json")[0] == 1


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (
            "\ufeff# mine\r\nrule rule_1: gamma < 1 # so",
            '\r\n\r\nrule rule_2:\r\n    V(s) >= Q(s, a)\r\n    say "A  # b"\r\n',
        ),
        ("gamma < 1\n", 'V(s) >= Q(s, a) say "A  # b"\n'),
        ("", 'rule rule_1:\n    V(s) >= Q(s, a)\n    say "A  # b"\n'),
    ],
)
def test_add_appends_and_disturbs_nothing(run, write, before, added):
    path = write("my.rules", before)
    assert run("validate", "V(s) >= 0", "--add", path)[0] == 1
    for _ in range(2):
        assert run("validate", 'V(s) >= Q(s, a) say "A  # b"', "--add", path)[0] == 0
        assert Path(path).read_bytes().decode() == before + added


def test_a_refuted_rule_file_stops_why_with_status_1(run, write):
    status, out, err = run(
        "why", "Taxi-v4", "--state", 252, "--rules", write("my.rules", "rule no: V(s) > 0")
    )
    assert (status, out) == (1, "")
    assert "no is refuted" in err


def test_discover_writes_a_rule_file_that_validates(run, tmp_path):
    status, out, _ = run("discover", "--primitive", "Gamma", "--out", tmp_path / "found.rules", "--json")
    assert status == 0
    assert "Gamma(s, l) <= gamma" in [each["formula"] for each in json.loads(out)]
    assert run("validate", tmp_path / "found.rules")[0] == 0
    assert run("discover", "--out", tmp_path / "found.rules")[0] == 2
