"""What the pictures show, read back from their text."""

import json
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from conftest import reasoner_for

from reasoner import Event, Learning, Reasoner, Vocabulary, World, shipped_rules, validate
from reasoner.explain.pictures import board, charts, graph, terminal, traces
from reasoner.explain.pictures.journey import journeys

HOSTILE = ["<script>", "[bold]", "{0.__class__}", 'a:"b"', r"$\input{.}$ &lt; 5% #1 \N"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]


def hostile(name):
    """The name is that of a state, an action and an event, and is in a rule's English."""
    table = {
        "a": {name: [[1, name, -1, False]], "wait": [[1, "a", -2, False]]},
        name: {name: [[1, "z", 9, True]]},
    }
    said = json.dumps(f"Said {name}.")
    rules = shipped_rules().extended({"": f"rule mine: V(s) >= Q(s, a) say {said}"})
    words = Vocabulary(events={f"event {name}": Event(reward=-2)})
    return Reasoner(World.from_table(table), vocabulary=words, rules=rules)


def test_the_route_is_what_the_environment_does(taxi):
    table, state, states = gym.make("Taxi-v4").unwrapped.P, 252, [252]
    for _ in range(12):
        state = table[state][taxi.source.choice(state)][0][1]
        states.append(state)
    (found,) = journeys(taxi.why(252))
    assert found.states == states
    assert list(found.landmarks) == [476, 0]


def test_the_route_goes_where_most_episodes_go_and_not_along_the_likeliest_path():
    table = {
        0: {0: [[0.4, 1, 0, False], [0.6, 2, 0, False]]},
        2: {0: [[0.5, 3, 0, False], [0.5, 4, 0, False]]},
    }
    table |= {state: {0: [[1, 5, 1, True]]} for state in (1, 3, 4)}
    assert journeys(Reasoner(World.from_table(table)).why(0))[0].states == [0, 2, 3, 5]


def test_a_worse_action_is_drawn_beside_the_one_that_beats_it(taxi):
    worse, better = journeys(taxi.why(252, "west"))
    assert (worse.states[:3], len(worse.states) - len(better.states)) == ([252, 232, 252], 2)


def test_the_route_of_an_agent_that_loops_ends():
    assert journeys(Reasoner("CliffWalking-v1", policy=lambda _: 0).why(36))[0].states == [36, 24, 12, 0, 0]


def test_the_terminal_shows_the_map_with_walls_route_and_landmarks(taxi):
    lines = terminal.drawn(taxi.why(252)).splitlines()
    assert [line[2:11] for line in lines] == ["2━┓|· · G", "· ┃|· · ·", "· ┗━@━┓ ·", "·|· ·|┃ ·", "Y|· ·|1 ·"]
    assert lines[2].endswith("1 picking up the passenger at Blue")
    assert "\n".join(lines) in str(taxi.why(252))


def test_a_large_map_is_cropped_around_the_state():
    rows = ["S" + "F" * 39, *["F" * 40] * 38, "F" * 39 + "G"]
    answer = Reasoner(gym.make("FrozenLake-v1", desc=rows, is_slippery=False)).why(20 * 40 + 10)
    lines = terminal.drawn(answer).splitlines()
    top, left = map(
        int, re.search(r"rows (\d+) to \d+ and columns (\d+) to \d+, of 40 by 40", str(answer)).groups()
    )
    assert len(lines) == terminal.ROWS
    assert lines[20 - top][2 + 2 * (10 - left)] == "@"
    assert "the goal, out of view" in str(answer)
    assert answer.html().count('class="tile"') == board.ROWS * board.COLUMNS


def test_a_tile_stands_for_the_same_passenger_and_destination(taxi):
    answer, decode = taxi.why(252), gym.make("Taxi-v4").unwrapped.decode
    tiles = board.of_routes(taxi.source, 252, journeys(answer)).tiles
    assert [tuple(decode(tile.state)) for tile in tiles] == [(r, c, 3, 0) for r in range(5) for c in range(5)]


def test_text_output_loads_no_more_than_it_needs():
    code = """if True:
        import sys, reasoner
        answer = reasoner.Reasoner("FrozenLake-v1").why(0)
        answer.to_json()
        assert not [name for name in sys.modules if ".pictures." in name]
        str(answer)
        assert "jinja2" not in sys.modules and "markupsafe" not in sys.modules
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "state", "action", "versus"),
    [
        ("Taxi-v4", 252, None, None),
        ("Taxi-v4", 252, 4, 3),
        ("FrozenLake-v1", 0, None, None),
        ("FrozenLake-v1", 6, 2, 0),
        ("CliffWalking-v1", 36, 1, None),
    ],
)
def test_every_sentence_links_to_a_step_and_nothing_is_fetched(name, state, action, versus):
    answer = reasoner_for(name).why(state, action, versus=versus)
    page = Page(html := answer.html())
    english = Page(re.search(r'(?s)<p class="english">.*?</p>', html)[0])
    assert " ".join(english.text.split()) == answer.text
    assert len(english.all("href")) == len(answer.sentences)
    assert len(set(page.all("id"))) == len(page.all("id")) == len(answer.proof.claims)
    assert set(page.all("href")) <= {f"#{anchor}" for anchor in page.all("id")}
    assert not page.all("src") + page.all("style")
    assert "url(" not in html


def test_sentences_rest_on_the_claims_that_they_tell(taxi):
    claims = [str(sentence.claim) for sentence in taxi.why(252).sentences]
    assert claims == ["Q(252, 2)", "Q(252, 2)", "V(476)", "gap(252, 2, 0)", "gap(252, 2, 4)"]


def test_the_waterfall_runs_from_nothing_to_the_gap(taxi):
    *parts, total = charts.waterfall(taxi.why(252, 2, versus=0).why.contrasts[0]).bars
    # South loses two steps: 12 rather than 14, the last of which pays 20.
    steps, delivery = 0.99**11 + 0.99**12, 20 * (0.99**11 - 0.99**13)
    assert [x for bar in parts for x in bar.span] == pytest.approx([0, steps, steps, steps + delivery])
    assert total.span == pytest.approx((0, steps + delivery))


def test_learned_values_show_their_intervals_and_no_data_shows_no_bar(write):
    rows = "".join(f"0,0,{i % 2},1,1,0\n" for i in range(30)) + "2,1,0,1,1,0\n2,0,0,0,0,0\n"
    answer = Reasoner(write("log.csv", "state,action,reward,next_state,terminated,truncated\n" + rows)).why(
        0, 0
    )
    tried, untried = charts.values(answer, None).bars
    assert tried.interval[0] < tried.span[1] == pytest.approx(0.5) != tried.interval[1]
    assert (untried.span, untried.figure[:7]) == (None, "no data")
    assert 'class="whisker"' in answer.html()


@pytest.mark.parametrize("size", [1, 3, 40])
def test_a_world_without_a_map_is_a_graph_in_which_nothing_overlaps(size):
    random = np.random.default_rng(size)
    table = {
        s: {
            a: [[p, int(random.integers(size)), int(random.integers(-2, 3)), False] for p in (0.25, 0.75)]
            for a in (0, 1)
        }
        for s in range(size)
    }
    reasoner = Reasoner(World.from_table(table), gamma=0.9)
    for action in (0, 1):
        answer = reasoner.why(0, action)
        drawn = graph.around(answer, journeys(answer))
        assert {outcome[1] for outcome in table[0][action]} <= {node.state for node in drawn.nodes}
        assert len(drawn.nodes) <= 12
        for a, b in combinations([*drawn.nodes, *(edge.label for edge in drawn.edges)], 2):
            assert abs(a.x - b.x) >= (a.width + b.width) / 2 or abs(a.y - b.y) >= (a.height + b.height) / 2


def test_a_continuous_observation_shows_real_runs():
    pytest.importorskip("sklearn")
    start = [0.0, 0.0, 0.1, 0.5]
    answer = Reasoner("CartPole-v1", policy=lambda _: 0, learning=Learning(steps=3_200)).why(start)
    env, steps = gym.make("CartPole-v1").unwrapped, 1
    env.reset(seed=0)
    env.state = np.array(start)
    while not env.step(0)[2]:
        steps += 1
    drawn = traces.of_runs(answer, [0])
    assert (drawn.steps, drawn.endings) == (steps, [True])
    assert all(name in Page(answer.html()).text for name in ("pole angle 0.1", "the episode ends"))


def test_a_counterexample_is_drawn_with_its_variables():
    report = validate("V(s) >= vdist(s, l) + gamma * V(l)")
    found, drawn = report.counterexample, graph.counterexample(report.counterexample, report.rule.variables)
    moves = {
        (f"state {s}", f"state {o[1]}")
        for s, rows in found.world["P"].items()
        for row in rows.values()
        for o in row
    }
    assert {(edge.tail.title, edge.head.title) for edge in drawn.edges} == moves
    assert {node.title for node in drawn.nodes if "s" in node.pin} == {f"state {found.binding['s']}"}
    assert "So the rule does not hold." in Page(report._repr_html_()).text


def test_notebook_cells_share_no_anchor_and_typeset_their_formulas(taxi):
    first, second = (Page(taxi.why(252)._repr_html_()) for _ in range(2))
    assert not set(first.all("id")) & set(second.all("id"))
    assert "Γ(252,east,476)=0.961" in first.text
    assert {"script", "html"}.isdisjoint(tag for tag, _ in first.tags)
    assert r"\Gamma(\text{252}, \text{east}, \text{476}) = 0.961" in taxi.why(252)._repr_latex_()


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(name):
    answer = hostile(name).why("a")
    page, drawn = Page(answer.html()), " ".join(ElementTree.fromstring(answer.svg()).itertext())
    assert [tag for tag, _ in page.tags].count("script") == 1
    for shown in (page.text, str(answer), drawn, " ".join(untexed(answer.latex()).split())):
        assert f"Said {name}." in shown
        assert json.dumps(f"event {name}") in shown
        assert json.dumps(name) in shown


def untexed(latex):
    """What TeX would print. It fails on a command or a special character that a name could have brought."""
    known = {"backslash": "\\", "wedge": "^", "sim": "~"}
    layout = {"quad", "qquad", "ge", "le", "Gamma", "pi", "\\"}
    printed = ""
    body = latex.removeprefix("\\begin{align*}\n").removesuffix("\n\\end{align*}").replace("\n& ", " ")[2:]
    for text, command, other in re.findall(r"\\text\{([^}]*)\}|\\([a-zA-Z]+|.)|(.)", body):
        assert not set(text) & set("\\{$%#&_^~")
        assert other not in set("$%#&_~")
        assert not command or command in {*known, *layout, *"#$%&_{}"}
        printed += text + other.strip("{}") + ("" if command in layout else known.get(command, command))
    return printed


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("name", HOSTILE)
def test_graphviz_reads_the_whole_proof_and_names_as_text(name):
    answer = hostile(name).why("a")
    read = json.loads(
        subprocess.run(["dot", "-Tjson"], input=answer.dot().encode(), capture_output=True, check=True).stdout
    )
    assert (len(read["objects"]), len(read["edges"])) == (len(answer.proof), len(answer.proof.edges))
    assert f"Said {name}." in [part.get("text") for node in read["objects"] for part in node["_ldraw_"]]


def test_control_characters_break_no_drawing():
    answer = Reasoner(World.from_table({"a\x1b[2J\u202e": {"\x00": [[1, "z", 1, True]]}})).why(0)
    drawn = "".join(ElementTree.fromstring(answer.svg()).itertext())
    assert not set("\x1b\u202e\x00") & set(drawn + answer.html() + answer.dot() + answer.latex())


def test_commands_write_pictures_and_keep_json_alone(run, tmp_path):
    html, dot, svg, policy = (tmp_path / name for name in ("a.html", "a.dot", "a.svg", "policy.npy"))
    status, out, _ = run(
        "why", "FrozenLake-v1", "--state", 0, "--html", html, "--dot", dot, "--svg", svg, "--json"
    )
    assert (status, json.loads(out)["action"]) == (0, 0)
    assert "Why left?" in html.read_text("utf-8")
    assert "Q(0, left)" in dot.read_text("utf-8")
    assert "Q(0, left)" in svg.read_text("utf-8")

    np.save(policy, np.eye(4)[[2] * 16])
    status, out, _ = run("audit", "FrozenLake-v1", "--policy", policy, "--top", 2, "--html", html, "--json")
    page = Page(html.read_text("utf-8"))
    assert all(finding["text"] in page.text for finding in json.loads(out)["findings"])
    assert len(set(page.all("id"))) == len(page.all("id"))

    assert run("validate", "V(s) >= Q(s, a)", "V(s) >= 0", "--html", html)[0] == 1
    assert re.findall(r'class="badge (\w+)', html.read_text("utf-8")) == ["proved", "refuted"]
    status, _, error = run("why", "FrozenLake-v1", "--state", 0, "--html", tmp_path / "no" / "a.html")
    assert (status, error[:19]) == (2, "error: Cannot write")
