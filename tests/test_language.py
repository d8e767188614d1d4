import random

import numpy as np
import pytest

from reasoner import InputError, limits, shipped_rules
from reasoner.language.diagnostics import RuleError
from reasoner.language.evaluate import Evaluator
from reasoner.language.rearrange import forms

CLEAN = """rule mine:
    V(s) >= vdist(s, l) + Gamma(s, l) * V(l) - gamma
    when V(l) <= 1
    say "To {l}."
"""


def rule(text):
    return list(shipped_rules().extended({"mine.rules": text}).rules.values())[-1]


class Lookup(Evaluator):
    gamma = 0.5

    def __init__(self, **values):
        self.values = values

    def call(self, name, arguments):
        return self.values["_".join([name, *arguments])]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("    ", "\t").rstrip(),
        CLEAN.replace("\n", " "),
        CLEAN.replace(" ", "\u00a0", 3),
        "# rule (one\n\n" + CLEAN.replace("\n", "  # don't say (this\n"),
        CLEAN.replace("rule", "Rule").replace("when", "WHEN"),
        "rule mine: V(s) ≥ vdist(s, ℓ) + Γ(s, ℓ) · V(ℓ) − γ when V(ℓ) ≤ 1 say “To {ℓ}.”",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, text):
    read, clean = shipped_rules().read(write("mine.rules", text)).rules["mine"], rule(CLEAN)
    assert (read.claim, read.guard, read.templates) == (clean.claim, clean.guard, clean.templates)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1 - 2 - 3", -4),
        ("8 / 4 / 2", 1),
        ("-2 ^ 2", -4),
        ("2 ** -1 + 1e-1", 0.6),
        ("2 * (3 + 4)", 14),
        ("min(3, 1, 2) + max(-1, abs(-5))", 6),
        ("1 - -gamma", 1.99),
        ("I(3, 3) + I(3, 4)", 1),
        ("sum(sr(0, x) * r(x) for x in events) - V(0)", 0),
        ("sum(chance_next(0, down, x) for x in states)", 1),
    ],
)
def test_arithmetic(lake, formula, value):
    assert lake.eval(formula).value == pytest.approx(value, abs=1e-9)


def test_conditions_are_evaluated_over_arrays():
    claim = rule("rule c: not (0 < V(s) <= 2 or V(s) = 5) and V(s) ~= 4 within 4.5").claim
    holds = Lookup(V_s=np.array([-1, 0, 1, 2, 3, 5]))(claim, {"s": "s"})
    assert holds.tolist() == [False, True, False, False, True, False]


def test_a_denominator_is_not_cancelled():
    assert len(rule("rule c: V(s) == Gamma(s, l) * V(s) / Gamma(s, l)").denominators) == 1


@pytest.mark.parametrize("name", ["landmark_lower_value", "landmark_upper_value", "distance_density_duality"])
def test_each_rearrangement_is_equivalent_to_its_rule(name):
    original, rng = shipped_rules().rules[name], np.random.default_rng(0)
    binding = {variable: variable for variable in original.variables}
    keys = ["_".join([form.subject.name, *form.subject.variables]) for form in forms(original)]
    assert len(keys) == 4
    values = dict(zip(keys, rng.normal(size=(4, 200)), strict=True))
    for key, form in zip(keys, forms(original), strict=True):
        evaluate = Lookup(**values)
        bound, slope = evaluate(form.bound, binding), evaluate(form.slope, binding)
        at_bound = Lookup(**values | {key: bound})
        assert at_bound(original.claim.lhs, binding) == pytest.approx(at_bound(original.claim.rhs, binding))
        if form.relation != "==":
            excess = (values[key] - bound) * slope * (1 if form.relation == ">=" else -1)
            assert ((excess >= 0) == evaluate(original.claim, binding)).all()


def test_all_errors_are_shown_at_once_under_the_authors_lines():
    text = "rule a:\n  V(s) >= Gama(s, l)\nrule b:\n  V(s) >= (1 +\n  2\nrule c:\n  Q(s, s) > vdist(s)\n"
    with pytest.raises(RuleError) as caught:
        rule(text)
    assert str(caught.value).splitlines() == [
        "mine.rules:2:11: There is no primitive called Gama. Did you mean 'Gamma'?",
        "      V(s) >= Gama(s, l)",
        "              ^^^^",
        "mine.rules:4:11: This '(' is never closed.",
        "      V(s) >= (1 +",
        "              ^",
        "mine.rules:7:8: s is a state, but an action belongs here.",
        "      Q(s, s) > vdist(s)",
        "           ^",
        "mine.rules:7:13: vdist does not take 1 argument(s). Write vdist(s, g) or vdist(s, a, g).",
        "      Q(s, s) > vdist(s)",
        "                ^^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule a: V(s, a) > 0", r"Write V\(s\) or Q\(s, a\)"),
        ("rule a: V(s)", "where a relation"),
        ("rule a: V(s) > (1 > 0)", "where a number is needed"),
        ("rule a: V(s) > s", "s is a state, not a number"),
        ("rule a: V(s) > gama", "Did you mean 'gamma'"),
        ("rule a: V(s) > Gamma", "needs arguments"),
        ("rule a: V(0) > 0", "every world"),
        ("rule a: V(s + 1) > 0", "not a formula"),
        ("rule a: V(s) >", "stops too soon"),
        ("rule a: V(s) > when V(s) > 0", "not 'when'"),
        ("rule a: V(s) > 0 wen V(s) > 0", "Did you mean 'when'"),
        ("rule a: V(s) > 2 V(s)", "an operator"),
        ("rule a V(s) > 0", "':'"),
        ("rule a: V(s) > 0)", "closes nothing"),
        ('rule a: V(s) > 0 say "oops', "not closed"),
        ('rule a: V(s) > 0 say "{V(l)}"', "l is not one of the variables"),
        ("rule a: V(s) > 0 assuming determinstic", "Did you mean 'deterministic'"),
        ("rule a: V(x) > 0 for event x", "x is an event"),
        ("rule a: V(s) > sum(r(x) for x in event)", "Did you mean 'events'"),
        ("rule a: V(s) > 0 rule a: V(s) > 1", "already called a"),
        ("axiom a: V(s) > 0", "Only shipped rules are axioms"),
        ("primitive V(s): sum 1 follow best", "is taken"),
        ("primitive p(s): sum V(s) follow best", "step's quantity"),
        ("primitive p(s, g): sum 1 follow vdist(s, g)", "Follow 'best'"),
        ("primitive p(s): sum 1 follow policy discount 1", "endless"),
        ("define d(s) = Q(s, a)", "parameters must be"),
        ("rule a: V(s) > __import__(os)", "no primitive called __import__"),
        ("rule a: V(s) > 2 ^ 0.5", "whole number"),
        ("rule a: V(s) > (9 ^ 99) ^ 99", "at most 100"),
        ("rule a: V(s) > 1e999999999", "40 digits"),
        ("rule a: V(s) > " + "(" * 200 + "1" + ")" * 200, "nests deeper"),
        ("rule a: V(s) > " + "-" * 2_000 + "1", "nests deeper"),
        ("rule a: V(s) > " + "1 + " * 5_000 + "1", "5,000 characters"),
        ("rule a: " + " + ".join(f"V(s{i})" for i in range(7)) + " > 0", "6 variables"),
    ],
    ids=lambda text: text[:40],
)
def test_an_error_names_its_cause(text, message):
    with pytest.raises(RuleError, match=message):
        rule(text)


def test_an_oversized_file_is_refused(write):
    with pytest.raises(InputError, match="the limit"):
        shipped_rules().read(write("big.rules", "#" * (limits.RULE_FILE_BYTES + 1)))


def test_a_plain_list_of_formulas_is_a_rule_file():
    assert rule("# two guesses\nV(s) >= 0\n\nV(s) <= 1 when gamma < 0.5\n").name == "line_4"


def test_mangled_rules_end_in_a_book_or_a_rule_error():
    rng, outcomes = random.Random(0), set()
    texts = [
        CLEAN,
        "primitive p(s, x, g): sum I(s, x) * reward follow Gamma(s, g) until g",
        "define d(s) = V(s)",
    ]
    texts.append(
        "rule e: vdist(s, g) ~= sum(r(x) for x not in X) within 1 or not V(s) ^ 2 < max(1, 2) for event y"
    )
    texts.append("rule f: min(V(x) for x in A ∪ s) > size(¬A - B) when s not in A or A ≻ B = ∅ for set A, B")
    pieces = [
        *"AB∪∩¬∈⊆",
        "entering",
        *"()+-*/^<>=,:\"'{} \nsxgX01.",
        "when ",
        "say ",
        "sum",
        "not ",
        " and ",
        "V(s)",
        "discount 1",
        "abs",
    ]
    for _ in range(3_000):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randint(0, 4) :]
        try:
            forms(rule(text))
            outcomes.add("read")
        except RuleError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
