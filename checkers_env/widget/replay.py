"""A recorded game under a slider."""

from typing import Any

from checkers_env.pdn import Game
from checkers_env.pdn.tags import standard
from checkers_env.support.checks import brief, whole_number
from checkers_env.support.extras import needs_extra
from checkers_env.widget.base import BoardWidget, adviser_of, loading_advice

with needs_extra("notebooks"):
    import traitlets


class Replay(BoardWidget):
    """A game's main line with its comments, one whole move to each notch of a slider.

    Args:
        game: A `pdn.Game`, from a file or a match.
        agent: Anything with `probabilities(obs, mask)` or `value(obs)`, to judge each position.
        ply: How many moves have been played. It is also an attribute that can be set.
        flipped: Put Black's side at the bottom.
        size: The board's width in pixels, from 200 to 2,000.
    """

    ply = traitlets.CInt(0).tag(sync=True)

    def __init__(
        self,
        game: Game,
        *,
        agent: object = None,
        ply: int = 0,
        flipped: bool = False,
        size: int = 440,
    ) -> None:
        if not isinstance(game, Game):
            raise ValueError(f"Replay takes one pdn.Game, not {brief(game)}")
        adviser = adviser_of(agent)
        if adviser is None and agent is not None:
            raise ValueError(
                f"agent must have `probabilities` or `value`, unlike {brief(agent)}"
                + loading_advice(agent)
            )
        self._moves = game.end().move_stack
        whole_number("ply", ply, 0, len(self._moves))
        self._comments, self._marks = dict(game.comments), dict(game.marks)
        tags, start = standard(game.tags), game.start()
        sides = [side.name.title() for side in (start.variant.first, start.variant.first.other)]
        self._title = " against ".join(
            f"{tags[side]} ({side})" if tags.get(side) else side for side in sides
        )
        endings = {
            result: "Drawn" if winner is None else f"{winner.name.title()} won"
            for winner, result in start.variant.results.items()
        }
        self._result = endings.get(game.result, "No result")
        super().__init__(start, adviser, flipped, size)
        self.ply = ply
        self._show()

    @traitlets.validate("ply")
    def _check_ply(self, proposal: dict[str, Any]) -> int:
        return whole_number("ply", proposal["value"], 0, len(self._moves))

    @traitlets.observe("ply")
    def _seek(self, change: object) -> None:
        played = len(self._board.move_stack)
        for move in self._moves[played : self.ply]:
            self._board.push(move)
        for _ in range(self.ply, played):
            self._board.pop()
        self._show()

    def _panel(self) -> dict[str, Any]:
        ply, plies = self.ply, len(self._moves)
        move = f": {self._moves[ply - 1]}{self._marks.get(ply, '')}" if ply else ""
        return {
            "mode": "replay",
            "title": self._title,
            "message": f"{self._result}. Ply {ply} of {plies}{move}",
            "comment": self._comments.get(ply, ""),
            "plies": plies,
        }
