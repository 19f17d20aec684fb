"""The networks. Each has `forward(obs[B, planes, n, n]) -> (logits[B, actions], value[B])`.

A user's may return a dict of further outputs as well. One that only plays, such as a DQN's, may
return the scores of the actions alone. One that can score a few actions for less than all of them
offers `forward_legal(obs, actions[B, K]) -> (logits[B, K], value[B])`, and training then uses that.
`actions` lists each board's legal actions and then -1, whose logits may be anything finite.
"""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import torch
from torch import Tensor, nn

from agents.evaluator import WIDTH, new_evaluator, phases_of
from agents.evaluator import Evaluator as Evaluator  # released pickles name it here
from checkers_env.support.checks import brief, one_of, whole_number
from checkers_env.variants import AMERICAN, Variant, variant_of

__all__ = ["MLP", "ConvNet", "ExpertNet", "HopNet", "WithEvaluator"]

Source = nn.Module | Callable[..., nn.Module]  # a network, or a class or function that makes one

_RADIUS = 4  # the rows and columns that a `HopNet` sees on each side of a hop
_DIRECTIONS = [(1, -1), (1, 1), (-1, -1), (-1, 1)]  # rows down and columns right, as in actions


def dark_squares(planes: Tensor) -> Tensor:
    """`[B, P, n, n] -> [B, P * n * n / 2]`: the squares of each plane in turn, by their numbers."""
    return torch.stack([planes[:, :, ::2, 1::2], planes[:, :, 1::2, ::2]], 3).flatten(1)


def _relu(x: Tensor, squared: bool) -> Tensor:
    x = x.relu_()
    return x * x if squared else x


class _SquaredReLU(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.is_squared = nn.Buffer(torch.ones(()))  # so that a plain ReLU's weights do not fit

    def forward(self, x: Tensor) -> Tensor:
        return _relu(x, squared=True)


class _DenseBlock(nn.Module):
    squared = False  # for networks that a release pickled

    def __init__(self, width: int, squared: bool = False) -> None:
        super().__init__()
        self.squared = squared
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.down(_relu(self.up(self.norm(x)), self.squared))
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
    """A residual MLP, and beside it a small evaluator for the search.

    Args:
        evaluator_width: The units of the evaluator's first layer, a multiple of 64.
        phases: The evaluator has so many sets of weights, each for a range of numbers of pieces.
        draw_planes: Read the two planes of the draw rules, as well as the five of pieces.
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
        variant: Variant | str = AMERICAN,
    ) -> None:
        super().__init__()
        self.variant = game = variant_of(variant)
        self.evaluator = new_evaluator(width=evaluator_width, phases=phases, variant=game)
        self.draw_planes = bool(draw_planes)
        sizes = {"evaluator_width": int(evaluator_width), "phases": int(phases)}
        sizes["draw_planes"] = self.draw_planes
        self.sizes = _checked_sizes(width, blocks, widest=2048) | sizes
        inputs = 5 * game.squares + 2 * self.draw_planes
        self.trunk = _dense(inputs, width, blocks, game.actions + 1)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        squares = dark_squares(obs[:, :5])
        if self.draw_planes:
            squares = torch.cat([squares, _draw_counts(obs)], 1)
        out = self.trunk(squares)
        return out[:, :-1], out[:, -1].tanh()

    def grown(self, **sizes: Any) -> "ExpertNet":
        """The same function with room to learn: more `blocks`, `phases` for one, `draw_planes`, or
        a greater `evaluator_width`."""
        sizes = self.sizes | sizes
        grown = ExpertNet(**sizes, variant=self.variant).to(next(self.parameters()))
        _inherit_trunk(grown.trunk, self.trunk)
        _inherit_evaluator(grown.evaluator, self.evaluator)
        return grown


class HopNet(nn.Module):
    """The default of self-play: one small network scores every hop from the squares around it.

    So what it learns in one place it knows in all. A residual MLP on the whole board gives the
    value, and tells the small network about the rest of the position.

    Args:
        width, blocks: The size of the MLP.
        hop_width: The units of the small network's first layer. Its second has half as many.
        hop_blocks: Residual blocks after those two layers, for runs of many minutes.
        squared: Square the small network's ReLUs. A unit then multiplies what it sees on several
            squares, and so learns tactics sooner. The algorithms' default networks do.
    """

    def __init__(
        self,
        *,
        width: int = 128,
        blocks: int = 3,
        hop_width: int = 96,
        hop_blocks: int = 0,
        squared: bool = False,
        variant: Variant | str = AMERICAN,
    ) -> None:
        super().__init__()
        self.variant = game = variant_of(variant)
        hop_width = whole_number("hop_width", hop_width, 2, 2048)
        hop_blocks = whole_number("hop_blocks", hop_blocks, 0, 20)
        sizes = {"hop_width": hop_width, "hop_blocks": hop_blocks, "squared": bool(squared)}
        self.sizes = _checked_sizes(width, blocks, widest=2048) | sizes
        rays = 4 * game.squares  # a square and a direction
        self.trunk = _dense(5 * game.squares + 2, width, blocks, 1 + hop_width + rays)
        windows, arrivals = _hop_geometry(game.encoded_as)
        self.windows = nn.Buffer(windows, persistent=False)
        self.arrivals = nn.Buffer(arrivals, persistent=False)
        self.around = nn.Linear(4 * windows.shape[1], hop_width)
        self.place = nn.Parameter(torch.zeros(rays, hop_width))
        activation = _SquaredReLU if squared else partial(nn.ReLU, inplace=True)
        hop_tower = [_DenseBlock(hop_width // 2, squared) for _ in range(hop_blocks)]
        for block in hop_tower:
            _silence(block.down)
        self.score = nn.Sequential(
            activation(),
            nn.Linear(hop_width, hop_width // 2),
            *hop_tower,
            activation(),
            nn.Linear(hop_width // 2, game.actions // rays),  # for each reach
        )

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        kinds, value, context, departures = self._whole_board(obs)
        cells = torch.stack(kinds, 2)
        cells = torch.cat([cells, cells[:, :1] * 0], 1)  # the last is off the board
        around = self.around(cells[:, self.windows].flatten(2))
        scores = self.score(around + self.place + context[:, None]).transpose(1, 2).flatten(1)
        every = torch.arange(len(self.arrivals), device=obs.device)
        ray = every % len(self.place)
        return scores[:, every - ray + self.arrivals] + departures[:, ray], value

    def forward_legal(self, obs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of `actions[B, K]` alone, and the value, in a tenth of the time or less."""
        boards, most = actions.shape
        kinds, value, context, departures = self._whole_board(_filled_up(obs, 64))
        places = (actions.flatten() >= 0).nonzero()[:, 0]
        hops = _filled_up(places, 512)
        rows = hops // most
        action = actions.flatten().index_select(0, hops).clamp(min=0)
        arrival = self.arrivals.index_select(0, action)

        # The four bytes of a cell travel as one word, which makes gathering four times as quick.
        cells = torch.stack([kind.to(torch.int8) for kind in kinds], 2).view(torch.int32)[..., 0]
        cells = nn.functional.pad(cells, (0, 1)).index_select(0, rows)
        around = cells.gather(1, self.windows.index_select(0, arrival)).view(torch.int8)

        hidden = self.around(around.to(context.dtype))
        hidden += self.place.to(hidden.dtype).index_select(0, arrival)
        hidden += context.index_select(0, rows)
        scores = self.score(hidden).gather(1, action[:, None] // len(self.place))[: len(places), 0]
        logits = obs.new_zeros(boards * most).index_copy_(0, places, scores.to(obs.dtype))
        departure = departures[:boards].gather(1, actions % len(self.place))
        return logits.view(boards, most) + departure, value[:boards]

    def grown(self, *, blocks: int) -> "HopNet":
        """The same function with room to learn, in more `blocks`."""
        sizes: dict[str, Any] = self.sizes | {"blocks": blocks}
        grown = HopNet(**sizes, variant=self.variant).to(self.place)
        known = {name: w for name, w in self.state_dict().items() if not name.startswith("trunk.")}
        grown.load_state_dict(known, strict=False)
        _inherit_trunk(grown.trunk, self.trunk)
        return grown

    def _whole_board(self, obs: Tensor) -> tuple[list[Tensor], Tensor, Tensor, Tensor]:
        """Which squares are own, enemy, king and empty. Then the value, what the small network is
        told of the position, and a logit for leaving each square in each direction."""
        squares = dark_squares(obs[:, :5])
        planes = squares.unflatten(1, (5, -1))
        own = planes[:, 0] + planes[:, 1]
        enemy = planes[:, 2] + planes[:, 3]
        kinds = [own, enemy, planes[:, 1] + planes[:, 3], (own + enemy) * -1 + 1]
        out = self.trunk(torch.cat([squares, _draw_counts(obs)], 1))
        split = 1 + self.place.shape[1]
        return kinds, out[:, 0].tanh(), out[:, 1:split], out[:, split:]


def _filled_up(rows: Tensor, multiple: int) -> Tensor:
    """Under autocast a CPU compiles a kernel for each new size of batch, so keep the sizes few."""
    if not (rows.is_cpu and torch.is_autocast_enabled("cpu")):
        return rows
    return torch.cat([rows, rows.new_zeros(-len(rows) % multiple, *rows.shape[1:])])


def _hop_geometry(game: Variant) -> tuple[Tensor, Tensor]:
    """By direction and square, the cells around it, turned so that every hop comes the same way.

    And by action, the direction and square at which its reach ends.
    """
    span = range(-_RADIUS, _RADIUS + 1)
    offsets = [(rows, columns) for rows in span for columns in span if (rows + columns) % 2 == 0]
    rays = [(way, square) for way in _DIRECTIONS for square in range(1, game.squares + 1)]

    def cell(square: int, rows: int, columns: int) -> int:
        row, column = game.row_and_column(square)
        return (game.square_at(row + rows, column + columns) or game.squares + 1) - 1

    windows = [
        [cell(square, down * rows, right * columns) for rows, columns in offsets]
        for (down, right), square in rays
    ]
    arrivals = [
        ray - ray % game.squares + cell(square, down * reach, right * reach) % game.squares
        for reach in range(1, game.actions // len(rays) + 1)
        for ray, ((down, right), square) in enumerate(rays)
    ]
    return torch.tensor(windows), torch.tensor(arrivals)


class WithEvaluator(nn.Module):
    """Any `policy` network, and beside it the evaluator that teaches it in expert iteration."""

    variant = AMERICAN  # for networks that a release pickled

    def __init__(
        self,
        policy: nn.Module,
        *,
        evaluator_width: int = WIDTH,
        phases: int = 1,
        variant: Variant | str | None = None,
    ) -> None:
        super().__init__()
        self.variant = variant_played(policy, variant)
        self.policy = policy
        self.evaluator = new_evaluator(width=evaluator_width, phases=phases, variant=self.variant)
        self.sizes = {"evaluator_width": int(evaluator_width), "phases": int(phases)}

    def forward(self, obs: Tensor) -> Any:
        return self.policy(obs)

    def grown(self, **sizes: Any) -> "WithEvaluator":
        """The same policy, and an equal evaluator with more `phases` or `evaluator_width`."""
        grown = WithEvaluator(self.policy, **self.sizes | sizes, variant=self.variant)
        _inherit_evaluator(grown.evaluator.to(next(self.evaluator.parameters())), self.evaluator)
        return grown


def _draw_counts(obs: Tensor) -> Tensor:
    return obs[:, 5:7, 0, 1]  # each plane holds one number all over


@torch.no_grad()
def _inherit(new: nn.Module, old: nn.Module) -> None:
    for weight, known in zip(new.parameters(), old.parameters(), strict=True):
        weight[tuple(map(slice, known.shape))] = known


def _silence(layer: nn.Module) -> None:
    """What is new in a grown network adds nothing yet."""
    for weight in layer.parameters():
        nn.init.zeros_(weight)


def _inherit_trunk(new: nn.Sequential, old: nn.Sequential) -> None:
    first, *blocks, _, _ = new
    for layer in first, *(block.get_submodule("down") for block in blocks):
        _silence(layer)
    for layer, known in zip(new, list(old)[:-2], strict=False):
        _inherit(layer, known)
    _inherit(new[-2:], old[-2:])


def _inherit_evaluator(new: nn.Module, old: nn.Module) -> None:
    for phase, known in zip(phases_of(new), cycle(phases_of(old))):
        _silence(phase.second)
        _inherit(phase, known)


class _ConvBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.second(self.first(x).relu_()))


class ConvNet(nn.Module):
    """A small residual convolutional network, `width` channels wide."""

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
    "hop": HopNet,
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
        return WithEvaluator(build(sizes.pop("policy"), variant, own), **sizes, variant=variant)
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


def transferred(network: nn.Module, variant: Variant) -> nn.Module:
    """A copy that declares `variant`, a game whose encodings must be the same."""
    network = copy.deepcopy(network)
    for module in network.modules():
        if isinstance(getattr(module, "variant", None), Variant):
            vars(module)["variant"] = variant
    return network


def load_fitting(network: nn.Module, weights: dict[str, Tensor]) -> list[str]:
    """Load those of the `weights` whose names and shapes fit, and return their names."""
    shapes = {name: weight.shape for name, weight in network.state_dict().items()}
    fitting = {name: w for name, w in weights.items() if w.shape == shapes.get(name)}
    network.load_state_dict(fitting, strict=False)
    return list(fitting)


def policy_of(network: nn.Module) -> nn.Module:
    """The network itself, or the one that stands beside an evaluator."""
    return network.policy if type(network) is WithEvaluator else network
