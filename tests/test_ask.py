import io
import json
import random
import re
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from conftest import reasoner_for
from naive import Naive, from_gymnasium
from prompt_toolkit.document import Document

from reasoner import InputError, Learning, Reasoner, World, train
from reasoner.api.asking import state_key
from reasoner.api.conversation import Conversation
from reasoner.cli.prompt import History, Phrases
from reasoner.explain.reader import Reader


def phrasings():
    return [
        line.split("\t") for line in (Path(__file__).parent / "phrasings.tsv").read_text().splitlines()[1:]
    ]


def read(reasoner, question):
    return Reader(reasoner.world, partial(state_key, reasoner)).read(question)


def outcome(name, question, kind, slots):
    """'understood', 'refused' or 'misread'. Two targets are alike if the same steps arrive at them."""
    reasoner = reasoner_for(name)
    world, slots = reasoner.world, dict(slot.split("=", 1) for slot in slots.split(";") if slot)
    try:
        got = read(reasoner, question)
    except InputError:
        return "refused"

    def found(slot, find):
        return find(slots[slot]) if slot in slots else None

    def arrivals(target):
        return target is not None and world.events.arrivals(target).tolist()

    wanted = (
        kind,
        found("action", world.actions.find),
        found("versus", world.actions.find),
        found("state", int),
    )
    wanted += arrivals(found("event", world.events.find)), slots.get("formula"), "in_world" in slots
    same = wanted == (
        got.kind,
        got.action,
        got.versus,
        got.state,
        arrivals(got.target),
        got.formula,
        got.in_world,
    )
    return "understood" if same else "misread"


def test_the_phrasings():
    rows = phrasings()
    results = [(row[1], outcome(*row), "refused" if row[2] == "refused" else "understood") for row in rows]
    assert [(question, got) for question, got, wanted in results if got != wanted] == []
    traps = sum(row[2] == "refused" for row in rows)
    assert (traps >= 25, len(rows) - traps >= 150) == (True, True)


def test_a_negation_is_never_passed_over():
    """In a contrast it may change nothing: "why prefer east, not west"."""
    chance, rows = random.Random(0), [row for row in phrasings() if row[2] not in ("refused", "why")]
    for name, question, *wanted in chance.sample(rows, 300):
        words = question.split()
        words.insert(chance.randrange(len(words)), "not")
        assert outcome(name, " ".join(words), *wanted) != "understood", words


def test_a_reading_is_worded_so_that_it_reads_the_same():
    for name, question, *_ in {
        (row[2], re.sub("=[^;]*", "", row[3])): row for row in phrasings() if row[2] != "refused"
    }.values():
        reasoner = reasoner_for(name)
        reading = read(reasoner, question)
        assert read(reasoner, reading.worded(reasoner.world)) == reading


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("why do you never go west", "Why not action 3 (west)?"),
        ("how likly is the delivery", 'How likely is "the delivery"?'),
        ("why eats", "Did you mean 'east'"),
        ("why do you never go wesst", "Why not action 3 (west)?"),
        ("why east in state 999", "no state 999"),
        ("how good is 2", "several ways"),
        ("what is V(252", "never closed"),
        ("why " * 70, "limit of 60 words"),
        ("why " * 70_000, "limit of 1,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_refusal_helps(taxi, question, said):
    with pytest.raises(InputError) as refusal:
        taxi.ask(question, 252)
    assert said in str(refusal.value)
    for line in str(refusal.value).splitlines():
        if line.startswith("  ") and line.endswith("?"):
            assert read(taxi, line).worded(taxi.world) == line.strip()


def test_no_action_is_offered_that_was_not_meant(taxi):
    with pytest.raises(InputError, match="nearest") as refusal:
        taxi.ask("why not teleport sideways", 252)
    assert "action 0" not in str(refusal.value)


def test_an_agent_stuck_at_a_wall_never_finishes(taxi):
    stuck = Reasoner(taxi.world, policy=lambda state: 1)
    assert "the agent never finishes" in stuck.ask("where are you heading", 52).text
    assert "never" not in taxi.ask("where are you heading", 52).text


def test_a_rule_that_names_states_is_tried_in_this_world():
    table = {"new": {"use": [(1, "worn", 1, False)]}, "worn": {"use": [(1, "out", 1, True)]}}
    reasoner = Reasoner(World.from_table(table))
    assert reasoner.ask("is it true that V(new) >= V(worn)?").passed
    assert not reasoner.ask("is it true that V(worn) >= V(new)?").passed


def test_any_text_gets_an_answer_or_a_refusal(lake):
    chance, rows = random.Random(0), [row[1] for row in phrasings() if "(" not in row[1]]
    pieces = [*" ".join(rows).split(), *"\"'`()[]{}<>=\\\x00\x1b\ud800٣²İ", "V(", "1e999", "9" * 30, "[1, 2]"]
    lake.ask("why")
    answered = 0
    for _ in range(80):
        words = chance.choice(rows).split()
        for _ in range(chance.choice([0, 1, 1, 3, 40])):
            at = chance.randint(0, len(words))
            words[at : at + chance.randint(0, 1)] = [chance.choice(pieces)]
        began = time.process_time()
        try:
            answered += bool(lake.ask(" ".join(words)).text)
        except InputError:
            assert time.process_time() - began < 1
    assert 4 < answered < 40
    with pytest.raises(InputError, match="in quotes"):
        choosing("go").ask("go " * 60)


def choosing(*names):
    """One choice, in which later actions pay more."""
    return Reasoner(
        World.from_table({"here": {name: [(1, "out", pay, True)] for pay, name in enumerate(names)}})
    )


@pytest.mark.parametrize(
    "name", ["<script>", "[bold]", "{0.__class__}", 'a:"b"', "not", "why", "go", "a", "f(x)", "rather than"]
)
def test_any_name_is_text(name):
    reasoner = choosing("stay", name)
    for typed in (name, json.dumps(name)):
        reply = reasoner.ask(f"why {typed} instead of stay?")
        assert (reply.question["action"], reply.question["versus"]) == (1, 0)
        assert name in reply.text
        assert read(reasoner, reply.question["text"]).action == 1
    assert read(reasoner, f"why not {name}").kind == "why_not"
    odd = Reasoner(World.from_table({name: {"on": [(1, "out", 1, True)]}}))
    assert odd.ask(f"how good is state {name}").data["value"] == 1
    assert odd.ask(f"how likely is state {name}").data["value"] == 0


def test_names_that_could_be_confused():
    reasoner = choosing("left", "not left", "note", "Left")
    with pytest.raises(InputError, match="several ways"):
        reasoner.ask("why not left")
    with pytest.raises(InputError, match="cannot read"):
        reasoner.ask("why not")
    assert [read(reasoner, q).action for q in ('why "not left"', 'why not "left"', "why Left")] == [1, 0, 3]


def test_the_numbers_are_the_naive_solvers(lake):
    naive = Naive(from_gymnasium(gym.make("FrozenLake-v1"))[0], 0.99)
    chance, steps = (naive.value(name, 0, 15) for name in ("chance_pi", "steps_pi"))
    assert chance == pytest.approx(14 / 17)
    reply = lake.ask("how likely are you to reach the goal?")
    assert reply.data["value"] == pytest.approx(chance)
    assert ("is 82%" in reply.text, f"{steps:.2f}" in reply.text) == (True, True)
    assert lake.ask("how many steps to the goal").data["value"] == pytest.approx(steps)
    after = lake.ask("how likely is the goal from state 4 if you go down").data["value"]
    assert after == pytest.approx(naive.value("chance_pi", 4, 1, 15))
    assert lake.ask("how good is state 14", state=3).data["value"] == pytest.approx(naive.value("V", 14))
    assert "episode has ended" in lake.ask("how good is the goal").text
    with pytest.raises(InputError, match="has ended"):
        lake.ask("how likely is the goal", 15)
    assert "coming back to the start" in lake.ask("how likely is state 0").text
    told = lake.ask("what if you went down?", 4).text
    assert told.startswith(
        f"Action 1 (down) is not the best action here: it is worth {naive.value('Q', 4, 1):.3g}."
    )
    assert "falling into a hole; 33%" in told
    assert "ties for best with right" in lake.ask("how sure are you in state 6").text


def test_where_the_taxi_is_heading(taxi):
    reply, encode = taxi.ask("where are you heading?", 252), gym.make("Taxi-v4").unwrapped.encode
    assert reply.data["landmarks"] == [encode(4, 3, 4, 0), encode(0, 0, 0, 0)]
    assert ("in 4 steps" in reply.text, "in 12 steps" in reply.text) == (True, True)
    assert taxi.verify(reply.to_json())
    with pytest.raises(InputError, match="which state"):
        taxi.ask("where are you heading?")


LOCAL = ["why", "what would you do", "how sure are you", "where are you heading", "what if you took action 1"]


def test_an_outside_agent_is_not_spoken_for():
    policy = np.tile([0.1, 0.6, 0.2, 0.1], (16, 1))
    reasoner = Reasoner("FrozenLake-v1", policy=lambda state: policy[state])
    naive = Naive(from_gymnasium(gym.make("FrozenLake-v1"))[0], 0.99, policy)
    for question, term in [
        ("how good is this state", ("V_pi", 0)),
        ("how likely is the goal", ("chance_pi", 0, 15)),
    ]:
        assert reasoner.ask(question).data["value"] == pytest.approx(naive.value(*term))
    for question in LOCAL:
        assert not any(
            claim in reasoner.ask(question).text for claim in ("I took", "I would", "I am heading")
        )
    assert "most often takes action 1" in reasoner.ask("what would you do").text


def test_a_learner_gives_intervals_and_can_be_taught():
    reasoner = Reasoner(train("FrozenLake-v1", "counts", steps=3000, seed=0))
    for question in [*LOCAL, "how good is this state", "how likely is falling into a hole"]:
        assert " to " in reasoner.ask(question, 0).text
    value = reasoner.ask("how good is this state", 0).data
    assert value["low"] < value["high"]
    for state in (0, 6):  # in state 6, left and right are truly tied
        reply = reasoner.ask("how sure are you", state)
        assert reply.text.startswith("Not sure.") == (reply.data["verdict"] == "unsure") == (state == 6)
    assert reasoner.ask("what would you like to know").data["term"] == reasoner.question().term
    talk = Conversation(reasoner, 0)
    talk.say("teach V(0) = 0")
    assert talk.say("how good is this state").data["source"] == "taught"
    assert reasoner.eval("V(0)").source != "taught"


def test_a_state_may_be_an_observation():
    reasoner = Reasoner("CartPole-v1", policy=lambda x: int(x[2] + x[3] > 0), learning=Learning(steps=6400))
    assert reasoner.ask("what would you do at [0, 0, 0.05, 0.3]?").data["action"] == 1
    for question in [*LOCAL[2:], "how good is this state", "how likely is losing the pole or the track"]:
        assert reasoner.ask(question, [0, 0, -0.05, -0.3]).question["state"] == "[0.0, 0.0, -0.05, -0.3]"
    talk = Conversation(reasoner, seed=1)
    before = json.loads(talk.state)
    talk.say("step push right")
    assert json.loads(talk.state)[0] == pytest.approx(before[0] + 0.02 * before[1], abs=1e-6)
    talk.say("state 0, 0, 0, 0")
    talk.say("step push right")
    assert json.loads(talk.state)[1] == pytest.approx(0.195, abs=1e-3)  # 0.02 s of the cart's acceleration


@pytest.mark.parametrize(
    ("question", "command"),
    [
        ("why not down", "why FrozenLake-v1 --state 4 --action down"),
        ("why left rather than up", "why FrozenLake-v1 --state 4 --action left --versus up"),
        ("what is Gamma(0,15)", "eval FrozenLake-v1 Gamma(0,15)"),
        ("how good is this state", "eval FrozenLake-v1 V(4)"),
        ("when do you go up", "describe FrozenLake-v1 --when up"),
        ("what would change your mind", "describe FrozenLake-v1 --flip 4"),
        ("when does it matter most", "describe FrozenLake-v1"),
        ("is it true that V(s)>=0", "validate V(s)>=0"),
        ("is V(s)>=0 true here", "validate V(s)>=0 --in FrozenLake-v1"),
        ("is V(0)>V(14)", "validate V(0)>V(14) --in FrozenLake-v1"),
    ],
)
def test_json_is_that_of_the_command(run, question, command):
    status, out, _ = run("ask", "FrozenLake-v1", question, "--state", 4, "--json")
    wanted_status, wanted, _ = run(*command.split(), "--json")
    got, wanted = json.loads(out), json.loads(wanted)
    if command.startswith("validate"):
        (got,), (wanted,) = got, wanted
        assert status == (wanted["verdict"] == "refuted")
    assert (status, {key: got[key] for key in wanted}) == (wanted_status, wanted)
    assert got["question"]["text"].endswith("?")


def test_an_unread_question_exits_2(run):
    status, out, err = run("ask", "FrozenLake-v1", "why do you never go up", "--json")
    assert (status, out, "Why not action 3 (up)?" in err) == (2, "", True)


def test_a_conversation(taxi):
    talk = Conversation(taxi, 252)
    with pytest.raises(InputError, match="no proof yet"):
        talk.say("expand")
    talk.say("why?")
    assert talk.say("expand").text.startswith("1+ Q(252, east) >= 7.44")
    assert "Gamma(252, east, 476) = 0.961" in talk.say("expand 1").text
    assert "will not use" in talk.say("rule V(s) < Q(s, a)").text
    assert "from now on" in talk.say("rule mine: V(s) + 1 > Q(s, a) - 1 and V(s) >= Q(s, a)").text
    assert "from now on" in talk.say('rule V(s) >= Q(s, a) say "no action beats it"').text
    assert "rule_1" in talk.say("why").answer.proof.formulas
    assert "rule_1" not in taxi.why(252).proof.formulas
    rewards = [talk.say("step").details["reward"] for _ in range(12)]
    assert rewards == [-1] * 11 + [20]
    with pytest.raises(InputError, match="has ended"):
        talk.say("step")
    assert not talk.say("reset").details["ended"]


def test_steps_follow_the_seed(lake):
    def walk(seed):
        talk = Conversation(lake, seed=seed)
        return [talk.say("step up").details["state"] for _ in range(20)]

    assert walk(0) == walk(0) != walk(1)
    assert set(walk(0)) <= {0, 1, 2, 3}


def test_piped_lines_outlive_an_error(run, monkeypatch):
    lines = b"\xef\xbb\xbfstate 14\r\nwhy \xff\n\nexpand 1\nwhat would you do\nquit\nwhy\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    status, out, err = run("ask", "FrozenLake-v1", "--json")
    assert (status, err.count("error:")) == (2, 2)
    assert [json.loads(line)["state"] for line in out.splitlines()] == [14, 14]


def test_completion_and_history(lake, tmp_path):
    phrases = Phrases(*Conversation(lake).completions())

    def offered(line):
        return [
            line[: len(line) + c.start_position] + c.text
            for c in phrases.get_completions(Document(line), None)
        ]

    assert offered("where") == ["where are you heading"]
    assert offered("how likely is falling in") == ["how likely is falling into a hole"]
    History(tmp_path / "new" / "history").store_string("why")
    assert list(History(tmp_path / "new" / "history").load_history_strings()) == ["why"]
    blocked = History(tmp_path / "new" / "history" / "history")
    blocked.append_string("why")
    assert blocked.get_strings() == ["why"]
