"""Distillation: the policy plays itself, and learns what the engine thinks of every move it had.

So it is taught in the positions that its own mistakes and repetitions lead to. The evaluator is
not touched.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.endgames.lookup import write_positions
from agents.endgames.tablebase import DEFAULT_PIECES, Tablebase
from agents.networks import ExpertNet
from agents.search.engine import search as selective
from agents.search.engine.evaluator import MAX_SCORE, SCALE, integer_weights
from agents.search.engine.search import Search
from agents.search.engine.table import WIN
from agents.search.engine.teacher import Values
from agents.search.exact.search import NO_DRAWS
from agents.training.algorithms import Distillation, EngineSelfPlay
from agents.training.engine import Searches, teaching_evaluator
from agents.training.expert import LOSS_NAMES, policy_loss, varied_starts
from agents.training.learner import Context, Learner, decay
from agents.training.parts.soap import Soap
from checkers_env.lowlevel import (
    ACTIONS,
    GAME,
    MAX_MOVES,
    Record,
    Records,
    Words,
    count_bits,
    first_action,
    games_in,
    inline,
    kernel,
    pack_rules,
    position_key,
    rulebook,
    stack_words,
)
from checkers_env.variants import AMERICAN, Variant

_GAMMA = EngineSelfPlay.gamma  # proven results must be on the evaluator's scale
_MARGIN = SCALE // 2  # a move this far behind the best gets only a bound
_PLY_COST = 0.01  # in a proven position, for each ply that a win is slower or a loss quicker
_STARTS = 20_000
_SHUFFLE, _PATIENCE = 12, 10  # after so many quiet plies, a game is left one step in so many
_SPARRING_PATIENCE, _PARTNER_NOISE = 30, 0.06
_DECAY_SHARE = 0.7  # the last part of the run, in which the learning rate falls
_MOST_ACTIONS = 16  # that are kept of a position, the best first
SAMPLE = np.dtype(
    [("game", GAME), ("actions", "u1", _MOST_ACTIONS), ("values", "f4", _MOST_ACTIONS)]
)


class DistillationLearner(Learner):
    def __init__(self, settings: Distillation, network: nn.Module, context: Context) -> None:
        weights = integer_weights(teaching_evaluator(network, context))
        if type(network) is ExpertNet:
            blocks = max(settings.blocks, network.sizes["blocks"])
            network = network.grown(blocks=blocks, draw_planes=True)
        super().__init__(network, context)
        self.settings, self.searches = settings, Searches(weights, Tablebase(settings.pieces))
        policy = [w for name, w in network.named_parameters() if not name.startswith("evaluator.")]
        self.optimizer = Soap(policy, lr=0, weight_decay=0.01, bfloat16=settings.bfloat16)
        rng = np.random.default_rng(context.seed)
        count = min(_STARTS, 10 * settings.boards)
        starts = varied_starts(context.config.opening, settings.endgame_share, rng, count)
        self.envs = context.make_envs(
            settings.boards, opening=starts, autoreset_mode="disabled", on_illegal="raise"
        )
        small = Tablebase(min(settings.pieces, DEFAULT_PIECES))
        self.endgames = small.critical_positions(10**9, rng).numbers
        self.samples = np.zeros(0, SAMPLE)
        self._loss(self._from_tables(2, rng))  # compile before the clock starts

    @staticmethod
    def default_network(settings: Distillation, variant: Variant) -> nn.Module:
        raise ValueError("distillation needs a trained evaluator: give init, such as 'pretrained'")

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings, steps = self.settings, self.settings.boards * self.settings.rollout
        self.network.eval()
        played = [self._step(rng) for _ in range(settings.rollout)]
        self.samples = np.concatenate([self.samples, *played])[-settings.memory * steps :]

        self.network.train()
        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)
        drills, losses = round(settings.table_share * settings.batch_size), []
        for _ in range(math.ceil(settings.reuse * steps / settings.batch_size)):
            rows = rng.integers(len(self.samples), size=settings.batch_size - drills)
            batch = np.concatenate([self.samples.take(rows), self._from_tables(drills, rng)])
            loss, parts = self._loss(batch)
            self.descend(loss, learning_rate)
            losses.append(parts)
        return {"steps": steps, **dict(zip(LOSS_NAMES, np.mean(losses, 0).tolist(), strict=True))}

    def state_dict(self) -> dict[str, Any]:
        fields = {name: self.samples["game"][name] for name in GAME.names or ()}
        fields |= {name: self.samples[name] for name in ("actions", "values")}
        return {**super().state_dict(), "samples": fields}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.samples = np.zeros(len(state["samples"]["values"]), SAMPLE)
        for name, column in state["samples"].items():
            (self.samples["game"] if name in (GAME.names or ()) else self.samples)[name] = column

    def label(self, games: Records, history: Words) -> Records:
        """`SAMPLE[N]`: the engine's value of each game's actions."""
        samples = np.zeros(len(games), SAMPLE)
        samples["game"] = games
        self.searches.share(_write_values, self.settings.depth, history, samples)
        return samples

    def _step(self, rng: np.random.Generator) -> Records:
        """One hop on every board. Forced hops teach only the value, so few of them are kept."""
        games, history = games_in(self.envs.get_state())
        legal = self.envs.action_masks().astype(bool)
        actions, free = legal.argmax(1), legal.sum(1) > 1
        kept = free | (rng.random(len(games)) < 1 / 8)
        samples, rows = self.label(games[kept], history[kept]), np.arange(len(games))
        sparring = rows < self.settings.sparring_share * len(games)
        partner = free & sparring & (games["turn"] == rows % 2)
        actions[partner] = _partner_actions(samples[partner[kept]], rng)
        own = free & ~partner
        actions[own] = self._policy_actions(games[own], legal[own], rng)
        over = self.envs.step(actions)[2]
        patience = np.where(sparring, _SPARRING_PATIENCE, _PATIENCE)
        bored = (games["quiet"] >= _SHUFFLE) & (rng.integers(patience) == 0)
        if (restart := over | bored).any():
            self.envs.reset(options={"reset_mask": restart})
        return samples

    def _policy_actions(self, games: Records, legal: Any, rng: np.random.Generator) -> Any:
        with torch.no_grad():
            logits = self._outputs(games)[0].cpu().numpy()
        choices, noisy = np.flatnonzero(legal), np.full(logits.shape, -np.inf)
        noise = rng.gumbel(0, self.settings.exploration, len(choices))
        noisy.ravel()[choices] = logits.ravel()[choices] + noise
        return noisy.argmax(1)

    def _from_tables(self, count: int, rng: np.random.Generator) -> Records:
        games = np.zeros(count, GAME)
        write_positions(rng.choice(self.endgames, count), games)
        return self.label(games, np.zeros((count, 0), np.int64))

    def _outputs(self, games: Records) -> tuple[Tensor, Tensor]:
        obs = np.empty((len(games), *AMERICAN.observation_shape), np.float32)
        rulebook.write_observations(np.ascontiguousarray(games), obs, pack_rules(AMERICAN.rules))
        with torch.autocast(self.context.device.type, torch.bfloat16, self.settings.bfloat16):
            logits, value = self.network(self.tensor(obs))
        return logits.float(), value.float()

    def _loss(self, samples: Records) -> tuple[Tensor, list[float]]:
        values: Values = np.full((len(samples), ACTIONS), -np.inf, np.float32)
        rows, places = np.nonzero(samples["values"] > -np.inf)
        values[rows, samples["actions"][rows, places]] = samples["values"][rows, places]
        best = samples["values"][:, 0].copy()
        return policy_loss(*self._outputs(samples["game"]), values, best, self.settings.temperature)


def _partner_actions(samples: Records, rng: np.random.Generator) -> Any:
    """Noise well below a man's worth gives a partner who has no plan, but drops no piece."""
    values = samples["values"]
    noisy = np.arctanh(0.95 * values.clip(-1)) + rng.gumbel(0, _PARTNER_NOISE, values.shape)
    places = np.where(values > -np.inf, noisy, -np.inf).argmax(1)
    return samples["actions"][np.arange(len(samples)), places]


@inline
def _value(score: int, best: int) -> float:
    """The discount alone would hardly tell a quick win from a slow one."""
    if abs(score) <= MAX_SCORE:
        return math.tanh(score / SCALE)
    if abs(best) <= MAX_SCORE or (score > 0) != (best > 0):
        return math.copysign(_GAMMA ** (WIN - abs(score)), score)
    value = math.copysign(_GAMMA ** (WIN - abs(best)), best)
    return max(value - _PLY_COST * (best - score), 0.6 * value if best > 0 else -1.0)


@inline
def _score_moves(search: Search, game: Record, depth: int, ranks: Any) -> int:
    """Fill `ranks` with each move's score above its first action. Returns how many."""
    thread, position = search.thread, (game.own, game.enemy, game.kings)
    count = rulebook.moves_of(game, thread.moves, NO_DRAWS)
    if count_bits(game.own | game.enemy) <= thread.pieces:
        depth = 1
    selective.score_moves(search, position, game.quiet, depth, _MARGIN, count)
    for index in range(count):
        ranks[index] = thread.scores[index] << 8 | first_action(thread.moves[index])
    return int(count)


@kernel
def _write_values(search: Search, depth: int, history: Words, samples: Records) -> None:
    thread, ranks = search.thread, stack_words(MAX_MOVES)
    for row in range(len(samples)):
        sample, game = samples[row], samples[row].game
        selective.forget(search)
        thread.stamp += 1
        # The policy sees that a position has come back, but not the way to it. So only then does
        # the past count, and going round once more is a draw.
        thread.root, thread.rules[1] = game.quiet * (game.repeats > 0), 2
        for index in range(thread.root):
            thread.path[index] = history[row, index]
        thread.path[thread.root] = position_key(game.own, game.enemy)
        count, kept, best = _score_moves(search, game, depth, ranks), 0, 0
        sample.values[:] = -np.inf
        for index in range(count):
            action = selective.take_best(ranks, index, count)
            score, is_new = ranks[index] >> 8, kept < _MOST_ACTIONS
            best = best if index else score
            for earlier in range(kept):  # captures may share their first hop
                is_new &= sample.actions[earlier] != action
            if is_new:
                sample.actions[kept], sample.values[kept] = action, _value(score, best)
                kept += 1
