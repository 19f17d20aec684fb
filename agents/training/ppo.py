"""Masked PPO, written against the public vector environment alone.

In self-play one network plays both colours. The only change from single-player PPO is in
`advantages`: what lies ahead counts for the actor if they move again, as in a multi-jump or after
an opponent's reply, and otherwise against them.

Two things make it quick. The network scores only the legal actions, so a policy is `[B, K]` and a
choice is a place in that list. And a forced hop is played without the network.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.inference import legal_actions
from agents.training.algorithms import PPO
from agents.training.learner import Context, Learner, default_policy
from agents.training.parts.losses import forward, means
from agents.training.parts.optimizers import new_optimizer, scheduled_rate
from agents.training.parts.samples import FORCED_SHARE, Samples, joined
from agents.training.parts.starts import given_or_varied_starts
from agents.training.parts.targets import outcomes
from checkers_env.encoding.planes import as_fractions
from checkers_env.variants import Variant

Batch = dict[str, NDArray[Any]]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating]

# Planes of the observation: each side's pieces, the piece in mid-jump, and the quiet plies.
_OWN, _ENEMY, _JUMPER, _QUIET = slice(0, 2), slice(2, 4), 4, 5


def advantages(rewards: Floats, values: Floats, signs: Floats, gamma: float, lam: Floats) -> Floats:
    """Generalised advantage estimates `[T, N]`, each for the player who acted.

    Args:
        rewards: `[T, N]`, for the player who acted.
        values: `[T + 1, N]`, for the player to move.
        signs: `[T, N]`: 1 if the same player acts next, -1 if the other, 0 if the game ended.
        lam: `[T, N]`: lambda for each step. Where it is 1, that step's value cancels out of the
            earlier estimates, and so need not be known.
    """
    estimates = rewards + gamma * signs * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        estimates[step] += gamma * lam[step + 1] * signs[step] * estimates[step + 1]
    return estimates


class PPOLearner(Learner):
    def __init__(self, settings: PPO, network: nn.Module, context: Context) -> None:
        super().__init__(network, context)
        self.settings = settings
        self.optimizer = new_optimizer(settings, network.parameters())
        self.envs = context.make_envs(
            settings.boards,
            opening=given_or_varied_starts(context, settings.endgame_share),
            autoreset_mode="same-step",
            dtype=np.uint8,
        )

    @staticmethod
    def default_network(settings: PPO, variant: Variant) -> nn.Module:
        return default_policy(settings, variant)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        rollout = self.play()
        size = len(rollout["obs"])
        batches = max(1, size // settings.batch_size)
        # Forced hops teach only the value, so few of them are learned from.
        kept = np.flatnonzero(~rollout["forced"] | (rng.random(size) < FORCED_SHARE))
        if len(kept) < 2 * batches:
            kept = np.arange(size)

        weights = {"value_loss": settings.value_weight, "entropy": -settings.entropy_bonus}
        logged = []
        self.network.train()
        for _ in range(settings.epochs):
            for rows in np.array_split(rng.permutation(kept), batches):
                terms = self._losses({name: column[rows] for name, column in rollout.items()})
                loss = torch.stack([weights.get(name, 1) * terms[name] for name in terms]).sum()
                self.descend(loss, scheduled_rate(settings, progress))
                logged.append({name: term.item() for name, term in terms.items()})
        return {"steps": size} | means(logged)

    @torch.no_grad()
    def play(self) -> Batch:
        """A rollout and its targets, with a row for each step of each board."""
        settings = self.settings
        self.network.eval()
        obs, info = self.envs.set_state(self.envs.get_state())  # look at the boards as they stand
        listed = []
        steps = []
        for _ in range(settings.rollout):
            actions = legal_actions(info["action_mask"])
            forced = (actions >= 0).sum(1) == 1
            place, log_prob, value = self._choose(obs, actions, np.flatnonzero(~forced))
            action = actions[np.arange(len(actions)), place].astype(np.int64)

            before = obs
            obs, reward, over, _, info = self.envs.step(action)
            plies = _plies_finished(before, obs, reward, over, info)
            sign = np.where(info["player"] == info["actor"], 1, -1) * ~over
            # Kings that shuffle teach little. To call that a draw makes the side ahead press on.
            quiet = obs[:, _QUIET, 0, 0].astype(int)
            shuffling = (quiet >= settings.shuffle) & (info["opponent"] == -1)
            if shuffling.any():
                sign[shuffling] = 0
                obs, info = self.envs.reset(options={"reset_mask": shuffling})
            listed.append(Samples(actions=actions))
            steps.append((before, forced, place, action, log_prob, value, reward, sign, plies))
        seen, forced, place, action, log_prob, values, rewards, signs, plies = (
            np.stack(column) for column in zip(*steps, strict=True)
        )

        *_, last = self._choose(obs, legal_actions(info["action_mask"]), np.arange(len(obs)))
        estimates = partial(advantages, rewards, np.vstack([values, last]), signs, settings.gamma)
        value_lambda = max(settings.value_lambda, settings.gae_lambda)
        value_targets = values + estimates(np.where(forced, 1, value_lambda))
        of_choices = estimates(np.where(forced, 1, settings.gae_lambda)) * ~forced
        spread = np.sqrt(np.square(of_choices).sum() / max(1, (~forced).sum()))
        clock = plies.cumsum(0)
        at_the_end, _ = outcomes(clock, abs(signs))  # handed back through the game as a result is
        columns = {
            "obs": seen,
            "forced": forced,
            "place": place,
            "action": action,
            "log_prob": log_prob,
            "advantage": of_choices / (spread + 1e-8),
            "value": value_targets,
            "result": outcomes(rewards, signs)[0],
            "plies_left": at_the_end - clock + plies,
        }
        rollout = {name: each.reshape(-1, *each.shape[2:]) for name, each in columns.items()}
        return rollout | {"actions": joined(listed).actions}

    def _choose(
        self, obs: Bytes, actions: NDArray[np.int16], rows: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], Floats, Floats]:
        """Sample in `rows`. Returns the places, their log-probabilities and the values: else 0."""
        place = np.zeros(len(obs), np.int64)
        log_prob, values = np.zeros((2, len(obs)), np.float32)
        if len(rows):
            seen = self.tensor(as_fractions(obs[rows], self.context.rules))
            log_policy, value, _ = forward(self, seen, self.tensor(actions[rows]).long())
            if log_policy.isnan().any():
                raise FloatingPointError("the network's output is not finite")
            chosen = torch.multinomial(log_policy.exp(), 1)
            place[rows] = chosen[:, 0].cpu().numpy()
            log_prob[rows] = log_policy.gather(1, chosen)[:, 0].cpu().numpy()
            values[rows] = value.cpu().numpy()
        return place, log_prob, values

    def _losses(self, rows: Batch) -> dict[str, Tensor]:
        rows["obs"] = as_fractions(rows["obs"], self.context.rules)
        batch = {name: self.tensor(column) for name, column in rows.items()}
        actions = batch["actions"] = batch["actions"].long()
        log_policy, value, outputs = forward(self, batch["obs"], actions)

        log_prob = log_policy.gather(1, batch["place"][:, None])[:, 0]
        ratio = (log_prob - batch["log_prob"]).exp()
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        advantage = batch["advantage"]
        terms = {
            "policy_loss": -torch.minimum(ratio * advantage, clipped * advantage).mean(),
            "value_loss": (value - batch["value"]).square().mean(),
            "entropy": -(log_policy.exp() * log_policy).sum(1).mean(),
        }
        if outputs:  # for a subclass's own loss, which is shown all actions
            listed = torch.where(actions >= 0, actions, actions[:, :1])
            batch["mask"] = torch.zeros_like(outputs[0], dtype=torch.int8).scatter_(1, listed, 1)
        return self.with_own_terms(terms, outputs, batch)


def _plies_finished(
    before: Bytes, after: Bytes, reward: Floats, over: NDArray[np.bool_], info: dict[str, Any]
) -> NDArray[np.int64]:
    """By a step: none in mid-jump, and otherwise the actor's and perhaps an opponent's reply."""
    replied = info["player"] == info["actor"]
    for row in np.flatnonzero(over):  # by the actor's move, or by the reply?
        final = info["final_obs"][row]
        enemy_moved = (final[_ENEMY] > before[row, _ENEMY]).any()
        captured = final[_OWN].sum() < before[row, _OWN].sum()  # a king may end where it began
        replied[row] = info["final_info"]["opponent"][row] != -1 and (enemy_moved or captured)
    plies: NDArray[np.int64] = (1 + replied) * ~after[:, _JUMPER].any((1, 2))
    return plies
