"""Expert iteration: a search plays both sides, and both networks learn from what it finds.

The evaluator learns the searches' values, which makes the next searches better. The policy learns
to pick the search's moves without searching. Nothing is known at the start but the rules.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.evaluator import FEATURES, evaluator_of
from agents.networks import ExpertNet, WithEvaluator
from agents.search.engine.teacher import Teacher, Values
from agents.training.algorithms import ExpertIteration
from agents.training.learner import Context, Learner, decay
from agents.training.parts.soap import Soap
from checkers_env import Board, Color, Piece, Termination
from checkers_env.lowlevel import (
    ACTIONS,
    Records,
    games_in,
    jumps,
    kernel,
    pack_rules,
    piece_planes,
    rulebook,
)
from checkers_env.notation import write_fen
from checkers_env.openings import ballot_boards
from checkers_env.variants import AMERICAN, Variant

# Kings that shuffle would fill most of the batch and teach little, so those games are cut short.
_QUIET_PLIES = 20
_DECAY_SHARE = 0.6  # the last part of the run, in which the learning rate falls
_VALUE_WEIGHT, _REGRET_WEIGHT = 4.0, 30.0  # beside the policy's cross-entropy
LOSS_NAMES = "policy_loss", "value_loss", "regret"


class Rollout(NamedTuple):
    """Each is `[T, N, ...]`: steps by boards."""

    games: Records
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
    factor = np.where(rollout.next_sign < 0, -gamma, rollout.next_sign)  # only a ply is discounted
    for step in reversed(range(len(targets) - 1)):
        outcome = rollout.rewards[step] + factor[step] * targets[step + 1]
        targets[step] += td_lambda * (outcome - played[step])
    return targets.clip(-1, 1)


class ExpertLearner(Learner):
    def __init__(self, settings: ExpertIteration, network: nn.Module, context: Context) -> None:
        _require_american(context.variant)
        if evaluator_of(network) is None:
            network = WithEvaluator(network).to(context.device)
        super().__init__(network, context)
        self.settings, self.evaluator = settings, network.get_submodule("evaluator")
        longest = 2048 if isinstance(network, ExpertNet) else 512
        self.optimizer = Soap(network.parameters(), lr=0, weight_decay=0.01, longest=longest)
        rng, rules = np.random.default_rng(context.seed), context.rules
        self._cuts_short = (rules.quiet_plies or math.inf) > _QUIET_PLIES
        self.envs = context.make_envs(
            settings.boards,
            opening=varied_starts(context.config.opening, settings.endgame_share, rng),
            rules=replace(rules, quiet_plies=_QUIET_PLIES) if self._cuts_short else rules,
            autoreset_mode="disabled",
            copy=False,
        )
        # Compile before the clock starts.
        games = self.play(1, 1, np.random.default_rng(context.seed)).games[0]
        is_quiet(games)
        with torch.no_grad():
            network.eval()  # or BatchNorm would learn from these
            self._outputs(games, rng)

    @staticmethod
    def default_network(settings: ExpertIteration, variant: Variant) -> nn.Module:
        _require_american(variant)
        return ExpertNet(width=settings.width, blocks=settings.blocks)

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        self.network.train()
        depth = round(settings.depth + progress * (settings.final_depth - settings.depth))
        rollout = self.play(settings.rollout, depth, rng)
        targets = value_targets(rollout, settings.gamma, settings.td_lambda).ravel()
        games, values = rollout.games.ravel(), rollout.values.reshape(-1, ACTIONS)
        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)

        # The search asks the evaluator only where no capture is pending.
        quiet, errors = rng.permutation(np.flatnonzero(is_quiet(games))), []
        for rows in np.array_split(quiet, max(1, len(games) // (2 * settings.batch_size))):
            loss = self._evaluator_loss(games.take(rows), targets[rows])
            self.descend(loss, learning_rate)
            errors.append(loss.item())

        # The policy costs most to train, so it gets little while its teacher is still weak.
        share = max(settings.policy_share, min(0.8, settings.policy_share + 2 * progress**2))
        chosen, losses = _policy_rows(values, share, rng), []
        for rows in np.array_split(chosen, max(1, len(chosen) // settings.batch_size)):
            outputs = self._outputs(games.take(rows), rng)
            loss, parts = policy_loss(*outputs, values[rows], targets[rows], settings.temperature)
            self.descend(loss, learning_rate)
            losses.append(parts)

        means = [*np.mean(losses, axis=0).tolist(), float(np.mean(errors))]
        names = *LOSS_NAMES, "evaluator_loss"
        return {"steps": len(games), **dict(zip(names, means, strict=True)), "depth": depth}

    def play(self, length: int, depth: int, rng: np.random.Generator) -> Rollout:
        settings, envs, steps = self.settings, self.envs, list[Any]()
        asked = settings.integers
        with Teacher(
            self.evaluator,
            depth=depth,
            gamma=settings.gamma,
            threads=torch.get_num_threads(),
            forced_capture=self.context.rules.forced_capture,
            integers=self.context.config.steps is None if asked is None else asked,
        ) as teacher:
            for _ in range(length):
                games, _ = games_in(envs.get_state())
                values = teacher.action_values(games)
                noisy, legal = values.copy(), np.flatnonzero(values > -np.inf)
                noisy.ravel()[legal] += rng.gumbel(0, settings.exploration, len(legal))
                actions = noisy.argmax(1)
                _, rewards, over, _, info = envs.step(actions)
                next_sign = np.where(info["player"] == info["actor"], 1, -1) * ~over
                # A game that is cut short is no draw: it ends with the search's estimate.
                cut_short = (info["termination"] == Termination.QUIET_MOVES) & self._cuts_short
                rewards = np.where(cut_short, values[np.arange(len(games)), actions], rewards)
                steps.append((games, values, actions, rewards, next_sign))
                envs.reset(options={"reset_mask": over.copy()})
        return Rollout(*map(np.stack, zip(*steps, strict=True)))

    def _evaluator_loss(self, games: Records, targets: Values) -> Tensor:
        score: Tensor = self.evaluator(self.tensor(squares_of(games))[:, :FEATURES])
        return (score.tanh() - self.tensor(targets)).square().sum() / max(1, len(games))

    def _outputs(self, games: Records, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The policy's logits and value. An `ExpertNet` is spared the building of planes."""
        network, rules = self.network, self.context.rules
        plain = isinstance(network, ExpertNet) and type(network).forward is ExpertNet.forward
        if isinstance(network, ExpertNet) and plain and not network.draw_planes:
            return network.from_squares(self.tensor(squares_of(games)))
        if self._cuts_short and rules.quiet_plies:
            # Play goes on past the cut, so the longest shuffles also stand in for longer ones.
            later = rng.integers(rules.quiet_plies - _QUIET_PLIES + 1, size=len(games))
            games["quiet"] += later * (games["quiet"] >= _QUIET_PLIES // 2)
        obs = np.empty((len(games), *AMERICAN.observation_shape), np.float32)
        rulebook.write_observations(games, obs, pack_rules(rules, AMERICAN))
        logits, value = network(self.tensor(obs))
        return logits, value


def policy_loss(
    logits: Tensor, value: Tensor, values: Values, targets: Values, temperature: float
) -> tuple[Tensor, list[float]]:
    """The loss, and its parts by `LOSS_NAMES`: cross-entropy with the search, the value's error,
    and the value that the policy gives up, which makes a blunder cost more than a near miss."""
    actions, worth, wanted = (
        torch.as_tensor(array, device=logits.device) for array in (*legal_first(values), targets)
    )
    padding, worth = worth.isinf(), worth.clamp(min=-1)
    log_policy = logits.gather(1, actions).masked_fill(padding, -1e9).log_softmax(1)
    # Values crowd together as a game is won. Stretching them keeps the quicker win in view.
    stretched = (0.9 * worth).atanh().masked_fill(padding, -1e9)
    policy = -((stretched / temperature).softmax(1) * log_policy).sum(1).mean()
    error = (value - wanted).square().mean()
    regret = (log_policy.exp() * (worth.amax(1, keepdim=True) - worth)).sum(1).mean()
    loss = policy + _VALUE_WEIGHT * error + _REGRET_WEIGHT * regret
    return loss, [policy.item(), error.item(), regret.item()]


def _require_american(variant: Variant) -> None:
    if variant is not AMERICAN:
        raise ValueError(
            f"expert iteration is for American checkers, not {variant}: choose AlphaZero or PPO"
        )


def _policy_rows(values: Values, share: float, rng: np.random.Generator) -> NDArray[np.intp]:
    """That share of the rows, shuffled. Forced moves teach only the value, so few are drawn."""
    forced = (values > -np.inf).sum(1) == 1
    by_lot = np.argsort(rng.random(len(values)) * np.where(forced, 8, 1))
    return rng.permutation(by_lot[: max(2, int(share * len(values)))])


def varied_starts(
    opening: str | Sequence[Any] | None,
    endgame_share: float,
    rng: np.random.Generator,
    count: int = 6000,
) -> list[Any]:
    """The openings, and random endgames, which whole games reach too seldom."""
    if opening is None:
        opening = [Board()] * 40 + ballot_boards("three-move")
    openings = ballot_boards(opening) if isinstance(opening, str) else opening
    count = max(count, 2 * len(openings))
    endgames = [_random_endgame(rng) for _ in range(round(count * endgame_share))]
    return endgames + [openings[index % len(openings)] for index in range(count - len(endgames))]


def _random_endgame(rng: np.random.Generator) -> Board:
    """Three to nine pieces, split about evenly."""
    while True:
        squares = (1 + rng.permutation(AMERICAN.squares)[: rng.integers(3, 10)]).tolist()
        first, king_share, pieces = int(rng.integers(2)), rng.random(), {}
        for index, square in enumerate(squares):
            color = Color((first + index) % 2)
            crowned = square in AMERICAN.crowning_row(color)
            pieces[square] = Piece(color, crowned or rng.random() < king_share)
        board = Board(write_fen(Color.BLACK, pieces))
        if board.outcome() is None:
            return board


def squares_of(games: Records) -> NDArray[np.float32]:
    """`[B, 160]`: `dark_squares` of the first five planes, without building the planes."""
    planes = piece_planes(games["own"], games["enemy"], games["kings"], games["jumper"])
    packed = np.stack(planes, 1).astype("<u4").view(np.uint8)
    return np.unpackbits(packed, 1, bitorder="little").astype(np.float32)


def legal_first(values: Values) -> tuple[NDArray[np.int64], Values]:
    """`[B, K]` legal actions and their values, padded with -inf: K is far below 128."""
    rows, actions = np.divmod(np.flatnonzero(values > -np.inf), ACTIONS)
    places = np.arange(len(rows)) - np.searchsorted(rows, np.arange(len(values)))[rows]
    listed = np.zeros((len(values), places.max() + 1), np.int64)
    worth = np.full(listed.shape, -np.inf, np.float32)
    listed[rows, places], worth[rows, places] = actions, values[rows, actions]
    return listed, worth


def is_quiet(games: Records) -> NDArray[np.bool_]:
    """`[B]`: whether the mover has no capture."""
    out = np.empty(len(games), np.bool_)
    _write_quiet(games, out)
    return out


@kernel
def _write_quiet(games: Records, out: NDArray[np.bool_]) -> None:
    for row in range(len(games)):
        game = games[row]
        forward, backward = jumps(game.own, game.enemy, game.kings, game.own)
        out[row] = not forward | backward
