"""Gumbel AlphaZero: a tree search plays both sides, and one network learns from what it finds.

The policy learns the search's improved policy. The value learns the search's values, corrected by
what later searches of the same game found.
"""

import numpy as np
from torch import nn

from agents.search.mcts import tree
from agents.training.algorithms import AlphaZero
from agents.training.learner import Context, default_policy
from agents.training.parts import losses, targets
from agents.training.parts.optimizers import new_optimizer, scheduled_rate
from agents.training.parts.samples import (
    FORCED_SHARE,
    ReplayBuffer,
    Samples,
    joined,
    mostly_choices,
)
from agents.training.parts.selfplay import ReplayLearner, SelfPlay, any_legal, at
from agents.training.parts.starts import given_or_varied_starts
from checkers_env.variants import Variant


class AlphaZeroLearner(ReplayLearner):
    def __init__(self, settings: AlphaZero, network: nn.Module, context: Context) -> None:
        super().__init__(network, context)
        self.settings = settings
        self.optimizer = new_optimizer(settings, network.parameters())
        starts = given_or_varied_starts(context, settings.endgame_share)
        self.boards = SelfPlay(
            context, settings.boards, starts, shuffle=1, patience=settings.patience
        )
        self.envs = self.boards.envs
        self.replay = ReplayBuffer((settings.replay - 1) * settings.boards * settings.rollout)
        self._gumbel = tree.Gumbel(*(getattr(settings, name) for name in tree.Gumbel._fields))
        # Compile before the clock starts.
        start = self.envs.get_state()
        self._step(self._gumbel._replace(simulations=1), np.random.default_rng(0))
        self.envs.set_state(start)

    @staticmethod
    def default_network(settings: AlphaZero, variant: Variant) -> nn.Module:
        return default_policy(settings, variant)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings

        # Self-play.
        self.network.eval()
        steps = joined([self._step(self._gumbel, rng) for _ in range(settings.rollout)])

        # Targets. Older steps of the window gain from the searches and the results that came since.
        window = joined([self.replay.samples, steps])
        self.replay.add(steps)
        value = targets.td_targets(window, settings.boards, settings.gamma * window.sign)
        window = targets.with_outcomes(window._replace(value=value), settings.boards)

        # The loss, on as many positions as a rollout has.
        self.network.train()
        learning_rate = scheduled_rate(settings, progress)
        weights = {"value_loss": settings.value_weight}
        batches = max(1, steps.size // settings.batch_size)
        count = steps.size - int(steps.is_forced().sum() * (1 - FORCED_SHARE))
        terms = []
        for _ in range(settings.epochs):
            rows = mostly_choices(window, max(count, min(2 * batches, steps.size)), rng)
            for batch in window.split(rows, batches):
                terms.append(losses.teach_policy(self, batch, weights, learning_rate))
        return {"steps": steps.size} | losses.means(terms)

    def _step(self, gumbel: tree.Gumbel, rng: np.random.Generator) -> Samples:
        """Search every board, and play a hop."""
        settings = self.settings
        games, history = self.boards.games()
        variant, rules = self.context.variant, self.boards.rules
        with losses.precision(self):
            found = tree.search(
                self.network, games, history, variant=variant, rules=rules, settings=gumbel, rng=rng
            )

        chosen = (found.actions == found.action[:, None]).argmax(1)
        explores = rng.random(len(games)) < settings.exploration
        places = np.where(explores, any_legal(found.actions, rng), chosen)
        values = np.where(found.actions >= 0, found.q, -np.inf)
        searched = Samples(
            games=games,
            actions=found.actions.astype(np.int16),
            values=values,
            best=found.value,
            played=at(values, places),
            policy=found.policy,
        )
        trace = np.where(searched.is_forced(), 1, settings.td_lambda) * (places == chosen)
        return self.boards.step(searched._replace(trace=trace), places, rng)
