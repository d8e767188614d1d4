"""Seeded damage to samples of everything that is read. For a long hunt: python tests/fuzzing.py KIND FIRST LAST."""

import copy
import io
import json
import pickle
import re
import sys
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest
from naive import Naive

from reasoner import InputError, ProofError, Reasoner, World, shipped_rules, train, validate_all

TABLE = {
    0: {0: [(0.5, 1, -1, False), (0.5, 0, 0, False)], 1: [(1, 2, 0.5, False)]},
    1: {0: [(1, 3, 7, True)], 1: [(0.25, 0, -1, False), (0.75, 2, 0, False)]},
    2: {0: [(1, 1, -1, False)], 1: [(0.9, 2, 0, False), (0.1, 3, -10, True)]},
    3: {},
}
GAMMA = 0.9
RULES = """# A sample of every construct.
primitive toll(s, g): sum min(reward, 0) * 2  follow Gamma(s, g)  until g  discount 0
define edge(s, a) = Q(s, a) - V(s)
rule trip:
    V(s) >= vdist(s, l) + Gamma(s, l)^1 * V(l) - abs(edge(s, a)) / (1 - gamma)
    when Gamma(s, l) > 0 and not s == l
    say "Heading for {l} is worth {vdist(s, l)}." if V(l) >= 0
rule parts: vdist(s, g) ~= sum(xdist(s, x, g) * r(x) for x in events) within 1e-3
rule wider: Gamma(s, A union B) >= max(Gamma(s, A), 0) for set A, B assuming deterministic
"""
PROPOSALS = ["V(s) + 1 >= Q(s, a) * 1 when V(s) > 0", "0 <= Gamma(s, g)^2 / 2 <= gamma"]
FORMULAS = [
    'Gamma(0, "the door") * V(1) / (1 - gamma^2)',
    'sum(xdist(0, x, 3) * r(x) for x in events) + steps(0, "go", "the yard" union 3)',
    'max(V(x) for x in "lamp == \'lit\' and depth >= 1") - size(complement("the yard"))',
    'passes(0, 1, 2, 3) + chance_pi(0, "a stumble") + I(0, 0) + maxsr(1, entering("the yard"))',
]
VOCABULARY = """actions = ["go", "wait"]
[states]
1 = "the door"
[sets]
"the yard" = [1, 2]
light = "lamp == 'lit' and not (depth < 1 or depth in [2, 3])"
dark = {lamp = ["off"], depth = 0}
[events."a stumble"]
reward = -1
action = "go"
leaving = "the yard"
ends = false
[events.arrival]
entering = ["light"]
once = true
[features]
lamp = ["off", "lit", "off", "lit"]
depth = [0, 1, 2.5, 3]
"""
QUESTIONS = [
    line.split("\t")[1]
    for line in (Path(__file__).parent / "phrasings.tsv").read_text(encoding="utf-8").splitlines()
    if line.startswith("Taxi-v4")
]
Q = [[1.5, 0.25], [7.0, -1.0], [2.0, 3.0], [0.0, 0.0]]

NUMBERS = [0, 1, -1, 2, 3, 4, 0.5, -0.0, 1e-320, 1e100, 1e308, 10**15, 2**63, -(10**30), 10**400]
ODD = [
    *NUMBERS,
    float("nan"),
    float("inf"),
    None,
    True,
    "",
    " ",
    "1",
    "²",
    "a",
    "\0",
    "\ud800",
    "{0}",
    [],
    {},
    [[]],
]
WORDS = [
    *map(str, ODD),
    *"()[]{}\"',;:=^*/-.#\n\r\t\\\ufeffΓ≥٣",
    "9" * 5_000,
    "(" * 500,
    "1e999",
    "gamma",
    "not",
]


def text_damaged(text, random):
    """Words dropped, doubled, swapped, or replaced by awkward ones."""
    words = re.findall(r"\w+(?:\.\d+)?|\s+|.", text)
    for _ in range(random.choice([1, 1, 2, 3])):
        at = random.randrange(len(words) + 1)
        numbers = [index for index, word in enumerate(words) if word[:1].isdigit()]
        if numbers and random.random() < 0.3:
            words[random.choice(numbers)] = str(random.choice(NUMBERS))
        else:
            new = [[], [random.choice(WORDS)], [random.choice(words or WORDS)], words[at : at + 4] * 2]
            words[at : at + random.choice([0, 1, 1, 4])] = random.choice(new)
    return "".join(words)


def data_damaged(data, random):
    """One or two entries, at any depth, dropped, renamed or replaced."""

    def places(node):
        for key in (
            list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
        ):
            yield node, key
            yield from places(node[key])

    root = [json.loads(json.dumps(data))]
    for _ in range(random.choice([1, 1, 2])):
        found = list(places(root))
        (parent, key), (other, place) = random.choice(found), random.choice(found)
        old, draw = parent[key], random.random()
        if draw < 0.15 and parent is not root:
            del parent[key]
        elif draw < 0.3 and isinstance(parent, dict):
            parent[random.choice([str(place), random.choice(WORDS)])] = parent.pop(key)
        elif draw < 0.65 and isinstance(old, str | int | float):
            parent[key] = text_damaged(old, random) if isinstance(old, str) else random.choice(NUMBERS)
        else:
            parent[key] = copy.deepcopy(random.choice([other[place], random.choice(ODD)]))
    return root[0]


def bytes_damaged(content, random):
    at = random.randrange(len(content))
    if random.random() < 0.2:
        return content[:at]
    return content[:at] + random.randbytes(1) + content[at + random.choice([0, 1, 1, 1, 2]) :]


def array_damaged(array, random):
    if array.size and random.random() < 0.5:
        changed = array.astype(random.choice([array.dtype, float]))
        with suppress(OverflowError, ValueError), np.errstate(all="ignore"):
            changed.flat[random.randrange(array.size)] = random.choice([*NUMBERS, np.nan, np.inf])
        return changed
    kind = random.choice([bool, np.uint8, np.float16, complex, str, "datetime64[s]"])
    with np.errstate(all="ignore"):
        return random.choice(
            [array[:-1], array[:0], array[None], array.T, array[::-1], array.sum(), array.astype(kind)]
        )


def zip_damaged(content, random):
    """In its bytes, its JSON header, or one of its arrays."""
    if random.random() < 0.2:
        return bytes_damaged(content, random)
    arrays, file = dict(np.load(io.BytesIO(content))), io.BytesIO()
    name = random.choice(list(arrays))
    if "header" in arrays and random.random() < 0.5:
        header = data_damaged(json.loads(arrays["header"].tobytes()), random)
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    elif random.random() < 0.1:
        del arrays[name]
    else:
        arrays[name] = array_damaged(arrays[name], random)
    np.savez(file, **arrays)
    return file.getvalue()


def damaged(name, sample, random):
    if isinstance(sample, bytes):
        return (zip_damaged if zipfile.is_zipfile(io.BytesIO(sample)) else bytes_damaged)(sample, random)
    if not isinstance(sample, str):
        sample = json.dumps(data_damaged(sample, random) if random.random() < 0.8 else sample)
    content = sample if name.endswith(".json") and random.random() < 0.8 else text_damaged(sample, random)
    return content.encode(errors="surrogatepass")


def saved(save, *arguments, **named):
    save(file := io.BytesIO(), *arguments, **named)
    return file.getvalue()


@cache
def subject():
    with tempfile.TemporaryDirectory() as folder:
        (words := Path(folder, "words.toml")).write_text(VOCABULARY)
        return Reasoner(World.from_table(TABLE), gamma=GAMMA, vocabulary=words)


@cache
def agent(name, world=None):
    with tempfile.TemporaryDirectory() as folder:
        train(world or subject().world, name, steps=200, gamma=GAMMA, out=(out := Path(folder, "a.agent")))
        return out.read_bytes()


def log():
    steps = [(s, a, r, t, ends) for s in TABLE for a in TABLE[s] for _, t, r, ends in TABLE[s][a]]
    rows = (f"{episode},{','.join(map(str, step))},False\n" for episode, step in enumerate(steps))
    return "episode,state,action,reward,next_state,terminated,truncated\n" + "".join(rows)


def arrays():
    naive = Naive({**TABLE, 3: dict.fromkeys([0, 1], ((1, 3, 0, False),))}, GAMMA)
    return saved(np.savez, P=naive.P, R=naive.R, start=np.eye(4)[0], terminal=[3])


def questioned(reasoner):
    """What loaded must give an answer that prints, is strict JSON, and passes its own check."""
    answer = reasoner.why(reasoner.world.label(int(reasoner.world.start.argmax())))
    str(answer).encode()
    try:
        reasoner.verify(json.loads(json.dumps(answer.to_json(), allow_nan=False)))
    except (InputError, ProofError) as error:
        raise AssertionError("An answer fails its own check.") from error
    return answer


def as_world(path):
    return questioned(Reasoner(path, gamma=GAMMA))


def as_model(path):
    """Where the damage leaves a plain table, its values are held against the naive solver's."""
    answer, data = as_world(path), json.loads(path.read_text(encoding="utf-8-sig"))
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        table = {int(s): {int(a): row for a, row in rows.items()} for s, rows in data["P"].items()}
        plain = all(ends == (not table[t]) for s in table for a in table[s] for _, t, _, ends in table[s][a])
        if plain and sorted(table) == [0, 1, 2, 3] and set().union(*table.values()) == {0, 1}:
            for entry in answer.values:
                true = Naive(table, GAMMA).value("Q", answer.why.state, entry["action"])
                assert entry["value"] == pytest.approx(true, rel=1e-9, abs=1e-9)


def as_proof(path):
    """A proof that still passes must still be true."""
    subject().verify(path)
    naive = Naive(TABLE, (proof := json.loads(path.read_text(encoding="utf-8-sig")))["gamma"])
    for claim in proof["claims"]:
        if claim["primitive"] in ("V", "Q", "gap"):
            assert claim["value"] == pytest.approx(naive.value(claim["primitive"], *claim["arguments"]))


def as_policy(path):
    reasoner = Reasoner(subject().world, gamma=GAMMA, policy=path)
    assert questioned(reasoner).values[0]["value"] <= Naive(TABLE, GAMMA).value("Q", 0, 0) + 1e-9


def as_vocabulary(path):
    """Words change no value."""
    answer = questioned(Reasoner(World.from_table(TABLE), gamma=GAMMA, vocabulary=path))
    assert answer.values[0]["value"] == pytest.approx(Naive(TABLE, GAMMA).value("Q", 0, 0))


def as_rules(path):
    """Validation is too slow to run on each, so they are reasoned with only where a primitive is all that is new."""
    book = shipped_rules().read(path)
    own = [name for name, rule in book.rules.items() if not rule.shipped]
    reasoner = Reasoner(subject().world, gamma=GAMMA, rules=book.without(*own))
    json.dumps(reasoner.eval("toll(0, 3) + edge(0, 1)").to_json(), allow_nan=False)


def as_proposal(path):
    for report in validate_all([path.read_text(errors="surrogatepass")]):
        json.dumps([str(report).encode().decode(), report.to_json()], allow_nan=False)


def as_formula(path):
    json.dumps(subject().eval(path.read_text(errors="surrogatepass")).to_json(), allow_nan=False)


def as_facts(path):
    questioned(Reasoner(learner(), facts=path))


def as_question(path):
    reply = taxi().ask(path.read_text(errors="surrogatepass"), 252)
    json.dumps([str(reply).encode().decode(), reply.to_json()], allow_nan=False)


learner = cache(lambda: train(subject().world, steps=20, gamma=GAMMA))
taxi = cache(lambda: Reasoner("Taxi-v4"))

# The file's name, its samples, and what is done with it.
KINDS = {
    "rules": ("a.rules", lambda: [RULES], as_rules),
    "proposals": ("a.txt", lambda: PROPOSALS, as_proposal),
    "formulas": ("a.txt", lambda: FORMULAS, as_formula),
    "questions": ("a.txt", lambda: QUESTIONS, as_question),
    "facts": (
        "a.txt",
        lambda: ['vdist(0, 1) = -1.5\n# sure\nGamma(2, "the door") = 0.9\nV(1) = 7\n'],
        as_facts,
    ),
    "vocabularies": ("a.toml", lambda: [VOCABULARY], as_vocabulary),
    "worlds": ("a.json", lambda: [{"start": {"0": 0.5, "2": 0.5}, "P": TABLE}, {"P": TABLE}], as_model),
    "arrays": ("a.npz", lambda: [arrays()], as_world),
    "logs": ("a.csv", lambda: [log()], as_world),
    "proofs": ("a.json", cache(lambda: [subject().why(s).proof.to_json() for s in (0, 2)]), as_proof),
    "counts": ("a.agent", lambda: [agent("counts"), agent("counts", "FrozenLake-v1")], as_world),
    **{name: ("a.agent", lambda name=name: [agent(name)], as_world) for name in ("horde", "pirel", "uvfa")},
    "policy.csv": ("a.csv", lambda: ["state,go,wait\n0,1.5,0\n1,7,-1\n2,2,3\n", "0\n1\n0\n0\n"], as_policy),
    "policy.json": ("a.json", lambda: [Q, {"q": {"0": {"go": 1}, "1": [0.5, 0.5]}, "gamma": 0.9}], as_policy),
    "policy.npy": ("a.npy", lambda: [saved(np.save, Q), saved(np.save, dict(enumerate(Q)))], as_policy),
    "policy.pkl": ("a.pkl", lambda: [pickle.dumps(dict(enumerate(np.array(Q))))], as_policy),
}


def survives(kind, seed, folder):
    """True for an answer and False for a refusal. Anything else is a fault, and is raised."""
    (name, samples, use), random = KINDS[kind], Random(f"{kind} {seed}")
    (path := Path(folder, name)).write_bytes(damaged(name, random.choice(samples()), random))
    try:
        use(path)
    except (InputError, ProofError):
        return False
    return True


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(int(sys.argv[2]), int(sys.argv[3])):
            print(number, survives(sys.argv[1], number, scratch), flush=True)
