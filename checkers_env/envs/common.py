"""What Gymnasium sees of both environments alike: spaces, seeds and rendering."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from checkers_env import rendering
from checkers_env.board import Board
from checkers_env.checks import brief, checked_seed, one_of
from checkers_env.core.encoding import OBSERVATION_SHAPE
from checkers_env.core.rules import ACTIONS

RENDER_METADATA = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


def observation_space() -> spaces.Space[Any]:
    return spaces.Box(0, 1, OBSERVATION_SHAPE, np.float32)


def action_space() -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(ACTIONS)


def checked_render_mode(mode: str | None) -> str | None:
    return one_of("render_mode", mode, (None, "ansi", "rgb_array", "human"))


def render(board: Board, mode: str | None) -> Any:
    """Text for `"ansi"` and a frame for `"rgb_array"`; `"human"` prints the text."""
    if mode == "human":
        print(rendering.text(board), end="\n\n")
    elif mode is not None:
        return rendering.text(board) if mode == "ansi" else rendering.rgb(board)
    return None


def option(options: Mapping[str, Any] | None, key: str) -> Any:
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict such as {{'fen': ...}}, not {brief(options)}")
    return options.get(key)


def row_seeds(seed: int | Sequence[int | None] | None, count: int) -> dict[int, int]:
    """The seed of each board that gets one. As in Gymnasium, board `i` gets `seed + i`."""
    if seed is None:
        return {}
    if isinstance(seed, np.ndarray):
        seed = seed.tolist()
    if not isinstance(seed, list | tuple | range):
        first = checked_seed(seed)
        return {row: first + row for row in range(count)}
    if len(seed) != count:
        raise ValueError(f"a list of seeds needs one for each of {count} boards, not {len(seed)}")
    return {row: checked_seed(each) for row, each in enumerate(seed) if each is not None}
