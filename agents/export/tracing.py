"""One forward pass of a built-in network, written down as steps that web/network.js repeats."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from agents.inference import logits_and_value
from checkers_env.variants import Variant

# By PyTorch's names, less the underscores of operators and of calls that work in place.
_ELEMENTWISE = {"add", "mul", "relu", "rsub", "sub", "tanh"}
_REARRANGING = {
    *("cat", "contiguous", "flatten", "getitem", "index_select", "permute", "reshape", "stack"),
    *("transpose", "unflatten", "view"),
}
_ASKING_THE_SHAPE = {"dim", "get", "len", "size"}


class UnknownOperation(ValueError):
    """The network does something that the page cannot."""


def trace(network: nn.Module, variant: Variant) -> tuple[dict[str, object], bytes]:
    """The steps from one observation to logits and value, and the float32 weights that they read.

    A step makes one flat array from those of earlier steps, which it names by their places.
    """
    network = copy.deepcopy(network).to("cpu", torch.float32).eval()
    obs = torch.zeros(1, *variant.observation_shape)
    with torch.no_grad(), _Recorder(obs) as recorder:
        logits, value = logits_and_value(network(obs))
    outputs = [recorder.place_of(logits), recorder.place_of(value)]
    return {"steps": recorder.steps, "outputs": outputs}, bytes(recorder.weights)


class _Recorder(TorchFunctionMode):
    def __init__(self, obs: Tensor) -> None:
        super().__init__()
        self.steps: list[dict[str, object]] = []
        self.weights = bytearray()
        self._places: dict[Tensor, int] = {}
        self._varying: set[Tensor] = {obs}  # those that depend on the observation
        self._record(obs, "observation")

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = func.__name__.strip("_"), kwargs or {}
        out = func(*args, **kwargs)
        if not self._varies([args, [*kwargs.values()]]):
            return out  # a constant, such as a table of indices
        if name in _REARRANGING and not self._varies([args[1:], [*kwargs.values()]]):
            self._rearrange(out, lambda first: func(first, *args[1:], **kwargs), args[0])
        elif name in _ELEMENTWISE and "alpha" not in kwargs:
            self._record(out, name, *(self._broadcast(each, out) for each in args))
        elif name == "linear":
            self._record(out, name, *args, width=args[1].shape[1])
        elif name == "layer_norm" and len(args[1]) == 1:
            self._record(out, name, args[0], kwargs["weight"], kwargs["bias"], eps=kwargs["eps"])
        elif name == "conv2d" and _keeps_the_board(*args):
            self._record(out, name, *args[:3], size=out.shape[-1], kernel=args[1].shape[-1])
        elif isinstance(out, Tensor) or name not in _ASKING_THE_SHAPE:
            raise UnknownOperation(name)
        if isinstance(out, Tensor):
            self._varying.add(out)
        return out

    def _varies(self, argument: object) -> bool:
        if isinstance(argument, list | tuple):
            return any(map(self._varies, argument))
        return isinstance(argument, Tensor) and argument in self._varying

    def place_of(self, tensor: Tensor) -> int:
        """The step that makes `tensor`. One that no step has made is a weight."""
        if tensor not in self._places:
            start = len(self.weights) // 4
            self.weights += tensor.detach().numpy().astype("<f4").tobytes()
            self._record(tensor, "weights", start=start, end=len(self.weights) // 4)
        return self._places[tensor]

    def _record(
        self, out: Tensor, operation: str, *inputs: Tensor | None, **settings: object
    ) -> None:
        places = [self.place_of(each) for each in inputs if each is not None]
        self._places[out] = len(self.steps)
        self.steps.append({"operation": operation, "inputs": places, **settings})

    def _rearrange(
        self, out: Tensor, rearranged: Callable[[Any], Tensor], source: Tensor | Sequence[Tensor]
    ) -> None:
        """Doing the same to numbered elements shows where each one goes."""
        inputs = [source] if isinstance(source, Tensor) else source
        counts = [each.numel() for each in inputs]
        parts = torch.arange(sum(counts)).split(counts)
        numbered = [part.view(each.shape) for part, each in zip(parts, inputs, strict=True)]
        indices = rearranged(numbered[0] if isinstance(source, Tensor) else numbered).flatten()
        if torch.equal(indices, parts[0]):  # only the shape has changed
            self._places[out] = self.place_of(inputs[0])
        else:
            self._record(out, "take", *inputs, indices=indices.tolist())

    def _broadcast(self, operand: Tensor | float, out: Tensor) -> Tensor:
        operand = torch.as_tensor(operand)
        if operand.shape == out.shape:
            return operand
        wide = operand.expand(out.shape)
        self._rearrange(wide, lambda numbered: numbered.expand(out.shape), operand)
        return wide


def _keeps_the_board(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: object) -> bool:
    """Whether a convolution has a square, odd kernel, which is centred on every square in turn."""
    margin = weight.shape[-1] // 2
    plain = settings == ((1, 1), (margin, margin), (1, 1), 1)  # stride, padding, dilation, groups
    return plain and weight.shape[2:] == (2 * margin + 1,) * 2 and x.shape[2] == x.shape[3]
