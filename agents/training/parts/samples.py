"""Positions and what was found out about them, as named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.lowlevel import Records, RuleSet, rulebook
from checkers_env.variants import Variant

# Columns `[N, K]` have an entry for each legal action, and then one of these.
_PADDING = {"actions": -1, "values": -np.inf, "policy": 0}


class Samples(dict[str, NDArray[Any]]):
    """Arrays with a row for each position. `"games"` holds the positions, as the core's records."""

    @property
    def size(self) -> int:
        return len(next(iter(self.values()), ()))

    def take(self, rows: Any) -> "Samples":
        if isinstance(rows, slice):
            return Samples({name: column[rows] for name, column in self.items()})
        return Samples({name: column.take(rows, 0) for name, column in self.items()})

    def split(self, rows: NDArray[np.intp], batches: int) -> list["Samples"]:
        return [self.take(part) for part in np.array_split(rows, max(1, batches))]

    def is_forced(self) -> NDArray[np.bool_]:
        forced: NDArray[np.bool_] = (self["actions"] >= 0).sum(1) == 1
        return forced

    def stored(self) -> dict[str, NDArray[Any]]:
        """As plain arrays, with the games field by field, so that their records may change."""
        columns = dict(self)
        games = columns.pop("games", None)
        return (
            columns if games is None else columns | {n: games[n] for n in games.dtype.names or ()}
        )

    @classmethod
    def restored(cls, stored: Mapping[str, NDArray[Any]], rules: RuleSet) -> "Samples":
        columns = cls(stored)
        if columns:
            games = np.zeros(columns.size, rulebook.rulebook_of(rules).GAME)
            for name in games.dtype.names or ():
                games[name] = columns.pop(name)
            columns["games"] = games
        return columns


def joined(parts: Sequence[Mapping[str, NDArray[Any]]]) -> Samples:
    """One after the other. `K` becomes the largest of theirs."""
    parts = [part for part in parts if part]
    columns = Samples()
    for name in parts[-1]:
        arrays = [part[name] for part in parts]
        if name in _PADDING:
            width = max(array.shape[1] for array in arrays)
            arrays = [_widened(array, width, _PADDING[name]) for array in arrays]
        columns[name] = np.concatenate(arrays)
    return columns


def _widened(array: NDArray[Any], width: int, padding: float) -> NDArray[Any]:
    if array.shape[1] == width:
        return array
    return np.pad(array, ((0, 0), (0, width - array.shape[1])), constant_values=padding)


def newest(older: Samples, newer: Samples, count: int) -> Samples:
    """A replay window of `count` rows."""
    return joined([older, newer]).take(slice(-count, None))


def mostly_choices(samples: Samples, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """`count` rows at random. Forced hops teach only the value, so few of them are drawn."""
    order = np.argsort(rng.random(samples.size) * np.where(samples.is_forced(), 8, 1))
    return rng.permutation(order[: max(2, count)])  # BatchNorm needs two


def observations(games: Records, variant: Variant, rules: RuleSet) -> NDArray[np.float32]:
    obs = np.empty((len(games), *variant.observation_shape), np.float32)
    rulebook.write_observations(games, obs, rules)
    return obs
