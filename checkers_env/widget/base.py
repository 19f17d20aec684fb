"""The Python half of the board. It sends the browser a finished view, and hears of clicks."""

from pathlib import Path
from typing import Any

from checkers_env import rendering
from checkers_env.board import Board
from checkers_env.checks import whole_number
from checkers_env.extras import needs_extra
from checkers_env.rendering.position import status
from checkers_env.rendering.scene import HEIGHT, SIDE, WIDTH, corner
from checkers_env.widget.opinion import NO_OPINION, opinion_of

with needs_extra("notebooks"):
    import anywidget
    import traitlets


class BoardWidget(anywidget.AnyWidget):
    """A board beside a panel of text. Subclasses move `_board` on, and call `_show`."""

    _esm = Path(__file__).with_name("board.js")
    _css = Path(__file__).with_name("board.css")

    view = traitlets.Dict(read_only=True).tag(sync=True)
    show_policy = traitlets.Bool(True).tag(sync=True)

    def __init__(self, board: Board, adviser: Any, flipped: bool, size: int) -> None:
        self._size = whole_number("size", size, 200, 2000)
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
        board, panel, opinion = self._board, self._panel(), NO_OPINION
        if self.show_policy and not panel.get("busy"):
            try:
                opinion = opinion_of(self._adviser, board)
            except Exception as error:
                panel["problem"] = panel.get("problem") or failure("The agent", error)
        self._opinion = opinion
        corners = (corner(square, self._flipped) for square in range(1, 33))
        view = {
            "svg": str(self._picture()),
            "size": self._size,
            "squares": [[x / WIDTH, y / HEIGHT, SIDE / WIDTH, SIDE / HEIGHT] for x, y in corners],
            "advised": self._adviser is not None,
            "value": opinion.value,
            "verdict": opinion.verdict,
            "policy": [["{} to {}".format(*each.path), each.weight] for each in opinion.arrows[:4]],
        }
        self.set_trait("view", view | panel)

    def _picture(self, caption: str | None = None) -> str:
        arrows, flipped = self._opinion.arrows, self._flipped
        return rendering.svg(
            self._board, arrows=arrows, flipped=flipped, caption=caption, size=self._size
        )

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The widget, and a still picture for readers that cannot run it."""
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        verdict = self._opinion.verdict
        still = self._picture(f"{status(self._board)}, value {verdict}" if verdict else None)
        return {**data, "image/svg+xml": str(still)}, metadata

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self._board!r}>"


def failure(who: str, error: Exception) -> str:
    """An error for the panel. Raised from a click, it would only reach Jupyter's hidden log."""
    return f"{who} failed: {type(error).__name__}: {error}"[:400]
