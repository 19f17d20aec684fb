"""An agent against OpenSpiel's C++ MCTS bot, over ballots and refereed by our rules.

The bot has the settings of OpenSpiel's own example: UCT with c = 2, one random rollout a
simulation, and the solver on. It knows nothing of our draw rules.

    python benchmarks/mcts_match.py pretrained@6
"""

import random
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyspiel
import tyro

import agents
from checkers_env import Board, Move


def name_of(square: int) -> str:
    """OpenSpiel's name for a square. Its first player starts at the bottom of a chess diagram."""
    row, place = divmod(square - 1, 4)
    return "hgfedcba"[2 * place + (row + 1) % 2] + str(row + 1)


SQUARES = {name_of(square): square for square in range(1, 33)}


class OpenSpielMcts:
    """The bot as a player. Its boards must have been played from the starting position."""

    def __init__(self, simulations: int = 1000, seed: int = 0) -> None:
        self.name = f"OpenSpiel MCTS {simulations}"
        self._game, self._random = pyspiel.load_game("checkers"), random.Random(seed)
        self._rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=seed)
        self._bot = pyspiel.MCTSBot(
            self._game,
            self._rollouts,
            uct_c=2.0,
            max_simulations=simulations,
            max_memory_mb=1000,
            solve=True,
            seed=seed,
            verbose=False,
        )

    def choose(self, board: Board) -> Move:
        state, path = self.state_of(board), list[int]()
        ours = {move.path[:2] for move in board.legal_moves}
        if {hop_of(state, action) for action in state.legal_actions()} != ours:
            raise RuntimeError(f"OpenSpiel has other moves than we do in {board!r}")
        while state.current_player() == board.turn:
            legal = state.legal_actions()
            action = self._bot.step(state) if len(legal) > 1 else legal[0]
            path[-1:] = hop_of(state, action)
            state.apply_action(action)
        return board.parse_move(Move(tuple(path)))

    def state_of(self, board: Board) -> Any:
        """OpenSpiel cannot set up a position from Python, so the game is replayed."""
        state, since_capture = self._game.new_initial_state(), 0
        for move in moves_to(board):
            for origin, target in pairwise(move.path):
                state.apply_action(state.string_to_action(name_of(origin) + name_of(target)))
            since_capture = 0 if move.captures else since_capture + 1
            if since_capture and since_capture % 10 == 0:
                state = self._with_draw_count_at_zero(state)
        return self._with_draw_count_at_zero(state) if since_capture else state

    def _with_draw_count_at_zero(self, state: Any) -> Any:
        """OpenSpiel calls a draw after 40 plies with no capture, which would first make every
        rollout a draw and then leave the bot with no move. Its `undo_action` does not restore that
        count. So playing on to any capture and taking it all back gives the same position with all
        40 plies ahead.
        """
        for _ in range(1000):
            trial, played = state.clone(), []
            while not trial.is_terminal():
                player, action = trial.current_player(), self._random.choice(trial.legal_actions())
                captures = action % 2  # the last digit of an action is its kind
                trial.apply_action(action)
                played.append((player, action))
                if captures and trial.current_player() != player:
                    for hop in reversed(played):
                        trial.undo_action(*hop)
                    return trial
        return state  # no capture can be reached, as when the game must end by a block


def hop_of(state: Any, action: int) -> tuple[int, int]:
    text = state.action_to_string(action)
    return SQUARES[text[:2]], SQUARES[text[2:]]


def moves_to(board: Board) -> list[Move]:
    board, moves = board.copy(), list[Move]()
    while move := board.last_move:
        if not board.jumping:
            moves.append(move)
        board.pop()
    return moves[::-1]


def main(
    agent: tyro.conf.Positional[str],
    pairs: int | None = None,
    simulations: int = 1000,
    seed: int = 0,
    out: Path | None = None,
) -> None:
    """Play an agent against OpenSpiel's MCTS bot.

    Args:
        agent: As for `checkers match`.
        pairs: Play only this many of the 156 three-move ballots, drawn by lot.
        simulations: For each of the bot's hops.
        seed: For the lots and the bot.
        out: A new PDN file for the games.
    """
    began = time.process_time()
    bot = OpenSpielMcts(simulations, seed)
    result = agents.match(agent, bot, pairs=pairs, seed=seed, out=out, progress=True)
    print(result)
    print(f"{(time.process_time() - began) / len(result.games):.1f} CPU seconds a game")
    if result.forfeits:
        raise SystemExit("The score is void: games were forfeited.")


if __name__ == "__main__":
    tyro.cli(main)
