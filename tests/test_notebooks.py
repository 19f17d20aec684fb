"""The notebooks run, and the committed copies can be read without running."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from checkers_env import Board, rendering

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("nbclient")
run = pytest.importorskip("notebooks.run")

SMALL_BUDGETS = {
    "1-environment": {"STEPS": 200},
    "2-self-play": {"MINUTES": 0.05, "PAIRS": 2},
    "3-evaluation": {"PAIRS": 5, "POSITIONS": 300, "PIECES": 3},
}
WIDGET = "application/vnd.jupyter.widget-view+json"

each_notebook = pytest.mark.parametrize("path", run.NOTEBOOKS, ids=lambda path: path.stem)


def check_outputs(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        sets_up = "parameters" in cell.metadata.get("tags", ()) or cell is cells[0]
        assert cell.outputs or sets_up, cell.source
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr", output.text
    assert not run.local_paths(notebook)
    return [output.data for cell in cells for output in cell.outputs if "data" in output]


@each_notebook
def test_the_committed_copy_has_small_outputs_and_no_local_paths(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    outputs = check_outputs(notebook)
    assert sum("image/png" in data for data in outputs) >= 2
    assert not any(WIDGET in data for data in outputs)
    assert "widgets" not in notebook.metadata
    assert path.stat().st_size < 400_000


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_on_a_small_budget(path, tmp_path, monkeypatch):
    pytest.importorskip("anywidget")
    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "CHECKERS_CACHE_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    outputs = check_outputs(run.execute(path, SMALL_BUDGETS[path.stem]))
    assert any(WIDGET in data and "image/svg+xml" in data for data in outputs)


def notebook_showing(*bundles):
    outputs = [nbformat.v4.new_output("display_data", bundle) for bundle in bundles]
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])


def test_local_paths_are_told_from_links_and_scores():
    text = r"/home/ann/x.py, C:\Users\ann, runs/first/a, https://a.org/b/c, 1/2-1/2, </b></p>"
    found = run.local_paths(notebook_showing({"text/plain": text}))
    assert found == ["/home/ann/x.py", r"C:\Users"]


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="rsvg-convert is not on PATH")
def test_tidying_keeps_pictures_and_drops_progress_bars():
    svg = str(rendering.svg(Board()))
    notebook = notebook_showing(
        {WIDGET: {"model_id": "1"}, "text/plain": "Output()"},
        {"text/html": "<pre></pre>", "text/plain": ""},
        {WIDGET: {"model_id": "2"}, "text/plain": "<Play>", "image/svg+xml": svg},
        {"text/html": f"<p>Worst</p>{svg}", "text/plain": "Worst"},
    )
    run.tidy(notebook)
    board, html = (output.data for output in notebook.cells[0].outputs)
    assert set(board) == {"text/plain", "image/png"}
    assert board["image/png"] in html["text/html"]


def test_the_animation_is_small():
    path = Path(__file__).parents[1] / "docs" / "images" / "game.gif"
    assert path.stat().st_size < 300_000
    with Image.open(path) as gif:
        assert gif.n_frames > 20
