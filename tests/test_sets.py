import json
import re

import numpy as np
import pytest
from formulas import can_break, confirms, mutants
from naive import Naive, random_table

from reasoner import Event, InputError, ProofError, Reasoner, Vocabulary, World, shipped_rules, validate
from reasoner.api.training import save_agent, train
from reasoner.language.printer import statement
from reasoner.language.rulebook import Rulebook
from reasoner.sources.vocabulary_file import vocabulary_data, vocabulary_from
from reasoner.validation import banks, verdict
from reasoner.validation.refute import Search

# A road of 7 places. The light is red from 1 to 5, and the last step ends the drive.
ROAD = World.from_table({s: {0: [(1.0, s + 1, -1.0, s == 5)]} for s in range(6)})
FEATURES = {
    "place": list(range(7)),
    "the light": ["green", *["red"] * 5, "green"],
    "wet": [True, False] * 3 + [True],
}


def declared(formula):
    names = sorted(set(re.findall(r"\b[A-C]\b", formula)))
    return f"{formula} for set {', '.join(names)}" if names else formula


def rule(formula):
    return shipped_rules().statement(declared(formula), "")


def on_road(**words):
    return Reasoner(ROAD, gamma=0.5, vocabulary=Vocabulary(features=FEATURES, **words))


def members(reasoner, name):
    return [s for s in range(len(reasoner.world.states)) if reasoner.eval(f'I({s}, "{name}")').value]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([2, 4], [2, 4]),
        ("place <= 1 or place = 6", [0, 1, 6]),
        ("1 < place ≤ 3 AND light == 'red'", [2, 3]),
        ("not (wet or place in (1, 5))", [3]),
        ("the_light != red and wet == true", [0, 6]),
        ("place not in [0, 1] and not 'far'", [2, 3, 4]),
        ({"the light": "red", "place": [0, 1, 2]}, [1, 2]),
        (["far", 0], [0, 5, 6]),
        (np.arange(7) % 3 == 0, [0, 3, 6]),
        (lambda state: state > 4, [5, 6]),
    ],
)
def test_a_set_is_named_and_survives_saving(given, expected):
    words = Vocabulary(features=FEATURES, sets={"far": [5, 6], "it": given})
    saved = vocabulary_from(json.loads(json.dumps(vocabulary_data(words, ROAD.states))), "the file")
    assert [members(Reasoner(ROAD, vocabulary=each), "it") for each in (words, saved)] == [expected] * 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("plaec <= 1", "Did you mean 'place'"),
        ("light == 'rde'", "never 'rde'. Did you mean 'red'"),
        ("light < 'red'", "is text"),
        ("place == 'one'", "is a number"),
        ("place <=", "stops too soon"),
        ("place and wet == 1", "not true or false"),
        ("place == __import__('os').getpid()", "cannot be read"),
        ("(" * 200 + "place == 1" + ")" * 200, "nests too deeply"),
        ({"place": 1, "once": True}, "belongs to an event"),
        ([True, False], "2 trues and falses for 7"),
        (lambda state: 1 / state, "fails at state 0"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_faulty_set_names_its_cause(given, message):
    with pytest.raises(InputError, match=f"set 'it' is wrong.*{message}"):
        on_road(sets={"it": given})


def test_a_trained_agent_keeps_its_sets(write, tmp_path, run):
    words = write(
        "words.toml",
        "[features]\nrank = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]\n"
        '[sets]\ntop = "rank <= 1"\nlast = { rank = 3 }\n[events.down]\nentering = "last"\nonce = true',
    )
    agent = tmp_path / "lake.agent"
    assert run("train", "FrozenLake-v1", "--steps", 2000, "--vocabulary", words, "--out", agent)[0] == 0
    loaded = Reasoner(str(agent))
    assert (members(loaded, "top"), members(loaded, "last")) == ([*range(8)], [12, 13, 14, 15])
    assert loaded.eval('sr(0, "down")') == loaded.eval('sr(0, entering("last"))')


def test_a_function_is_saved_as_the_states_that_pass_it(tmp_path):
    words = Vocabulary(sets={"even": lambda state: state % 2 == 0})
    save_agent(train("FrozenLake-v1", steps=100, vocabulary=words), tmp_path / "lake.agent")
    assert members(Reasoner(str(tmp_path / "lake.agent")), "even") == [*range(0, 16, 2)]


@pytest.mark.parametrize("seed", range(6))
def test_values_match_the_naive_solver(seed):
    table, rng = random_table(seed, 6), np.random.default_rng(seed)
    table[0][0] = [(1 / 6, t, 1.0, not table[t]) for t in table]  # so that the world has every state
    A, B = (frozenset(rng.choice(6, 3, replace=False).tolist()) for _ in "AB")
    naive, words = Naive(table, 0.9), Vocabulary(sets={"A": sorted(A), "the driver's": sorted(B)})
    reasoner, b = Reasoner(World.from_table(table), gamma=0.9, vocabulary=words), '"the driver\'s"'
    sets = {
        "A": A,
        f"A ∪ {b}": A | B,
        f"A intersection {b}": A & B,
        f"¬A - {b} union 0": frozenset(table) - A - B | {0},
    }
    for text, target in (sets | {"entering(A)": [A], "empty": frozenset()}).items():
        for name in ("Gamma", "vdist", "maxsr", "sr_pi", "Gamma_pi", "chance"):
            found = [reasoner.eval(f"{name}({s}, {text})").value for s in table]
            assert found == pytest.approx([naive.value(name, s, target) for s in table], abs=1e-7), (
                name,
                text,
            )
        assert reasoner.eval(f"xdist(0, {text}, {b})").value == pytest.approx(
            naive.value("xdist", 0, target, B)
        )
    for fold in (min, max, sum):
        found = reasoner.eval(f'{fold.__name__}(V(x) for x not in "A")').value
        assert found == pytest.approx(fold(naive.value("V", x) for x in table if x not in A))
    assert reasoner.eval(f"size(A union {b})").value == len(A | B)
    assert reasoner.eval("min(V(x) for x in empty)").value is None


PROVED = [
    "Gamma(s, A union B) >= Gamma(s, A)",
    "Gamma(s, A intersection B) <= min(Gamma(s, A), Gamma(s, B))",
    "Gamma(s, A union B union C) <= Gamma(s, A) + Gamma(s, B) + Gamma(s, C)",
    "Gamma(s, t) <= Gamma(s, A) when t in A",
    "Gamma(s, A) >= max(Gamma(s, x) for x in A)",
    "0 <= Gamma(s, A) <= gamma",
    "Gamma(s, A) >= Gamma(s, t) * Gamma(t, A)",
    "maxsr(s, A - B) <= maxsr(s, A)",
    "sr_pi(s, A) <= maxsr(s, B) when A subset B",
    "sr_pi(s, A) + sr_pi(s, not A) == sr_pi(s, states)",
    "sr_pi(s, entering(A)) == xdist_pi(s, entering(A), t) + Gamma_pi(s, t) * sr_pi(t, entering(A))",
    "vdist(s, A) == vdist(s, B) when A == B",
    "V(s) >= vdist(s, A) when min(V(x) for x in A) >= 0",
    "complement(A union B) == complement(A) intersection complement(B)",
    "A subset C when A subset B and B subset C",
    "A == B when A subset B and B subset A",
    "s not in A when s not in B and A subset B",
    "size(A union B) == size(A) + size(B) - size(A intersection B)",
    "V(s) > V(t) when s in A and t in B and A better than B",
    "A union B better than C when A better than C and B better than C",
    "A intersection B == empty when A better than B",
]
REFUTED = [
    "Gamma(s, A union B) == Gamma(s, A) + Gamma(s, B)",
    "Gamma(s, A union B) == max(Gamma(s, A), Gamma(s, B))",
    "Gamma(s, A) >= Gamma(s, B) when A subset B",
    "Gamma(s, not A) == gamma - Gamma(s, A)",
    "Gamma(s, states) == gamma",
    "vdist(s, A) <= vdist(s, B) when A subset B",
    "chance(s, A) <= chance(s, B) when A subset B",
    "maxsr(s, A union B) == maxsr(s, A) + maxsr(s, B) when A intersection B == empty",
    "sr_pi(s, A union B) == sr_pi(s, A) + sr_pi(s, B)",
    "sr_pi(s, entering(A)) <= 1",
    "xdist(s, A, B) == 0 when s not in A",
    "V(s) >= vdist(s, A) + Gamma(s, A) * max(V(x) for x in A)",
    "V_pi(s) == vdist_pi(s, A) + Gamma_pi(s, A) * min(V_pi(x) for x in A)",
    "complement(A union B) == complement(A) union complement(B)",
    "A subset B or B subset A",
    "s in A when s in A union B",
    "A not subset B when A != B",
    "A better than B or B no worse than A",
    "A no worse than A",
    "A union C better than B when A better than B",
]


@pytest.mark.parametrize("formula", PROVED)
def test_a_true_rule_is_proved(formula):
    assert verdict.decide(rule(formula), shipped_rules()).verdict == "proved"
    assert not can_break(declared(formula))


@pytest.mark.parametrize("formula", REFUTED)
def test_a_false_rule_is_refuted_and_cannot_be_proved(formula):
    found = verdict.decide(rule(formula), shipped_rules()).counterexample
    assert confirms(formula, json.loads(json.dumps(found.to_json())))
    assert verdict.prove(rule(formula), verdict.axioms(), shipped_rules(), reach=2) is None


def test_the_other_verdicts():
    assert validate(declared("V(s) > 0 when s in A and s not in A")).verdict == "vacuous"
    assert validate(declared("gamma * sr_pi(s, entering(A)) <= sr_pi(s, A)")).verdict == "tested"
    with pytest.raises(InputError, match=r"when size\(A\) > 0|when size\(A\) != 0"):
        validate(declared("sum(V(x) for x in A) / size(A) <= max(V(x) for x in A)"))


def test_no_broken_mutant_of_a_shipped_rule_is_proved():
    book, broken = shipped_rules(), 0
    texts = [each.text for each in book.rules.values() if book.sets_in(each)]
    swaps = [
        ("union", "intersection"),
        ("min(", "max("),
        ("A subset B", "B subset A"),
        ("== empty", "!= empty"),
    ]
    every = [
        mutant for text in texts for mutant in mutants(text) if not re.search(r"\([A-C], |, s\)", mutant)
    ]
    for formula in every[::5] + [text.replace(*swap) for text in texts for swap in swaps if swap[0] in text]:
        mutant = book.statement(formula, "mutant")
        if Search(mutant, book).fails(banks.quick(0)):
            broken += 1
            assert verdict.prove(mutant, verdict.axioms(), book, reach=1) is None, formula
    assert broken >= 20


def test_a_counterexample_names_its_sets_and_is_mended():
    assert str(validate(declared("sr_pi(s, A ∪ B) = sr_pi(s, A) + sr_pi(s, B)"))).splitlines()[1:] == [
        "  Take this world, at discount 0.5:",
        "      In state 0, action 0 stays put.",
        "  With A = {0}, B = {0}, s = 0, in exact arithmetic:",
        "      sr_pi(s, A union B) = 2",
        "      sr_pi(s, A) = 2",
        "      sr_pi(s, B) = 2",
        "      sr_pi(s, A) + sr_pi(s, B) = 4",
        "  So the rule does not hold.",
        "  It holds with a guard (proved):",
        "      sr_pi(s, A union B) == sr_pi(s, A) + sr_pi(s, B) when A intersection B == empty for set A, B",
    ]


@pytest.mark.parametrize(
    ("symbols", "words"),
    [
        ("s ∈ A ∪ B ∩ ¬C", "s in A union (B intersection complement(C))"),
        ("s ∉ A and A ⊈ B", "not s in A and A not subset of B"),
        ("A ⊇ B", "B subset A"),
        ("¬(A = ∅)", "A != empty"),
        ("A ≻ B", "min(V(x) for x in A) > max(V(x) for x in B)"),
        ("A ⋡ B", "A not no worse than B"),
        ("A ⪰\u0338 B", "not (A ⪰ B)"),
    ],
)
def test_symbols_mean_what_the_words_do(symbols, words):
    assert (
        rule(symbols).claim
        == rule(words).claim
        == shipped_rules().statement(statement(rule(words)), "").claim
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Gamma(s, A union B) >= 0", "Add: for set A, B"),
        ("V(A) >= 0 for set A", r"A is a set of states, but a state belongs here.*min\(V"),
        ("V(A union s) >= 0 for set A", "This is a set, but a state belongs"),
        ("A in B for set A, B", "but a state belongs here"),
        ("A <= B for set A, B", "not a number"),
        ("A union B >= 0 for set A, B", "This is a set, where a number is needed"),
        ("V(s) subset A for set A", "Expected a set of states"),
        ("s in x for event x", "x is an event, but a set"),
        ("s in entering(A) for set A", "is an event, but a set"),
        ("I(s, entering(A)) == 0 for set A", "An event happens on a step"),
        ("Q(s, a) > size(a)", "a is an action"),
        ("Gamma(s, not A union s) > 0 for set A", "in brackets"),
        ("sum(V(x) for x in A) > 0", "declare it"),
        pytest.param("s in A" + "∪s" * 2_000 + " for set A", "40 parts", id="a long union"),
        ("max(r(x) for x in events) > 0", "Only sum"),
        ("A subsett B for set A, B", "Did you mean 'subset'"),
    ],
)
def test_an_ill_typed_rule_names_its_cause(formula, message):
    with pytest.raises(InputError, match=message):
        validate(formula)


def test_a_definition_takes_sets():
    text = "define mean(A) = sum(V(x) for x in A) / size(A) for set A"
    reasoner = Reasoner(ROAD, gamma=0.5, rules=shipped_rules().extended({"": text}))
    assert reasoner.eval("mean(4 union 5)").value == (-1.5 - 1) / 2


def test_a_rule_is_tried_over_a_worlds_sets(lake):
    report = validate(declared("Gamma(s, A) <= 0.5 when size(A) == 4 and 11 union 12 subset A"), within=lake)
    assert (report.verdict, report.trial.exhaustive) == ("refuted", False)
    assert report.counterexample.binding["A"] == "the holes"
    assert validate(declared("A no worse than B when B subset 'the holes'"), within=lake).verdict == "tested"
    trial = validate('s in "the holes" union 15 when V(s) == 0', within=lake).trial
    assert (trial.bindings, trial.violations) == (5, 0)


def test_a_users_rule_appears_in_a_proof_that_is_saved_and_checked(lake, write):
    text = """rule either_end: Q(s, a) >= vdist(s, a, A union l) + Gamma(s, a, A union l) * min(V(x) for x in A union l)
              when l not in A  for set A  say "It may end in {A}." """
    rules = write("my.rules", text)
    answer = Reasoner(lake.world, rules=rules).why(0)
    proof = json.loads(json.dumps(answer.proof.to_json()))
    step = next(step for step in proof["steps"] if step["rule"] == "either_end")
    assert (step["binding"]["A"], step["standing"], step["text"]) == (
        "the holes",
        "proved",
        "It may end in the holes.",
    )
    fresh = Reasoner("FrozenLake-v1", rules=rules)
    assert fresh.verify(proof)
    for wrong in (5, "falling into a hole", "no such set", "row == 0"):
        step["binding"]["A"] = wrong
        with pytest.raises(ProofError):
            fresh.verify(proof)


def test_a_set_serves_as_a_landmark():
    """Either door is as good, and which one is reached is chance, so no single state is a landmark."""
    table = {
        0: {0: [(0.5, 1, 0, False), (0.5, 2, 0, False)]},
        1: {0: [(1, 3, 8, True)]},
        2: {0: [(1, 3, 8, True)]},
    }
    book = shipped_rules()
    only = Rulebook(book.signatures, {name: each for name, each in book.rules.items() if book.sets_in(each)})
    words = Vocabulary(sets={"the doors": [1, 2]})
    proof = Reasoner(World.from_table(table), gamma=0.5, vocabulary=words, rules=only).why(0).proof
    step = next(step for step in proof.steps if step.rule == "set_landmark_action")
    assert (step.tight, step.bound.value, step.binding["A"]) == (True, 4, "the doors")


def test_reasoning_bounds_a_union_by_its_parts():
    agent = train("FrozenLake-v1", steps=20, seed=0)
    reasoner = Reasoner(agent, facts=["Gamma(9, 13) = 0.6", "Gamma(9, 15) = 0.3"])
    bounded = reasoner.eval("Gamma(9, 13 union 15)")
    assert (bounded.low, bounded.high) == pytest.approx((0.6, 0.9))


@pytest.mark.parametrize(
    ("event", "first_step"),
    [
        (Event(leaving="light == 'red'", once=True), 1),
        (Event(entering="light == 'red'", once=True), 0),
        (Event(reward=-1, once=True), 0),
    ],
)
def test_a_lasting_event_counts_once(event, first_step):
    assert on_road(events={"a red light": event}).eval('sr(0, "a red light")').value == 0.5**first_step


def test_a_wait_of_random_length_counts_once_or_is_refused():
    wait = {0: {0: [(1, 1, 0, False)]}, 1: {0: [(0.8, 1, -1, False), (0.2, 2, 0, True)]}}
    words = Vocabulary(sets={"red": [1]}, events={"a stop": Event(entering="red", once=True)})
    reasoner = Reasoner(World.from_table(wait), vocabulary=words)
    counts = [reasoner.eval(f"visits(0, {x}, 2)").value for x in ("red", "entering(red)", '"a stop"')]
    assert counts == pytest.approx([5, 1, 1])
    with pytest.raises(InputError, match="state 1 is reached both with it and without it"):
        Reasoner(
            World.from_table(wait), vocabulary=Vocabulary(events={"a wait": Event(reward=-1, once=True)})
        )
