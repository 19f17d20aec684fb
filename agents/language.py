"""Language models: as players, and as learners from verifiable rewards. No provider is assumed."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from checkers_env import Board, Color, Move, MoveError, Piece
from checkers_env.notation import write_fen
from checkers_env.opponents import Baseline, require_a_move
from checkers_env.prompts import MAX_RETRIES, write_prompt
from checkers_env.replies import kind_of, read_reply
from checkers_env.support.checks import brief, checked_seed, one_of, real_number, whole_number
from checkers_env.support.files import replace_file
from checkers_env.variants import AMERICAN

if TYPE_CHECKING:
    from agents.endgames.tablebase import Tablebase
    from agents.search.engine.player import Engine

__all__ = ["TextPlayer", "move_reward", "position_prompts", "save_prompts"]

_NODES = 100_000  # for the default judge, over all the moves of a position
_MAX_MISSES = 2000  # positions in a row that are repeats or offer no real choice
_COUNTING = threading.Lock()  # one for all players, so that each can be pickled


class TextPlayer:
    """A player that shows each position to a function from text to text, and reads its reply.

    Args:
        reply: `reply(prompt) -> str`. Each prompt is complete in itself.
        retries: How often it is asked again for one move, with the reason, before it forfeits.
        legal_moves: List them in the prompt.
        concurrency: How many of a match's games may call `reply` at once, each from a thread.
    """

    def __init__(
        self,
        reply: Callable[[str], str | None],
        *,
        retries: int = 2,
        legal_moves: bool = True,
        concurrency: int = 1,
    ) -> None:
        if not callable(reply):
            raise ValueError(f"reply must be a function from a prompt to text, not {brief(reply)}")
        self._reply = reply
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self._legal_moves = one_of("legal_moves", legal_moves, (True, False))
        self._concurrency = whole_number("concurrency", concurrency, 1, 1024)
        self._counts = {"replies": 0, "illegal": 0, "unreadable": 0}

    def choose(self, board: Board) -> Move:
        """Raises the last reply's `MoveError` when the retries run out."""
        require_a_move(board)
        refusal = None
        for _ in range(1 + self._retries):
            reply = self._reply(write_prompt(board, legal_moves=self._legal_moves, error=refusal))
            self._count("replies")
            try:
                return read_reply("" if reply is None else reply, board)
            except MoveError as error:
                refusal = error
                self._count(kind_of(error))
        assert refusal
        raise refusal

    def choose_many(self, boards: Sequence[Board]) -> list[Move | Exception]:
        """For each board, a move or what `choose` raised."""

        def attempt(board: Board) -> Move | Exception:
            try:
                return self.choose(board)
            except Exception as error:
                return error

        if self._concurrency == 1:
            return list(map(attempt, boards))
        pool = ThreadPoolExecutor(self._concurrency, "reply")
        try:
            return list(pool.map(attempt, boards))
        finally:  # after Ctrl-C, start no more calls
            pool.shutdown(wait=False, cancel_futures=True)

    def reply_counts(self) -> dict[str, int]:
        """How many `"replies"` it has had, and how many were `"illegal"` or `"unreadable"`."""
        return dict(self._counts)

    def __repr__(self) -> str:
        return f"TextPlayer({getattr(self._reply, '__name__', type(self._reply).__name__)})"

    def _count(self, kind: str) -> None:
        with _COUNTING:
            self._counts[kind] += 1


def position_prompts(
    count: int,
    *,
    seed: int = 0,
    judge: "Engine | Tablebase | None" = None,
    spread: float = 0.2,
    chat: bool = False,
    legal_moves: bool = True,
) -> Iterator[dict[str, Any]]:
    """Rows of `prompt`, `fen`, `moves` and `values` for distinct American positions, lazily.

    Args:
        count: How many.
        seed: With the judge, decides the positions.
        judge: An engine values positions from games, and a `Tablebase` values endgames exactly.
            The default is the shipped agent's engine with 100,000 nodes.
        spread: The least difference between a position's best and worst move, from 0 to 2.
        chat: Each prompt is a list of one user's message, and not a string.
        legal_moves: List them in the prompt.
    """
    from agents.agent import load
    from agents.endgames.tablebase import Tablebase
    from agents.search.engine.player import Engine

    count, rng = whole_number("count", count, 1), np.random.default_rng(checked_seed(seed))
    spread = real_number("spread", spread, 0, 2)
    if not isinstance(judge, Engine | Tablebase | None):
        raise ValueError(
            f"judge must be agent.with_engine(...) or an agents.Tablebase, not {brief(judge)}"
        )
    judge = judge or load("pretrained").with_engine(nodes=_NODES)

    def values_of(board: Board) -> dict[Move, float]:
        if isinstance(judge, Tablebase):
            return {move: float(probe.value) for move, probe in judge.move_values(board).items()}
        judge.new_game()  # or the values would depend on earlier positions
        lines = judge.analyze(board, lines=len(board.legal_moves)).lines
        return {moves[0]: round(value, 4) for value, moves in lines}

    def rows(fens: Iterator[str]) -> Iterator[dict[str, Any]]:
        seen: set[str] = set()
        while True:
            for fen in islice(fens, _MAX_MISSES):
                board = Board(fen)
                values = values_of(board) if fen not in seen and board.legal_moves[1:] else {}
                seen.add(fen)
                if values and max(values.values()) - min(values.values()) >= spread:
                    break
            else:
                raise ValueError(
                    f"there are not {count:,} positions whose moves differ by {spread} or more for "
                    "this judge: ask for fewer, or lower spread="
                )
            prompt = write_prompt(board, legal_moves=legal_moves)
            yield {
                "prompt": [{"role": "user", "content": prompt}] if chat else prompt,
                "fen": fen,
                "moves": [str(move) for move in board.legal_moves],
                "values": [values[move] for move in board.legal_moves],
            }

    fens = _endgames(rng, judge.pieces) if isinstance(judge, Tablebase) else _from_games(rng)
    return islice(rows(fens), count)


def save_prompts(path: str | os.PathLike[str], count: int, **options: Any) -> None:
    """Write `position_prompts(count, **options)` as JSON Lines. An error spares the old file."""
    rows = position_prompts(count, **options)
    replace_file(os.path.expanduser(path), (f"{json.dumps(row)}\n".encode() for row in rows))


def move_reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]],
    *,
    fen: Sequence[str],
    moves: Sequence[Sequence[str]],
    values: Sequence[Sequence[float]],
    **_: Any,
) -> list[float]:
    """A reward function for TRL's `GRPOTrainer`, which passes the columns of `position_prompts`.

    A legal move earns 1, less half of the value that it gives away, so from 0 to 1. A reply with no
    clear and legal move earns -1. A completion is text, or a list of messages that ends with it.
    """
    if not len(completions) == len(fen) == len(moves) == len(values):
        raise ValueError("fen, moves and values must each have one entry for each completion")
    rewards = []
    for completion, position, names, worth in zip(completions, fen, moves, values, strict=True):
        reply = completion if isinstance(completion, str) else completion[-1].get("content") or ""
        try:
            move = read_reply(reply, Board(position))
        except MoveError:
            rewards.append(-1.0)
        else:
            rewards.append(1 - float(max(worth) - worth[list(names).index(str(move))]) / 2)
    return rewards


def _from_games(rng: np.random.Generator) -> Iterator[str]:
    """About one position in six from games between fair players who often move at random."""
    while True:
        board, player = Board(), Baseline("alphabeta:4", seed=int(rng.integers(2**63)))
        while not board.outcome() and len(board.move_stack) < 100:
            if rng.random() < 1 / 6:
                yield board.fen()
            legal = board.legal_moves
            at_random = rng.random() < 0.15
            board.push(legal[rng.integers(len(legal))] if at_random else player.choose(board))


def _endgames(rng: np.random.Generator, count: int) -> Iterator[str]:
    """Positions with `count` pieces, placed at random."""
    while True:
        squares = (1 + rng.choice(AMERICAN.squares, count, replace=False)).tolist()
        colors = [*Color, *map(Color, rng.integers(2, size=count - 2).tolist())]
        pieces = {
            square: Piece(color, rng.random() < 0.5 or square in AMERICAN.crowning_row(color))
            for square, color in zip(squares, colors, strict=True)
        }
        yield write_fen(Color(int(rng.integers(2))), pieces)
