"""Distillation: the policy plays itself, and learns what the engine thinks of every move it had.

So it is taught in the positions that its own mistakes and repetitions lead to. The evaluator is
not touched.
"""

import math

import numpy as np
import torch
from torch import nn

from agents.evaluator import required_evaluator
from agents.networks import ExpertNet, HopNet, policy_of
from agents.search.engine.evaluator import MAX_SCORE, WIN
from agents.search.engine.teacher import Floats, Scores, Teacher, teaching_tables
from agents.training.algorithms import Distillation, EngineSelfPlay
from agents.training.learner import Context
from agents.training.parts import losses, targets
from agents.training.parts.optimizers import new_optimizer, scheduled_rate
from agents.training.parts.samples import (
    FORCED_SHARE,
    ReplayBuffer,
    Rows,
    Samples,
    joined,
    observations,
)
from agents.training.parts.selfplay import (
    ReplayLearner,
    SelfPlay,
    noisy_best,
    repeating_draws,
    visible_past,
)
from agents.training.parts.starts import varied_starts
from checkers_env.lowlevel import Records, Words
from checkers_env.variants import Variant

_GAMMA = EngineSelfPlay.gamma  # proven results must be on the evaluator's scale
_MARGIN = 0.5  # a move this far behind the best gets only a bound
_PLY_COST = 0.01  # in a proven position, for each ply that a win is slower or a loss quicker
_MOST_STARTS = 20_000
_SHUFFLE, _PATIENCE = 12, 10  # after so many quiet plies, a game is left one step in so many
_SPARRING_PATIENCE, _PARTNER_NOISE = 30, 0.06


class DistillationLearner(ReplayLearner):
    def __init__(self, settings: Distillation, network: nn.Module, context: Context) -> None:
        evaluator = required_evaluator(network, "start from such an agent with init")
        if type(network) is ExpertNet:
            blocks = max(settings.blocks, network.sizes["blocks"])
            network = network.grown(blocks=blocks, draw_planes=True)
        elif type(hops := policy_of(network)) is HopNet and settings.blocks > hops.sizes["blocks"]:
            network.policy = hops.grown(blocks=settings.blocks)
        super().__init__(network, context)
        self.settings = settings
        policy = [w for name, w in network.named_parameters() if not name.startswith("evaluator.")]
        self.optimizer = new_optimizer(settings, policy, bfloat16=settings.bfloat16)
        starts = varied_starts(
            context, settings.endgame_share, min(_MOST_STARTS, 10 * settings.boards)
        )
        self._sparring = np.arange(settings.boards) < settings.sparring_share * settings.boards
        patience = np.where(self._sparring, _SPARRING_PATIENCE, _PATIENCE)
        self.boards = SelfPlay(
            context, settings.boards, starts, shuffle=_SHUFFLE, patience=patience
        )
        self.envs = self.boards.envs
        self.replay = ReplayBuffer(settings.memory * settings.boards * settings.rollout)
        self._nodes = 0

        tablebase = teaching_tables(context.variant, context.rules, settings.pieces)
        rules = repeating_draws(context.rules)
        self.teacher = Teacher(
            evaluator, context.variant, rules, margin=_MARGIN, selective=True, tablebase=tablebase
        )
        self.drills = teaching_tables(context.variant, context.rules, min(settings.pieces, 4))
        if self.drills:
            rng = np.random.default_rng(context.seed)
            self.endgames = self.drills.critical_positions(10**9, rng).numbers
        self.label(*self.boards.games())  # compile before the clock starts

    @staticmethod
    def default_network(settings: Distillation, variant: Variant) -> nn.Module:
        raise ValueError("distillation needs a trained evaluator: give init, such as 'pretrained'")

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        self._nodes = 0

        # Self-play.
        self.network.eval()
        steps = joined([self._step(rng) for _ in range(settings.rollout)])
        steps = targets.with_outcomes(steps, settings.boards)
        kept = np.flatnonzero(~steps.is_forced() | (rng.random(steps.size) < FORCED_SHARE))
        fresh = Samples(
            games=steps.games,
            actions=steps.actions,
            values=steps.values,
            result=steps.result,
            plies_left=steps.plies_left,
        )
        self.replay.add(fresh.take(kept))

        # Targets, and the loss.
        self.network.train()
        learning_rate = scheduled_rate(settings, progress)
        drills = round(settings.table_share * settings.batch_size) if self.drills else 0
        terms = []
        for _ in range(math.ceil(settings.reuse * steps.size / settings.batch_size)):
            drawn = self.replay.draw(settings.batch_size - drills, rng)
            batch = joined([drawn, self._from_tables(drills, rng)])
            policy = targets.softened(targets.stretched(batch.values), settings.temperature)
            batch = batch._replace(policy=policy, value=batch.values.max(1))
            terms.append(losses.teach_policy(self, batch, losses.ENGINE_WEIGHTS, learning_rate))
        return {"steps": steps.size, "evaluations": self._nodes} | losses.means(terms)

    def label(self, games: Records, history: Words | None = None) -> Samples:
        """The engine's value of each game's actions."""
        past = visible_past(games)
        found = self.teacher.score(games, depth=self.settings.depth, history=history, past=past)
        self._nodes += found.nodes
        unknown = np.full(len(games), np.nan, np.float32)
        return Samples(
            games=games,
            actions=found.actions,
            values=_values(found),
            result=unknown,
            plies_left=unknown,
        )

    def _step(self, rng: np.random.Generator) -> Samples:
        """One hop on every board."""
        games, history = self.boards.games()
        samples = self.label(games, history)
        places = self._policy_choices(samples, rng)

        # Noise well below a man's worth gives a partner who has no plan, but drops no piece.
        partner = self._sparring & (games["turn"] == np.arange(len(games)) % 2)
        worth = targets.stretched(samples.values[partner])
        places[partner] = noisy_best(worth, _PARTNER_NOISE, rng)
        return self.boards.step(samples, places, rng)

    def _policy_choices(self, samples: Samples, rng: np.random.Generator) -> Rows:
        obs = observations(samples.games, self.context.variant, self.boards.rules)
        with torch.no_grad():
            actions = self.tensor(samples.actions).long()
            log_policy, *_ = losses.forward(self, self.tensor(obs), actions)
        legal = np.where(samples.actions >= 0, log_policy.cpu().numpy(), -np.inf)
        return noisy_best(legal, self.settings.exploration, rng)

    def _from_tables(self, count: int, rng: np.random.Generator) -> Samples:
        if not (self.drills and count):
            return Samples()
        return self.label(self.drills.games(rng.choice(self.endgames, count)))


def _values(found: Scores) -> Floats:
    """As the discount alone would hardly tell a quick win from a slow one, each ply costs more."""
    values = found._replace(plies=0 * found.plies).values(_GAMMA)
    scores = np.where(found.actions >= 0, found.scores, -WIN)
    best = scores.max(1, keepdims=True)
    top = values.max(1, keepdims=True)
    same_result = (abs(best) > MAX_SCORE) & (np.sign(best) * scores > MAX_SCORE)
    slower = np.maximum(top - _PLY_COST * (best - scores), np.where(best > 0, 0.6 * top, -1))
    return np.where(same_result & (found.actions >= 0), slower, values).astype(np.float32)
