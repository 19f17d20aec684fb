"""The networks. Each has `forward(obs[B, 7, 8, 8]) -> (logits[B, 128], value[B])`."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from agents.search.memory import FEATURES, FIRST_LAYER, SECOND_LAYER
from checkers_env.checks import whole_number
from checkers_env.kernels import ACTIONS, CELLS

__all__ = ["ConvNet", "ExpertNet"]


def dark_squares(planes: Tensor) -> Tensor:
    """`[B, P, 8, 8] -> [B, 32 * P]`: the squares 1 to 32 of each plane in turn."""
    return planes.flatten(2)[:, :, CELLS].flatten(1)


class Evaluator(nn.Module):
    """Scores a position with no capture pending. `search.evaluator` runs it in compiled code."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(FEATURES, FIRST_LAYER)
        self.second = nn.Linear(FIRST_LAYER, SECOND_LAYER)
        self.last = nn.Linear(SECOND_LAYER, 1)
        # What each kind of piece is worth. It starts at nothing, and is learned like the rest.
        self.material = nn.Parameter(torch.zeros(4))

    def forward(self, squares: Tensor) -> Tensor:
        """`[B, 128] -> [B]`, a score whose tanh is the value."""
        hidden = self.second(self.first(squares).relu_()).relu_()
        score: Tensor = self.last(hidden)[:, 0] + squares @ self.material.repeat_interleave(32)
        return score


class _DenseBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.down(self.up(self.norm(x)).relu_())
        return x + change


class ExpertNet(nn.Module):
    """Expert iteration's network: a residual MLP, and beside it a small evaluator for the search.

    It reads the five planes of pieces, and not the two of the draw rules.
    """

    kind: ClassVar = "expert"

    def __init__(self, *, width: int = 128, blocks: int = 3) -> None:
        super().__init__()
        self.sizes = _checked_sizes(width, blocks, widest=2048)
        self.evaluator = Evaluator()
        self.trunk = nn.Sequential(
            nn.Linear(5 * 32, width),
            *(_DenseBlock(width) for _ in range(blocks)),
            nn.LayerNorm(width),
            nn.Linear(width, ACTIONS + 1),
        )

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        return self.from_squares(dark_squares(obs[:, :5]))

    def from_squares(self, squares: Tensor) -> tuple[Tensor, Tensor]:
        out = self.trunk(squares)
        return out[:, :ACTIONS], out[:, ACTIONS].tanh()


class _ConvBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.second(self.first(x).relu_()))


class ConvNet(nn.Module):
    """PPO's default: a small residual convolutional network, `width` channels wide."""

    kind: ClassVar = "conv"

    def __init__(self, *, width: int = 16, blocks: int = 2) -> None:
        super().__init__()
        self.sizes = _checked_sizes(width, blocks, widest=512)
        self.trunk = nn.Sequential(
            nn.Conv2d(7, width, 3, padding=1),
            nn.ReLU(),
            *(_ConvBlock(width) for _ in range(blocks)),
        )
        self.policy = nn.Conv2d(width, 4, 1)  # a plane per direction, which is the actions' order
        self.value = nn.Sequential(
            nn.Linear(64 * width, 64), nn.ReLU(), nn.Linear(64, 1), nn.Tanh()
        )

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        x = self.trunk(obs.contiguous(memory_format=torch.channels_last))  # quicker on a CPU
        return dark_squares(self.policy(x)), self.value(x.permute(0, 2, 3, 1).flatten(1))[:, 0]


def _checked_sizes(width: int, blocks: int, widest: int) -> dict[str, int]:
    return {
        "width": whole_number("width", width, 1, widest),
        "blocks": whole_number("blocks", blocks, 0, 20),
    }


def describe(network: nn.Module) -> dict[str, Any]:
    """What a checkpoint says of its network: enough to build one of ours, or else a class name."""
    if isinstance(network, ExpertNet | ConvNet) and type(network) in (ExpertNet, ConvNet):
        return {"kind": network.kind, **network.sizes}
    return {"kind": "custom", "name": type(network).__qualname__}


def build(description: dict[str, Any]) -> nn.Module:
    """A network of ours from its description, with untrained weights."""
    sizes = dict(description)
    kind = sizes.pop("kind")
    if kind == "custom":
        raise ValueError(
            f"the weights belong to your own network, a {sizes['name']!r}: pass one from Python, "
            "as network=..."
        )
    with torch.random.fork_rng([]):  # loading must not move the caller's random numbers
        return {ExpertNet.kind: ExpertNet, ConvNet.kind: ConvNet}[kind](**sizes)


def infer(network: nn.Module, obs: Tensor) -> tuple[Tensor, Tensor]:
    """Any network's checked output, without gradients or dropout."""
    training = [module for module in network.modules() if module.training]
    weight = next(network.parameters(), obs)
    try:
        network.eval()
        with torch.no_grad():
            out = network(obs.to(weight.device, weight.dtype))
    finally:
        for module in training:
            module.training = True
    parts = out if isinstance(out, tuple | list) else [out]
    shapes = [tuple(getattr(part, "shape", ())) for part in parts]
    if shapes != [(len(obs), ACTIONS), (len(obs),)]:
        raise ValueError(
            f"a network must return (logits[B, 128], value[B]), but for B = {len(obs)} "
            f"{type(network).__name__} returned shapes {shapes}"
        )
    return out[0], out[1]
