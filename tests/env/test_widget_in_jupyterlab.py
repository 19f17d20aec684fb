"""The clickable board in real JupyterLab, driven by headless Chromium over loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

pytest.importorskip("anywidget")
pytest.importorskip("jupyterlab")
nbformat = pytest.importorskip("nbformat")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

pytestmark = pytest.mark.slow

PATIENCE = 120  # seconds: the kernel may have to compile the rules
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CELLS = [
    """
from checkers_env import Board, pdn, widget

class Even:
    def __call__(self, obs, mask):
        return mask.argmax(axis=1)

    def probabilities(self, obs, mask):
        return mask / mask.sum()

    def value(self, obs):
        return [0.25]

widget.Play(Even(), board=Board("B:W14,23,29:B1,2,9"))
""",
    """
board = Board()
game = pdn.Game(
    tags={"Black": "<i>Ann</i>", "White": "Bo", "Result": "0-1"},
    moves=[board.push(move) for move in ("11-15", "22-18", "15x22", "25x18")],
    comments={2: "<b>Single</b> corner"},
)
widget.Replay(game, agent=Even())
""",
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of a notebook in a JupyterLab of its own, which fetches nothing."""
    home = tmp_path_factory.mktemp("lab")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, home / "board.ipynb")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = {
        **os.environ,
        **{name: str(home / name) for name in folders},
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--expose-app-in-browser",
        "--ServerApp.ip=127.0.0.1",
        "--ServerApp.port=0",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    log = home / "lab.log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        while not (found := [p for p in home.glob("*/jpserver-*.json") if p.stat().st_size]):
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        about = json.loads(found[0].read_text())
        yield f"{about['url']}lab/tree/board.ipynb?token={about['token']}"
    finally:
        server.terminate()  # JupyterLab then stops its kernels
        server.wait(PATIENCE)


@pytest.fixture(scope="module")
def page(request):
    """The notebook after running its cells. No request may leave the server, nor a script fail."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    address = request.getfixturevalue("lab")
    strays = []

    def block(route):
        strays.append(route.request.url)
        route.abort()

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1300, "height": 1900})
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=30_000)
        page.route(lambda url: urlsplit(url).netloc != urlsplit(address).netloc, block)
        page.goto(address)
        page.wait_for_function(
            """() => {
                const notebook = window.jupyterapp?.shell.currentWidget;
                const kernel = notebook?.sessionContext?.session?.kernel;
                return kernel?.connectionStatus === "connected" && kernel.status === "idle";
            }"""
        )
        page.evaluate("() => { window.jupyterapp.commands.execute('notebook:run-all-cells') }")
        expect(page.locator(".checkers-widget")).to_have_count(2, timeout=PATIENCE * 1000)
        yield page
        browser.close()
    assert not strays


def test_a_double_jump_is_clicked_through_and_the_agent_replies(page):
    board = page.locator(".checkers-widget").first
    message, picture = board.locator(".checkers-message"), board.locator("svg")

    def square(number):
        return board.get_by_label(f"Square {number}", exact=True)

    def press(name):
        board.get_by_role("button", name=name).click()

    expect(board.locator(".checkers-verdict")).to_have_text("Value: +0.25 for Black")
    expect(picture).to_contain_text("100%")
    # The button for a square lies on the square that is drawn with its number.
    drawn = picture.locator("g", has=page.get_by_text("9", exact=True)).locator("rect").first
    assert square(9).bounding_box() == pytest.approx(drawn.bounding_box(), abs=1)

    square(9).click()
    expect(square(18)).to_have_attribute("data-state", "target")
    square(18).click()
    expect(message).to_have_text("Jump again.")
    expect(square(27)).to_have_attribute("data-state", "target")
    square(27).click()
    expect(message).to_have_text("29-25 was played. Your move.")
    expect(picture).to_contain_text("29-25")

    board.get_by_role("checkbox").uncheck()
    expect(picture).not_to_contain_text("%")
    press("Undo")
    expect(message).to_have_text("Your move.")
    square(9).press("Enter")
    expect(square(9)).to_have_attribute("data-state", "held")
    press("New as White")
    expect(message).to_have_text("9x18x27 was played. Your move.")
    expect(square(29)).to_have_attribute("data-state", "movable")


def test_the_slider_replays_a_game_and_its_words_stay_text(page):
    replay = page.locator(".checkers-widget").last
    message, slider = replay.locator(".checkers-message"), replay.get_by_role("slider")
    expect(replay.locator(".checkers-title")).to_have_text("<i>Ann</i> (Black) against Bo (White)")
    slider.fill("4")
    expect(message).to_have_text("White won. Ply 4 of 4: 25x18")
    replay.get_by_role("button", name="Back").click()
    expect(replay.locator("svg")).to_contain_text("15x22")
    slider.press("ArrowLeft")
    expect(replay.locator(".checkers-comment")).to_have_text("<b>Single</b> corner")
