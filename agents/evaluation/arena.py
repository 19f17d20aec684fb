"""The referee: plays games to their end under the match rules."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from agents.evaluation.asking import FAILURES, describe_crash, play_moves
from agents.evaluation.clock import Clock, Overtime
from agents.evaluation.starts import Start
from checkers_env import Board, Color, Move, Outcome, Termination, pdn
from checkers_env.opponents import Player, Policy, is_policy

_RESULTS = {Color.BLACK: "1-0", Color.WHITE: "0-1", None: "1/2-1/2"}


class Record(NamedTuple):
    """A finished game between the sides 0 and 1. `reason` explains a forfeit or a loss on time."""

    start: Start
    moves: tuple[Move, ...]
    black: int
    outcome: Outcome
    reason: str

    @property
    def score(self) -> float:
        """For side 0."""
        return 0.5 if self.outcome.winner is None else float(self.outcome.winner == self.black)

    @property
    def ending(self) -> str:
        return self.outcome.termination.name.lower().replace("_", " ")

    def as_pdn(self, names: Sequence[str], first_tags: Mapping[str, str]) -> pdn.Game:
        tags = {
            **first_tags,
            "Black": names[self.black],
            "White": names[1 - self.black],
            "Result": _RESULTS[self.outcome.winner],
            "GameType": "21",
            "Termination": self.ending,
        }
        if self.start.ballot:
            tags["Opening"] = " ".join(map(str, self.start.ballot))
        if self.reason:
            tags["Reason"] = f"{names[int(self.score)]} {self.reason}"
        return pdn.Game.from_start(self.start.origin, self.start.ballot + self.moves, tags=tags)


class _Game:
    def __init__(self, start: Start, black: int) -> None:
        self.start, self.black = start, black
        self.board, self.moves = start.board.copy(), list[Move]()
        self.mover = black ^ self.board.turn
        self.draw_offered = False
        self.record: Record | None = None

    def end(self, outcome: Outcome, reason: str = "") -> None:
        self.record = Record(self.start, tuple(self.moves), self.black, outcome, reason)

    def lose(self, termination: Termination, reason: str = "") -> None:
        """The mover loses."""
        self.end(Outcome(Color(self.black ^ self.mover).other, termination), reason)

    def accept_move(self) -> None:
        """Write down the move that stands on the board."""
        move = self.board.last_move
        assert move is not None
        self.moves.append(move)
        self.mover ^= 1
        if outcome := self.board.outcome():
            self.end(outcome)


def play_games(
    sides: Sequence[Policy | Player],
    fixtures: Sequence[tuple[Start, int]],
    clock: Clock | None,
    on_game: Callable[[], object],
) -> list[Record]:
    """Play a game for each start and the side, 0 or 1, that has Black in it.

    With a policy and no clock the games go on side by side, so that it answers them in batches.
    Otherwise each game ends before the next begins.
    """
    games = [_Game(*fixture) for fixture in fixtures]
    together = clock is None and any(map(is_policy, sides))
    for going in [games] if together else [[game] for game in games]:
        while going:
            for side, mover in enumerate(sides):
                waiting = [game for game in going if game.mover == side and not game.record]
                if waiting and clock:
                    _move_on_the_clock(mover, waiting[0], clock)
                elif waiting:
                    _move(mover, waiting)
            for game in going:
                if game.record:
                    on_game()
            going = [game for game in going if not game.record]
    return [game.record for game in games if game.record]


def _move_on_the_clock(mover: Policy | Player, game: _Game, clock: Clock) -> None:
    side, plies = game.mover, len(game.moves)
    try:
        with clock.running(game.board):
            _move(mover, [game])
    except Overtime as overtime:
        game.mover, game.moves = side, game.moves[:plies]  # a late move does not count
        game.lose(Termination.TIME, str(overtime))


def _move(mover: Policy | Player, games: list[_Game]) -> None:
    """Play one whole move in each game."""
    games = [game for game in games if _plays_on(mover, game)]
    for game, fault in zip(games, play_moves(mover, [game.board for game in games]), strict=True):
        if fault:
            game.lose(Termination.FORFEIT, fault)
        else:
            game.accept_move()


def _plays_on(mover: Policy | Player, game: _Game) -> bool:
    """Let the mover resign, take the draw on offer, or offer one with its move."""
    try:
        if _says(mover, "resigns", game.board):
            game.lose(Termination.RESIGNATION)
        elif (wants_draw := _says(mover, "wants_draw", game.board)) and game.draw_offered:
            game.end(Outcome(None, Termination.AGREEMENT))
        else:
            game.draw_offered = wants_draw
    except FAILURES as error:
        game.lose(Termination.FORFEIT, describe_crash(error))
    return not game.record


def _says(mover: Policy | Player, question: str, board: Board) -> bool:
    return hasattr(mover, question) and bool(getattr(mover, question)(board.copy()))
