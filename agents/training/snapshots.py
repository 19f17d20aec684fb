"""A learner's whole state, to and from a checkpoint."""

from dataclasses import asdict, dataclass
from typing import Any

import torch

from agents import checkpoints
from agents.training.config import TrainConfig
from agents.training.learner import Learner


@dataclass
class Tally:
    """How far a run has come, over all the times that it was resumed."""

    iterations: int = 0
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


def facts_of(config: TrainConfig, tally: Tally) -> dict[str, Any]:
    return {"config": config.to_json(), "tally": asdict(tally)}


def capture(learner: Learner, config: TrainConfig, tally: Tally) -> bytes:
    """A checkpoint's content. Every rank must call this, since each has games of its own."""
    games = learner.team.gather(learner.envs.get_state())
    tensors = {f"games/{rank}": torch.from_numpy(state) for rank, state in enumerate(games)}
    for index, state in learner.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    if not all(weight.isfinite().all() for weight in learner.network.parameters()):
        raise FloatingPointError("the weights are not finite")
    return checkpoints.encode(learner.network, facts_of(config, tally), tensors)


def restore(learner: Learner, checkpoint: checkpoints.Checkpoint) -> Tally:
    checkpoint.restore(learner.network)
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in checkpoint.section("optimizer").items():
        index, name = key.split("/")
        states.setdefault(int(index), {})[name] = tensor
    learner.optimizer.load_state_dict({**learner.optimizer.state_dict(), "state": states})
    # A rank that the run did not have before begins with new games.
    if (games := checkpoint.section("games").get(str(learner.team.rank))) is not None:
        learner.envs.set_state(games.numpy())
    return Tally(**checkpoint.description["tally"])
