"""One gradient step of a policy on a search's targets, or of an evaluator on its values."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import llvmlite.binding
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents import inference, networks
from agents.search.weights import bits_of_squares
from agents.training.learner import Learner
from agents.training.parts.samples import Samples, observations
from agents.training.parts.soap import autocast
from checkers_env.lowlevel import Records, Words, kernel, pack_rules, piece_planes

# Beside the cross-entropy, for a policy that learns from the engine.
ENGINE_WEIGHTS = {"value_loss": 4.0, "regret": 30.0}
_HOOK_COLUMNS = ("actions", "policy", "values", "value", "result", "plies_left")


def teach_policy(
    learner: Learner, batch: Samples, weights: Mapping[str, float], learning_rate: float
) -> dict[str, float]:
    """Descend on the sum of these terms, and return them.

    `policy_loss` is the cross-entropy with `batch.policy`. `value_loss` is the squared error to
    `batch.value`, where that is not NaN. `regret`, if it has a weight, is the part of
    `batch.values` that the policy gives up, which makes a blunder cost more than a near miss.
    """
    context = learner.context
    columns = batch.columns()
    given = {name: learner.tensor(columns[name]) for name in _HOOK_COLUMNS if name in columns}
    rules = pack_rules(context.rules, context.variant)
    given["obs"] = learner.tensor(observations(batch.games, context.variant, rules))
    given["actions"] = actions = given["actions"].long()

    log_policy, value, outputs = forward(learner, given["obs"], actions)
    error = (value - given["value"].nan_to_num()) * given["value"].isfinite()
    terms = {
        "policy_loss": -(given["policy"] * log_policy).sum(1).mean(),
        "value_loss": error.square().mean(),
    }
    if "regret" in weights:
        values = given["values"].clamp(min=-1)
        terms["regret"] = (log_policy.exp() * (values.amax(1, True) - values)).sum(1).mean()
    terms = learner.with_own_terms(terms, outputs, given)
    loss = torch.stack([weights.get(name, 1) * term for name, term in terms.items()]).sum()
    learner.descend(loss, learning_rate)
    return {name: term.item() for name, term in terms.items()}


def forward(learner: Learner, obs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Sequence[Any]]:
    """The log-probabilities `[B, K]` of the legal `actions`, and the value.

    The third is all that the network returned, if the algorithm has a `loss` of its own to show it
    to. Otherwise it is empty, and a network that can do so scores the legal actions alone.
    """
    outputs: Sequence[Any] = ()
    with precision(learner):
        if learner.network.training and hasattr(learner.context.config.algo, "loss"):
            outputs = learner.network(obs)
            logits, value = outputs[0].gather(1, actions.clamp(min=0)), outputs[1]
        else:
            logits, value = inference.forward_legal(learner.network, obs, actions)
    return logits.float().masked_fill(actions < 0, -1e9).log_softmax(1), value.float(), outputs


def precision(learner: Learner) -> AbstractContextManager[object]:
    """In which to run the policy network: by the algorithm's setting `bfloat16`."""
    algo, device = learner.context.config.algo, learner.context.device
    bfloat16 = getattr(algo, "bfloat16", False)
    if bfloat16 is None:  # only where it is known to be safe and quicker
        is_ours = type(networks.policy_of(learner.network)) is networks.HopNet
        is_quicker = device.type == "cpu" and _cpu_has_bfloat16()
        bfloat16 = is_ours and is_quicker and not hasattr(algo, "loss")
    return autocast(device, bfloat16)


@cache
def _cpu_has_bfloat16() -> bool:
    has_instructions = llvmlite.binding.get_host_cpu_features().get("avx512bf16", False)
    return bool(has_instructions and torch.backends.mkldnn.is_available())


def evaluator_loss(learner: Learner, evaluator: nn.Module, batch: Samples) -> Tensor:
    """The mean squared error to `batch.value`, on `batch.pieces`."""
    bits = bits_of_squares(learner.context.variant)
    inputs = np.empty((batch.size, batch.pieces.shape[1] * len(bits)), np.float32)
    _write_inputs(batch.pieces, bits, inputs)
    score: Tensor = evaluator(learner.tensor(inputs))
    return (score.tanh() - learner.tensor(batch.value)).square().sum() / max(1, batch.size)


def pieces_of(games: Records) -> Words:
    """`[N, 4]`: a bitboard for each kind of piece, which is all that an evaluator sees."""
    return np.stack(piece_planes(games["own"], games["enemy"], games["kings"], 0)[:4], 1)


@kernel
def _write_inputs(pieces: Words, bits: Words, out: NDArray[np.float32]) -> None:
    for row in range(len(pieces)):
        for kind in range(pieces.shape[1]):
            squares = out[row, kind * len(bits) :]
            for square in range(len(bits)):
                squares[square] = pieces[row, kind] >> bits[square] & 1


def means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
