"""Each example runs, with the real library that it shows."""

import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("examples/*.py")), ids=lambda path: path.name
)
def test_example(path, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert "worth" in capsys.readouterr().out
