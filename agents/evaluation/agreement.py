"""Does A play like people? How often it chooses the move of a recorded game."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from agents.evaluation.arena import common_variant, lone_player, seeded
from agents.evaluation.faults import Fault, warn_of
from agents.evaluation.statistics import Decision, Rate
from agents.progress import progress_bar
from agents.specs import Entrant
from checkers_env import Board, Move, pdn
from checkers_env.pdn.game import each_game
from checkers_env.referee import play_positions
from checkers_env.support.checks import brief
from checkers_env.variants import Variant

__all__ = ["agreement_rate"]

Games = str | os.PathLike[str] | Iterable[pdn.Game]

_BATCH = 32  # games


def agreement_rate(
    agent: Entrant,
    games: Games,
    *,
    seed: int = 0,
    variant: Variant | str | None = None,
    progress: bool = False,
) -> Rate:
    """The share of the games' moves that an agent would also play. Forced moves are left out.

    Args:
        agent: A policy, a player or a name, as for `match`.
        games: A PDN file, whose bad games are skipped with a warning, or `pdn.Game`s.
        seed: Breaks the ties of a built-in opponent.
        variant: The game in the file. By default the agent's, or else American.
        progress: Show a progress bar.
    """
    with lone_player(agent, variant, seeded(seed)) as (name, player):
        games = read_games(games, variant, name, player)
        decisions: list[Decision] = []
        faults: list[Fault] = []
        with progress_bar("Comparing with the games", len(games), progress) as advance:
            for first in range(0, len(games), _BATCH):
                some = games[first : first + _BATCH]
                batch = [
                    (number, board, move)
                    for number, game in enumerate(some, first)
                    for board, move in _choices_in(game)
                ]
                played = [board.copy() for _, board, _ in batch]
                results = zip(batch, played, play_positions(player, played), strict=True)
                for (number, board, move), after, fault in results:
                    if fault:
                        faults.append(Fault(name, board.fen(), fault))
                    agreed = not fault and _effect(after.last_move) == _effect(move)
                    decisions.append(Decision(number, (board.key(), _effect(move)), agreed))
                advance(len(some))
    warn_of(faults)
    return Rate.among("Agreement with the games", decisions, faults=faults)


def read_games(
    games: Games, variant: Variant | str | None, name: str, player: object
) -> Sequence[pdn.Game]:
    """Games that are all of `variant`, and of the one that `player` is made for."""
    found = games
    if isinstance(games, str | os.PathLike):
        found = pdn.read(games, errors="skip", variant=common_variant(variant, [(name, player)]))
    listed = list(each_game(cast(Iterable[pdn.Game], found)))
    starts = [(f"game {number}", game.start()) for number, game in enumerate(listed, 1)]
    common_variant(variant, [(name, player), *starts])
    if not any(any(_choices_in(game)) for game in listed):
        raise ValueError(f"{brief(games)} has no game with a move that was not forced")
    return listed


def _choices_in(game: pdn.Game) -> Iterator[tuple[Board, Move]]:
    board = game.start()
    for move in game.moves:
        if len(set(map(_effect, board.legal_moves))) > 1:
            yield board.copy(), board.parse_move(move)
        board.push(move)


def _effect(move: Move | None) -> object:
    """Going round a ring of pieces either way is one move."""
    return move and (move.path[0], move.path[-1], frozenset(move.captures))
