import json
import statistics
from pathlib import Path

import pytest
from formulas import can_break, confirms, mutants

from reasoner import InputError, ProofError, Reasoner, shipped_rules, validate, validate_all
from reasoner.language.printer import statement
from reasoner.validation import banks, verdict
from reasoner.validation.refute import Search

CASES = [line.split("\t") for line in (Path(__file__).parent / "verdicts.tsv").read_text().splitlines()[1:]]
TESTED = "xdist(s, s, l) >= xdist(l, s, l) * xdist(l, l, s)"
SHIPPED = shipped_rules().rules


@pytest.mark.parametrize(
    ("expected", "formula"),
    [
        *CASES,
        ("tested", TESTED),
        ("proved", "V_pi(s) == sr_pi(s, s) * vdist_pi(s, s)"),
        ("proved", "V(s) >= Gamma(s, l) * V(l) assuming nonnegative_rewards"),
        ("proved", "gap(s, a, b) == -gap(s, b, a)"),
        ("refuted", "V_pi(s) >= Q_pi(s, a)"),
        ("refuted", "Gamma_pi(s, g) == Gamma(s, g)"),
        ("refuted", "vdist(s, g) <= V(s) when Gamma(s, g) > 0.3 and Gamma(s, g) < 0.31"),
        ("refuted", "V(s) <= 1e20"),
        ("refuted", "Gamma(s, g) != 0.37"),
        ("refuted", "steps(s, g) <= 5 assuming deterministic"),
        ("refuted", "chance(s, g) > 0 and steps(s, g) >= 1"),
        ("refuted", "xdist(s, x, g) <= 1 for event x when Gamma(s, g) > 0"),
        ("refuted", "V(s) >= vdist(s, l) + Gamma(s, l) * V(l) + 0.000000001"),
        ("vacuous", "V(s) >= V(s) when gamma >= 1"),
        ("unknown", "V(s) <= 0 when xdist(s, s, l) < xdist(l, s, l) * xdist(l, l, s)"),
    ],
)
def test_verdicts(expected, formula):
    report = validate(formula)
    assert report.verdict in (("proved", "tested") if expected == "holds" else (expected,))
    if expected == "refuted":
        assert confirms(formula, json.loads(json.dumps(report.to_json(), allow_nan=False))["counterexample"])
        assert all(validate(repair.formula).verdict == repair.verdict for repair in report.repairs)


def test_the_shipped_rules_are_proved_and_their_axioms_argued():
    reports = list(validate_all())
    assert {report.rule.name: report.verdict for report in reports} == dict.fromkeys(SHIPPED, "proved")
    arguments = (Path(__file__).parents[1] / "docs" / "axioms.md").read_text()
    assert [name for name, rule in SHIPPED.items() if rule.axiom and f"`{name}`" not in arguments] == []
    assert all(rule.templates for rule in SHIPPED.values())


@pytest.mark.parametrize(
    "rule", [rule for rule in SHIPPED.values() if "~=" not in rule.text], ids=lambda r: r.name
)
def test_the_naive_solver_cannot_break_a_shipped_rule(rule):
    assert not can_break(rule.text)


@pytest.mark.parametrize("share", range(4))
def test_mutants_of_the_shipped_rules(share):
    book, sizes = shipped_rules(), []
    every = sorted(
        {
            mutant
            for rule in SHIPPED.values()
            if "~=" not in rule.text and not book.sets_in(rule)
            for mutant in mutants(rule.text.replace(" for event x", ""))
        }
    )
    assert len(every) >= 500
    for formula in every[share::4]:
        try:
            rule = book.statement(formula, "mutant")
            verdict.check_denominators([rule], book)
        except InputError:
            continue
        finding = verdict.decide(rule, book)
        if finding.passed:
            assert not can_break(formula), formula
            assert not Search(rule, book).run(banks.quick(seed=1)), formula
        elif finding.counterexample:
            assert verdict.prove(rule, verdict.axioms(), book) is None, formula
            assert confirms(formula, finding.counterexample.to_json()), formula
            sizes.append(finding.search.largest)
    assert statistics.median(sizes) <= 3


def test_a_counterexample_is_minimal_and_told_as_a_story():
    assert str(validate("V(s) >= vdist(s, l)")).splitlines() == [
        "refuted: V(s) >= vdist(s, l)",
        "  Take this world, at discount 0.5:",
        "      In state 0, action 0 stays put for a reward of -1.",
        "  With s = 0, l = 0, in exact arithmetic:",
        "      V(s) = -2",
        "      vdist(s, l) = -1",
        "  So the rule does not hold.",
        "  It does hold where no reward is negative (proved):",
        "      V(s) >= vdist(s, l) assuming nonnegative_rewards",
        "  It holds with a guard (proved):",
        "      V(s) >= vdist(s, l) when V(l) >= 0",
    ]


@pytest.mark.parametrize(
    ("formula", "repair"),
    [
        ("V(s) >= vdist(s, l) + gamma * V(l)", "V(s) >= vdist(s, l) + Gamma(s, l) * V(l)"),
        ("Gamma(s, g) >= xdist(s, x, g) * Gamma(x, g)", "assuming deterministic"),
        ("maxsr(s, g) == Gamma(s, g) / (1 - Gamma(g, g))", "when I(s, g) == 0"),
        (
            "V(s) >= vdist(s, m) + Gamma(s, m) * vdist(m, l) + Gamma(s, l) * V(l)",
            "Gamma(s, m) * Gamma(m, l) * V(l)",
        ),
    ],
)
def test_repairs(formula, repair):
    assert any(found.formula.endswith(repair) for found in validate(formula).repairs)


def test_a_proof_names_its_axioms():
    report = validate("V(s) >= maxsr(s, s) * vdist(s, s)")
    assert set(report.axioms) == {"landmark_lower_value", "distance_density_duality", "gamma_range"}


def test_a_rule_that_adds_nothing_is_told_so():
    assert validate("V(l) - Gamma(l, g) * V(g) >= vdist(l, g)").same_as == "landmark_lower_value"
    first, second = validate_all([f"rule one: {TESTED}", TESTED.replace("l", "m")])
    assert (first.same_as, second.same_as) == (None, "one")


@pytest.mark.parametrize(
    ("formula", "guard"),
    [
        ("V(s) <= (V(l) - vdist(l, s)) / Gamma(l, s)", r"when Gamma\(l, s\) > 0"),
        ("V(s) / V(s) == 1 when gamma > 0", r"and V\(s\) != 0"),
        ("gamma ^ -1 > 1", "when gamma > 0"),
    ],
)
def test_a_denominator_that_can_be_zero_is_bad_input(formula, guard):
    with pytest.raises(InputError, match=guard):
        validate(formula)


def test_an_approximate_rule_reports_its_error():
    assert validate("Gamma(s, g) ~= 0.5 within 0.5").error == (0.5, 0.5)
    assert "over its tolerance" in str(validate("Gamma(s, g) ~= 0.5 within 0.4"))


def test_a_users_primitive_can_be_validated():
    declared = "primitive cost(s, g): sum max(-reward, 0) follow Gamma(s, g) until g "
    assert validate(declared + "rule a: cost(s, g) >= -vdist(s, g)").verdict == "tested"
    assert validate(declared + "rule a: cost(s, g) <= -vdist(s, g)").verdict == "refuted"


def test_the_same_seed_gives_the_same_counterexample():
    formula = "Gamma(s, g) >= xdist(s, x, g) * Gamma(x, g)"
    first = validate(formula, seed=5).to_json()
    banks.bank.cache_clear()
    assert validate(formula, seed=5).to_json() == first


def test_printed_rules_read_back_the_same():
    book = shipped_rules()
    tricky = "-(1 - gamma) * -V(s) - (V(s) - 2 * (1 + V(l))) / (2 * gamma) ^ 2 / (3 * 4) > -0.25"
    tricky += " or not 1 < 2 < V(s)"
    for rule in [*SHIPPED.values(), book.statement(tricky, "")]:
        assert statement(book.statement(statement(rule), "")) == statement(rule)
    numbers = "-(1 - 0.5) * -3 - (7 - 2 * (1 + 5)) / (2 * 0.5) ^ 2 / (3 * 4)"
    assert validate(statement(book.statement(f"12 * ({numbers}) == 23", ""))).verdict == "proved"


def test_a_rule_in_the_users_own_world(lake):
    Gamma = lake.table("Gamma")
    report = validate("Gamma(s, g) >= Gamma(g, s)", within=lake)
    worst, trial = report.counterexample.binding, report.trial
    assert (trial.bindings, trial.violations) == (256, (Gamma.T - Gamma > 1e-9).sum())
    assert trial.tight == pytest.approx((abs(Gamma.T - Gamma) < 1e-9).mean())
    assert Gamma[worst["s"], worst["g"]] - Gamma[worst["g"], worst["s"]] == (Gamma - Gamma.T).min()


def test_a_rule_can_hold_in_one_world_only(lake):
    report = validate("V(s) >= vdist(s, l)", within=lake)
    assert (report.verdict, report.to_json()["in_general"]) == ("tested", "refuted")
    assert validate('Q(0, a) <= Q(0, "left")', within=lake).trial.tight == 0.25
    assert validate("V(s) >= 0 when V(s) > 1", within=lake).verdict == "proved"
    assert validate("V(s) >= 3 when V(s) > 1", within=lake).verdict == "vacuous"


def test_the_gate_lets_no_refuted_rule_through(lake, write):
    with pytest.raises(ProofError, match="wrong is refuted"):
        Reasoner(lake.world, rules=write("my.rules", "rule wrong: V(s) >= vdist(s, l)"))


def test_a_step_on_a_tested_rule_is_marked(lake, write):
    rules = write(
        "my.rules", "rule mine: vdist(s, a, g) <= sum(xdist(s, a, x, g) * abs(r(x)) for x in events)"
    )
    reasoner = Reasoner(lake.world, rules=rules)
    proof = reasoner.why(0).proof.to_json()
    step = next(step for step in proof["steps"] if step["rule"] == "mine")
    assert step["standing"] == "tested"
    step["standing"] = "proved"
    with pytest.raises(ProofError, match="merely tested"):
        reasoner.verify(proof)


def test_an_assumption_limits_where_a_rule_is_used(lake, taxi, write):
    rules = write("my.rules", "rule gains: V(s) >= vdist(s, l) assuming nonnegative_rewards")
    assert "gains" in Reasoner(lake.world, rules=rules).why(0).proof.formulas
    assert "gains" not in Reasoner(taxi.world, rules=rules).why(252).proof.formulas


def test_verdicts_are_cached_by_content(lake, write, tmp_path, monkeypatch):
    calls, decide = [], verdict.decide
    monkeypatch.setattr(
        verdict, "decide", lambda *given, **options: calls.append(1) or decide(*given, **options)
    )

    def validations(text):
        Reasoner(lake.world, rules=write("my.rules", text))
        return len(calls)

    assert [validations(f"rule {name}: Gamma(s, g) <= {top}") for name, top in ["a1", "b1", "a2"]] == [
        1,
        1,
        2,
    ]
    for entry in (tmp_path / "cache" / "verdicts").iterdir():
        entry.write_bytes(b"\xff")
    assert validations("rule a: Gamma(s, g) <= 1") == 3
    monkeypatch.setenv("REASONER_CACHE", write("not a folder", ""))
    assert validations("rule a: Gamma(s, g) <= 1") == 4
    assert validations("define d(s) = V(s)   rule a: d(s) >= V(s)") == 5
    with pytest.raises(ProofError):
        validations("define d(s) = V_pi(s)   rule a: d(s) >= V(s)")


def test_a_worlds_own_names_need_no_quotes(taxi):
    assert validate("Q(252, east) >= Q(252, south)", within=taxi).passed
    assert not validate("Q(252, south) >= Q(252, east)", within=taxi).passed
    assert not validate("Q(252, a) >= Q(252, south)", within=taxi).passed
