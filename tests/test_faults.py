"""Kills, full disks, damaged caches, read-only installs and closed pipes, in real processes."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reasoner import InputError, Reasoner, load_agent, train
from reasoner.cli.prompt import History
from reasoner.files import ABANDONED, write_bytes

ROOT = Path(__file__).parents[1]
MAIN = "from reasoner.cli import main; main()"
COIN = {"P": [[[[0.5, 0, 1, False], [0.5, 1, 0, True]], [[1, 1, 0, True]]], []]}
# Root ignores the modes of files, unless it gives that right up.
PLAIN_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
KERNEL = """from reasoner.world.compiled import compiled
@compiled
def double(x):
    return 2 * x
print(double(21), double(0.25), sum(double.stats.cache_hits.values()))
"""


def started(code, *arguments, before=(), room=None, env=None, **more):
    """With `room`, no file can grow past so many bytes, as on a full disk."""
    return subprocess.Popen(
        [
            *before,
            sys.executable,
            *([str(code)] if isinstance(code, Path) else ["-c", code]),
            *map(str, arguments),
        ],
        preexec_fn=room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))),
        env=os.environ
        | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": ""}
        | {k: str(v) for k, v in (env or {}).items()},
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **more},
    )


def ended(process):
    out, err = process.communicate(timeout=300)
    assert "Traceback" not in err, err
    return process.returncode, out, err


@pytest.fixture(params=["train", "validate"])
def rewrite(request, tmp_path, write):
    """A file of the user's, and a command that replaces it."""
    if request.param == "validate":
        path = Path(write("my.rules", "# Mine.\n" * 30))
        return path, ["validate", "V(s) >= Q(s, a)", "--add", path]
    train(world := write("coin.json", COIN), steps=100, out=(path := tmp_path / "coin.agent"))
    return path, ["train", world, "--steps", 100, "--resume", "--out", path]


def test_a_full_disk_leaves_the_old_file(rewrite, tmp_path):
    (path, command), old = rewrite, rewrite[0].read_bytes()
    status, _, err = ended(started(MAIN, *command, room=100))
    assert (status, err) == (2, f"error: Cannot write {path}: File too large.\n")
    assert path.read_bytes() == old
    assert not list(tmp_path.glob(".*"))


def test_a_kill_at_the_last_moment_leaves_the_old_file(rewrite, tmp_path, run):
    (path, command), old = rewrite, rewrite[0].read_bytes()
    killed = f"import os; os.fsync = lambda _: os.kill(os.getpid(), 9); {MAIN}"
    assert ended(started(killed, *command))[0] == -signal.SIGKILL
    assert path.read_bytes() == old
    (draft,) = tmp_path.glob(".*")
    os.utime(draft, (0, time.time() - ABANDONED - 1))
    assert run(*command)[0] == 0
    assert path.read_bytes() != old
    assert not draft.exists()


def test_a_file_is_whole_at_every_moment_under_two_writers_and_after_they_are_killed(tmp_path):
    write_bytes(path := tmp_path / "shared", b"0" * 300_000)
    code = (
        "import sys, reasoner.files as f\nwhile 1: f.write_bytes(sys.argv[1], sys.argv[2].encode() * 300_000)"
    )
    writers, seen = [started(code, path, letter) for letter in "ab"], []
    try:
        while len(seen) < 200 or not {b"a", b"b"} <= set(seen):
            content = path.read_bytes()
            assert content == content[:1] * 300_000
            assert all(writer.poll() is None for writer in writers)
            seen.append(content[:1])
            time.sleep(0.001)
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert path.read_bytes() in (b"a" * 300_000, b"b" * 300_000)


def test_links_modes_and_pipes_are_kept(tmp_path):
    (real := tmp_path / ("n" * 255)).touch(0o640)
    (link := tmp_path / "link").symlink_to(real)
    write_bytes(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o640)
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(write_bytes, pipe, b"through")
        assert pipe.read_bytes() == b"through"
    assert pipe.is_fifo()
    with pytest.raises(InputError, match="Cannot write"):
        write_bytes(tmp_path, b"")


def test_a_damaged_or_unusable_cache_of_verdicts_costs_only_time(tmp_path, write, monkeypatch):
    world, rules = write("coin.json", COIN), [write("my.rules", "rule mine: V(s) + 1 >= Q(s, a)")]
    Reasoner(world, rules=rules)
    (entry,) = (tmp_path / "cache" / "verdicts").iterdir()
    entry.write_bytes(b"\xff\0pro")
    assert Reasoner(world, rules=rules).rules.rules["mine"].standing == entry.read_text() == "proved"
    monkeypatch.setenv("REASONER_CACHE", world)  # a file, where a folder should be
    assert Reasoner(world, rules=rules).rules.rules["mine"].standing == "proved"


def test_a_damaged_or_unusable_history_is_harmless(write):
    history = History(path := write("history", b"\xff\0\n+why\n\n+\xfe"))
    history.store_string("why not")
    assert {"why", "why not"} <= set(history.load_history_strings())
    (history := History(f"{path}/history")).store_string("why")
    assert not list(history.load_history_strings())


def test_numbas_cache_can_be_shared_damaged_or_full(tmp_path, write):
    script, folder = Path(write("kernel.py", KERNEL)), tmp_path / "compiled"

    def start(**more):
        return started(script, env={"NUMBA_CACHE_DIR": folder}, **more)

    assert ended(start(room=100)) == (0, "42 0.5 0\n", "")
    assert all(ended(each)[1].startswith("42 0.5") for each in [start(), start()])
    (index,) = folder.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert ended(start()) == (0, "42 0.5 0\n", "")
    first, second = sorted(folder.rglob("*.nbc"))
    for damaged in first.read_bytes(), second.read_bytes()[:1000]:  # the code for other types; a part
        second.write_bytes(damaged)
        assert ended(start()) == (0, "42 0.5 1\n", "")


@pytest.mark.skipif(
    PLAIN_USER and not shutil.which("setpriv"), reason="root cannot be held to file modes here"
)
def test_a_read_only_install_with_a_read_only_home(tmp_path, write):
    site, world = tmp_path / "site", write("coin.json", COIN)
    for folder in "reasoner", "agents", "grammar", "rules":
        home = site / "reasoner" / folder.removeprefix("reasoner")
        shutil.copytree(ROOT / folder, home, ignore=shutil.ignore_patterns("*.nb?"))
    for path in [site, *site.rglob("*")]:
        path.chmod(0o555)
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "REASONER_CACHE"], site)
    probe = "import os, reasoner; print(reasoner.__path__[0], os.access(reasoner.__path__[0], os.W_OK))"
    command = ["eval", world, "V(0)", "--gamma", 0.5, "--rules", write("my.rules", "V(s) + 1 >= Q(s, a)")]
    status, out, _ = ended(started(f"{probe}; {MAIN}", *command, before=PLAIN_USER, env=places, cwd=site))
    assert status == 0
    assert out.startswith(f"{site / 'reasoner'} False\nV(0) = 0.6666666667")  # V = 1/2 + V / 4


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "V(s) >= Q(s, a)", "--json"]])
def test_a_closed_pipe_is_quiet(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    assert ended(started(MAIN, *arguments, stdout=writing))[::2] == (1, "")
    os.close(writing)


def test_output_to_a_full_disk_is_an_error(tmp_path):
    with (tmp_path / "out").open("w") as out:
        status, _, err = ended(started(MAIN, "--help", stdout=out, room=100))
    assert (status, err) == (2, "error: [Errno 27] File too large.\n")


@pytest.mark.parametrize("moment", ["typer", "numpy", "sympy", "numba"])
def test_ctrl_c_is_quiet(moment):
    hook = f"lambda event, about: event == 'import' and about[0] == {moment!r} and os.kill(os.getpid(), 2)"
    code = f"import os, sys; sys.addaudithook({hook}); {MAIN}"
    assert ended(started(code, "why", "Taxi-v4", "--state", 252)) == (130, "", "")


def test_ctrl_c_saves_what_was_learned(tmp_path, write):
    def interrupt(*_):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(write("coin.json", COIN), steps=10**9, out=tmp_path / "a.agent", progress=interrupt)
    assert 0 < load_agent(tmp_path / "a.agent").experience.steps < 10**9
