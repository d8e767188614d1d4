import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from reasoner import InputError, Reasoner, ReasonerError, discover, parallel, shipped_rules, validate_all
from reasoner.parallel import Workers

FORMULAS = [
    "V(s) >= vdist(s, l)",
    "V(l) - Gamma(l, g) * V(g) >= vdist(l, g)",
    "V(s) / V(s) == 1 when V(s) != 0",
    "Gamma(s, A union B) <= Gamma(s, A) for set A, B",
    "Gamma(s, g) ~= 0.5 within 0.5",
    "V(s) >= V(s) when gamma >= 1",
    "primitive cost(s, g): sum max(-reward, 0) follow Gamma(s, g) until g rule a: cost(s, g) >= -vdist(s, g)",
    "cost(t, h) + vdist(t, h) >= 0",
]
PRIMITIVES = ["Gamma", "maxsr"]


def local_cluster(**options):
    """A real scheduler on loopback, with no dashboard."""
    return pytest.importorskip("distributed").LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        threads_per_worker=1,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
        **options,
    )


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(n_workers=2, processes=True) as cluster:
        yield cluster


@pytest.fixture(params=["jobs", "cluster"])
def where(request):
    if request.param == "jobs":
        return {"jobs": 2}
    return {"cluster": request.getfixturevalue("scheduler").scheduler_address}


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{ours.getsockname()[1]}"


def reported(formulas=FORMULAS, **options):
    return [(str(report), report.to_json()) for report in validate_all(formulas, **options)]


def test_validation_equals_a_serial_run(where, lake):
    assert reported(**where) == reported()
    formulas = [FORMULAS[0], "Q(0, a) <= Q(0, 'left')"]
    assert reported(formulas, within=lake, **where) == reported(formulas, within=lake)


def test_discovery_equals_a_serial_run_and_shows_progress(where):
    ours, serial = [], []
    found = discover(PRIMITIVES, seed=2, progress=lambda *news: ours.append(news), **where)
    assert found == discover(PRIMITIVES, seed=2, progress=lambda *news: serial.append(news))
    assert len(found) >= 3
    assert ours == serial
    assert len(ours) > len(PRIMITIVES)


def test_tables_equal_a_serial_run(where, taxi):
    outside = Reasoner(taxi.world, policy=np.random.default_rng(0).random((500, 6)))
    for reasoner, name, actions in [(taxi, "vdist", True), (outside, "Gamma_pi", False)]:
        table = reasoner.table(name, actions=actions, **where)
        assert np.array_equal(table, reasoner.table(name, actions=actions), equal_nan=True)
    assert table[252, 252] == pytest.approx(outside.eval("Gamma_pi(252, 252)").value)


def test_experiments_equal_a_serial_run(where, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from benchmarks.experiments import harness

    monkeypatch.setattr(harness, "workers", Workers(**where))
    results = harness.over_seeds(lambda seed: (np.random.default_rng(seed).random(), os.getpid()), range(20))
    draws, processes = zip(*results, strict=True)
    assert draws == tuple(np.random.default_rng(seed).random() for seed in range(20))
    assert os.getpid() not in processes


def test_formulas_arrive_unsimplified():
    book = shipped_rules()
    rules = [*book.rules.values(), book.statement("V(s) / V(s) + 1 + 1 >= abs(2) or 1 > 2 when V(s) > 0", "")]
    with Workers(jobs=2).sharing(rules) as spread:
        arrived = list(spread(lambda rules, i: sp.srepr([rules[i].claim, rules[i].guard]), range(len(rules))))
    assert arrived == [sp.srepr([rule.claim, rule.guard]) for rule in rules]


def test_a_workers_error_reaches_the_caller(where):
    with pytest.raises(InputError, match="discount"), Workers(**where).sharing("FrozenLake-v1") as spread:
        list(spread(lambda world, gamma: Reasoner(world, gamma=gamma).gamma, [1, 1]))


def test_the_commands_take_jobs_and_a_cluster(run, where):
    (option, value), *_ = where.items()
    for command in (["validate", *FORMULAS[:2]], ["discover", "--primitive", "Gamma"]):
        assert run(*command, f"--{option}", value)[:2] == run(*command)[:2]


def test_a_worker_killed_midway_changes_nothing(scheduler):
    formulas = [f"V(s) >= vdist(s, l) + {n}" for n in range(16)]
    state, before = scheduler.scheduler, scheduler.scheduler.n_tasks
    with ThreadPoolExecutor(1) as background:
        running, busy = background.submit(reported, formulas, cluster=scheduler.scheduler_address), []
        # Four tasks are sent at first, so a fifth means that one is done.
        while not running.done() and not (busy and state.n_tasks > before + 4):
            time.sleep(0.002)
            busy = [address for address, worker in list(state.workers.items()) if worker.processing]
        os.kill(next(nanny.pid for nanny in scheduler.workers.values() if nanny.worker_address == busy[0]), 9)
        assert not running.done()
        assert running.result() == reported(formulas)
    assert busy[0] not in state.workers


def test_a_task_that_kills_every_worker_is_an_error(where):
    with pytest.raises(ReasonerError, match="worker"), Workers(**where).sharing(os.getpid()) as spread:
        list(spread(lambda caller, _: os.getpid() == caller or os._exit(1), [0]))


def test_a_lost_scheduler_is_an_error(monkeypatch):
    monkeypatch.setattr(parallel, "PATIENCE", 3)
    with (
        local_cluster(n_workers=1, processes=False) as cluster,
        Workers(cluster=cluster.scheduler_address).sharing(0.1) as spread,
    ):
        results = spread(lambda seconds, _: time.sleep(seconds), range(100))
        next(results)
        cluster.close()
        with pytest.raises(ReasonerError, match="lost"):
            list(results)


@pytest.mark.parametrize(
    "address", ["", "nonsense", "tcp://127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:0"]
)
def test_a_malformed_address(run, address):
    status, output, error = run("validate", "gamma < 1", "--cluster", address)
    assert (status, output, len(error.splitlines())) == (2, "", 1)
    assert "tcp://HOST:PORT" in error


def test_an_unreachable_address(run, closed_port):
    pytest.importorskip("distributed")
    status, output, error = run("discover", "--cluster", closed_port)
    assert (status, output, len(error.splitlines())) == (2, "", 1)
    assert f"No Dask scheduler answers at {closed_port}" in error


def test_a_missing_extra_is_named(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="extra 'cluster'"):
        discover(cluster=closed_port)


def test_bad_jobs(closed_port):
    for options in [{"jobs": 0}, {"jobs": -2}, {"jobs": 1.5}, {"jobs": 2, "cluster": closed_port}]:
        with pytest.raises(InputError, match="jobs"):
            discover(**options)


def test_a_serial_run_imports_no_joblib():
    code = "import sys, reasoner; reasoner.validate('gamma < 1'); sys.exit('joblib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
