"""Distillation: the policy plays itself, and learns what the engine thinks of every move it had.

So it is taught in the positions that its own mistakes and repetitions lead to. The evaluator is
not touched.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.evaluator import required_evaluator
from agents.networks import ExpertNet
from agents.search.engine.evaluator import MAX_SCORE, WIN
from agents.search.engine.teacher import Floats, Scores, Teacher, teaching_tables
from agents.training.algorithms import Distillation, EngineSelfPlay
from agents.training.learner import Context, Learner, decay
from agents.training.parts import losses, targets
from agents.training.parts.samples import Samples, joined, newest, observations
from agents.training.parts.selfplay import SelfPlay, at, noisy_best, repeating_draws, visible_past
from agents.training.parts.soap import Soap, precision
from agents.training.parts.starts import varied_starts
from checkers_env.lowlevel import Records, Words
from checkers_env.variants import Variant

_GAMMA = EngineSelfPlay.gamma  # proven results must be on the evaluator's scale
_MARGIN = 0.5  # a move this far behind the best gets only a bound
_PLY_COST = 0.01  # in a proven position, for each ply that a win is slower or a loss quicker
_MOST_STARTS = 20_000
_SHUFFLE, _PATIENCE = 12, 10  # after so many quiet plies, a game is left one step in so many
_SPARRING_PATIENCE, _PARTNER_NOISE = 30, 0.06
_FORCED_SHARE = 0.125  # forced hops teach only the value, so few of them are kept
_DECAY_SHARE = 0.7  # the last part of the run, in which the learning rate falls
_KEPT = ("games", "actions", "values", "result", "plies_left")


class DistillationLearner(Learner):
    def __init__(self, settings: Distillation, network: nn.Module, context: Context) -> None:
        evaluator = required_evaluator(network, "start from such an agent with init")
        if type(network) is ExpertNet:
            blocks = max(settings.blocks, network.sizes["blocks"])
            network = network.grown(blocks=blocks, draw_planes=True)
        super().__init__(network, context)
        self.settings = settings
        policy = [w for name, w in network.named_parameters() if not name.startswith("evaluator.")]
        self.optimizer = Soap(policy, lr=0, weight_decay=0.01, bfloat16=settings.bfloat16)
        starts = varied_starts(
            context, settings.endgame_share, min(_MOST_STARTS, 10 * settings.boards)
        )
        self.boards = SelfPlay(context, settings.boards, starts)
        self.envs = self.boards.envs
        self.samples = Samples()
        self._nodes = 0

        tablebase = teaching_tables(context.variant, context.rules, settings.pieces)
        rules = repeating_draws(context.rules)
        options: dict[str, Any] = {"margin": _MARGIN, "selective": True, "tablebase": tablebase}
        self.teacher = Teacher(evaluator, context.variant, rules, **options)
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
        targets.add_outcomes(steps, settings.boards)
        kept = np.flatnonzero(~steps.is_forced() | (rng.random(steps.size) < _FORCED_SHARE))
        fresh = Samples({name: steps[name] for name in _KEPT}).take(kept)
        self.samples = newest(self.samples, fresh, settings.memory * steps.size)

        # Targets, and the loss.
        self.network.train()
        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)
        drills = round(settings.table_share * settings.batch_size) if self.drills else 0
        terms = []
        for _ in range(math.ceil(settings.reuse * steps.size / settings.batch_size)):
            rows = rng.integers(self.samples.size, size=settings.batch_size - drills)
            batch = joined([self.samples.take(rows), self._from_tables(drills, rng)])
            batch["value"] = batch["values"].max(1)
            batch["policy"] = targets.softened(
                targets.stretched(batch["values"]), settings.temperature
            )
            lesson = batch, losses.ENGINE_WEIGHTS, learning_rate
            terms.append(losses.teach_policy(self, *lesson, bfloat16=settings.bfloat16))
        return {"steps": steps.size, "evaluations": self._nodes} | losses.means(terms)

    def label(self, games: Records, history: Words | None = None) -> Samples:
        """The engine's value of each game's actions."""
        past = visible_past(games)
        found = self.teacher.score(games, depth=self.settings.depth, history=history, past=past)
        self._nodes += found.nodes
        unknown = np.full(len(games), np.nan, np.float32)
        columns = games, found.actions, _values(found), unknown, unknown
        return Samples(zip(_KEPT, columns, strict=True))

    def _step(self, rng: np.random.Generator) -> Samples:
        """One hop on every board."""
        games, history = self.boards.games()
        samples = self.label(games, history)
        places = self._policy_choices(samples, rng)

        # Noise well below a man's worth gives a partner who has no plan, but drops no piece.
        rows = np.arange(len(games))
        sparring = rows < self.settings.sparring_share * len(games)
        partner = sparring & (games["turn"] == rows % 2)
        worth = targets.stretched(samples["values"][partner])
        places[partner] = noisy_best(worth, _PARTNER_NOISE, rng)

        patience = np.where(sparring, _SPARRING_PATIENCE, _PATIENCE)
        abandon = (games["quiet"] >= _SHUFFLE) & (rng.integers(patience) == 0)
        return Samples(samples | self.boards.step(at(samples["actions"], places), abandon))

    def _policy_choices(self, samples: Samples, rng: np.random.Generator) -> Any:
        obs = observations(samples["games"], self.context.variant, self.boards.rules)
        with torch.no_grad(), precision(self.context.device, self.settings.bfloat16):
            actions = self.tensor(samples["actions"]).long()
            logits, _ = losses.legal_logits(self.network, self.tensor(obs), actions)
        legal = np.where(samples["actions"] >= 0, logits.float().cpu().numpy(), -np.inf)
        return noisy_best(legal, self.settings.exploration, rng)

    def _from_tables(self, count: int, rng: np.random.Generator) -> Samples:
        if not (self.drills and count):
            return Samples()
        return self.label(self.drills.games(rng.choice(self.endgames, count)))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"samples": self.samples.stored()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        samples = self.samples = Samples.restored(state["samples"], self.boards.rules)
        if samples and "result" not in samples:  # as version 0.1 stored them
            legal = samples["values"] > -np.inf
            samples["actions"] = np.where(legal, samples["actions"].astype(np.int16), -1)
            samples["result"] = samples["plies_left"] = np.full(samples.size, np.nan, np.float32)


def _values(found: Scores) -> Floats:
    """As the discount alone would hardly tell a quick win from a slow one, each ply costs more."""
    values = found._replace(plies=0 * found.plies).values(_GAMMA)
    scores = np.where(found.actions >= 0, found.scores, -WIN)
    best = scores.max(1, keepdims=True)
    top = values.max(1, keepdims=True)
    same_result = (abs(best) > MAX_SCORE) & (np.sign(best) * scores > MAX_SCORE)
    slower = np.maximum(top - _PLY_COST * (best - scores), np.where(best > 0, 0.6 * top, -1))
    return np.where(same_result & (found.actions >= 0), slower, values).astype(np.float32)
