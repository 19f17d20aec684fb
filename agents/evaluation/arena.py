"""The referee: plays games to their end under the match rules."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from agents.evaluation.asking import FAILURES, actions_for, describe_crash
from agents.evaluation.clock import Clock
from agents.evaluation.starts import Start
from checkers_env import Board, Color, Move, MoveError, Outcome, Termination
from checkers_env.opponents import Player, Policy, is_policy


class Record(NamedTuple):
    """A finished game between the sides 0 and 1. `reason` explains a forfeit or a loss on time."""

    fen: str
    moves: tuple[Move, ...]
    black: int
    outcome: Outcome
    reason: str

    @property
    def score(self) -> float:
        """For side 0."""
        return 0.5 if self.outcome.winner is None else float(self.outcome.winner == self.black)


class _Game:
    def __init__(self, start: Start, black: int) -> None:
        self.start, self.black = start, black
        self.board, self.moves = start.board.copy(), list(start.moves)
        self.turn = self.board.turn
        self.outcome: Outcome | None = None
        self.reason = ""
        self.draw_offered = False

    @property
    def side(self) -> int:
        """The side to move."""
        return self.black ^ self.turn

    def lose(self, color: Color, termination: Termination, reason: str = "") -> None:
        self.outcome, self.reason = Outcome(color.other, termination), reason

    def forfeit(self, reason: str) -> None:
        self.lose(self.turn, Termination.FORFEIT, reason)

    def play(self, how: Callable[[Any], object], what: object) -> None:
        """Push a move or step an action. An illegal one forfeits."""
        try:
            how(what)
        except MoveError as error:
            self.forfeit(f"made an illegal move: {error}")
            return
        if self.board.turn != self.turn and (move := self.board.last_move):
            self.moves.append(move)
            self.turn, self.outcome = self.turn.other, self.board.outcome()


def play_games(
    sides: Sequence[Policy | Player],
    fixtures: Sequence[tuple[Start, int]],
    *,
    clock: Clock | None = None,
    on_game: Callable[[], object] = lambda: None,
) -> list[Record]:
    """Play a game for each start and the side, 0 or 1, that has Black in it.

    With a policy and no clock the games go on side by side, so that it answers them in batches.
    Otherwise each game ends before the next begins.
    """
    together = clock is None and any(map(is_policy, sides))
    records = []
    for group in [fixtures] if together else [[fixture] for fixture in fixtures]:
        going = games = [_Game(*fixture) for fixture in group]
        while going:
            for side, mover in enumerate(sides):
                waiting = [game for game in going if game.side == side and not game.outcome]
                if waiting and clock:
                    _move_on_the_clock(mover, waiting[0], clock)
                elif waiting:
                    _move(mover, waiting)
            for game in going:
                if game.outcome:
                    on_game()
            going = [game for game in going if not game.outcome]
        records += [
            Record(game.start.fen, tuple(game.moves), game.black, game.outcome, game.reason)
            for game in games
            if game.outcome
        ]
    return records


def _move_on_the_clock(mover: Policy | Player, game: _Game, clock: Clock) -> None:
    color, plies, allowed = game.turn, len(game.moves), clock.allowance(game.board)
    began = clock.now()
    _move(mover, [game])
    if (taken := clock.now() - began) > allowed:
        del game.moves[plies:]
        game.lose(color, Termination.TIME, f"took {taken:.4g} s for a move, of {allowed:g} allowed")


def _move(mover: Any, games: list[_Game]) -> None:
    """Play one whole move in each game."""
    if hasattr(mover, "resigns") or hasattr(mover, "wants_draw"):
        games = [game for game in games if _plays_on(mover, game)]
    else:
        for game in games:
            game.draw_offered = False
    if is_policy(mover):
        while games:
            turn = [game.turn for game in games]
            _hop(mover, games)
            games = [g for g, t in zip(games, turn, strict=True) if g.turn == t and not g.outcome]
        return
    for game in games:
        try:
            move = mover.choose(game.board.copy())
        except FAILURES as error:
            game.forfeit(describe_crash(error))
        else:
            game.play(game.board.push, move)


def _plays_on(mover: Any, game: _Game) -> bool:
    """Let the mover resign, take the draw on offer, or offer one with its move."""

    def says(question: str, board: Board = game.board) -> bool:
        return hasattr(mover, question) and bool(getattr(mover, question)(board.copy()))

    try:
        if says("resigns"):
            game.lose(game.turn, Termination.RESIGNATION)
        elif (wants_draw := says("wants_draw")) and game.draw_offered:
            game.outcome = Outcome(None, Termination.AGREEMENT)
        else:
            game.draw_offered = wants_draw
    except FAILURES as error:
        game.forfeit(describe_crash(error))
    return not game.outcome


def _hop(policy: Policy, games: list[_Game]) -> None:
    try:
        actions = actions_for(policy, [game.board for game in games])
    except FAILURES as error:
        if len(games) == 1:
            games[0].forfeit(describe_crash(error))
            return
    else:
        for game, action in zip(games, actions, strict=True):
            game.play(game.board.step, action)
        return
    # Halving the batch finds the boards that it fails on, and spares the others.
    _hop(policy, games[: len(games) // 2])
    _hop(policy, games[len(games) // 2 :])
