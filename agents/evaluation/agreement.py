"""Does A play like people? How often it chooses the move of a recorded game."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from agents.evaluation.arena import common_variant, resolve_all, seeded
from agents.evaluation.faults import Fault, warn_of
from agents.evaluation.statistics import Rate
from agents.progress import progress_bar
from agents.specs import Entrant, names_of
from checkers_env import Board, Move, pdn
from checkers_env.pdn.game import each_game
from checkers_env.referee import play_moves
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
    [name], [player] = names_of([agent]), resolve_all([agent], seeded(seed))
    games = read_games(games, variant, name, player)
    agreed, samples, faults = 0, 0, list[Fault]()
    with progress_bar("Comparing with the games", len(games), progress) as advance:
        for first in range(0, len(games), _BATCH):
            some = games[first : first + _BATCH]
            batch = [choice for game in some for choice in _choices_in(game)]
            played = [board.copy() for board, _ in batch]
            failures = play_moves(player, played)
            for (board, move), after, fault in zip(batch, played, failures, strict=True):
                if fault:
                    faults.append(Fault(name, board.fen(), fault))
                agreed += not fault and _effect(after.last_move) == _effect(move)
            samples += len(batch)
            advance(len(some))
    warn_of(faults)
    return Rate("Agreement with the games", agreed, samples, faults=faults)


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
