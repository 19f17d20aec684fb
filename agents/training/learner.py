"""What an algorithm must provide, and what it gets from the trainer."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.training.team import Team


class Learner(ABC):
    """One algorithm's self-play and learning.

    All that lasts from one iteration to the next must live in `network`, `optimizer` and `envs`,
    since those are what a checkpoint holds. Random numbers come from `iterate`'s `rng` or from
    PyTorch's global generator, and both are seeded afresh for each iteration.
    """

    optimizer: torch.optim.Optimizer
    envs: Any  # from `gymnasium.make_vec`, already reset

    def __init__(self, network: nn.Module, team: Team) -> None:
        self.network, self.team = network, team

    @abstractmethod
    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Play one rollout and learn from it. `progress` runs from 0 to 1. Returns metrics.

        Every rank must call `descend` equally often.
        """

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        """One gradient step, shared among the ranks."""
        self.optimizer.zero_grad()
        loss.backward()
        weights = [weight for weight in self.network.parameters() if weight.grad is not None]
        shared_loss = loss.detach().clone()
        self.team.average([shared_loss, *(w.grad for w in weights if w.grad is not None)])
        if not (shared_loss + nn.utils.clip_grad_norm_(weights, 1.0)).isfinite():
            raise FloatingPointError("the loss or its gradient is not finite")
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.step()

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.team.device)
