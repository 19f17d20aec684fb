"""The Python half of the board. It sends the browser a finished view, and hears of clicks."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from checkers_env import rendering
from checkers_env.board import Board
from checkers_env.opponents import HasProbabilities, HasValue, can, require_variant
from checkers_env.rendering.diagram import status
from checkers_env.rendering.scene import square_box
from checkers_env.rendering.vector import Svg
from checkers_env.support.checks import brief, whole_number
from checkers_env.support.extras import needs_extra
from checkers_env.terms import Color

with needs_extra("notebooks"):
    import anywidget
    import traitlets

_STILL_NOTE = (
    "This is a still picture: run the cell to get a board that you can click. Jupyter keeps it "
    'after a reload only if the notebook is trusted (the command "Trust Notebook").'
)


class BoardWidget(anywidget.AnyWidget):
    """A board beside a panel of text. Subclasses move `_board` on, and call `_show`."""

    _esm = Path(__file__).with_name("board.js")
    _css = Path(__file__).with_name("board.css")

    view = traitlets.Dict(read_only=True).tag(sync=True)
    show_policy = traitlets.Bool(True).tag(sync=True)

    def __init__(self, board: Board, adviser: object, flipped: bool, size: int) -> None:
        self._size = whole_number("size", size, 200, 2000)
        require_variant(adviser, board.variant)
        self._board, self._adviser, self._flipped = board, adviser, flipped
        super().__init__()
        self.observe(lambda change: self._show(), "show_policy")

    @property
    def board(self) -> Board:
        """A copy of the board that is shown."""
        return self._board.copy()

    def _panel(self) -> dict[str, Any]:
        """The subclass's part of the view. board.js lists the keys."""
        raise NotImplementedError

    def _show(self) -> None:
        board, panel, value = self._board, self._panel(), None
        self._arrows: list[rendering.Arrow] = []
        if self.show_policy and not panel.get("busy") and not board.outcome():
            try:
                self._arrows, value = _opinion(self._adviser, board)
            except Exception as error:  # raised from a click, it would reach only a hidden log
                failure = f"The agent failed: {type(error).__name__}: {error}"[:400]
                panel["problem"] = panel.get("problem") or failure
        leader = "White" if value and value < 0 else "Black"
        squares, name = range(1, board.variant.squares + 1), board.variant.square_name
        view = {
            "svg": str(self._picture()),
            "serial": self.view.get("serial", 0) + 1,
            "size": self._size,
            "names": list(map(name, squares)),
            "squares": [square_box(board, square, self._flipped) for square in squares],
            "advised": self._adviser is not None,
            "value": value,
            "verdict": "" if value is None else f"{abs(value):+.2f} for {leader}",
            "policy": [
                [" to ".join(map(name, each.path)), each.weight] for each in self._arrows[:4]
            ],
        }
        self.set_trait("view", view | panel)

    def _picture(self, caption: str | None = None) -> Svg:
        board, arrows, flipped, size = self._board, self._arrows, self._flipped, self._size
        return rendering.svg(board, arrows=arrows, flipped=flipped, caption=caption, size=size)

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The widget, and still pictures for readers that cannot run it.

        In a notebook that is not trusted, JupyterLab shows neither widgets nor SVG, but cleans
        HTML and shows that.
        """
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        verdict = self.view["verdict"]
        still = self._picture(f"{status(self._board)}, value {verdict}" if verdict else None)
        html = f"{still._repr_html_()}<p>{_STILL_NOTE}</p>"
        return {**data, "text/html": html, "image/svg+xml": str(still)}, metadata

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self._board!r}>"


def adviser_of(agent: object) -> object:
    """What has `probabilities` or `value`: `agent`, the bare agent that it wraps, or `None`."""
    for candidate in agent, getattr(agent, "agent", None):
        if can(candidate, HasProbabilities) or can(candidate, HasValue):
            return candidate
    return None


def loading_advice(name: object) -> str:
    """What to add to an error, if `name` may be how the command line names a trained agent."""
    if not isinstance(name, str | os.PathLike):
        return ""
    source = os.fspath(name).partition("@")[0]
    return f". Load a trained agent first, as in agents.load({brief(source)})"


def _opinion(adviser: object, board: Board) -> tuple[list[rendering.Arrow], float | None]:
    """Hops, likeliest first, and the value for Black if the adviser has one."""
    obs, mask, arrows = board.observation()[None], board.action_mask()[None], []
    if can(adviser, HasProbabilities):
        arrows = rendering.policy_arrows(board, adviser.probabilities(obs, mask))
    if not can(adviser, HasValue):
        return arrows, None
    value = np.asarray(adviser.value(obs), float).item()
    if not np.isfinite(value):  # JSON could not carry it to the browser
        raise ValueError(f"a value must be a finite number, not {value}")
    return arrows, value if board.turn == Color.BLACK else -value
