"""Moves the action mask into the observation, for libraries that look for it there."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector.utils import batch_space

from checkers_env.adapters.layouts import layout_for
from checkers_env.adapters.wrapping import (
    AnyEnv,
    AnyVectorEnv,
    Info,
    PlanesVectorWrapper,
    require_planes,
)
from checkers_env.core.encoding import Planes
from checkers_env.core.rules import ACTIONS


class MaskInObservation(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Makes the observation a dict of the planes and the action mask.

    Args:
        layout: `"torchrl"` gives `{observation, action_mask}` and `"tianshou"` gives `{obs, mask}`,
            both with a boolean mask. `"rllib"` gives `{observations, action_mask}`, flat float32.
    """

    def __init__(self, env: AnyEnv, *, layout: str) -> None:
        require_planes(self, env)
        RecordConstructorArgs.__init__(self, layout=layout)
        super().__init__(env)
        self._layout = layout_for(layout)
        self.observation_space = self._layout.space()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        planes, info = self.env.reset(seed=seed, options=options)
        return self._layout.join(planes, info["action_mask"]), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        planes, reward, terminated, truncated, info = self.env.step(action)
        return self._layout.join(planes, info["action_mask"]), reward, terminated, truncated, info


class VectorMaskInObservation(PlanesVectorWrapper):
    """`MaskInObservation` for a vector environment. It converts `info["final_obs"]` too."""

    def __init__(self, env: AnyVectorEnv, *, layout: str) -> None:
        super().__init__(env)
        self._layout = layout_for(layout)
        self.single_observation_space = self._layout.space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._masks = np.zeros((self.num_envs, ACTIONS), np.int8)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        planes, info = self.env.reset(seed=seed, options=options)
        return self._join(planes, info), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        planes, reward, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            final_obs, masks = info["final_obs"].copy(), info["final_info"]["action_mask"]
            for row in np.flatnonzero(info["_final_obs"]):
                final_obs[row] = self._layout.join(final_obs[row], masks[row])
            info = {**info, "final_obs": final_obs}
        return self._join(planes, info), reward, terminated, truncated, info

    def _join(self, planes: Planes, info: Info) -> Any:
        # After a partial reset, Gymnasium's sync and async environments omit the other rows' masks.
        np.copyto(self._masks, info["action_mask"], where=info["_action_mask"][:, None])
        return self._layout.join(planes, self._masks)
