"""The opponents of an environment, by the numbers that kernels know them by."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from checkers_env.core.episodes import FIRST_GUEST, SELF_PLAY
from checkers_env.core.game import Words
from checkers_env.opponents import Opponent, Player, Policy, as_player, is_policy, level_of

Opponents = Opponent | Sequence[Opponent] | None


class Lineup:
    """Built-in opponents are known by their levels, and each guest gets a number of its own.

    Attributes:
        numbers: The opponents that new games draw from.
        guests: The policies and players among them, and those still in an earlier game.
        policies, players: The guests by kind.
    """

    def __init__(self) -> None:
        self.numbers: Words = np.array([SELF_PLAY], np.int64)
        self.guests: dict[int, Policy | Player] = {}
        self.policies: dict[int, Policy] = {}
        self.players: dict[int, Player] = {}
        self._next_guest = FIRST_GUEST

    def replace(self, opponents: Opponents, in_play: Words) -> None:
        """Take new opponents, and let go of the guests that are not `in_play`."""
        listed: Sequence[Any] = opponents if isinstance(opponents, list | tuple) else [opponents]
        if not listed:
            raise ValueError("the list of opponents is empty; for self-play pass opponent=None")
        # A guest that stays keeps its number, so that all its boards remain one batch.
        known = {id(guest): number for number, guest in self.guests.items()}
        guests, numbers, next_guest = dict(self.guests), [], self._next_guest
        for opponent in listed:
            if opponents is None:
                numbers.append(SELF_PLAY)
            elif isinstance(opponent, str):
                numbers.append(level_of(opponent))
            else:
                if id(opponent) not in known:
                    guests[next_guest] = opponent if is_policy(opponent) else as_player(opponent)
                    known[id(opponent)] = next_guest
                    next_guest += 1
                numbers.append(known[id(opponent)])
        needed = {*numbers, *np.unique(in_play).tolist()}
        self.guests = {number: guest for number, guest in guests.items() if number in needed}
        self.policies = {n: guest for n, guest in self.guests.items() if is_policy(guest)}
        self.players = {n: guest for n, guest in self.guests.items() if isinstance(guest, Player)}
        self.numbers, self._next_guest = np.array(numbers, np.int64), next_guest
