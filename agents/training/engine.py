"""The engine teaches its own evaluator: it plays itself, and the evaluator learns what it finds.

A position's target blends its own search with the later ones of its game, and so in the end with
the result. Once the endgame tables cover a position, their value is the target. The policy is not
touched.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from agents.endgames.numbering import is_possible
from agents.endgames.tablebase import Tablebase
from agents.evaluator import evaluator_of
from agents.networks import ExpertNet
from agents.search.engine import search as selective
from agents.search.engine.evaluator import MAX_SCORE, SCALE, integer_weights
from agents.search.engine.player import new_search
from agents.search.engine.search import Search
from agents.search.engine.table import WIN
from agents.training.algorithms import EngineSelfPlay
from agents.training.learner import Context, Learner, decay
from agents.training.parts.soap import Soap
from checkers_env.lowlevel import (
    Position,
    Record,
    Records,
    below,
    count_bits,
    count_repeats,
    inline,
    jumps,
    kernel,
    legal_moves,
    pack_rules,
    piece_planes,
    play_move,
    position_key,
    quiet_after,
)
from checkers_env.variants import AMERICAN, Variant

# `lean` is how far the target rests on the next ply's, rather than on `value`.
PLY = np.dtype(
    [
        ("own", "i8"),
        ("enemy", "i8"),
        ("kings", "i8"),
        ("value", "f8"),
        ("lean", "f8"),
        ("is_quiet", "?"),
    ]
)
_START = 0xFFF, 0xFFF00000, 0
_LONGEST_SHUFFLE = 30  # quiet plies, after which a game teaches little, and is cut short
_DECIDED = 0.7  # a game with such a value is soon cut short too
_DECAY_SHARE = 0.7  # the last part of the run, in which the learning rate falls


class _Play(NamedTuple):
    nodes: int
    gamma: float
    td_lambda: float
    exploration: float
    endgame_share: float


def teaching_evaluator(network: nn.Module, context: Context) -> nn.Module:
    """The evaluator of a run that the engine teaches. Its tables know only the official game."""
    if context.variant is not AMERICAN or context.rules != AMERICAN.rules:
        game = context.variant if context.variant is not AMERICAN else context.rules
        raise ValueError(f"the engine teaches only American checkers by its own rules, not {game}")
    if (evaluator := evaluator_of(network)) is None:
        raise ValueError(
            f"the engine needs the evaluator that expert iteration trains, and this "
            f"{type(network).__name__} has none: start from such an agent with init"
        )
    return evaluator


class Searches:
    """A search for each of PyTorch's threads, by the official rules."""

    def __init__(self, weights: Records, tablebase: Tablebase) -> None:
        self._weights, self._tablebase, self._searches = weights, tablebase, list[Search]()

    def share(self, work: Callable[..., None], settings: Any, *arrays: Any) -> None:
        """Call `work(search, settings, *parts)` in each thread, with its part of each array."""
        threads = torch.get_num_threads()
        while len(self._searches) < threads:
            search = new_search(self._weights, self._tablebase, megabytes=1)
            search.thread["rules"] = pack_rules(AMERICAN.rules)
            search.thread["pieces"] = self._tablebase.pieces
            self._searches.append(search)
        parts = [np.array_split(array, threads) for array in arrays]
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, self._searches, repeat(settings), *parts))


class EngineLearner(Learner):
    def __init__(self, settings: EngineSelfPlay, network: nn.Module, context: Context) -> None:
        evaluator = teaching_evaluator(network, context)
        if type(network) is ExpertNet:
            phases, width = network.sizes["phases"], network.sizes["evaluator_width"]
            network = network.grown(
                phases=settings.phases if phases == 1 else phases,
                evaluator_width=max(settings.width, width),
            )
            evaluator = network.evaluator
        if context.config.opening is not None:
            raise ValueError("the engine's games begin with random moves: give no opening")
        super().__init__(network, context)
        self.settings, self.evaluator = settings, evaluator
        self.optimizer = Soap(evaluator.parameters(), lr=0, weight_decay=0.01)
        self.tablebase = Tablebase(settings.pieces)
        # Each row is a position's four planes of pieces. `targets` has its value.
        self.positions, self.targets = np.zeros((0, 4), "<i4"), np.zeros(0, np.float32)
        self.play(64, np.random.default_rng(0))  # compile before the clock starts

    @staticmethod
    def default_network(settings: EngineSelfPlay, variant: Variant) -> nn.Module:
        return ExpertNet(phases=settings.phases)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        plies = self.play(settings.rollout, rng)
        plies = plies[plies["is_quiet"]]  # the search asks the evaluator about no other
        planes = piece_planes(plies["own"], plies["enemy"], plies["kings"], 0)[:4]
        positions, targets = np.stack(planes, 1).astype("<i4"), plies["value"].astype(np.float32)
        with torch.no_grad():
            unseen = self._loss(positions, targets).item()
        self.positions = np.concatenate([self.positions, positions])[-settings.buffer :]
        self.targets = np.concatenate([self.targets, targets])[-settings.buffer :]

        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)
        learning_rate *= min(1, 8 * len(self.targets) / settings.buffer)
        losses = []
        for _ in range(math.ceil(settings.reuse * settings.rollout / settings.batch_size)):
            rows = rng.integers(len(self.targets), size=settings.batch_size)
            loss = self._loss(self.positions[rows], self.targets[rows])
            self.descend(loss, learning_rate)
            losses.append(loss.item())
        mean = float(np.mean(losses))
        return {"steps": settings.rollout, "evaluator_loss": mean, "unseen_loss": unseen}

    def play(self, length: int, rng: np.random.Generator) -> Records:
        """`PLY[length]`, from fresh games, with each `value` its position's target."""
        weights, plies = integer_weights(self.evaluator), np.zeros(length, PLY)
        settings = _Play(*(getattr(self.settings, name) for name in _Play._fields))
        dice = rng.integers(2**63, size=torch.get_num_threads(), dtype=np.uint64)
        searches = Searches(weights, self.tablebase)
        searches.share(_play_games, settings, dice.view([("rng", np.uint64)]), plies)
        return plies

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "positions": self.positions, "targets": self.targets}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.positions = state.get("positions", self.positions)
        self.targets = state.get("targets", self.targets)

    def _loss(self, positions: Any, targets: Any) -> Tensor:
        squares = np.unpackbits(positions.view(np.uint8), 1, bitorder="little")
        score: Tensor = self.evaluator(self.tensor(squares).float())
        return (score.tanh() - self.tensor(targets)).square().mean()


@inline
def _chance(dice: Record, share: float) -> bool:
    return below(dice, 1 << 20) < share * (1 << 20)


@inline
def _random_endgame(dice: Record) -> Position:
    """Three to twelve pieces, split about evenly."""
    while True:
        own = enemy = kings = 0
        first, king_share = below(dice, 2), below(dice, 100) / 100
        for index in range(3 + below(dice, 10)):
            square = 1 << below(dice, 32)
            if not square & (own | enemy):
                own |= square * ((first + index) & 1)
                enemy |= square & ~own
                kings |= square * _chance(dice, king_share * king_share)
        if own and enemy and is_possible((own, enemy, kings)):
            return own, enemy, kings


@kernel
def _search_root(
    search: Search, settings: _Play, position: Position, quiet: int, lines: int
) -> float:
    """The discounted value. The best `lines` moves are then first in `thread.order`."""
    thread, depth = search.thread, count_bits(0)
    covered = count_bits(position[0] | position[1]) <= thread.pieces
    thread.nodes = 0
    while not depth or (thread.nodes < settings.nodes and depth < 20 and not covered):
        depth += 1
        selective.deepen(search, position, quiet, depth, min(lines, thread.count))
    score, line = thread.scores[thread.order[0]], thread.lines[thread.order[0]]
    if abs(score) > MAX_SCORE:
        return math.copysign(settings.gamma ** (WIN - abs(score)), score)
    length = 1
    while line[length]:
        length += 1
    return float(math.tanh(score / SCALE) * settings.gamma**length)


@kernel
def _play_game(search: Search, settings: _Play, dice: Record, out: Records) -> int:
    """Write a game's plies, as many as fit. Returns how many."""
    thread, quiet = search.thread, count_bits(0)
    position, random_plies = _START, 1 + below(dice, 6)
    if _chance(dice, settings.endgame_share):
        position, random_plies = _random_endgame(dice), 0
    selective.forget(search)
    for index in range(len(out)):
        ply, (own, enemy, kings) = out[index], position
        thread.count, thread.root = legal_moves(own, enemy, kings, 1, thread.moves), quiet
        thread.path[quiet] = position_key(own, enemy)
        forward, backward = jumps(own, enemy, kings, own)
        ply.own, ply.enemy, ply.kings = position
        ply.is_quiet, ply.lean = not forward | backward, 0
        if not thread.count or count_repeats(thread.path[quiet], thread.path, 0, quiet):
            ply.is_quiet, ply.value = False, 0 if thread.count else -1
            return index + 1

        covered = count_bits(own | enemy) <= thread.pieces
        last = index == len(out) - 1 or quiet == _LONGEST_SHUFFLE
        if thread.count == 1 and not (ply.is_quiet or last):
            place, ply.lean = 0, 1
        else:
            exploring = _chance(dice, settings.exploration)
            ply.value = _search_root(search, settings, position, quiet, 1 + exploring)
            if last or ((covered or abs(ply.value) > _DECIDED) and _chance(dice, 0.15)):
                return index + 1
            place = thread.order[0]
            if index < random_plies or (exploring and _chance(dice, 0.25)):
                place = below(dice, thread.count)
            elif exploring:
                place = thread.order[min(1, thread.count - 1)]
            if place == thread.order[0] and not covered:
                ply.lean = settings.td_lambda
        quiet = quiet_after(thread.moves[place], kings, quiet)
        position = play_move(own, enemy, kings, thread.moves[place])
    return len(out)


@kernel
def _play_games(search: Search, settings: _Play, dice: Records, out: Records) -> None:
    done, search.thread.rules[2] = 0, 0  # no limit on quiet plies, which the evaluator cannot see
    while done < len(out):
        done += _play_game(search, settings, dice[0], out[done:])
    for index in range(len(out) - 2, -1, -1):
        ply = out[index]
        ply.value += ply.lean * (-settings.gamma * out[index + 1].value - ply.value)
