"""Expert iteration: a search plays both sides, and both networks learn from what it finds.

The evaluator learns the searches' values, which makes the next searches better. The policy learns
to pick the search's moves without searching. Nothing is known at the start but the rules.
"""

import os
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from agents.networks import ExpertNet
from agents.search.memory import FEATURES
from agents.search.teacher import Teacher, Values
from agents.training.config import ExpertIteration
from agents.training.learner import Learner
from agents.training.soap import Soap
from agents.training.starts import varied_starts
from agents.training.team import Team
from checkers_env import Rules, kernels

X = lambda name, default: float(os.environ.get("X_" + name, default))

# Dead draws are cut short, as they teach little.
_RULES = Rules(quiet_plies=int(X("QUIET", 50)))


class Rollout(NamedTuple):
    """Each is `[T, N, ...]`: steps by boards."""

    games: kernels.Records
    values: Values  # [T, N, 128], -inf for illegal actions
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    next_sign: NDArray[np.int64]  # 1 if the same player acts next, -1 if the other, 0 at the end


def value_targets(rollout: Rollout, gamma: float, td_lambda: float) -> Values:
    """`[T, N]`: each search's value, corrected by the surprises that later searches bring.

    A surprise is measured against the value of the action that was played, so that an exploring
    move does not count against the position it was played in.
    """
    targets: Values = rollout.values.max(-1)
    played = np.take_along_axis(rollout.values, rollout.actions[..., None], -1)[..., 0]
    played = played + X("ONPOL", 0) * (targets - played)
    factor = np.where(
        rollout.next_sign < 0, -gamma, rollout.next_sign
    )  # a hop within a ply is free
    for step in reversed(range(len(targets) - 1)):
        outcome = rollout.rewards[step] + factor[step] * targets[step + 1]
        targets[step] += td_lambda * (outcome - played[step])
    return targets.clip(-1, 1)


class ExpertLearner(Learner):
    network: ExpertNet

    def __init__(
        self, settings: ExpertIteration, network: ExpertNet, team: Team, seed: int
    ) -> None:
        super().__init__(network, team)
        self.settings = settings
        self.optimizer = Soap(network.parameters(), lr=0, weight_decay=X("WD", 0.01))
        if X("ADAM", 0):
            self.optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        self.envs = gymnasium.make_vec(
            "checkers_env:Checkers-v0",
            settings.boards,
            opponent=None,
            opening=varied_starts(settings.endgame_share, np.random.default_rng(seed)),
            rules=_RULES,
            autoreset_mode="disabled",
            copy=False,
        )
        self.envs.reset(seed=seed)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        depths = np.linspace(
            settings.depth, settings.final_depth, 1 + abs(settings.final_depth - settings.depth)
        )
        depth = int(depths[min(int(progress * len(depths)), len(depths) - 1)])
        import time

        t = time.process_time()
        rollout = self._play(depth, rng)
        t = time.process_time() - t
        targets = value_targets(rollout, settings.gamma, settings.td_lambda).ravel()
        games, values = rollout.games.ravel(), rollout.values.reshape(-1, kernels.ACTIONS)

        learning_rate = settings.learning_rate * min(1.0, (1 - progress) / X("DECAY", 0.6) + 0.01)
        out = dict(
            depth=depth,
            play=t,
            ends=float((rollout.next_sign == 0).mean()),
            decisive=float(abs(rollout.rewards).mean()),
        )
        data = games, targets
        if X("REPLAY", 0):
            self.old = [*getattr(self, "old", [])[-int(X("REPLAY", 0)) :], data]
            data = [np.concatenate(x) for x in zip(*self.old)]
        quiet = rng.permutation(np.flatnonzero(is_quiet(data[0])))[: int(len(games) * X("USE", 1))]
        for rows in np.array_split(quiet, int(X("EB", 16))):
            estimate = self.network.evaluator(
                self.tensor(squares_of(data[0].take(rows)))[:, :FEATURES]
            ).tanh()
            loss = (estimate - self.tensor(data[1][rows])).square().mean()
            self.descend(loss, learning_rate * X("ELR", 1))
            out["eloss"] = loss.item()
        if progress >= X("START", 0.3):
            choice = ((values > -np.inf).sum(1) > 1) | (rng.random(len(games)) < 0.1)
            chosen = rng.permutation(np.flatnonzero(choice))
            chosen = chosen[: int(len(chosen) * X("SHARE", 1))]
            for rows in np.array_split(chosen, int(X("PB", 12))):
                parts = self._losses(games.take(rows), values[rows], targets[rows])
                self.descend(
                    parts[0] + X("VW", 4) * parts[1] + X("REG", 0) * parts[2], learning_rate
                )
            out |= dict(zip(("ploss", "vloss", "regret"), parts.tolist()))
        return out

    def _play(self, depth: int, rng: np.random.Generator) -> Rollout:
        settings, envs, steps = self.settings, self.envs, list[Any]()
        threads = torch.get_num_threads()
        with Teacher(
            self.network.evaluator, depth=depth, gamma=settings.gamma, threads=threads
        ) as teacher:
            for _ in range(settings.rollout):
                games, _ = kernels.games_in(envs.get_state())
                values = teacher.action_values(games)
                noisy, legal = values.copy(), np.flatnonzero(values > -np.inf)
                noisy.ravel()[legal] += rng.gumbel(0, settings.exploration, len(legal))
                if X("EPS", 0):
                    wild = (rng.random(len(games)) < X("EPS", 0))[legal // 128]
                    noisy.ravel()[legal] += wild * rng.random(len(legal)) * 100
                actions = noisy.argmax(1)
                _, rewards, over, _, info = envs.step(actions)
                next_sign = np.where(info["player"] == info["actor"], 1, -1) * ~over
                steps.append((games, values, actions, rewards.copy(), next_sign))
                envs.reset(options={"reset_mask": over.copy()})
        return Rollout(*map(np.stack, zip(*steps, strict=True)))

    def _losses(self, games: kernels.Records, values: Values, targets: Values) -> Tensor:
        squares, target = self.tensor(squares_of(games)), self.tensor(targets)

        logits, value = self.network.from_squares(squares)
        # Few of the 128 actions are legal, so the softmax runs over those alone.
        actions, worth = map(self.tensor, legal_first(values))
        log_policy = logits.gather(1, actions).masked_fill(worth < -1, -1e9).log_softmax(1)
        sharp = (worth.clamp(-1, 1) * X("ATANH", 0.9)).atanh().masked_fill(worth < -1, -1e9)
        taught = (sharp / self.settings.temperature).softmax(1)
        policy_loss = -(taught * log_policy).sum(1).mean()
        shortfall = (worth.amax(1, keepdim=True) - worth).clamp(max=2)
        regret = (log_policy.exp() * shortfall).sum(1).mean()
        return torch.stack([policy_loss, (value - target).square().mean(), regret])


def squares_of(games: kernels.Records) -> Values:
    """`[B, 160]`: the dark squares of the first five planes."""
    own, enemy, kings = games["own"], games["enemy"], games["kings"]
    planes = np.stack(
        [own & ~kings, own & kings, enemy & ~kings, enemy & kings, games["jumper"]], 1
    )
    return np.unpackbits(planes.astype("<u4").view(np.uint8), 1, bitorder="little").astype(
        np.float32
    )


def is_quiet(games: kernels.Records) -> NDArray[np.bool_]:
    out = np.empty(len(games), np.bool_)
    _write_quiet(games, out)
    return out


@kernels.kernel
def _write_quiet(games: kernels.Records, out: NDArray[np.bool_]) -> None:
    for row in range(len(games)):
        game = games[row]
        forward, backward = kernels.jumps(game.own, game.enemy, game.kings, game.own)
        out[row] = not forward | backward


def legal_first(values: Values) -> tuple[NDArray[np.int64], Values]:
    rows, actions = np.divmod(np.flatnonzero(values > -np.inf), kernels.ACTIONS)
    places = np.arange(len(rows)) - np.searchsorted(rows, np.arange(len(values)))[rows]
    listed = np.zeros((len(values), places.max() + 1), np.int64)
    worth = np.full(listed.shape, -np.inf, np.float32)
    listed[rows, places], worth[rows, places] = actions, values[rows, actions]
    return listed, worth
