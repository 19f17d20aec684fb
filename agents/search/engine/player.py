"""The engine: a selective search with a lasting memory and endgame tables, as a player."""

import math
import time
from typing import NamedTuple

import numpy as np
from torch import nn

from agents.endgames.lookup import Tables
from agents.endgames.solving import LONGEST_STRETCH
from agents.endgames.tablebase import DEFAULT_PIECES, Tablebase
from agents.evaluator import evaluator_of
from agents.search.engine import search as selective
from agents.search.engine.evaluator import MAX_SCORE, SCALE, integer_weights
from agents.search.engine.search import MAX_DEPTH, Search
from agents.search.engine.table import LAST_STAMP, WIN, new_table
from agents.search.exact.leaves import new_thread
from agents.search.exact.player import MAX_SECONDS, set_root
from checkers_env import Board, Color, Move, lowlevel
from checkers_env.opponents import require_a_move, require_variant
from checkers_env.support.checks import real_number, whole_number
from checkers_env.variants import AMERICAN

__all__ = ["Analysis", "Engine", "Line"]

_NEVER = 2**62
_POLL_NODES = 50_000  # about a hundredth of a second, within which Ctrl-C is heard
_ANALYSIS_SHARE = 0.95  # of the time: the rest is for proving a draw and writing out the lines
_COVERED_DEPTH = 4  # inside the tables, a search only has to look out for repetitions


class Line(NamedTuple):
    """The best play by both sides that begins with `moves[0]`, and its value for the mover."""

    value: float
    moves: tuple[Move, ...]


class Analysis(NamedTuple):
    """What the engine thinks of a position.

    Attributes:
        move, value: The first of `lines`. A value runs from -1 to 1, for the side to move.
        depth, nodes: How far the search came. It looks deeper in some lines, and less in others.
        lines: The best lines, best first.
        proven: Whether `value` is the game's true result: exactly 1, 0 or -1.
    """

    move: Move
    value: float
    depth: int
    nodes: int
    lines: tuple[Line, ...]
    proven: bool


def new_search(weights: lowlevel.Records, tablebase: Tablebase | None, megabytes: int) -> Search:
    thread = new_thread(weights, selective.THREAD)
    thread["parts"], thread["checkpoint"] = -1, _NEVER
    endgames = tablebase.tables if tablebase else Tables(*np.zeros((2, 0), np.uint8))
    return Search(thread, weights, new_table(megabytes), endgames)


class Engine:
    """A player that searches selectively. `Agent.with_engine` makes one, and has the arguments.

    It plays one game at a time, in one thread. The evaluator's weights are copied when it is made.
    """

    variant = AMERICAN

    def __init__(
        self,
        network: nn.Module,
        *,
        seconds: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        tablebase: Tablebase | int = DEFAULT_PIECES,
        megabytes: int = 32,
    ) -> None:
        if seconds is None and nodes is None and depth is None:
            raise ValueError("an engine needs a limit: give seconds=, nodes= or depth=")
        self._seconds = math.inf
        if seconds is not None:
            self._seconds = real_number("seconds", seconds, 0, MAX_SECONDS, above=True)
        self._nodes = _NEVER if nodes is None else whole_number("nodes", nodes, 1, 10**15)
        self._depth = MAX_DEPTH if depth is None else whole_number("depth", depth, 1, MAX_DEPTH)
        megabytes = whole_number("megabytes", megabytes, 1, 16_384)
        if (evaluator := evaluator_of(network)) is None:
            raise ValueError(
                "the engine needs the evaluator that expert iteration trains, and this "
                f"{type(network).__name__} has none: use with_mcts or with_search"
            )
        weights = integer_weights(evaluator)
        if isinstance(tablebase, Tablebase):
            self._tablebase: Tablebase | None = tablebase
        else:
            pieces = whole_number("tablebase, unless it is a Tablebase,", tablebase, 0, 5)
            self._tablebase = Tablebase(pieces) if pieces > 1 else None
        self._search = new_search(weights, self._tablebase, megabytes)
        self._warm_up()

    def new_game(self) -> None:
        """Forget all that earlier searches found. A game that goes backwards does this too."""
        selective.forget(self._search)
        self._last: tuple[object, tuple[int, int]] = None, (0, 0)

    def choose(self, board: Board) -> Move:
        started = time.perf_counter()
        self._set_up(board)
        thread = self._search.thread
        if thread["count"] > 1:
            self._think(started + self._seconds, lines=1)
        return lowlevel.unpack_move(int(thread["moves"][thread["order"][0]]), board.turn)

    def analyze(self, board: Board, lines: int = 1) -> Analysis:
        """The best `lines` lines, or all if there are fewer. A proof ends the search early."""
        started, thread = time.perf_counter(), self._search.thread
        lines = whole_number("lines", lines, 1)
        self._set_up(board)
        lines = min(lines, int(thread["count"]))
        self._think(started + _ANALYSIS_SHARE * self._seconds, lines)
        places = sorted(thread["order"][:lines], key=lambda place: -thread["scores"][place])
        found = tuple(self._line(board, place) for place in places)
        score, nodes = int(thread["scores"][places[0]]), int(thread["nodes"])
        proven = abs(score) > MAX_SCORE or (score == 0 and self._is_proven_draw(board))
        depth = int(thread["depth"])
        return Analysis(found[0].moves[0], found[0].value, depth, nodes, found, proven)

    def _warm_up(self) -> None:
        """Compile now, and not on the clock."""
        self.new_game()
        board = Board()
        self._set_up(board)
        self._think(-math.inf, 1)
        self._is_proven_draw(board)
        if self._tablebase:
            self._tablebase.choose(Board("B:WK32:BK1"))
        self.new_game()

    def _set_up(self, board: Board) -> None:
        require_a_move(board)
        require_variant(self, board.variant)
        thread, rules = self._search.thread, board.rules
        self._position, self._quiet = set_root(thread, board)
        stage = _men_to_go(self._position), -self._quiet
        same_game = rules == self._last[0] and stage <= self._last[1]
        lasting = thread["parts"] & selective.LASTING_TABLE and thread["stamp"] < LAST_STAMP
        if not (same_game and lasting):
            self.new_game()
        self._last = rules, stage
        # The tables assume compulsory capture, and a limit on quiet plies that spoils no win.
        usable = rules.forced_capture and (rules.quiet_plies or _NEVER) >= LONGEST_STRETCH
        usable = usable and thread["parts"] & selective.ENDGAME_TABLES
        thread["pieces"] = self._tablebase.pieces if self._tablebase and usable else 0
        moves = lowlevel.packed_moves(board)
        thread["count"], thread["moves"][: len(moves)] = len(moves), moves
        thread["order"][0] = 0

    def _think(self, deadline: float, lines: int) -> None:
        thread, started = self._search.thread, time.perf_counter()

        def poll() -> int:
            """The number of nodes at which to ask again, or 0 to stop."""
            nodes, now = int(thread["nodes"]), time.perf_counter()
            if depth == 1:  # every line needs a score
                return nodes + _POLL_NODES
            if now >= deadline or nodes >= self._nodes:
                return 0
            half_way = nodes * (deadline - now) / (now - started) / 2
            return min(nodes + 32 + int(min(half_way, _POLL_NODES)), self._nodes)

        thread["poll"], thread["nodes"], thread["stop"] = id(poll), 0, 0
        covered = (self._position[0] | self._position[1]).bit_count() <= thread["pieces"]
        last, depth = min(self._depth, _COVERED_DEPTH if covered else MAX_DEPTH), 0
        while depth < last and not thread["stop"]:
            depth += 1
            thread["checkpoint"] = 0
            selective.deepen(self._search, self._position, self._quiet, depth, lines)
            scores = [abs(thread["scores"][place]) for place in thread["order"][:lines]]
            if min(scores) > MAX_SCORE:  # a little deeper, for a quicker win or a longer defence
                last = min(last, depth + 6, int(WIN - min(scores)))

    def _is_proven_draw(self, board: Board) -> bool:
        """A score of 0 may be a mere estimate. The proof gets a small share of the effort."""
        thread = self._search.thread
        thread["checkpoint"] = thread["nodes"] + 200 + min(thread["nodes"] // 20, 10 * _POLL_NODES)
        for depth in range(1, 16):
            if selective.cannot_lose(self._search, self._position, self._quiet, depth, 0) == 3:
                return True
        return False

    def _line(self, board: Board, place: int) -> Line:
        score, words = self._search.thread["scores"][place], self._search.thread["lines"][place]
        words = words[: words.tolist().index(0)].tolist()
        moves = [
            lowlevel.unpack_move(word, Color((board.turn + ply) % 2))
            for ply, word in enumerate(words)
        ]
        if abs(score) <= MAX_SCORE:
            return Line(math.tanh(score / SCALE), tuple(moves))
        end = board.copy()
        for move in moves:
            end.push(move)
        while self._tablebase and end.outcome() is None:  # the tables know the rest
            moves.append(end.push(self._tablebase.choose(end)))
        return Line(math.copysign(1, score), tuple(moves))


def _men_to_go(position: lowlevel.Position) -> int:
    """A count that no move raises: 8 for each piece, and the rows that the men have yet to go."""
    own, enemy, kings = position
    rows = (0xF << 4 * row & ~kings for row in range(8))
    to_go = sum(
        (7 - n) * (own & row).bit_count() + n * (enemy & row).bit_count()
        for n, row in enumerate(rows)
    )
    return 8 * (own | enemy).bit_count() + to_go
