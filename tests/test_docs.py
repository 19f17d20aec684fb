"""The manual's Python examples run as written, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = {
    "integrations.md": ["pettingzoo", "sb3_contrib", "tianshou", "torchrl"],
    "notebooks.md": ["anywidget"],
}


def pages():
    for page in PAGES:
        if "```python" in page.read_text():
            yield pytest.param(
                page, id=page.name, marks=[] if page.parent == ROOT else pytest.mark.slow
            )


@pytest.mark.parametrize("page", list(pages()))
def test_the_examples_run(page, tmp_path, monkeypatch):
    for library in EXTRAS.get(page.name, []):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}  # a page's later examples may build on its earlier ones
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S):
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 2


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
