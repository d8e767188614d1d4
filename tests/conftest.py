import json
import sys
from functools import cache

import gymnasium as gym
import pytest

from reasoner import Reasoner
from reasoner.cli import main


@cache
def reasoner_for(name, gamma=0.99, **arguments):
    return Reasoner(gym.make(name, **arguments), gamma=gamma)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REASONER_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def taxi():
    return reasoner_for("Taxi-v4")


@pytest.fixture
def lake():
    return reasoner_for("FrozenLake-v1")


@pytest.fixture
def write(tmp_path):
    """Put text, bytes or JSON in a file, and give its path."""

    def write(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / name)

    return write


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command line, and give its status, output and error output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reasoner", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run
