"""SOAP: Adam, run in the eigenbasis of each weight matrix's gradients (Vyas and others, 2024).

For these small dense networks it learns more from each position than Adam, for little more time.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY, _REFRESH_EVERY = 0.9, 0.99, 20


class Soap(torch.optim.Optimizer):
    """Parameters that are not matrices get plain Adam. Weight decay applies to matrices only."""

    def __init__(self, parameters: Iterable[Tensor], *, lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), mean=0 * weight, square=0 * weight)
                state["step"] += 1
                if weight.ndim == 2:
                    _track_axes(state, weight.grad)
                    left, right = state["left_axes"], state["right_axes"]
                    update = left @ _adam(state, left.T @ weight.grad @ right) @ right.T
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                else:
                    update = _adam(state, weight.grad)
                weight.sub_(update, alpha=group["lr"])


def _adam(state: dict[str, Any], gradient: Tensor) -> Tensor:
    step = int(state["step"])
    mean: Tensor = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    square: Tensor = state["square"].lerp_(gradient.square(), 1 - _MEMORY)
    spread = (square / (1 - _MEMORY**step)).sqrt_().add_(1e-8)
    return (mean / spread).div_(1 - _MOMENTUM**step)


def _track_axes(state: dict[str, Any], gradient: Tensor) -> None:
    """Follow the gradient's covariance on both sides, and now and then turn the axes after it."""
    step = int(state["step"])
    for dimension, (side, rows) in enumerate([("left", gradient), ("right", gradient.T)]):
        if step == 1:
            state[side] = rows.new_zeros(len(rows), len(rows))
            state[f"{side}_axes"] = torch.eye(len(rows), device=rows.device)
        if step % 2:
            state[side].addmm_(rows, rows.T, beta=_MEMORY**2)
        if step % _REFRESH_EVERY == 1:
            old = state[f"{side}_axes"]
            # The ridge keeps axes that no gradient has touched from vanishing.
            pulled = state[side] @ old + old * (1e-6 * state[side].diagonal().mean() + 1e-20)
            order = (old * pulled).sum(0).argsort(descending=True, stable=True)
            new = state[f"{side}_axes"] = torch.linalg.qr(pulled[:, order]).Q.contiguous()
            turn = old.T @ new
            state["mean"] = state["mean"] @ turn if dimension else turn.T @ state["mean"]
            turn = turn.square()
            state["square"] = state["square"] @ turn if dimension else turn.T @ state["square"]
