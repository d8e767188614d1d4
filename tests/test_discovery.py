from formulas import can_break

from reasoner import discover, shipped_rules
from reasoner.validation.prove import prove

TABLE_2 = [
    "landmark_lower_value",
    "landmark_lower_gamma",
    "landmark_upper_value",
    "landmark_upper_xdist",
    "event_reward",
    "distance_density_duality",
    "distance_density_lower",
]


def test_discovery_finds_table_2_and_more():
    book, found = shipped_rules(), discover()
    assert not any(can_break(each.formula) for each in found)
    assert [each.tightness for each in found] == sorted((each.tightness for each in found), reverse=True)

    rules = [book.statement(each.formula, each.formula) for each in found]
    table = [book.statement(book.rules[name].text.replace(" for event x", ""), name) for name in TABLE_2]
    assert [rule.name for rule in table if prove(rule, rules, book) is None] == []

    ranges = [book.rules[name] for name in ("gamma_range", "count_range")]
    assert sum(prove(rule, table + ranges, book) is None for rule in rules) >= 3


def test_discovery_over_other_primitives():
    book, found = shipped_rules(), discover(["V_pi", "vdist_pi", "Gamma_pi"], seed=3)
    rules = [book.statement(each.formula, each.formula) for each in found]
    assert prove(book.rules["landmark_split_value"], rules, book)
