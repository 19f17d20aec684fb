"""Gumbel AlphaZero: a tree search plays both sides, and one network learns from what it finds.

The policy learns the search's improved policy. The value learns the search's values, corrected by
what later searches of the same game found.
"""

from typing import Any

import numpy as np
from torch import nn

from agents.networks import MLP
from agents.search.mcts import tree
from agents.training.algorithms import AlphaZero
from agents.training.learner import Context, Learner
from agents.training.parts import losses, targets
from agents.training.parts.optimizers import SCHEDULES, new_optimizer
from agents.training.parts.samples import Samples, joined, mostly_choices, newest
from agents.training.parts.selfplay import SelfPlay, any_legal, at
from checkers_env.variants import Variant

_FORCED_SHARE = 0.125  # forced hops teach only the value, so few of them are learned from


class AlphaZeroLearner(Learner):
    def __init__(self, settings: AlphaZero, network: nn.Module, context: Context) -> None:
        super().__init__(network, context)
        self.settings = settings
        weights = network.parameters()
        self.optimizer = new_optimizer(settings.optimizer, weights, settings.weight_decay)
        self.boards = SelfPlay(context, settings.boards)
        self.envs = self.boards.envs
        self.window = Samples()
        self._gumbel = tree.Gumbel(*(getattr(settings, name) for name in tree.Gumbel._fields))
        # Compile before the clock starts.
        start = self.envs.get_state()
        self._step(self._gumbel._replace(simulations=1), np.random.default_rng(0))
        self.envs.set_state(start)

    @staticmethod
    def default_network(settings: AlphaZero, variant: Variant) -> nn.Module:
        return MLP(width=settings.width, blocks=settings.blocks, variant=variant)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings

        # Self-play.
        self.network.eval()
        steps = joined([self._step(self._gumbel, rng) for _ in range(settings.rollout)])

        # Targets. Older steps of the window gain from the searches and the results that came since.
        window = self.window = newest(self.window, steps, settings.replay * steps.size)
        discount = settings.gamma * window["sign"]
        window["value"] = targets.td_targets(window, settings.boards, discount, window["trace"])
        targets.add_outcomes(window, settings.boards)

        # The loss, on as many positions as a rollout has.
        self.network.train()
        schedule = settings.schedule
        factor = SCHEDULES[schedule] if isinstance(schedule, str) else schedule
        learning_rate = settings.learning_rate * factor(progress)
        weights = {"value_loss": settings.value_weight}
        batches = max(1, steps.size // settings.batch_size)
        count = steps.size - int(steps.is_forced().sum() * (1 - _FORCED_SHARE))
        terms = []
        for _ in range(settings.epochs):
            rows = mostly_choices(window, max(count, min(2 * batches, steps.size)), rng)
            for batch in window.split(rows, batches):
                terms.append(losses.teach_policy(self, batch, weights, learning_rate))

        # The oldest rollout will not be needed again.
        spent = max(window.size - (settings.replay - 1) * steps.size, 0)
        self.window = Samples({name: window[name][spent:] for name in steps})
        return {"steps": steps.size} | losses.means(terms)

    def _step(self, gumbel: tree.Gumbel, rng: np.random.Generator) -> Samples:
        """Search every board, and play a hop."""
        settings = self.settings
        games, history = self.boards.games()
        game: dict[str, Any] = {"variant": self.context.variant, "rules": self.boards.rules}
        found = tree.search(self.network, games, history, **game, settings=gumbel, rng=rng)

        chosen = (found.actions == found.action[:, None]).argmax(1)
        explores = rng.random(len(games)) < settings.exploration
        places = np.where(explores, any_legal(found.actions, rng), chosen)
        # Kings that shuffle would fill the batch and teach little. Such a game is no draw.
        abandon = (games["quiet"] > 0) & (rng.random(len(games)) < 1 / settings.patience)
        step = self.boards.step(at(found.actions, places), abandon)

        values = np.where(found.actions >= 0, found.q, -np.inf)
        step.update(games=games, actions=found.actions.astype(np.int16), values=values)
        step.update(policy=found.policy, best=found.value, played=at(values, places))
        step["trace"] = np.where(step.is_forced(), 1, settings.td_lambda) * (places == chosen)
        return step

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"window": self.window.stored()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.window = Samples.restored(state.get("window", {}), self.boards.rules)
