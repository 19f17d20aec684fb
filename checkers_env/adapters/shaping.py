"""Potential-based reward shaping by material."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from checkers_env.adapters.wrapping import (
    AnyEnv,
    AnyVectorEnv,
    Info,
    PlanesVectorWrapper,
    amount,
    require_planes,
)
from checkers_env.core.baselines import KING, MAN
from checkers_env.core.encoding import Planes
from checkers_env.core.game import NOBODY

# Whole numbers, so that the sum is exact whatever order a CPU adds it in.
_WORTH = np.array([MAN, KING, -MAN, -KING], np.float64)


class _Material:
    """The arithmetic, on one board's values or on arrays of them."""

    def __init__(self, gamma: float, scale: float) -> None:
        self._gamma = amount("gamma", gamma, high=1)
        self._scale = amount("scale", scale) / MAN

    def potential(self, planes: Planes) -> Any:
        """The lead of the player whose view this is."""
        return np.einsum("...pij->...p", planes[..., :4, :, :]) @ _WORTH * self._scale

    def bonus(self, before: Any, after: Any, terminated: Any, info: Info) -> Any:
        # In self-play the new view may be the other player's, whose lead is the actor's deficit.
        after = np.where(info["player"] == info["actor"], after, -after)
        return self._gamma * np.where(terminated, 0.0, after) - before


class MaterialShaping(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Adds `gamma * potential(next) - potential(now)` to each reward.

    The potential is the acting player's lead in material, and 0 once the game has terminated. So
    every value falls by the potential of its position, and the best policy stays the same, against
    an opponent and in self-play alike.

    Args:
        gamma: The learner's discount per step.
        scale: The potential of one man. A king counts 1.3 men.
    """

    def __init__(self, env: AnyEnv, *, gamma: float, scale: float = 0.05) -> None:
        require_planes(self, env)
        RecordConstructorArgs.__init__(self, gamma=gamma, scale=scale)
        super().__init__(env)
        self._material = _Material(gamma, scale)
        self._potential = 0.0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        planes, info = self.env.reset(seed=seed, options=options)
        self._potential = self._material.potential(planes)
        return planes, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        planes, reward, terminated, truncated, info = self.env.step(action)
        before, self._potential = self._potential, self._material.potential(planes)
        bonus = self._material.bonus(before, self._potential, terminated, info)
        return planes, float(reward) + float(bonus), terminated, truncated, info


class VectorMaterialShaping(PlanesVectorWrapper):
    """`MaterialShaping` for a vector environment. A step that only resets a board earns nothing."""

    def __init__(self, env: AnyVectorEnv, *, gamma: float, scale: float = 0.05) -> None:
        super().__init__(env)
        self._material = _Material(gamma, scale)
        self._potential = np.zeros(self.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        planes, info = self.env.reset(seed=seed, options=options)
        self._potential = self._material.potential(planes)
        return planes, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        planes, reward, terminated, truncated, info = self.env.step(actions)
        material = self._material
        before, self._potential = self._potential, material.potential(planes)
        bonus = material.bonus(before, self._potential, terminated, info)
        bonus[info["actor"] == NOBODY] = 0
        if "final_obs" in info:  # same-step autoreset: these rows already show their next game
            rows = info["_final_obs"]
            after = np.zeros(self.num_envs)
            after[rows] = material.potential(np.stack(info["final_obs"][rows]))
            bonus[rows] = material.bonus(before, after, terminated, info["final_info"])[rows]
        return planes, reward + bonus, terminated, truncated, info
