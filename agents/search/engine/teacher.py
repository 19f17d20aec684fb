"""The engine as a teacher: what every legal action is worth, on many boards at once."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from agents.endgames.numbering import MAX_PIECES
from agents.endgames.tablebase import Tablebase
from agents.search.engine.evaluator import MAX_SCORE, SCALE, WIN, integer_weights
from agents.search.engine.search import Search, deepen, forget, is_covered, new_search
from agents.search.positions import set_root
from checkers_env import Rules
from checkers_env.lowlevel import (
    MOVE_ROOM,
    Record,
    Records,
    RuleSet,
    Words,
    inline,
    kernel,
    pack_rules,
    rulebook,
    stack_words,
    variable,
)
from checkers_env.variants import Variant

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

_DEEPEST = 20  # of a search by nodes


class Scores(NamedTuple):
    """What the engine found on `N` boards. `K` is the most legal actions that one has.

    Attributes:
        actions: `[N, K]`, the legal actions in ascending order, padded with -1.
        scores: `[N, K]`, the score of the best move that begins with each.
        plies: `[N]`, how far ahead the scores lie: the depth, or by nodes the best line's length.
        quiet: `[N]`, whether the mover has no capture.
        covered: `[N]`, whether the endgame tables hold the position.
        nodes: The positions that it visited in all.
    """

    actions: NDArray[np.int16]
    scores: NDArray[np.int32]
    plies: Words
    quiet: Flags
    covered: Flags
    nodes: int

    def values(self, gamma: float) -> Floats:
        """`[N, K]`: the mover's values, discounted for each ply, and -inf where `actions` is -1."""
        scores = self.scores.astype(np.float32)
        values = np.tanh(scores / SCALE) * np.float32(gamma) ** self.plies[:, None].astype("f4")
        decided = abs(scores) > MAX_SCORE
        values[decided] = np.sign(scores[decided]) * gamma ** (WIN - abs(scores[decided]) - 1)
        return np.where(self.actions < 0, -np.inf, values)


class Teacher:
    """Searches with a copy of an evaluator's weights. Each board is searched as if it were alone.

    Args:
        rules: Those that the search heeds.
        margin: An action that is so far behind the best gets only a bound from above. At 0 only the
            best is exact, and at `math.inf` all are.
        selective: Reduce, prune and extend, as the engine does in play.
    """

    def __init__(
        self,
        evaluator: nn.Module,
        variant: Variant,
        rules: Rules,
        *,
        margin: float,
        selective: bool = False,
        tablebase: Tablebase | None = None,
        threads: int | None = None,
    ) -> None:
        weights = integer_weights(evaluator, variant)
        self._rules = pack_rules(rules, variant)
        self._margin = int(min(margin * SCALE, 2 * WIN))
        self._searches = []
        for _ in range(threads or torch.get_num_threads()):
            search = new_search(weights, variant, tablebase, megabytes=1)
            search.thread["parts"] = -1 if selective else 0
            search.thread["pieces"] = tablebase.pieces if tablebase else 0
            self._searches.append(search._replace(rules=self._rules))

    def score(
        self,
        games: Records,
        *,
        depth: int = _DEEPEST,
        nodes: int = 0,
        history: Words | None = None,
        past: Words | None = None,
    ) -> Scores:
        """Search judged games that are not over, to `depth`, or ever deeper until `nodes`.

        Args:
            history, past: The games' histories, and how many plies of each the search may know.
        """
        if history is None or past is None:
            history = np.zeros((len(games), 0), np.int64)
            past = np.zeros(len(games), np.int64)
        actions = legal_actions(games, self._rules)
        found = Scores(
            actions=actions,
            scores=np.zeros(actions.shape, np.int32),
            plies=np.zeros(len(games), np.int64),
            quiet=np.zeros(len(games), np.bool_),
            covered=np.zeros(len(games), np.bool_),
            nodes=0,
        )
        threads = len(self._searches)

        def work(index: int) -> int:
            rows = slice(len(games) * index // threads, len(games) * (index + 1) // threads)
            given = games[rows], history[rows], past[rows]
            out = Scores._make([*(column[rows] for column in found[:-1]), 0])
            return _score_rows(self._searches[index], depth, nodes, self._margin, *given, out)

        with ThreadPoolExecutor(threads) as pool:
            visited = sum(pool.map(work, range(threads)) if threads > 1 else [work(0)])
        return found._replace(nodes=visited)


def teaching_tables(variant: Variant, rules: Rules, pieces: int) -> Tablebase | None:
    """Endgame tables, if the game has them and they fit its rules."""
    if variant not in MAX_PIECES or not rules.forced_capture:
        return None
    tablebase = Tablebase(pieces, variant=variant)
    return tablebase if tablebase.fits(rules) else None


def legal_actions(games: Records, rules: RuleSet) -> NDArray[np.int16]:
    """`[N, K]`: each game's legal actions in ascending order, padded with -1."""
    actions = np.full((len(games), _most_actions(games, rules)), -1, np.int16)
    _write_actions(games, actions, rules)
    return actions


@kernel
def _most_actions(games: Records, rules: RuleSet) -> int:
    most = 1
    for row in range(len(games)):
        most = max(most, rulebook.count_hops(games[row], rules))
    return most


@kernel
def _write_actions(games: Records, out: NDArray[np.int16], rules: RuleSet) -> None:
    actions = stack_words(MOVE_ROOM)
    for row in range(len(games)):
        for index in range(rulebook.list_actions(games[row], actions, rules)):
            out[row, index] = actions[index]


@kernel
def _score_rows(
    search: Search,
    depth: int,
    nodes: int,
    margin: int,
    games: Records,
    history: Words,
    past: Words,
    out: Scores,
) -> int:
    thread = search.thread
    visited = 0
    for row in range(len(games)):
        game = games[row]
        position = game.own, game.enemy, game.kings
        out.quiet[row] = not (game.jumper or rulebook.can_capture(position, search.rules))
        out.covered[row] = is_covered(thread, position)
        forget(search)
        set_root(thread, game, history[row], past[row], search.rules)
        out.plies[row] = _search_root(search, 1 if out.covered[row] else depth, nodes, margin)
        visited += thread.nodes
        for index in range(out.actions.shape[1]):
            if out.actions[row, index] >= 0:
                out.scores[row, index] = _action_score(search, game, out.actions[row, index])
    return visited


@inline
def _search_root(search: Search, depth: int, nodes: int, margin: int) -> int:
    """Returns how many plies ahead the best score lies."""
    thread = search.thread
    thread.nodes = 0
    if nodes and thread.count == 1:
        depth = 1
    first = 1 if nodes else depth
    for each in range(first, depth + 1):
        deepen(search, each, each == first, variable(1), margin)
        if thread.nodes >= nodes:
            break
    if not nodes:
        return depth
    length = 1
    while thread.lines[thread.order[0], length]:
        length += 1
    return length


@inline
def _action_score(search: Search, game: Record, action: int) -> int:
    """Several moves may begin with one action, and where kings fly one move with several."""
    thread = search.thread
    moves = stack_words(MOVE_ROOM)
    best = -WIN + 1
    for index in range(rulebook.moves_by(game, action, moves, search.rules)):
        for place in range(thread.count):
            if thread.moves[place] == moves[index]:
                best = max(best, thread.scores[place])
    return best
