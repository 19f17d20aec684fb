"""A row of checkers tables: the state and options that both environments share."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from checkers_env.board import Board, board_from_arrays, illegal_action_message
from checkers_env.checks import brief, one_of, whole_number
from checkers_env.core import episodes
from checkers_env.core.encoding import OBSERVATION_SHAPE, write_masks, write_observations
from checkers_env.core.episodes import MAX_STEPS, Deck, Outputs
from checkers_env.core.game import ONGOING, Records, Words, copy_of, with_capacity
from checkers_env.core.jit import Shortcut
from checkers_env.core.rules import ACTIONS
from checkers_env.envs.lineup import Lineup, Opponents
from checkers_env.envs.starts import Opening, Starts, starts_at, starts_for
from checkers_env.envs.threads import Crew
from checkers_env.errors import IllegalActionWarning, IllegalMoveError
from checkers_env.opponents import Player, Policy, ask
from checkers_env.packing import pack_rules
from checkers_env.terms import Rules

_COLORS = {"random": episodes.COIN_TOSS, "alternate": episodes.ALTERNATE, "black": 0, "white": 1}
_FIRST_CAPACITY = 100  # plies of history; it grows only under rules that allow longer quiet runs
_STEP_ROWS, _BEGIN_ROWS = Shortcut(episodes.step_rows), Shortcut(episodes.begin_rows)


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
        threads: int = 1,
    ) -> None:
        self.rules = Rules() if rules is None else Board(rules=rules).rules
        self.on_illegal = one_of("on_illegal", on_illegal, ("forfeit", "raise", "random"))
        self._color = _COLORS[one_of("color", color, _COLORS)]
        self._starts = starts_for(opening, self.rules)
        if isinstance(max_steps, int) and max_steps == -1:  # Gymnasium's other word for no limit
            max_steps = None
        if max_steps is not None:
            max_steps = whole_number("max_episode_steps", max_steps, 1, MAX_STEPS)
        self.settings = pack_rules(self.rules), max_steps or 0, int(on_illegal == "random")

        self.rows = np.arange(count, dtype=np.int64)
        self.games = np.repeat(self._starts.games[:1], count)
        self.seats = np.zeros(count, episodes.SEAT)
        quiet_plies = self.rules.quiet_plies
        self._history_may_fill = quiet_plies is None or quiet_plies > _FIRST_CAPACITY
        self.history = np.zeros((count, min(quiet_plies or MAX_STEPS, _FIRST_CAPACITY)), np.int64)
        self.make_room(self._starts.history.shape[1])
        self.crew = Crew(threads, count)
        self.started = False
        self._warned = False
        self.lineup = Lineup()
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponents) -> None:
        self.lineup.replace(opponent, self.seats["opponent"])
        self.deck = self._deck_of(self._starts)
        needs_python = self.lineup.guests or self.on_illegal == "raise" or self._history_may_fill
        self.plain = not needs_python  # the kernel is all there is to a step

    def board(self, row: int) -> Board:
        return board_from_arrays(self.games, self.history, row, self.rules)

    def finished(self) -> Any:
        """`[N]`: whether each episode is terminated or truncated."""
        limit = self.settings[1] or MAX_STEPS
        return (self.games["termination"] != ONGOING) | (self.seats["steps"] >= limit)

    def masks(self) -> Any:
        masks = np.empty((len(self.rows), ACTIONS), np.int8)
        write_masks(self.games, masks)
        masks[self.games["termination"] != ONGOING] = 1
        return masks.view(np.bool_)

    def report(self, rows: Words, out: Outputs) -> Outputs:
        episodes.report_rows(self.games, self.seats, self.settings, out, rows)
        return out

    def reset(self, rows: Words, seeds: Mapping[int, int], fen: object) -> None:
        """Start new games in `rows`, after seeding the rows that `seeds` names."""
        starts = None if fen is None else self._requested_starts(fen)
        with self.all_or_nothing():
            if seeds:
                words = np.array([seed % 2**64 for seed in seeds.values()], np.uint64)
                episodes.seed_rows(self.seats, np.array(list(seeds), np.int64), words)
            if starts is None or len(starts.games) == 1:
                self.begin(rows, self.deck if starts is None else self._deck_of(starts))
            else:
                for row in rows:  # the agent moves first, so there is no guest to ask
                    self._deal(self.rows[row : row + 1], self._deck_of(starts.only(row)))
        self.started = True

    def begin(self, rows: Words, deck: Deck) -> None:
        self._deal(rows, deck)
        self._ask_guests()

    def step(self, actions: Words, out: Outputs) -> int:
        """Play a hop and the reply on each board, or restart it. Returns the number of forfeits."""
        if self.plain:
            return self._step_rows(actions, out)
        if self.on_illegal == "raise":
            self._require_legal(self.rows, actions, "the agent")
        self.make_room()
        if not self.lineup.guests:
            return self._step_rows(actions, out)
        with self.all_or_nothing():
            forfeits = self._step_rows(actions, out)
            self._ask_guests()
        self.report(self.rows, out)
        return forfeits

    def make_room(self, quiet: int | None = None) -> None:
        """See that the history can take one more step: the agent's ply and the reply."""
        if self._history_may_fill:
            needed = 2 + (self.games["quiet"].max() if quiet is None else quiet)
            if needed > self.history.shape[1]:
                self.history = with_capacity(self.history, 2 * needed)

    def warn_of_forfeit(self, stacklevel: int) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                "An illegal action forfeited a game, for a reward of -1. Choose among "
                "info['action_mask'] or action_masks(), or pass on_illegal='random' for a learner "
                "without masks. With Stable-Baselines3, the plain evaluate_policy and EvalCallback "
                "drop the masks: use those in sb3_contrib.common.maskable. This warning is given "
                "once per environment.",
                IllegalActionWarning,
                stacklevel=stacklevel + 1,
            )

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Put every board back if a guest fails halfway through a step."""
        if not self.lineup.guests:
            yield
            return
        saved = self._snapshot()
        try:
            yield
        except BaseException:
            self.games, self.history, self.seats = saved
            raise

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Some unpicklers hand out read-only or shared memory, and kernels write to these.
        self.games, self.history, self.seats = self._snapshot()
        self.rows = self.rows.copy()

    def _snapshot(self) -> tuple[Records, Words, Records]:
        return copy_of(self.games), self.history.copy(), copy_of(self.seats)

    def _deal(self, rows: Words, deck: Deck) -> None:
        _BEGIN_ROWS.call(self.games, self.history, self.seats, self.settings[0], deck, rows)

    def _step_rows(self, actions: Words, out: Outputs) -> int:
        state = self.games, self.history, self.seats
        return self.crew.total(_STEP_ROWS.call, *state, self.settings, self.deck, actions, out)

    def _require_legal(self, rows: Words, actions: Words, who: str) -> None:
        index = episodes.first_illegal(self.games, self.seats, self.settings, rows, actions)
        if index >= 0:
            place = f" on board {rows[index]}" if len(self.rows) > 1 else ""
            cause = illegal_action_message(self.board(rows[index]), actions[index])
            raise IllegalMoveError(f"{who}{place}: {cause}")

    def _ask_guests(self) -> None:
        """Play the whole reply wherever a policy or a player is to move."""
        for number, policy in self.lineup.policies.items():
            while len(rows := self._waiting_for(number)):
                self._ask_policy(policy, rows)
        for number, player in self.lineup.players.items():
            self._ask_player(player, self._waiting_for(number))

    def _waiting_for(self, guest: int) -> Words:
        rows = np.empty_like(self.rows)
        return rows[: episodes.find_waiting(self.games, self.seats, guest, rows)]

    def _ask_policy(self, policy: Policy, rows: Words) -> None:
        games = self.games.take(rows)
        obs = np.empty((len(rows), *OBSERVATION_SHAPE), np.float32)
        mask = np.empty((len(rows), ACTIONS), np.int8)
        write_observations(games, self.settings[0], obs)
        write_masks(games, mask)
        self._play_hops(rows, ask(policy, obs, mask))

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
        self._require_legal(rows, actions, "the opponent")
        episodes.advance_rows(self.games, self.history, self.settings[0], rows, actions)

    def _requested_starts(self, fen: object) -> Starts:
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
