"""What a learner gets from the trainer."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import torch

from agents.training.run.config import TrainConfig
from agents.training.run.ranks import Ranks
from checkers_env.terms import Rules
from checkers_env.variants import Variant, variant_of


@dataclass(frozen=True)
class Context:
    """The run, as one rank's learner sees it. `seed` differs from rank to rank."""

    config: TrainConfig
    ranks: Ranks
    seed: int

    @property
    def variant(self) -> Variant:
        return variant_of(self.config.variant)

    @property
    def rules(self) -> Rules:
        return self.variant.rules_from(self.config.rules)

    @property
    def device(self) -> torch.device:
        return self.ranks.device

    def make_envs(self, boards: int, **options: Any) -> Any:
        """Self-play by the run's variant, rules and opening, reset. `options` go to Gymnasium."""
        own = {"variant": self.variant.name, "rules": self.rules, "opening": self.config.opening}
        options = {**own, "opponent": None, **options}
        envs = gymnasium.make_vec("checkers_env:Checkers-v0", boards, **options)
        envs.reset(seed=self.seed)
        return envs
