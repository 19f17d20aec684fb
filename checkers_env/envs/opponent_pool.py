"""The opponents of a batch of boards: which there are, and how often each is drawn."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from checkers_env.core.episodes import FIRST_EXTERNAL, SELF_PLAY, UNLISTED
from checkers_env.core.rules.game import NOBODY, Records, Words
from checkers_env.envs.options import Opponents, Weights
from checkers_env.opponents import (
    Player,
    Policy,
    as_player,
    is_built_in,
    is_policy,
    level_of,
    load_opponent,
    require_variant,
)
from checkers_env.support.checks import as_array, brief
from checkers_env.variants import Variant

_TOTAL_WEIGHT = 2**30  # with room to round each weight up, below the limit of a kernel's dice


class OpponentPool:
    """The opponents by the numbers that kernels know them by.

    A built-in one is known by its level, and each policy or player gets a number of its own.

    Attributes:
        numbers: The opponents that new games draw from.
        weights: Theirs, as whole numbers, or `None` if they are all equal.
        policies, players: Those among them, and those still in an earlier game.
        named: By name, those among the policies and players that were loaded by one.
    """

    weights: Words | None = None
    named: Mapping[str, Policy | Player] = MappingProxyType({})

    def __init__(self) -> None:
        self.numbers: Words = np.array([SELF_PLAY], np.int64)
        self.policies: dict[int, Policy] = {}
        self.players: dict[int, Player] = {}
        self.next_number = FIRST_EXTERNAL

    def replace(
        self, opponents: Opponents, weights: Weights, in_play: Words, variant: Variant
    ) -> None:
        """Take new opponents, and let go of the old ones that are not `in_play`."""
        listed: Sequence[Any] = opponents if isinstance(opponents, list | tuple) else [opponents]
        if not listed:
            raise ValueError("the list of opponents is empty; for self-play pass opponent=None")
        whole_weights = _whole_weights(weights, len(listed))
        named = dict(self.named)
        external: dict[int, Policy | Player] = dict(sorted((self.policies | self.players).items()))
        # One that stays keeps its number, so that all its boards remain one batch.
        known = {id(opponent): number for number, opponent in external.items()}
        next_number = self.next_number
        numbers = []
        for opponent in listed:
            if opponent is None or is_built_in(opponent):
                numbers.append(SELF_PLAY if opponent is None else level_of(opponent))
                continue
            if isinstance(opponent, str):
                if opponent not in named:
                    named[opponent] = load_opponent(opponent, variant)
                opponent = named[opponent]
            require_variant(opponent, variant)
            if id(opponent) not in known:
                external[next_number] = opponent if is_policy(opponent) else as_player(opponent)
                known[id(opponent)] = next_number
                next_number += 1
            numbers.append(known[id(opponent)])

        needed = {*numbers, *np.unique(in_play).tolist()}
        kept = [each for each in external.items() if each[0] in needed]
        self.policies = {number: each for number, each in kept if is_policy(each)}
        self.players = {number: each for number, each in kept if isinstance(each, Player)}
        self.named = {name: each for name, each in named.items() if known[id(each)] in needed}
        _close(each for name, each in named.items() if name not in self.named)
        self.numbers = np.array(numbers, np.int64)
        self.weights = whole_weights
        self.next_number = next_number

    def table(self) -> Words:
        """`Deck.opponents`."""
        weights = np.ones_like(self.numbers) if self.weights is None else self.weights
        return np.column_stack([self.numbers, weights.cumsum()])

    def relist(self, seats: Records) -> None:
        """Point `listed` at each seat's opponent. If it is listed twice, either index may stay."""
        numbers, listed = seats["opponent"], seats["listed"]
        distinct, firsts = np.unique(self.numbers, return_index=True)
        found = firsts[distinct.searchsorted(numbers).clip(max=len(distinct) - 1)]
        stays = listed.clip(0, len(self.numbers) - 1)
        found = np.where(self.numbers[stays] == numbers, stays, found)
        listed[:] = np.where(self.numbers[found] == numbers, found, UNLISTED)
        listed[numbers == SELF_PLAY] = NOBODY

    def close(self) -> None:
        _close(self.named.values())


def _close(loaded: Iterable[object]) -> None:
    """An opponent that was loaded by name belongs to the pool, and may hold a process."""
    for opponent in loaded:
        if callable(close := getattr(opponent, "close", None)):
            close()


def _whole_weights(weights: Weights, count: int) -> Words | None:
    if weights is None:
        return None
    given = as_array(weights)
    if given.shape != (count,) or given.dtype.kind not in "iuf":
        raise ValueError(
            f"the weights must be {count} numbers, one for each opponent, not {brief(weights)}"
        )
    if not (np.isfinite(given).all() and given.min() >= 0 and given.max() > 0):
        raise ValueError(
            f"the weights must be finite and 0 or more, and not all 0, unlike {brief(weights)}"
        )
    shares = given.astype(np.float64) / given.max()
    if (shares == 1).all():
        return None
    whole: Words = np.ceil(shares / shares.sum() * _TOTAL_WEIGHT).astype(np.int64)
    return whole
