"""Checkpoints: one safetensors file, with a JSON description in its header. Nothing is pickled.

Tensors named `network/...` are the weights. A checkpoint that a run can resume from also has
`optimizer/<parameter>/...` and `games/<rank>`.
"""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from agents import networks
from checkers_env.checks import brief

FORMAT_VERSION = 1
FINAL_NAME = "agent.safetensors"
_PRETRAINED = Path(__file__).with_name("pretrained.safetensors")
_HEADER_KEY = "checkers"


class CheckpointError(ValueError):
    """A file is damaged, or is not a checkpoint that this version can read."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    description: dict[str, Any]
    tensors: dict[str, Tensor]

    def section(self, name: str) -> dict[str, Tensor]:
        """The tensors under `name/`, without that prefix."""
        prefix = f"{name}/"
        return {k.removeprefix(prefix): t for k, t in self.tensors.items() if k.startswith(prefix)}

    def restore(self, network: nn.Module | None) -> nn.Module:
        """`network`, or else a new one of the stored kind, with the stored weights."""
        if network is None:
            network = networks.build(self.description["network"])
        elif not isinstance(network, nn.Module):
            raise ValueError(f"network must be a torch.nn.Module instance, not {brief(network)}")
        # Checked first, since PyTorch would load the weights that fit before it complains.
        weights = self.section("network")
        stored, wanted = (
            {name: tuple(weight.shape) for name, weight in each.items()}
            for each in (weights, network.state_dict())
        )
        for name in sorted(stored | wanted):
            if stored.get(name) != wanted.get(name):
                raise CheckpointError(
                    f"{self.path} does not fit this {type(network).__name__}: {name!r} is "
                    f"{stored.get(name, 'absent')} in the file and {wanted.get(name, 'absent')} "
                    "in the network"
                )
        network.load_state_dict(weights)
        return network


def encode(network: nn.Module, facts: dict[str, Any], more: dict[str, Tensor]) -> bytes:
    """A checkpoint file's content: the network, `facts` for the header, and `more` tensors."""
    weights = {f"network/{name}": weight for name, weight in network.state_dict().items()}
    # Copies, because safetensors refuses tied weights.
    tensors = {name: t.detach().cpu().contiguous().clone() for name, t in (weights | more).items()}
    description = {"format_version": FORMAT_VERSION, "network": networks.describe(network), **facts}
    description["sha256"] = _digest(description, tensors)
    return safetensors.torch.save(tensors, {_HEADER_KEY: json.dumps(description)})


def read(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = (file.metadata() or {}).get(_HEADER_KEY)
            if header is None:
                raise CheckpointError(
                    f"{path} is a safetensors file, but not a checkers checkpoint"
                )
            description = json.loads(header)
            version, digest = description["format_version"], description.pop("sha256", None)
            if version != FORMAT_VERSION:
                raise CheckpointError(
                    f"{path} has format version {brief(version)}, and this release reads version "
                    f"{FORMAT_VERSION}: upgrade checkers-env"
                )
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise CheckpointError(f"{path} is damaged, or is not a checkpoint: {error}") from None
    if digest != _digest(description, tensors):
        raise CheckpointError(f"{path} is damaged: its content does not match its checksum")
    return Checkpoint(path, description, tensors)


def find(source: str | os.PathLike[str]) -> Path:
    """The file that a user means by `"pretrained"`, a run folder or a file."""
    if source == "pretrained":
        return _PRETRAINED
    choices = "give a run folder, a checkpoint file or 'pretrained'"
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"cannot load an agent from {brief(source)}: {choices}")
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        raise FileNotFoundError(f"there is no agent at {brief(str(source))}: {choices}")
    for candidate in (path / FINAL_NAME, *reversed(in_run(path))):
        if candidate.is_file():
            return candidate
    raise FileNotFoundError(f"the folder {brief(str(source))} holds no checkpoint: {choices}")


def path_in_run(run: Path, steps: int) -> Path:
    return run / "checkpoints" / f"step-{steps:012}.safetensors"


def in_run(run: Path) -> list[Path]:
    """A run's own checkpoints, oldest first. A copy that a user has renamed is not among them."""
    files = (run / "checkpoints").glob("step-*.safetensors")
    return sorted(path for path in files if re.fullmatch(r"step-[0-9]{12}", path.stem))


def _digest(description: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
