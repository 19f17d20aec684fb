"""What a learner gets from the trainer."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import torch

from agents.training.run.config import TrainConfig
from agents.training.run.opponents import Opponents
from agents.training.run.ranks import Ranks
from checkers_env.terms import Rules
from checkers_env.variants import Variant, variant_of


@dataclass(frozen=True)
class Context:
    """The run, as one rank's learner sees it. `seed` differs from rank to rank."""

    config: TrainConfig
    ranks: Ranks
    seed: int
    opponents: Opponents | None = None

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
        """A vector environment by the run's variant, rules and opening, seeded and reset.

        It plays the run's `against`, or else itself. `options` go to Gymnasium, and an `opponent`
        among them takes the place of either.
        """
        opponents = None if "opponent" in options else self.opponents
        own: dict[str, Any] = {
            "variant": self.variant.name,
            "rules": self.rules,
            "opening": self.config.opening,
            "opponent": None,
        }
        if opponents:
            own |= {"opponent": opponents.listed, "opponent_weights": opponents.weights.tolist()}
        envs = gymnasium.make_vec("checkers_env:Checkers-v0", boards, **own | options)
        envs.reset(seed=self.seed)
        return opponents.watch(envs) if opponents else envs
