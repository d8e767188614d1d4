"""The workbench, through its server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import gymnasium as gym
import pytest

from reasoner import Learning, Reasoner
from reasoner.api import drafts
from reasoner.api.workbench import Workbench

server = pytest.importorskip("reasoner.web.server")
MINE = 'V(s) >= vdist(s, l) when V(l) >= 0 say "The trip to {l} is worth it alone."'
SLOW = "\n".join(
    f"rule r{i}: xdist(s, s, l) + {i} / 999 >= xdist(l, s, l) * xdist(l, l, s)" for i in range(500)
)


class Client:
    def __init__(self, address):
        self.host = urlsplit(address).netloc

    def request(self, method, path, body=None, **headers):
        connection = HTTPConnection(self.host, timeout=120)
        connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers

    def __call__(self, call, /, **given):
        return json.loads(self.request("POST", f"/api/{call}", json.dumps(given))[1])


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    rules = tmp_path_factory.mktemp("rules") / "mine.rules"
    rules.write_text("define twice(s) = 2 * V(s)")
    with server.serving(Workbench(Reasoner("Taxi-v4", rules=rules), 252, rules=[rules])) as (address, _):
        yield Client(address)


def test_a_click_gives_the_answer_that_python_gives(call, taxi):
    update = call("click", state=272)
    assert all(sentence.text in update["answer"] for sentence in taxi.why(272).sentences)
    assert update["features"] == {"passenger": "Blue", "destination": "Red"}
    assert "Why not west?" in call("why", action=3)["answer"]


def test_a_menu_changes_one_feature(call):
    call("go", state="252")
    assert list(call("begin")["menus"]) == ["passenger", "destination"]
    state = call("vary", feature="passenger", value="aboard")["state"]
    assert tuple(gym.make("Taxi-v4").unwrapped.decode(int(state))) == (2, 2, 4, 0)


def test_an_episode_is_stepped_to_its_end(call):
    call("go", state="252")
    assert "reward of -10" in call("step", action=4)["status"]
    updates = [call("step") for _ in range(12)]
    assert [update["answer"] is None for update in updates] == [False] * 11 + [True]
    assert "reward of 20" in updates[-1]["status"]
    assert "has ended" in call("step")["error"]
    assert call("reset")["answer"]


def test_questions_are_answered_and_those_on_rules_are_handed_back(call):
    update = call("ask", question="why not south in state 272?")
    assert (update["state"], "Why south?" in update["answer"]) == ("272", True)
    assert "Certain" in call("ask", question="how sure are you?")["status"]
    assert call("ask", question="is it true that V(s) >= 0?") == {"formula": "V(s) >= 0"}
    assert "nearest" in call("ask", question="colourless green ideas")["error"]


def test_a_draft_gets_an_error_a_counterexample_or_a_proof(call):
    assert "Did you mean 'vdist'" in call("check", text="V(s) >= vdst(s, l)")["error"]
    assert "denominator can be 0" in call("check", text="V(s) >= 1 / V(s)")["error"]
    refuted = call("check", text="V(s) >= vdist(s, l)")
    assert (refuted["passed"], "The counterexample" in refuted["verdict"]) == (False, True)
    assert "It follows from" in call("check", text="twice(s) >= 2 * Q(s, a)")["verdict"]
    assert call("check", text="Gamma(s, g) <= gamma")["passed"]


def test_a_draft_is_never_a_file_name(call, write):
    assert "error" in call("check", text=write("true.rules", "V(s) >= Q(s, a)"))


def test_only_a_rule_that_passes_is_accepted_and_it_can_be_taken_back(call):
    before = call("go", state="252")["answer"]
    assert "Only proved or tested" in call("accept", text="V(s) >= vdist(s, l)")["error"]
    assert "is worth it alone" in call("accept", text=MINE)["answer"]
    assert call("accept", text="")["answer"] == before


def test_a_shipped_rule_can_be_reworded_but_not_made_false(call):
    call("go", state="252")
    text = call("source", name="landmark_lower_action")["draft"]
    assert "error" in call("accept", text=text.replace(">=", "<=", 1))
    assert (
        "It takes me to picking up" in call("accept", text=text.replace("leads to", "takes me to"))["answer"]
    )
    call("accept", text="")


def test_a_slow_validation_holds_nothing_up_and_is_dropped(call, monkeypatch):
    monkeypatch.setattr(drafts, "PATIENCE", 0)
    asked, ask = [], drafts.Validator._ask
    monkeypatch.setattr(drafts.Validator, "_ask", lambda *given: asked.append(given) or ask(*given))
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(call, "check", text=SLOW)
        while not asked and not slow.done():
            time.sleep(0.02)
        assert call("click", state=252)["answer"]
        assert not slow.done()
        assert call("check", text="V(s) >= Q(s, a) - 1")["passed"]
        assert slow.result() == {"stale": True}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost:1"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Length": "99999999"}, 413),
    ],
)
def test_other_sites_are_refused(call, headers, status):
    assert call.request("POST", "/api/begin", "{}", **headers)[0] == status


def test_it_is_on_loopback_under_a_strict_policy(call):
    status, _, headers = call.request("GET", "/", Origin=f"http://{call.host}")
    assert (status, call.host.partition(":")[0]) == (200, "127.0.0.1")
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert call.request("GET", "/", Host="other.test")[0] == 403
    assert call.request("GET", "/server.py")[0] == call.request("POST", "/api/validator", "{}")[0] == 404


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("click", '{"state": -1}'),
        ("click", '{"state": [1]}'),
        ("click", "{"),
        ("go", '{"state": "nowhere"}'),
        ("go", '{"state": "\\ud800"}'),
        ("why", '{"action": 9}'),
        ("vary", '{"feature": "row", "value": "9"}'),
        ("source", '{"name": "none"}'),
        ("accept", '{"text": "V(s) >= 0", "checked": ["", {"draft": "proved"}]}'),
    ],
)
def test_a_bad_call_gets_a_message(call, name, body):
    status, reply, _ = call.request("POST", f"/api/{name}", body)
    assert (status, list(json.loads(reply))) == (400, ["error"])


def test_an_episode_goes_on_from_an_observation_that_was_clicked():
    pytest.importorskip("sklearn")
    bench = Workbench(Reasoner("CartPole-v1", policy=lambda _: 1, learning=Learning(steps=3_200)))
    bench.validator.close()
    bench.click("[0, 0.5, 0, 0]")
    assert json.loads(bench.step()["state"])[0] == pytest.approx(0.5 * 0.02)  # its speed, for one tick


def test_a_port_in_use_is_bad_input(call, run):
    status, _, error = run("explore", "FrozenLake-v1", "--no-browser", "--port", call.host.partition(":")[2])
    assert (status, "Choose another --port" in error) == (2, True)
