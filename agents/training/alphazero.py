"""Gumbel AlphaZero: a tree search plays both sides, and one network learns from what it finds.

The policy learns the search's improved policy. The value learns the search's values, corrected by
what later searches of the same game found.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.networks import MLP
from agents.search.mcts import tree
from agents.search.mcts.tree import Floats
from agents.training.algorithms import AlphaZero
from agents.training.learner import Context, Learner, decay
from agents.training.parts.soap import Soap
from checkers_env.lowlevel import Words, games_in, pack_rules, rulebook
from checkers_env.variants import Variant

_DECAY_SHARE = 0.6  # the last part of the run, in which the learning rate falls
_FORCED_SHARE = 0.125  # forced hops teach only the value, so few of them are learned from


class Rollout(NamedTuple):
    """Each is `[T, N, ...]`: steps by boards."""

    obs: Floats
    actions: Words  # [T, N, K], the legal ones, padded with -1
    policy: Floats  # [T, N, K]
    values: Floats  # of the position, by its search
    played: Floats  # of the action that was played, by the same search
    rewards: Floats
    signs: Words  # 1 if the same player acts next, -1 if the other, 0 at the end
    followed: NDArray[np.bool_]  # whether the game went on along the search's choice


def value_targets(rollout: Rollout, gamma: float, td_lambda: float) -> Floats:
    """`[T, N]`: each search's value, corrected by the surprises that later searches bring."""
    targets = rollout.values.copy()
    forced = (rollout.actions >= 0).sum(-1) == 1
    trace = np.where(forced, 1, td_lambda) * rollout.followed
    for step in reversed(range(len(targets) - 1)):
        outcome = rollout.rewards[step] + gamma * rollout.signs[step] * targets[step + 1]
        targets[step] += trace[step] * (outcome - rollout.played[step])
    return targets.clip(-1, 1)


def legal_log_policy(logits: Tensor, actions: Tensor) -> Tensor:
    """`[B, K]`: the log-probabilities of the legal `actions`, which are padded with -1."""
    return logits.gather(1, actions.clamp(min=0)).masked_fill(actions < 0, -1e9).log_softmax(1)


class AlphaZeroLearner(Learner):
    def __init__(self, settings: AlphaZero, network: nn.Module, context: Context) -> None:
        super().__init__(network, context)
        self.settings = settings
        self.optimizer = Soap(network.parameters(), lr=0, weight_decay=0.01)
        self.envs = context.make_envs(settings.boards, autoreset_mode="disabled")
        self._rules = pack_rules(context.rules, context.variant)
        self._search = tree.Gumbel(*(getattr(settings, name) for name in tree.Gumbel._fields))
        # Compile before the clock starts.
        start = self.envs.get_state()
        self.envs.step(self._think(self._search._replace(simulations=1), None)[0].action)
        self.envs.set_state(start)

    @staticmethod
    def default_network(settings: AlphaZero, variant: Variant) -> nn.Module:
        return MLP(width=settings.width, blocks=settings.blocks, variant=variant)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings, rollout, losses = self.settings, self.play(rng), []
        worth = value_targets(rollout, settings.gamma, settings.td_lambda)
        obs, actions, policy, targets = (
            self.tensor(part).flatten(0, 1) for part in (*rollout[:3], worth)
        )
        size, forced = len(obs), (rollout.actions >= 0).sum(-1).ravel() == 1
        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)
        self.network.train()
        for _ in range(settings.epochs):
            for part in _batches(forced, max(1, size // settings.batch_size), rng):
                rows = self.tensor(part)
                logits, value = self.network(obs[rows])
                policy_loss = (
                    -(policy[rows] * legal_log_policy(logits, actions[rows])).sum(1).mean()
                )
                value_loss = (value - targets[rows]).square().mean()
                self.descend(policy_loss + settings.value_weight * value_loss, learning_rate)
                losses.append([policy_loss.item(), value_loss.item()])
        means = np.mean(losses, axis=0).tolist()
        return {"steps": size, "policy_loss": means[0], "value_loss": means[1]}

    def play(self, rng: np.random.Generator) -> Rollout:
        settings, envs, steps = self.settings, self.envs, list[Any]()
        rows = np.arange(settings.boards)
        obs, _ = envs.set_state(envs.get_state())  # look at the boards as they stand
        self.network.eval()
        for _ in range(settings.rollout):
            found, quiet = self._think(self._search, rng)
            at_random = found.actions[rows, rng.integers((found.actions >= 0).sum(1))]
            explores = rng.random(len(rows)) < settings.exploration
            action = np.where(explores, at_random, found.action)
            _, reward, over, _, info = envs.step(action)
            sign = np.where(info["player"] == info["actor"], 1, -1) * ~over
            # Kings that shuffle would fill the batch and teach little. Such a game is no draw.
            abandoned = ~over & (quiet > 0) & (rng.random(len(rows)) < 1 / settings.patience)
            played = found.q[found.actions == action[:, None]]
            followed = (action == found.action) & ~abandoned
            steps.append(
                (obs, found.actions, found.policy, found.value, played, reward, sign, followed)
            )
            obs, _ = envs.reset(options={"reset_mask": over | abandoned})
        obs, actions, policy, *rest = zip(*steps, strict=True)
        return Rollout(
            np.stack(obs), _padded(actions, -1), _padded(policy, 0), *map(np.stack, rest)
        )

    def _think(
        self, settings: tree.Gumbel, rng: np.random.Generator | None
    ) -> tuple[tree.Result, Words]:
        """A search of every board, and each one's count of quiet plies."""
        games, history = games_in(self.envs.get_state(), rulebook.rulebook_of(self._rules))
        rulebook.judge_all(games, history, self._rules)  # a state need not hold the legal hops
        found = tree.search(
            self.network,
            games,
            history,
            variant=self.context.variant,
            rules=self._rules,
            settings=settings,
            rng=rng,
        )
        return found, games["quiet"]


def _batches(forced: NDArray[np.bool_], count: int, rng: np.random.Generator) -> list[Words]:
    """The rows with a choice and a few of the others, shuffled into `count` batches."""
    can_spare = max(0, len(forced) - 2 * count)  # BatchNorm needs two rows
    spared = min(int(forced.sum() * (1 - _FORCED_SHARE)), can_spare)
    kept = np.argsort(rng.random(len(forced)) + forced)[: len(forced) - spared]
    return np.array_split(rng.permutation(kept), count)


def _padded(parts: tuple[NDArray[Any], ...], filler: int) -> NDArray[Any]:
    """`np.stack` of `[N, K]` arrays whose `K` differs."""
    width = max(part.shape[1] for part in parts)
    out = np.full((len(parts), len(parts[0]), width), filler, parts[0].dtype)
    for step, part in enumerate(parts):
        out[step, :, : part.shape[1]] = part
    return out
