import numpy as np
import pytest
import scipy.sparse as sp
from conftest import reasoner_for
from naive import Naive, random_table

from reasoner import InputError, Reasoner, Vocabulary, World, limits, shipped_rules
from reasoner.primitives.intervals import Term


@pytest.mark.parametrize(
    ("world", "formula", "value"),
    [
        *[
            ("Taxi-v4", f"Q(252, {a})", q)
            for a, q in enumerate([5.302523, 5.302523, 7.440591, 5.302523, -2.633815, -2.633815])
        ],
        ("Taxi-v4", "Gamma(252, 476)", 0.960596),
        ("Taxi-v4", "vdist(252, 476)", -3.940399),
        ("Taxi-v4", "V(476)", 11.847842),
        ("Taxi-v4", "Q(4, 0) - Q(4, 2)", 0),
        ("FrozenLake-v1", "Gamma(0, 15)", 0.536606),
        ("FrozenLake-v1", "vdist(0, 15)", 0.542026),
        ("FrozenLake-v1", "maxsr(0, 15)", 0.536606),
        ("FrozenLake-v1", "Gamma(0, 0)", 0.963685),
        ("FrozenLake-v1", "maxsr(0, 14)", 4.159357),
        ("FrozenLake-v1", "xdist(0, 9, 15)", 2.897931),
        ("FrozenLake-v1", "Q(6, 0)", 0.358348),
        ("FrozenLake-v1", "Q(6, 2)", 0.358348),
        ("FrozenLake-v1", 'chance("the start", "the goal")', 14 / 17),
        *[
            ("CliffWalkingSlippery-v1", f"Q(36, {a})", q)
            for a, q in enumerate([-79.352672, -79.352672, -79.889145, -46.352672])
        ],
    ],
)
def test_reference_values(world, formula, value):
    estimate = reasoner_for(world).eval(formula)
    assert estimate.low == estimate.value == estimate.high == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("world", "arguments", "values"),
    [
        ("FrozenLake-v1", {}, (0.0688909049, 0.5420259320)),
        ("FrozenLake8x8-v1", {}, (0.0064111143, 0.4146403618)),
        ("CliffWalking-v1", {}, (-7.4581341717, -12.2478977001)),
        ("CliffWalkingSlippery-v1", {}, (-9.9364172772, -46.3526721817)),
        ("Taxi-v4", {}, (-1.2633230990, 6.3274643149)),
        ("Taxi-v4", {"is_rainy": True}, (-3.7631465003, 2.2476293236)),
    ],
)
def test_optimal_value_from_the_start(world, arguments, values):
    for gamma, value in zip((0.9, 0.99), values, strict=True):
        reasoner = reasoner_for(world, gamma, **arguments)
        assert reasoner.world.start @ reasoner.table("V") == pytest.approx(value, abs=1e-9)


def test_forest():
    P = [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3]
    reasoner = Reasoner(World.from_arrays(P, [[0, 0], [0, 1], [4, 2]]), gamma=0.9)
    assert reasoner.table("V") == pytest.approx([26.244, 29.484, 33.484], abs=1e-9)


def test_sutton_and_barto_gridworld():
    def outcome(s, down, right):
        row, column = s // 5 + down, s % 5 + right
        inside = 0 <= row < 5 and 0 <= column < 5
        return {1: (21, 10), 3: (13, 5)}.get(s, (5 * row + column, 0) if inside else (s, -1))

    moves = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    table = [[[(1, *outcome(s, *move), False)] for move in moves] for s in range(25)]
    top_row = Reasoner(World.from_table(table), gamma=0.9).table("V")[:5]
    assert top_row == pytest.approx([21.9775, 24.4194, 21.9775, 19.4194, 17.4775], abs=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_every_primitive_agrees_with_the_naive_solver(seed):
    table, gamma = random_table(seed, deterministic=seed % 5 == 0), [0.9, 0.5, 0.99, 0.1, 0][seed % 7 % 5]
    naive, reasoner = Naive(table, gamma), Reasoner(World.from_table(table), gamma=gamma)
    actions, rng = reasoner.world.actions, np.random.default_rng(seed)
    for signature in reasoner.rules.signatures.values():
        for s in table if signature.primitive else ():
            for a in table[s] if signature.pairs else [None]:
                targets = rng.integers(len(table), size=len(signature.primitive.parameters) - 1).tolist()
                term = Term(signature.name, (s, *([] if a is None else [actions.find(a)]), *targets))
                expected = naive.value(signature.name, s, *([] if a is None else [a]), *targets)
                value = reasoner.source.estimate(term).value
                assert value == (None if np.isnan(expected) else pytest.approx(expected, 1e-6, 1e-7)), term


@pytest.mark.parametrize("seed", range(20))
def test_a_discount_near_one_agrees_with_trying_every_policy(seed):
    table, gamma = random_table(seed, states=4), 0.999999
    naive = Naive(table, 0.5)
    choices = np.stack(np.meshgrid(*map(np.flatnonzero, naive.allowed)), -1).reshape(-1, 4)
    values = [
        np.linalg.solve(np.eye(4) - gamma * naive.P[range(4), c], naive.R[range(4), c]) for c in choices
    ]
    solved = Reasoner(World.from_table(table), gamma=gamma).table("V")
    assert solved == pytest.approx(np.max(values, axis=0), rel=1e-8, abs=1e-7)


@pytest.mark.parametrize("gamma", [0.9, 0.999999])
def test_a_long_slippery_chain_keeps_relative_accuracy(gamma):
    size, p = 3_000, 0.9 if gamma == 0.9 else 0.5
    order = np.random.default_rng(0).permutation(size + 1).tolist()  # so that no sweep follows the chain
    table = {
        order[i]: {0: [(p, order[i + 1], 0, i == size - 1), (1 - p, order[i], 0, False)]} for i in range(size)
    }
    gamma_to_end = Reasoner(World.from_table(table), gamma=gamma).eval(f"Gamma({order[0]}, {order[-1]})")
    assert gamma_to_end.value == pytest.approx((gamma * p / (1 - gamma * (1 - p))) ** size, rel=1e-9, abs=0)


def test_a_large_world_that_mixes_fast_solves_near_discount_one():
    rng, size, gamma = np.random.default_rng(1), 1_500, 0.999999
    rows = np.repeat(np.arange(size), 4)
    P = sp.csr_array((np.full(4 * size, 0.25), (rows, rng.integers(size, size=4 * size))), (size, size))
    R = rng.random(size)
    expected = np.linalg.solve(np.eye(size) - gamma * P.toarray(), R)
    assert Reasoner(World.from_arrays([P], R), gamma=gamma).table("V") == pytest.approx(expected, rel=1e-8)


def test_underflow_is_refused_rather_than_called_a_tie():
    table = [[[(1, s, 0, False)], [(1, s + 1, s == 399, s == 399)]] for s in range(400)]
    reasoner = Reasoner(World.from_table(table), gamma=0.1)
    assert reasoner.why(200).action == 1
    with pytest.raises(InputError, match="too far off"):
        reasoner.why(0)


def test_a_fair_bet_is_worth_exactly_nothing():
    bet = [(0.1, "end", 9, True), (0.6, "end", -1, True), (0.3, "end", -1, True)]
    table = {"a": {"pass": [(1, "end", 0, True)], "go": [(1, "b", 0, False)]}, "b": {"bet": bet}}
    assert Reasoner(World.from_table(table)).why("a", "go").verdict == "tied"


def test_a_goal_can_be_a_set_or_an_event():
    ring = [[[(1, (s + 1) % 6, 5 * (s == 3), False)]] for s in range(6)]
    reasoner = Reasoner(World.from_table(ring), gamma=0.5, vocabulary=Vocabulary(sets={"far": [3, 5]}))
    assert reasoner.eval('Gamma(0, "far")').value == 0.5**3
    assert reasoner.eval('maxsr(0, "far")').value == pytest.approx((0.5**3 + 0.5**5) / (1 - 0.5**6))
    assert reasoner.eval('steps(0, "a reward of 5")').value == pytest.approx(4)


def test_a_users_primitive_is_solved_like_any_other():
    text = "primitive time(s, g): sum 1 follow Gamma(s, g) until g   primitive cost(s): sum -1 follow best"
    line = [[[(1, s + 1, 0, s == 2)]] for s in range(3)]
    reasoner = Reasoner(World.from_table(line), gamma=0.5, rules=shipped_rules().extended({"mine": text}))
    assert [reasoner.eval(f).value for f in ("time(0, 2)", "cost(0)", "cost(3)")] == [1.5, -1.75, 0]


def test_steps_to_an_unreachable_goal_have_no_value(lake):
    assert lake.eval("steps(5, 15)").value is None


def test_the_cache_stays_within_its_bound(monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 20_000)
    table = random_table(1, states=30)
    reasoner, naive = Reasoner(World.from_table(table), gamma=0.9), Naive(table, 0.9)
    expected = np.transpose([naive.solve("vdist", g)[0] for g in range(30)])
    assert reasoner.table("vdist") == pytest.approx(expected, abs=1e-9)
    assert 0 < len(reasoner.source._columns) < 30


def test_tables(lake):
    assert lake.table("Gamma")[0, 15] == pytest.approx(0.536606, abs=1e-6)
    assert lake.table("Q")[6, [0, 2]] == pytest.approx([0.358348] * 2, abs=1e-6)
    assert not lake.table("Q")[5].any()
    assert lake.table("Gamma", actions=True).max(axis=1) == pytest.approx(lake.table("Gamma"))
    with pytest.raises(InputError, match="states³"):
        lake.table("xdist")
    with pytest.raises(InputError, match="Did you mean 'Gamma'"):
        lake.table("gama")


@pytest.mark.parametrize(
    ("gamma", "cause"),
    [(1, r"0\.999999"), (-0.1, "from 0"), (float("nan"), "from 0"), (1 - 1e-12, "rounding")],
)
def test_impossible_discounts(lake, gamma, cause):
    with pytest.raises(InputError, match=cause):
        Reasoner(lake.world, gamma=gamma)


def sparse_world(kind, seed, size=2_200):
    """Each kind leads the quick solver of V another way."""
    rng, state = np.random.default_rng(seed), np.repeat(np.arange(size), 4)
    reach = {"mixing": size, "local": 3, "one way": 3, "sparse": 3}[kind]
    P = []
    for _ in range(3):
        successor = (state + rng.integers(-reach * (kind != "one way"), reach + 1, len(state))) % size
        P.append(sp.csr_array((rng.dirichlet(np.ones(4), size).ravel(), (state, successor)), (size, size)))
    R = rng.normal(size=(size, 3)) * [1, 1e-5, 300][seed % 3]
    return P, R * (rng.random((size, 1)) < 0.01) if kind == "sparse" else R


@pytest.mark.parametrize("kind", ["mixing", "local", "one way", "sparse"])
@pytest.mark.parametrize(("seed", "gamma"), [(0, 0.99), (1, 0.9), (2, 0.97), (3, 0)])
def test_a_large_table_of_values_is_within_its_accuracy(kind, seed, gamma):
    (P, R), v = sparse_world(kind, seed), 0
    for _ in range(int(32 / (1 - gamma))):
        v = np.max([R[:, a] + gamma * (p @ (v + 0 * R[:, 0])) for a, p in enumerate(P)], axis=0)
    table = Reasoner(World.from_arrays(P, R), gamma=gamma).table("V")
    assert table == pytest.approx(v, abs=1e-6 * min(1, abs(R).max()))


@pytest.mark.parametrize(("seed", "gamma"), [(0, 0.5), (1, 0.9), (2, 0.97), (4, 0)])
def test_the_table_of_gamma_spans_several_blocks_of_goals(seed, gamma):
    table = random_table(seed, states=70)
    expected = np.transpose([Naive(table, gamma, policy=0).solve("Gamma", g)[0] for g in (0, 5, 63, 64, 69)])
    found = Reasoner(World.from_table(table), gamma=gamma).table("Gamma")
    assert found[:, [0, 5, 63, 64, 69]] == pytest.approx(expected, abs=1e-6)


def test_a_mended_factorisation_keeps_relative_accuracy():
    """On a ring with drift, the discount at arrival is a power of one root. Each goal moves only the stop."""
    size, gamma, forward = 3_000, 0.9999, 0.52
    ring = sp.eye_array(size, k=1) + sp.eye_array(size, k=1 - size)
    reasoner = Reasoner(
        World.from_arrays([forward * ring + (1 - forward) * ring.T], np.ones((size, 1))), gamma=gamma
    )
    root = np.sqrt(1 - 4 * gamma**2 * forward * (1 - forward))
    up, down = (1 - root) / (2 * gamma * (1 - forward)), (1 - root) / (2 * gamma * forward)
    for goal in (1_500, 1_700, 900):
        expected = (up**goal * (1 - down**size) + down ** (size - goal) * (1 - up**size)) / (
            1 - (up * down) ** size
        )
        assert reasoner.eval(f"Gamma_pi(0, {goal})").value == pytest.approx(expected, rel=1e-9)
    assert len(reasoner.source._factors) == 1
