"""Make play.png: the shipped agent's page with its opinion, after a few moves.

python -m docs.images.make_play    # needs the `dev` extra and chromium
"""

import tempfile
from pathlib import Path

import agents
from checkers_env import Board
from tests.browser import new_page, square

agent = agents.load("pretrained")
board = Board()
with tempfile.TemporaryDirectory() as folder:
    html = Path(folder, "page.html")
    agents.export_page(agent, html, name="pretrained")
    with new_page(html.as_uri(), width=940, height=660, reduced_motion="reduce") as page:
        page.goto(html.as_uri())
        page.check("#advised")
        while len(board.move_stack) < 12:  # the page answers as the agent does
            action = agent(board.observation(), board.action_mask())
            if board.turn == board.variant.first:
                for number in board.hop(action):
                    square(page, number).click()
            board.step(action)
        page.screenshot(path=Path(__file__).with_name("play.png"), animations="disabled")
