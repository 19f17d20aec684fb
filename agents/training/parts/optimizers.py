"""Optimisers and schedules of the learning rate, by name."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from agents.training.learner import decay
from agents.training.parts.soap import Soap
from checkers_env.support.checks import brief

SCHEDULES: dict[str, Callable[[float], float]] = {
    "plateau": lambda progress: decay(progress, 0.6),
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "constant": lambda progress: 1,
}


def new_optimizer(
    kind: str | Callable[..., Any], weights: Iterable[Tensor], weight_decay: float
) -> torch.optim.Optimizer:
    """`Learner.descend` sets its learning rate."""
    if isinstance(kind, str):
        named: Any = {"soap": Soap, "adamw": torch.optim.AdamW}[kind]
        optimizer = named(weights, lr=0, weight_decay=weight_decay)
    else:
        optimizer = kind(list(weights))
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise ValueError(f"optimizer must make a torch.optim.Optimizer, not {brief(optimizer)}")
    return optimizer
