"""Positions and what was found out about them, and the replay buffer that keeps the newest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from checkers_env.lowlevel import Records, RuleSet, Words, rulebook
from checkers_env.variants import Variant

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]
Table = TypeVar("Table", bound=NamedTuple)

FORCED_SHARE = 0.125  # forced hops teach only the value, so few of them are learned from
_ABSENT: NDArray[Any] = np.array(np.nan)  # it has no rows, and so is no column
_PADDING = {"actions": -1, "values": -np.inf, "policy": 0}


class Samples(NamedTuple):
    """A row for each of `N` hops. An algorithm fills in the columns that it needs.

    Those of shape `[N, K]` have an entry for each legal action, and then padding.
    """

    # The position.
    games: Records = _ABSENT
    pieces: Words = _ABSENT  # [N, 4], a bitboard for each kind: all that an evaluator sees
    actions: NDArray[np.int16] = _ABSENT  # [N, K], padded with -1
    quiet_position: Flags = _ABSENT  # no capture is pending

    # What a search found, for the actor.
    values: Floats = _ABSENT  # [N, K], padded with -inf
    best: Floats = _ABSENT  # the position's value
    played: Floats = _ABSENT  # that of the action played

    # What followed.
    reward: Floats = _ABSENT
    sign: NDArray[np.int8] = _ABSENT  # who acts next: 1 the same player, -1 the other, 0 nobody
    abandoned: Flags = _ABSENT  # the game was left here, before its end
    trace: NDArray[np.floating] = _ABSENT  # lambda: how far the value rests on the next hop

    # What the networks should have said.
    policy: Floats = _ABSENT  # [N, K], padded with 0
    value: Floats = _ABSENT
    result: Floats = _ABSENT  # NaN where the game's end is not known
    plies_left: Floats = _ABSENT

    @property
    def size(self) -> int:
        return next((len(column) for column in self if column.ndim), 0)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Those that are filled in."""
        return {name: column for name, column in self._asdict().items() if column.ndim}

    def take(self, rows: Rows) -> "Samples":
        return Samples(**{name: column.take(rows, 0) for name, column in self.columns().items()})

    def newest(self, count: int) -> "Samples":
        first = max(self.size - count, 0)
        return Samples(**{name: column[first:] for name, column in self.columns().items()})

    def split(self, rows: Rows, batches: int) -> list["Samples"]:
        return [self.take(part) for part in np.array_split(rows, max(1, batches))]

    def is_forced(self) -> Flags:
        forced: Flags = (self.actions >= 0).sum(1) == 1
        return forced


def joined(parts: Sequence[Table]) -> Table:
    """Tables with the same columns, one after the other. `K` becomes the largest of theirs."""
    columns = {}
    for name in parts[0]._fields:
        arrays = [array for part in parts if (array := getattr(part, name)).ndim]
        if arrays and name in _PADDING:
            width = max(array.shape[1] for array in arrays)
            arrays = [_widened(array, width, _PADDING[name]) for array in arrays]
        if arrays:
            columns[name] = np.concatenate(arrays)
    return parts[0]._replace(**columns)


def _widened(array: NDArray[Any], width: int, padding: float) -> NDArray[Any]:
    if array.shape[1] == width:
        return array
    return np.pad(array, ((0, 0), (0, width - array.shape[1])), constant_values=padding)


class ReplayBuffer:
    """The newest `capacity` samples."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.samples = Samples()

    def add(self, samples: Samples) -> None:
        self.samples = joined([self.samples, samples]).newest(self.capacity)

    def draw(self, count: int, rng: np.random.Generator) -> Samples:
        return self.samples.take(rng.integers(self.samples.size, size=count))

    def state_dict(self) -> dict[str, NDArray[Any]]:
        """Plain arrays, with the games field by field, so that their records may change."""
        columns = self.samples.columns()
        games = columns.pop("games", _ABSENT)
        return columns | {name: games[name] for name in games.dtype.names or ()}

    def load_state_dict(self, stored: Mapping[str, NDArray[Any]], rules: RuleSet) -> None:
        self.samples = Samples(**{name: stored[name] for name in Samples._fields if name in stored})
        if "own" in stored:
            games = np.zeros(self.samples.size, rulebook.rulebook_of(rules).GAME)
            for name in stored.keys() & set(games.dtype.names or ()):
                games[name] = stored[name]
            self.samples = self.samples._replace(games=games)


def mostly_choices(samples: Samples, count: int, rng: np.random.Generator) -> Rows:
    """`count` rows at random, of which few are forced."""
    order = np.argsort(rng.random(samples.size) / np.where(samples.is_forced(), FORCED_SHARE, 1))
    return rng.permutation(order[: max(2, count)])  # BatchNorm needs two


def observations(games: Records, variant: Variant, rules: RuleSet) -> Floats:
    obs = np.empty((len(games), *variant.observation_shape), np.float32)
    rulebook.write_observations(games, obs, rules)
    return obs
