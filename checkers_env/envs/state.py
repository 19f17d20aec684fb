"""The tables' whole state as one integer array, with a row per board: game, seat, history."""

from typing import Any

import numpy as np

from checkers_env.checks import as_array
from checkers_env.core.episodes import SEAT, SELF_PLAY
from checkers_env.core.game import FORFEIT, GAME, ONGOING, Records, Words, judge_all, with_capacity
from checkers_env.core.screening import first_unsound
from checkers_env.envs.tables import Tables

_SEAT_AT = GAME.itemsize // 8
_HISTORY_AT = _SEAT_AT + SEAT.itemsize // 8


def read_state(tables: Tables) -> Words:
    parts = [part.view(np.int64).reshape(len(part), -1) for part in (tables.games, tables.seats)]
    # What lies past a game's quiet plies is left over from earlier, and must not tell states apart.
    in_use = np.arange(tables.history.shape[1]) < tables.games["quiet"][:, None]
    return np.hstack([*parts, tables.history * in_use])


def games_in(state: Words) -> tuple[Records, Words]:
    """Copies of the games and histories in rows of a state."""
    games = state[:, :_SEAT_AT].copy(order="C").view(GAME)[:, 0]
    return games, state[:, _HISTORY_AT:].copy(order="C")


def write_state(tables: Tables, state: Any) -> None:
    state, count = as_array(state), len(tables.rows)
    fits = state.ndim == 2 and len(state) == count and state.shape[1] > _HISTORY_AT
    if state.dtype != np.int64 or not fits:
        raise ValueError(
            f"the state must be {count} rows from get_state(), as int64, "
            f"not {state.dtype} of shape {state.shape}"
        )
    games, history = games_in(state)
    seats = state[:, _SEAT_AT:_HISTORY_AT].copy(order="C").view(SEAT)[:, 0]
    if (row := first_unsound(games, seats, history.shape[1])) >= 0:
        raise ValueError(f"row {row} of the state is no game: pass rows of get_state() unchanged")

    forfeited = games["termination"] == FORFEIT
    judge_all(games, history, tables.settings[0])  # the rows may come from under other rules
    games["termination"][forfeited] = FORFEIT

    # A row from another environment meets this one's opponent, with the agent to move.
    lineup = tables.lineup
    known = [*lineup.numbers, *lineup.guests]
    if tables.started:
        known += np.unique(tables.seats["opponent"]).tolist()
    seats["opponent"][~np.isin(seats["opponent"], known)] = lineup.numbers[0]
    to_move = (games["termination"] == ONGOING) & (seats["opponent"] != SELF_PLAY)
    seats["agent"][to_move] = games["turn"][to_move]

    tables.games, tables.seats = games, seats
    tables.history = with_capacity(history, tables.history.shape[1])
    tables.started = True
