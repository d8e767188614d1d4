"""REASON_TO over primitives that are known only roughly, as learned ones are."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest
from naive import Naive, random_table

from reasoner import Budget, Reasoner, World, shipped_rules
from reasoner.primitives.estimate import Estimate
from reasoner.primitives.exact import ExactSource
from reasoner.primitives.intervals import Intervals, Term
from reasoner.reasoning.checker import check
from reasoner.reasoning.landmarks import Landmarks
from reasoner.reasoning.metacognition import ESTIMATING, JUSTIFYING, resolve
from reasoner.reasoning.proof import Step
from reasoner.reasoning.search import Search, Stop, reason_to


class Blurred(ExactSource):
    """True values, inside intervals whose widths a function chooses."""

    exact = consistent = False

    def __init__(self, world, gamma, width):
        super().__init__(world, shipped_rules(), gamma)
        self.width = width

    def general_value(self, primitive, targets, state, action):
        value = super().general_value(primitive, targets, state, action).value
        below, above = self.width(primitive.name, state, action, targets)
        if value is None or below == inf:
            return Estimate(None, -inf, inf, "learned")
        return Estimate(value + (above - below) / 2, value - below, value + above, "learned")


def search_in(source, mind=ESTIMATING, **budget):
    exact = ExactSource(source.world, source.book, source.gamma)
    return Search(source, Landmarks(exact), mind, Budget(**budget))


def test_a_value_with_no_data_is_reasoned_to_from_its_legs(taxi):
    source = Blurred(
        taxi.world, 0.99, lambda name, s, *_: (inf, inf) if (name, s) == ("V", 252) else (1e-3, 1e-3)
    )
    search = search_in(source)
    estimate = reason_to(Term("V", (252,)), search)
    assert estimate.source == "derived"
    assert 7.3 < estimate.low <= 7.440591 <= estimate.high < 7.6
    check(search.proof, source)


@pytest.mark.parametrize("seed", range(25))
def test_derived_intervals_hold_the_truth(seed):
    table, rng, widths = random_table(seed), np.random.default_rng(seed), {}
    source = Blurred(
        World.from_table(table),
        0.8,
        lambda *key: widths.setdefault(key, rng.random(2) * rng.choice([1e-3, 2])),
    )
    search, naive = search_in(source, depth=2), Naive(table, 0.8)
    for term in [Term("V", (0,)), Term("Gamma", (0, 1)), Term("vdist", (0, 1)), Term("maxsr", (0, 0))]:
        search.spent = 0
        estimate = reason_to(term, search)
        assert estimate.low - 1e-9 <= naive.value(term.name, *term.arguments) <= estimate.high + 1e-9
    check(search.proof, source)


def test_a_lower_bound_on_gamma_is_not_one_on_a_negative_product():
    known = {"Gamma": Estimate(0.5, 0.5, 1, "derived"), "V": Estimate.exact(-10)}
    formula, _ = shipped_rules().expression("Gamma(s, l) * V(l)")
    product = Intervals(lambda term: known[term.name], 0.9, (), 1)(formula, {"s": 0, "l": 0})
    assert (product.low, product.high) == (-10, -5)


def test_resolve_allows_for_taking_the_best_of_many_noisy_bounds(lake):
    rng, unknown, misses, naive_misses = np.random.default_rng(0), Estimate(None, -inf, inf, "learned"), 0, 0
    for draws in rng.normal(size=(500, 30)):  # thirty tight lower bounds on a true value of 0
        bounds = [Estimate(x, x - 1.96, x + 1.96, "derived") for x in draws]
        steps = [Step("rule", "V(s)", {}, Term("V", (0,)), ">=", bound, (), False) for bound in bounds]
        misses += resolve(unknown, steps, Search(lake.source, None, None))[0].low > 0
        naive_misses += draws.max() > 1.96
    assert misses <= 25 < 200 < naive_misses


def test_each_way_of_stopping_is_named(taxi):
    root = Term("Q", (252, 2))
    for mind, budget, stop in [
        (ESTIMATING, {}, Stop.CONFIDENT),
        (JUSTIFYING, {}, Stop.EXHAUSTED),
        (JUSTIFYING, {"depth": 0}, Stop.DEPTH),
        (JUSTIFYING, {"applications": 1}, Stop.APPLICATIONS),
    ]:
        search = search_in(taxi.source, mind, **budget)
        assert reason_to(root, search).value == pytest.approx(7.440591)
        assert search.stops[root] is stop


def test_each_part_can_be_replaced(taxi):
    assert not taxi.why(252, mind=replace(JUSTIFYING, confident=lambda *_: True)).proof.steps
    assert not taxi.why(252, mind=replace(JUSTIFYING, generate=lambda *_: [])).proof.steps
    assert not taxi.why(252, mind=replace(JUSTIFYING, resolve=lambda own, *_: (own, []))).proof.steps


def test_a_loop_of_landmarks_does_not_make_a_circular_proof():
    ring = [[[(1, (s + 1) % 8, {2: 3, 6: 5}.get(s, 0), False)]] for s in range(8)]
    reasoner = Reasoner(World.from_table(ring), budget=Budget(depth=50))
    assert reasoner.verify(reasoner.why(0).proof)


def test_an_approximate_rule_shows_its_remainder(taxi):
    book = shipped_rules()
    kept = ["landmark_lower_action", "landmark_lower_value"]
    chosen = """rule c: vdist(s, g) ~= sum(xdist(s, x, g) * max(r(x), 0) for x in events)
        within sum(xdist(s, x, g) * max(-r(x), 0) for x in events)"""
    book = book.without(*book.rules.keys() - kept).extended({"": chosen})
    shown = str(Reasoner(taxi.world, rules=book).why(252))
    assert "vdist(476, 0) ~= 18.64   [c; the remainder is -6.79; the rule is tested, not proved]" in shown
