"""Rules judged as Python expressions over the naive solver, and mutated as text."""

import re
from functools import cache, partial
from itertools import product

import numpy as np
from naive import Naive, as_set, random_table

CALL = re.compile(r"\b(\w+)\(((?:\w+, ?)*\w+)\)")
NAMES = [
    "I",
    "r",
    "size",
    "gap",
    "gap_pi",
    "V",
    "Q",
    "V_pi",
    "Q_pi",
    "maxsr",
    "sr",
    "sr_pi",
    "chance_next",
    "reward_next",
]
NAMES += [name + twin for name in ("Gamma", "vdist", "xdist", "chance", "steps") for twin in ("", "_pi")]


class Rounded(float):
    """Equal to anything within a slack, so that rounding never makes or hides a violation."""

    slack = 1e-7

    def __new__(cls, value):
        return value if isinstance(value, frozenset) else super().__new__(cls, value)

    def __eq__(self, other):
        return abs(self - other) <= self.slack * (1 + abs(other))

    def __ge__(self, other):
        return self == other or float(self) > other

    def __le__(self, other):
        return self == other or float(self) < other

    def __gt__(self, other):
        return not self <= other

    def __lt__(self, other):
        return not self >= other

    def __ne__(self, other):
        return not self == other

    __hash__ = None


SET_RELATIONS = {
    "in": "I({0}, {1}) == 1",
    "not in": "I({0}, {1}) == 0",
    "subset": "({0}).issubset({1}) == 1",
    "not subset": "({0}).issubset({1}) == 0",
    "better than": "min(V(x) for x in {0}) > max(V(x) for x in {1})",
    "no worse than": "min(V(x) for x in {0}) >= max(V(x) for x in {1})",
}


def with_python_sets(condition):
    """Sets become frozensets, so the operands of a set's operation must be sets and not single states."""
    condition = re.sub(r"not ([A-C])\b", r"complement(\1)", condition)
    parts = re.split(r"( and | or )", condition.replace(" union ", " | ").replace(" intersection ", " & "))
    for i, part in enumerate(parts):
        if " for " not in part and (found := re.fullmatch(f"(.*?) ({'|'.join(SET_RELATIONS)}) (.*)", part)):
            parts[i] = SET_RELATIONS[found[2]].format(found[1], found[3])
    return "".join(parts)


@cache
def compiled(condition):
    """Each side of each relation is wrapped in Rounded. A side with no value excuses its relation."""
    parts = re.split(
        r"\s*(>=|<=|==|!=|>|<|\band\b|\bor\b)\s*", with_python_sets(condition).replace("^", "**")
    )
    return compile(" ".join(f"Rounded({p})" if i % 2 == 0 else p for i, p in enumerate(parts)), "", "eval")


def split(formula):
    """The claim, the guard and the assumption."""
    formula = re.sub(r" for (event|set) \w+(, \w+)*", "", formula)
    formula, _, assumption = formula.partition(" assuming ")
    claim, _, guard = formula.partition(" when ")
    return claim, guard or "0 == 0", assumption


def is_broken(formula, naive, binding, slack=1e-7):
    claim, guard, _ = split(formula)
    undefined = []

    def value(name, *arguments):
        found = naive.value(name, *arguments)
        undefined.append(np.isnan(found))
        return found

    def extreme(choose, *values):
        values = values if len(values) > 1 else list(values[0])
        undefined.append(not values)
        return choose(values, default=0)

    states = frozenset(range(naive.size))
    scope = {name: partial(value, name) for name in NAMES} | binding
    scope |= {
        "min": partial(extreme, min),
        "max": partial(extreme, max),
        "states": states,
        "empty": frozenset(),
        "complement": lambda A: states - as_set(A),
        "entering": lambda A: [A],
        "gamma": naive.gamma,
        "events": naive.events,
        "Rounded": type("R", (Rounded,), {"slack": slack}),
    }
    with np.errstate(all="ignore"):
        return eval(compiled(guard), scope) and not eval(compiled(claim), scope) and not any(undefined)


def bindings(formula, table):
    """The letters a and b are actions, taken in the state that stands before them. A, B and C are sets."""
    calls = [found[1].replace(" ", "").split(",") for found in CALL.findall(formula)]
    names = {name for call in calls for name in call} | set(re.findall(r"\b[stA-C]\b", formula))
    names = sorted(names - {"states", "empty", *re.findall(r"for (\w+) in", formula)})
    sets = [frozenset(s for s in table if code >> s & 1) for code in range(2 ** len(table))]
    pairs = [(call[0], name) for call in calls for name in call if name in "ab"]
    for values in product(
        *(sets if name in "ABC" else range(3 if name in "ab" else len(table)) for name in names)
    ):
        binding = dict(zip(names, values, strict=True))
        if all(binding[a] in table[binding[s]] for s, a in pairs):
            yield binding


@cache
def bank():
    solved = []
    for seed in range(24):
        rng, table = (
            np.random.default_rng(seed),
            random_table(seed, 2 + seed % 3, deterministic=seed % 4 == 0),
        )
        for sign in [None, 1, -1][: 3 if seed < 6 else 1]:
            signed = {
                s: {
                    a: [(p, t, sign * abs(r) if sign else r, e) for p, t, r, e in row]
                    for a, row in rows.items()
                }
                for s, rows in table.items()
            }
            allowed = Naive(signed, 0).allowed
            weights = allowed * rng.random(allowed.shape) ** 4
            solved.append(
                Naive(signed, [0.9, 0.5, 0.97][seed % 3], weights / weights.sum(axis=1, keepdims=True))
            )
    return solved


def can_break(formula):
    sign = {"nonnegative_rewards": 1, "nonpositive_rewards": -1}.get(split(formula)[2], 0)
    worlds = [naive for naive in bank() if all(sign * reward >= 0 for reward in naive.events)]
    worlds = [naive for naive in worlds if "endless" not in formula or all(naive.table.values())]
    worlds = [naive for naive in worlds if "for set" not in formula or naive.size <= 3]
    return any(is_broken(formula, naive, b) for naive in worlds for b in bindings(formula, naive.table))


def confirms(formula, found):
    """Whether the naive solver agrees with a counterexample, as its JSON gives it."""
    rows = found["world"]["P"]
    size = 1 + max(
        *map(int, rows), *(o[1] for row in rows.values() for outcomes in row.values() for o in outcomes)
    )
    table = {s: {int(a): row for a, row in rows.get(str(s), {}).items()} for s in range(size)}
    policy = None
    if "policy" in found:
        policy = Naive(table, 0).allowed * np.array([[not table[s]] for s in table], float)
        for s, shares in found["policy"].items():
            policy[int(s), list(map(int, shares))] = list(shares.values())
    binding = {
        name: float(value.split()[-1]) * (-1 if "penalty" in value else 1)
        if isinstance(value, str)
        else frozenset(value)
        if isinstance(value, list)
        else value
        for name, value in found["binding"].items()
    }
    return is_broken(formula, Naive(table, found["gamma"], policy), binding, slack=1e-11)


def mutants(formula):
    """Swap two arguments, flip a relation or a sign, drop a term, or change a constant."""
    claim = split(formula)[0]
    rest = formula[len(claim) :]

    def changed(pattern, replacements):
        for match in re.finditer(pattern, claim):
            yield from (
                claim[: match.start()] + new + claim[match.end() :] + rest for new in replacements(match)
            )

    def swapped(match):
        names = match[2].split(", ")
        for i, j in product(range(len(names)), repeat=2):
            if i < j and names[i] != names[j] and (names[i] in "ab") == (names[j] in "ab"):
                new = [names[{i: j, j: i}.get(k, k)] for k in range(len(names))]
                yield f"{match[1]}({', '.join(new)})"

    yield from changed(CALL, swapped)
    yield from changed(r">=|<=|==", lambda match: sorted({">=", "<=", "==", ">", "<"} - {match[0]}))
    yield from changed(r" [-+] ", lambda match: [" + " if "-" in match[0] else " - "])
    yield from changed(r" [-+*] \w+\([\w, ]+\)(?! \*)", lambda _: [""])
    yield from changed(r"\b(gamma|0|1)\b", lambda match: sorted({"0", "1", "0.5", "1.001"} - {match[0]}))
    yield from changed(r"\b(Gamma|xdist|V)\w*\([\w, ]+\)", lambda match: [f"1.01 * {match[0]}"])
