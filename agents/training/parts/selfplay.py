"""Self-play for the algorithms that search: the boards, and choosing among the legal actions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.training.parts.samples import Samples
from agents.training.run.context import Context
from checkers_env import Rules
from checkers_env.lowlevel import Records, Words, games_in, pack_rules, rulebook


class SelfPlay:
    """Boards on which one player has both sides. A game that ends or is abandoned starts again."""

    def __init__(self, context: Context, boards: int, starts: Sequence[Any] | None = None) -> None:
        self.boards = boards
        self.rules = pack_rules(context.rules, context.variant)
        options: dict[str, Any] = {} if starts is None else {"opening": starts}
        self.envs = context.make_envs(
            boards, opponent=None, autoreset_mode="disabled", dtype=np.uint8, copy=False, **options
        )

    def games(self) -> tuple[Records, Words]:
        """Copies of the games as they stand, and their histories."""
        games, history = games_in(self.envs.get_state(), rulebook.rulebook_of(self.rules))
        rulebook.judge_all(games, history, self.rules)  # a state need not hold the legal hops
        return games, history

    def step(self, actions: NDArray[Any], abandon: NDArray[np.bool_]) -> Samples:
        """Play a hop on each board.

        Returns the actor's `reward`; the `sign`, which is 1 if the same player acts next, -1 if the
        other does and 0 at the end; and whether the game was `abandoned` before its end.
        """
        _, reward, over, _, info = self.envs.step(actions.astype(np.int64))
        sign = np.where(info["player"] == info["actor"], 1, -1) * ~over
        steps = Samples(
            reward=reward.astype(np.float32), sign=sign.astype(np.int8), abandoned=abandon & ~over
        )
        if (restart := over | abandon).any():
            self.envs.reset(options={"reset_mask": restart})
        return steps


def repeating_draws(rules: Rules) -> Rules:
    """For a policy's teacher: going round once more is a draw, since the policy would go on so."""
    return replace(rules, repetitions=rules.repetitions and 2)


def visible_past(games: Records) -> Words:
    """The plies of each game that a policy's teacher may know.

    The policy sees that a position has come back, but not the way to it. So only then does the
    past count.
    """
    past: Words = games["quiet"] * (games["repeats"] > 0)
    return past


def noisy_best(scores: NDArray[Any], noise: float, rng: np.random.Generator) -> NDArray[np.intp]:
    """The place of each row's highest score after Gumbel noise. -inf marks the padding."""
    noisy = scores.astype(np.float64)
    legal = scores > -np.inf
    noisy[legal] += rng.gumbel(0, noise, legal.sum())
    places: NDArray[np.intp] = noisy.argmax(1)
    return places


def any_legal(actions: NDArray[Any], rng: np.random.Generator) -> NDArray[np.int64]:
    """The place of a legal action in each row, at random."""
    places: NDArray[np.int64] = rng.integers((actions >= 0).sum(1))
    return places


def at(table: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """One entry of each row."""
    entries: NDArray[Any] = table[np.arange(len(table)), places]
    return entries
