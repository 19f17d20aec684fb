"""The manual's Python examples run as written, its commands exist, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from agents.cli import _COMMANDS
from tests.released import interface

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What the extras install. A page is skipped from where it needs one that is absent.
OPTIONAL = {
    *("anywidget", "onnx", "onnxruntime", "onnxscript", "pettingzoo", "sb3_contrib"),
    *("pyspiel", "stable_baselines3", "tensordict", "tianshou", "torchrl"),
}


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run_examples(page):
    text, names = page.read_text(), {"__name__": "example"}  # later examples build on earlier ones
    assert len(blocks("python", text)) == text.count("```python"), "a block would not be run"
    for block in blocks("python", text):
        try:
            exec(compile(block, page.name, "exec"), names)
        except ModuleNotFoundError as error:
            if error.name in OPTIONAL:
                pytest.skip(f"{error.name} is not installed")
            raise


def pages():
    for page in PAGES:
        if "```python" in page.read_text():
            yield pytest.param(
                page, id=page.name, marks=[] if page.parent == ROOT else pytest.mark.slow
            )


@pytest.mark.filterwarnings("error::checkers_env.IllegalActionWarning")
@pytest.mark.parametrize("page", list(pages()))
def test_the_examples_run_and_forfeit_no_game(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```python\nx = 1\n```\n\n```python\nassert x == 2\n```\n", AssertionError),
        ("```python\nimport checkers_env.gone\n```\n", ModuleNotFoundError),
        ("1. An indented block:\n   ```python\n   x = 1\n   ```\n", AssertionError),
    ],
)
def test_a_broken_page_is_noticed(text, error, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(error):
        run_examples(tmp_path / "page.md")


def test_the_commands_and_their_flags_exist():
    scripts = "".join(block for page in PAGES for block in blocks("sh", page.read_text()))
    lines = re.findall(r"(?:\bcheckers|-m agents) (\w+)([^#&|\n]*)", scripts.replace("\\\n", ""))
    known = {command: interface.flags(command) for command in dict(lines)}
    assert "train" in known
    for command, arguments in lines:
        assert command in _COMMANDS
        assert set(re.findall(r" (--[\w.-]+)", arguments)) <= {"--help", *known[command]}, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
