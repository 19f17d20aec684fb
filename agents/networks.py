"""The networks. Each has `forward(obs[B, planes, n, n]) -> (logits[B, actions], value[B])`."""

import inspect
from collections.abc import Callable
from itertools import cycle
from typing import Any

import torch
from torch import Tensor, nn

from agents.evaluator import WIDTH, new_evaluator, phases_of
from agents.evaluator import Evaluator as Evaluator  # released pickles name it here
from checkers_env.support.checks import brief, one_of, whole_number
from checkers_env.variants import AMERICAN, Variant, variant_of

__all__ = ["MLP", "ConvNet", "ExpertNet", "WithEvaluator"]

Source = nn.Module | Callable[..., nn.Module]  # a network, or a class or function that makes one


def dark_squares(planes: Tensor) -> Tensor:
    """`[B, P, n, n] -> [B, P * n * n / 2]`: the squares of each plane in turn, by their numbers."""
    return torch.stack([planes[:, :, ::2, 1::2], planes[:, :, 1::2, ::2]], 3).flatten(1)


class _DenseBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.down(self.up(self.norm(x)).relu_())
        return x + change


def _dense(inputs: int, width: int, blocks: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        *(_DenseBlock(width) for _ in range(blocks)),
        nn.LayerNorm(width),
        nn.Linear(width, outputs),
    )


class MLP(nn.Module):
    """A residual MLP on the dark squares of all planes. On a CPU it far outruns `ConvNet`."""

    def __init__(
        self, *, width: int = 128, blocks: int = 3, variant: Variant | str = AMERICAN
    ) -> None:
        super().__init__()
        self.variant = game = variant_of(variant)
        self.sizes = _checked_sizes(width, blocks, widest=2048)
        self.trunk = _dense(
            game.observation_shape[0] * game.squares, width, blocks, game.actions + 1
        )

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        out = self.trunk(dark_squares(obs))
        return out[:, :-1], out[:, -1].tanh()


class ExpertNet(nn.Module):
    """Expert iteration's network: a residual MLP, and beside it a small evaluator for the search.

    It reads the five planes of pieces, and with `draw_planes` also the two of the draw rules.
    """

    variant, draw_planes = AMERICAN, False  # for networks that version 0.1 pickled

    def __init__(
        self,
        *,
        width: int = 128,
        blocks: int = 3,
        evaluator_width: int = WIDTH,
        phases: int = 1,
        draw_planes: bool = False,
    ) -> None:
        super().__init__()
        self.evaluator = new_evaluator(width=evaluator_width, phases=phases)
        self.draw_planes = bool(draw_planes)
        sizes = {"evaluator_width": int(evaluator_width), "phases": int(phases)}
        sizes["draw_planes"] = self.draw_planes
        self.sizes = _checked_sizes(width, blocks, widest=2048) | sizes
        inputs = 5 * AMERICAN.squares + 2 * self.draw_planes
        self.trunk = _dense(inputs, width, blocks, AMERICAN.actions + 1)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        squares = dark_squares(obs[:, :5])
        if self.draw_planes:  # each holds one number all over
            squares = torch.cat([squares, obs[:, 5:, 0, 1]], 1)
        return self.from_squares(squares)

    def from_squares(self, squares: Tensor) -> tuple[Tensor, Tensor]:
        out = self.trunk(squares)
        return out[:, :-1], out[:, -1].tanh()

    def grown(self, **sizes: Any) -> "ExpertNet":
        """The same function with room to learn: more `blocks`, `phases` for one, `draw_planes`, or
        a greater `evaluator_width`."""
        sizes = self.sizes | sizes
        grown = ExpertNet(**sizes).to(next(self.parameters()))
        (first, *blocks, norm, last), old = grown.trunk, list(self.trunk)
        copies = [(first, old[0]), (norm, old[-2]), (last, old[-1])]
        copies += zip(blocks, old[1:-2], strict=False)
        copies += zip(phases_of(grown.evaluator), cycle(phases_of(self.evaluator)))
        # What is new adds nothing yet.
        silent = [first, *(phase.second for phase in phases_of(grown.evaluator))]
        silent += [block.get_submodule("down") for block in blocks]
        with torch.no_grad():
            for weight in nn.ModuleList(silent).parameters():
                weight.zero_()
            for new, source in copies:
                for weight, known in zip(new.parameters(), source.parameters(), strict=True):
                    weight[tuple(map(slice, known.shape))] = known
        return grown


class WithEvaluator(nn.Module):
    """Any `policy` network, and beside it the evaluator that teaches it in expert iteration."""

    variant = AMERICAN

    def __init__(self, policy: nn.Module, *, evaluator_width: int = WIDTH, phases: int = 1) -> None:
        super().__init__()
        self.policy, self.evaluator = policy, new_evaluator(width=evaluator_width, phases=phases)
        self.sizes = {"evaluator_width": int(evaluator_width), "phases": int(phases)}

    def forward(self, obs: Tensor) -> Any:
        return self.policy(obs)


class _ConvBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.second(self.first(x).relu_()))


class ConvNet(nn.Module):
    """PPO's default: a small residual convolutional network, `width` channels wide."""

    def __init__(
        self, *, width: int = 16, blocks: int = 2, variant: Variant | str = AMERICAN
    ) -> None:
        super().__init__()
        self.variant = game = variant_of(variant)
        self.sizes = _checked_sizes(width, blocks, widest=512)
        self.trunk = nn.Sequential(
            nn.Conv2d(game.observation_shape[0], width, 3, padding=1),
            nn.ReLU(),
            *(_ConvBlock(width) for _ in range(blocks)),
        )
        self.policy = nn.Conv2d(width, game.actions // game.squares, 1)  # planes in actions' order
        self.value = nn.Sequential(
            nn.Linear(game.size**2 * width, 64), nn.ReLU(), nn.Linear(64, 1), nn.Tanh()
        )

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        x = self.trunk(obs.contiguous(memory_format=torch.channels_last))  # quicker on a CPU
        return dark_squares(self.policy(x)), self.value(x.permute(0, 2, 3, 1).flatten(1))[:, 0]


def _checked_sizes(width: int, blocks: int, widest: int) -> dict[str, int]:
    return {
        "width": whole_number("width", width, 1, widest),
        "blocks": whole_number("blocks", blocks, 0, 20),
    }


KINDS: dict[str, type[nn.Module]] = {  # what a checkpoint can name, and so be loaded without code
    "expert": ExpertNet,
    "conv": ConvNet,
    "mlp": MLP,
    "with-evaluator": WithEvaluator,
}


def describe(network: nn.Module) -> dict[str, Any]:
    """What a checkpoint says of its network: enough to build one of ours, or else a class name."""
    for name, kind in KINDS.items():
        if type(network) is kind:
            inner = (
                {"policy": describe(network.policy)} if isinstance(network, WithEvaluator) else {}
            )
            return {"kind": name, **vars(network)["sizes"], **inner}
    return {"kind": "custom", "name": type(network).__qualname__}


def build(description: dict[str, Any], variant: Variant, own: Source | None) -> nn.Module:
    """A network to take the described one's weights: `own` if there is one, or else one of ours."""
    sizes = dict(description)
    kind = sizes.pop("kind")
    if kind == "with-evaluator" and not isinstance(own, WithEvaluator):
        return WithEvaluator(build(sizes.pop("policy"), variant, own), **sizes)
    if own is not None:
        return make(own, variant)
    if kind == "custom":
        raise ValueError(
            f"the weights belong to your own network, a {sizes['name']!r}: pass it as network=..., "
            "or on the command line as --network module:Class"
        )
    return make(KINDS[one_of("the kind of network", kind, KINDS)], variant, **sizes)


def make(source: Source, variant: Variant, **sizes: Any) -> nn.Module:
    """A network for `variant`. A class or function is called, with `variant=` if it takes that."""
    network: object = source
    if callable(source) and not isinstance(source, nn.Module):
        signature = inspect.signature(source)
        sizes |= {"variant": variant} if "variant" in signature.parameters else {}
        try:
            signature.bind(**sizes)
        except TypeError as error:
            raise ValueError(f"cannot make a network by calling {brief(source)}: {error}") from None
        network = source(**sizes)
    if not isinstance(network, nn.Module):
        raise ValueError(
            f"network must be a torch.nn.Module, or a class that makes one, not {brief(network)}"
        )
    variant_played(network, variant)
    return network


def variant_played(network: nn.Module, asked: Variant | str | None) -> Variant:
    """`asked`, or else the network's own `variant`, or else American. The two must agree."""
    own = getattr(network, "variant", None)
    own = own if isinstance(own, Variant) else None  # a user's attribute may mean anything
    variant = variant_of((own or AMERICAN) if asked is None else asked)
    if own not in (None, variant):
        raise ValueError(f"this {type(network).__name__} is for {own} checkers, not for {variant}")
    return variant


def infer(network: nn.Module, obs: Tensor, variant: Variant = AMERICAN) -> tuple[Tensor, Tensor]:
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
    if shapes != [(len(obs), variant.actions), (len(obs),)]:
        raise ValueError(
            f"a network must return (logits[B, {variant.actions}], value[B]), but for "
            f"B = {len(obs)} {type(network).__name__} returned shapes {shapes}"
        )
    return out[0], out[1]
