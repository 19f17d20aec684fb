"""Supervised learning: a network learns a search's values, or the moves of recorded games."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents import networks
from agents.training.algorithms import Supervised
from agents.training.labelling import Labeller
from agents.training.learner import Context, Learner, decay
from agents.training.parts import labels
from agents.training.parts.labels import Labels
from agents.training.parts.soap import Soap
from checkers_env import Simulator
from checkers_env.variants import AMERICAN, Variant

MEASURED = 10_000  # the most held-out positions to measure on
_DECAY_SHARE = 0.6  # the last part of the run, in which the learning rate falls
_JUDGE, _JUDGE_DEPTH = "pretrained-1", 4  # of regret, where the data has no values


def held_out_rows(game: NDArray[np.int32], share: float) -> NDArray[np.bool_]:
    """Whole games, as a game's positions resemble each other. Every run gets the same ones."""
    games = np.random.default_rng(0).permutation(np.unique(game))
    if share and len(games) < 2:
        raise ValueError("one game cannot be both learned from and held out: set held_out to 0")
    count = min(max(1, round(share * len(games))), len(games) - 1) if share else 0
    return np.isin(game, games[:count])


class SupervisedLearner(Learner):
    def __init__(self, settings: Supervised, network: nn.Module, context: Context) -> None:
        super().__init__(network, context)
        if not settings.data:
            raise ValueError(
                "supervised learning needs a file of labels or games: pass Supervised(data=...), "
                "or on the command line --supervised.data FILE"
            )
        self.settings, self.sim = settings, Simulator(variant=context.variant, rules=context.rules)
        self.optimizer = Soap(network.parameters(), lr=0, weight_decay=settings.weight_decay)
        self.data = labels.read(Path(settings.data).expanduser(), self.sim)
        if not len(self.data.states):
            raise ValueError(f"{settings.data} holds no positions")
        self._imitates = settings.imitate or not self.data.values.size
        self._checksum = [zlib.crc32(np.asarray(part).tobytes()) for part in self.data]
        held_out = held_out_rows(self.data.game, settings.held_out)
        self.taught = np.flatnonzero(~held_out)
        self.measured = self._to_measure(np.flatnonzero(held_out))

    @staticmethod
    def default_network(settings: Supervised, variant: Variant) -> nn.Module:
        return networks.MLP(width=settings.width, blocks=settings.blocks, variant=variant)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings, losses = self.settings, []
        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)
        self.network.train()
        for _ in range(settings.batches):
            batch = self.data.take(rng.choice(self.taught, settings.batch_size))
            policy_loss, value_loss = self._losses(batch)
            self.descend(policy_loss + settings.value_weight * value_loss, learning_rate)
            losses.append([policy_loss.item(), value_loss.item()])
        policy_mean, value_mean = np.mean(losses, axis=0).tolist()
        steps = settings.batches * settings.batch_size
        metrics = {"steps": steps, "policy_loss": policy_mean, "value_loss": value_mean}
        return metrics | (self._measure() if self.measured else {})

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "data": self._checksum}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["data"] != self._checksum:
            raise ValueError(
                f"{self.settings.data} has changed since the run began: put it back, or start a "
                "new run from this one with init="
            )
        super().load_state_dict(state)

    def _losses(self, batch: Labels) -> tuple[Tensor, Tensor]:
        obs, mask = self.sim.observe(batch.states)
        logits, value = self.network(self.tensor(obs))
        log_policy = logits.masked_fill(self.tensor(mask == 0), -1e9).log_softmax(1)
        if self._imitates:
            policy_loss = nn.functional.nll_loss(log_policy, self.tensor(batch.played).long())
            target = self.tensor(batch.result)
        else:
            values, actions = self.tensor(batch.values), self.tensor(batch.actions).long()
            values = values.masked_fill(actions < 0, -torch.inf)
            taught = (values / self.settings.temperature).softmax(1)
            policy_loss = -(taught * log_policy.gather(1, actions.clamp(min=0))).sum(1).mean()
            target = values.amax(1)
        # A game with no result teaches only its moves.
        return policy_loss, ((value - target.nan_to_num()) * target.isfinite()).square().mean()

    def _to_measure(self, rows: NDArray[np.intp]) -> list[Labels]:
        """Batches of held-out positions. A forced move would count as a right answer for free."""
        drawn = np.random.default_rng(0).permutation(rows)[: 2 * MEASURED]
        parts = [
            part.take(self.sim.observe(part.states)[1].sum(1) > 1)
            for part in self.data.take(drawn).chunks()
        ]
        if not sum(len(part.states) for part in parts):
            return []
        sample = labels.joined(parts).take(slice(MEASURED))
        if not sample.values.size and self.sim.variant is AMERICAN:
            threads = torch.get_num_threads()
            with Labeller(self.sim, _JUDGE, depth=_JUDGE_DEPTH, threads=threads) as judge:
                sample = judge.valued(sample)
        return list(sample.chunks(1024))

    def _measure(self) -> dict[str, float]:
        right, regrets, variant = [], [], self.sim.variant
        for part in self.measured:
            obs, mask = self.sim.observe(part.states)
            logits, _ = networks.infer(self.network, torch.from_numpy(obs), variant)
            choice = np.where(mask, logits.float().cpu().numpy(), -np.inf).argmax(1)
            if part.values.size:
                table = part.table(variant.actions)
                regrets.append(table.max(1) - table[np.arange(len(table)), choice])
            right.append(choice == part.played if self._imitates else regrets[-1] == 0)
        figures = {"held_out_accuracy": right, "held_out_regret": regrets}
        return {name: float(np.concatenate(each).mean()) for name, each in figures.items() if each}
