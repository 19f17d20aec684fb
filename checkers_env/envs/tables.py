"""A row of checkers tables: the state and options that both environments share."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from checkers_env.board import Board, board_from_arrays, illegal_action_message
from checkers_env.checks import brief, one_of, whole_number
from checkers_env.core import episodes
from checkers_env.core.encoding import OBSERVATION_SHAPE, Planes, write_masks, write_observations
from checkers_env.core.episodes import Deck, Outputs
from checkers_env.core.game import ONGOING, Words, with_capacity
from checkers_env.core.rules import ACTIONS
from checkers_env.envs.lineup import Lineup, Opponents
from checkers_env.envs.starts import Opening, Starts, starts_at, starts_for
from checkers_env.errors import IllegalActionWarning, IllegalMoveError
from checkers_env.opponents import Player, Policy, ask
from checkers_env.packing import pack_rules
from checkers_env.terms import Rules

_COLORS = {"random": episodes.COIN_TOSS, "alternate": episodes.ALTERNATE, "black": 0, "white": 1}
_OBSERVATION_BYTES = 4 * math.prod(OBSERVATION_SHAPE)
_FIRST_CAPACITY = 100  # plies of history; it grows only under rules that allow longer quiet runs


class Tables:
    """`count` boards with their seats. The options are those of `CheckersEnv`."""

    def __init__(
        self,
        count: int,
        *,
        opponent: Opponents,
        color: str,
        opening: Opening,
        on_illegal: str,
        rules: Rules | None,
        max_steps: int | None = None,
    ) -> None:
        self.rules = Rules() if rules is None else Board(rules=rules).rules
        self.on_illegal = one_of("on_illegal", on_illegal, ("forfeit", "raise", "random"))
        self._color = _COLORS[one_of("color", color, _COLORS)]
        self._starts = starts_for(opening, self.rules)
        if max_steps is not None:
            max_steps = whole_number("max_episode_steps", max_steps, 1, 2**62)
        self.settings = pack_rules(self.rules), max_steps or 0, int(on_illegal == "random")

        self.rows = np.arange(count, dtype=np.int64)
        self.games = np.repeat(self._starts.games[:1], count)
        self.seats = np.zeros(count, episodes.SEAT)
        quiet_plies = self.rules.quiet_plies
        self.history_may_fill = quiet_plies is None or quiet_plies > _FIRST_CAPACITY
        self.history = np.zeros((count, min(quiet_plies or 2**62, _FIRST_CAPACITY)), np.int64)
        self.make_room(self._starts.history.shape[1])
        self.started = False
        self._warned = False
        self.lineup = Lineup()
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponents) -> None:
        self.lineup.replace(opponent, self.seats["opponent"])
        self.deck = self._deck_of(self._starts)

    def board(self, row: int) -> Board:
        return board_from_arrays(self.games, self.history, row, self.rules)

    def finished(self) -> Any:
        """`[N]`: whether each episode is terminated or truncated."""
        limit = self.settings[1] or 2**62
        return (self.games["termination"] != ONGOING) | (self.seats["steps"] >= limit)

    def masks(self) -> Any:
        masks = np.empty((len(self.rows), ACTIONS), np.int8)
        write_masks(self.games, masks)
        masks[self.games["termination"] != ONGOING] = 1
        return masks.view(np.bool_)

    def new_outputs(self) -> Outputs:
        count = len(self.rows)
        return (
            _aligned_planes(count),
            np.empty((count, ACTIONS), np.int8),
            np.empty(count, np.float64),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            np.empty((len(episodes.FACTS), count), np.int64),
        )

    def report(self, rows: Words, out: Outputs) -> Outputs:
        episodes.report_rows(self.games, self.seats, self.settings, out, rows)
        return out

    def reset(
        self, rows: Words, seeds: Mapping[int, int], options: Mapping[str, Any] | None
    ) -> None:
        """Start new games in `rows`, after seeding the rows that `seeds` names."""
        starts = self._requested_starts((options or {}).get("fen"))
        with self.all_or_nothing():
            words = np.array([seed % 2**64 for seed in seeds.values()], np.uint64)
            episodes.seed_rows(self.seats, np.array(list(seeds), np.int64), words)
            if starts is None or len(starts.games) == 1:
                self.begin(rows, self.deck if starts is None else self._deck_of(starts))
            else:
                games, history, *rest = self._deck_of(starts)
                for row in rows:
                    own = slice(row, row + 1)
                    self.begin(self.rows[own], (games[own], history[own], *rest))  # type: ignore[arg-type]
        self.started = True

    def begin(self, rows: Words, deck: Deck) -> None:
        episodes.begin_rows(self.games, self.history, self.seats, self.settings[0], deck, rows)
        self.ask_guests(rows)

    def make_room(self, quiet: int | None = None) -> None:
        """See that the history can take one more step: the agent's ply and the reply."""
        if self.history_may_fill:
            needed = 2 + (self.games["quiet"].max() if quiet is None else quiet)
            if needed > self.history.shape[1]:
                self.history = with_capacity(self.history, 2 * needed)

    def require_legal(self, rows: Words, actions: Words, who: str) -> None:
        index = episodes.first_illegal(self.games, rows, actions)
        if index >= 0:
            place = f" on board {rows[index]}" if len(self.rows) > 1 else ""
            cause = illegal_action_message(self.board(rows[index]), actions[index])
            raise IllegalMoveError(f"{who}{place}: {cause}")

    def warn_of_forfeit(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                "An illegal action forfeited a game, for a reward of -1. Choose among "
                "info['action_mask'] or action_masks(), or pass on_illegal='random' for a learner "
                "without masks. With Stable-Baselines3, the plain evaluate_policy and EvalCallback "
                "drop the masks: use those in sb3_contrib.common.maskable. This warning is given "
                "once per environment.",
                IllegalActionWarning,
                stacklevel=3,
            )

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Put every board back if a guest fails halfway through a step."""
        if not self.lineup.guests:
            yield
            return
        saved = self.games.copy(), self.history.copy(), self.seats.copy()
        try:
            yield
        except BaseException:
            self.games, self.history, self.seats = saved
            raise

    def ask_guests(self, rows: Words) -> None:
        """Play the whole reply wherever in `rows` a policy or a player is to move."""
        if not self.lineup.guests:
            return
        waiting = self._awaiting_opponent(rows)
        numbers = self.seats["opponent"][waiting]
        for number in np.unique(numbers).tolist():
            guest = self.lineup.guests[number]
            if isinstance(guest, Player):
                self._ask_player(guest, waiting[numbers == number])
            else:
                self._ask_policy(guest, waiting[numbers == number])

    def _awaiting_opponent(self, rows: Words) -> Words:
        games, seats = self.games, self.seats
        to_move = (games["termination"] == ONGOING) & (games["turn"] != seats["agent"])
        waiting: Words = rows[(to_move & (seats["opponent"] >= episodes.FIRST_GUEST))[rows]]
        return waiting

    def _ask_policy(self, policy: Policy, rows: Words) -> None:
        while len(rows):
            games = self.games.take(rows)
            obs = np.empty((len(rows), *OBSERVATION_SHAPE), np.float32)
            mask = np.empty((len(rows), ACTIONS), np.int8)
            write_observations(games, self.settings[0], obs)
            write_masks(games, mask)
            self._play_hops(rows, ask(policy, obs, mask))
            rows = self._awaiting_opponent(rows)

    def _ask_player(self, player: Player, rows: Words) -> None:
        for row in rows:
            move = player.choose(self.board(row))
            try:
                actions = self.board(row).actions(move)
            except ValueError as error:
                raise IllegalMoveError(f"the opponent's move: {error}") from error
            for action in actions:
                self._play_hops(self.rows[row : row + 1], np.array([action], np.int64))

    def _play_hops(self, rows: Words, actions: Words) -> None:
        self.require_legal(rows, actions, "the opponent")
        episodes.advance_rows(self.games, self.history, self.settings[0], rows, actions)

    def _requested_starts(self, fen: object) -> Starts | None:
        if fen is None:
            return None
        if isinstance(fen, str | Board):
            fen = [fen]
        elif not isinstance(fen, Sequence) or len(fen) != len(self.rows):
            raise ValueError(
                f"options['fen'] must be a FEN, a Board, or a list of {len(self.rows)} of them, "
                f"not {brief(fen)}"
            )
        starts = starts_at(fen, self.rules)
        self.make_room(starts.history.shape[1])
        return starts

    def _deck_of(self, starts: Starts) -> Deck:
        color = episodes.SIDE_TO_MOVE if starts.agent_moves_first else self._color
        return starts.games, starts.history, self.lineup.numbers, color


def _aligned_planes(count: int) -> Planes:
    """Empty observations that start on a cache line, which makes them a quarter quicker to fill."""
    memory = np.empty(count * _OBSERVATION_BYTES + 64, np.uint8)
    return np.ndarray((count, *OBSERVATION_SHAPE), np.float32, memory, -memory.ctypes.data % 64)
