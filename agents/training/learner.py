"""What an algorithm must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from agents.networks import HopNet
from agents.training.algorithms import PPO, AlphaZero, ExpertIteration
from agents.training.run.context import Context as Context
from checkers_env.envs.vector import CheckersVectorEnv
from checkers_env.support.checks import brief
from checkers_env.variants import Variant


class Learner(ABC):
    """One algorithm at work, in one process. This base class is optional.

    A learner needs only `network`, `iterate`, `state_dict` and `load_state_dict`. Draw random
    numbers from `iterate`'s `rng` or from PyTorch's global generator alone. Both are seeded afresh
    for each iteration, so a resumed run then ends with the weights of an unbroken one.

    Attributes:
        network: What the curve scores and checkpoints store: usually the one that it was given.
        context: The run, and the way to its environments.
        optimizer: A subclass sets it.
        envs: A subclass that plays sets it, and its games are then stored.
    """

    optimizer: torch.optim.Optimizer
    envs: CheckersVectorEnv
    updates = 0  # gradient steps so far

    def __init__(self, network: nn.Module, context: Context) -> None:
        self.network, self.context = network, context

    @abstractmethod
    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Do a round of work, of a few seconds at most. `progress` runs from 0 to 1.

        Returns metrics as numbers, with the `"steps"` that this rank took, and perhaps
        `"evaluations"` that were not calls of `network`.
        """

    def state_dict(self) -> dict[str, Any]:
        """All but the network that lasts, such as a replay buffer or a target network.

        It may hold tensors, arrays, numbers and strings, in dicts and lists. Tuples come back as
        lists. Each rank's state is stored apart, except for the entry `"optimizer"`. A rank that is
        new on resuming gets rank 0's, without the entry `"games"`.
        """
        envs = getattr(self, "envs", None)
        games = {} if envs is None else {"games": envs.get_state()}
        return {"optimizer": self.optimizer.state_dict()["state"], "updates": self.updates, **games}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from what `state_dict` returned."""
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state["optimizer"]})
        self.updates = state["updates"]
        if "games" in state:
            self.envs.set_state(state["games"])

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        """One gradient step, averaged over the ranks and clipped to a norm of 1.

        Every rank must call it equally often. After `init` the rate is gentler.
        """
        self.optimizer.zero_grad()
        loss.backward()
        weights = [weight for weight in self.network.parameters() if weight.grad is not None]
        shared_loss = loss.detach().clone()
        self.context.ranks.average([shared_loss, *(w.grad for w in weights if w.grad is not None)])
        if not (shared_loss + nn.utils.clip_grad_norm_(weights, 1.0)).isfinite():
            raise FloatingPointError("the loss or its gradient is not finite")
        self.updates += 1
        if (config := self.context.config).init:
            learning_rate *= config.init_rate * min(1, self.updates / max(1, config.init_warmup))
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.step()

    def with_own_terms(
        self, terms: dict[str, Tensor], outputs: Sequence[Any], batch: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        # `terms`, and those of the algorithm's `loss(outputs, batch)` if it has that method.
        hook = getattr(self.context.config.algo, "loss", None)
        if hook is None:
            return terms
        logits, value, *further = outputs
        own = hook({"logits": logits, "value": value, **dict(*further)}, batch)
        are_numbers = isinstance(own, dict) and all(
            isinstance(term, Tensor) and not term.ndim for term in own.values()
        )
        if not are_numbers:
            raise ValueError(f"loss must return a dict of scalar tensors, not {brief(own)}")
        if taken := terms.keys() & own.keys():
            raise ValueError(f"the algorithm itself has the terms {sorted(taken)}: rename yours")
        return terms | dict(own)

    def tensor(self, array: ArrayLike | Tensor) -> Tensor:
        """`array` on the device. Doubles become floats, as networks and MPS want."""
        tensor = torch.as_tensor(array)
        return (tensor.float() if tensor.dtype == torch.float64 else tensor).to(self.context.device)


def default_policy(settings: ExpertIteration | PPO | AlphaZero, variant: Variant) -> HopNet:
    return HopNet(
        width=settings.width,
        blocks=settings.blocks,
        hop_width=settings.hop_width,
        squared=True,
        variant=variant,
    )
