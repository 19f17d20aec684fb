"""The native vector environment, set up for libraries that reset finished boards themselves."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from checkers_env.adapters.wrapping import AnyVectorEnv, Info
from checkers_env.checks import brief
from checkers_env.envs.vector import CheckersVectorEnv

Wrap = Callable[[AnyVectorEnv], AnyVectorEnv]


def make_boards(num_envs: int, wrapper: Wrap | None, options: dict[str, Any]) -> AnyVectorEnv:
    for name in ("autoreset_mode", "copy"):
        if name in options:
            raise ValueError(f"leave out {name}: the adapter sets it as its library needs it")
    if options.get("opponent", "random") is None:
        warnings.warn(
            "With opponent=None one learner plays both sides, and a single-agent algorithm takes "
            "either side's win for its own. For self-play, pass snapshots of the model from "
            "as_policy() as opponents.",
            stacklevel=3,
        )
    envs = gymnasium.make_vec(
        "checkers_env:Checkers-v0", num_envs, autoreset_mode="disabled", **options
    )
    return envs if wrapper is None else wrapper(envs)


def bare(envs: AnyVectorEnv) -> CheckersVectorEnv:
    return cast(CheckersVectorEnv, envs.unwrapped)


def checked_rows(indices: int | Iterable[int] | None, count: int) -> NDArray[np.intp]:
    """The boards that a library's `indices` or `id` argument names."""
    if indices is None:
        return np.arange(count)
    rows = np.array(list(indices) if isinstance(indices, Iterable) else [indices])
    if rows.size and (rows.dtype.kind not in "iu" or not 0 <= rows.min() <= rows.max() < count):
        raise ValueError(f"boards are numbered from 0 to {count - 1}, not {brief(indices)}")
    return rows.astype(np.intp)


def require_all_rows(what: str, indices: int | Iterable[int] | None, count: int) -> None:
    if len(set(checked_rows(indices, count).tolist())) != count:
        raise ValueError(f"{what} applies to all {count} boards at once, not to {brief(indices)}")


def reset_rows(
    envs: AnyVectorEnv, rows: Any, seed: Any = None, options: Info | None = None
) -> tuple[Any, Info]:
    """Start new games in `rows`. The result shows every board."""
    chosen = np.zeros(envs.num_envs, np.bool_)
    chosen[rows] = True
    return envs.reset(seed=seed, options={**(options or {}), "reset_mask": chosen})
