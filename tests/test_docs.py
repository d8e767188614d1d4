"""The commands and examples in the docs run, and print what the docs say that they print."""

import re
import shlex
from pathlib import Path

import pytest

from reasoner import World, shipped_rules, validate_all
from reasoner.sources.vocabulary_file import load_vocabulary

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_page(page, run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, printed = page.read_text(), ""
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text):
        if language == "sh":
            for line in block.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                status, printed, errors = run(*arguments)
                assert program == "reasoner"
                assert status == 0 or (status == 1 and "refuted" in printed), (line, errors)
        elif language == "text":
            assert [line for line in block.splitlines() if line not in printed] == []
        elif language == "python":
            exec(block, {})
        elif language == "rules":
            shipped_rules().extended({page.name: block})
            assert "rule " not in block or all(report.passed for report in validate_all([block]))
        elif language == "json":
            World.from_json(write("world.json", block))
        elif language == "toml":
            load_vocabulary(write("words.toml", block))


def test_the_readme_shows_the_real_answer(taxi):
    quoted = re.findall(r"(?m)^> (.*)", (ROOT / "README.md").read_text())
    assert " ".join(quoted) == taxi.why(252, 2).text


def test_the_map_of_the_papers_names_real_code_and_tests():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/test_*.py"))
    named = re.findall(r"`([\w/.]+[_/][\w/.]*)`", (ROOT / "docs/papers.md").read_text())
    assert len(named) > 50
    for name in named:
        assert (ROOT / name).exists() or name in shipped_rules().rules or f"def {name}(" in tests, name
