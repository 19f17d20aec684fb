"""What the adapters share: types, checks of arguments, and a base for vector wrappers."""

from math import inf, isfinite
from numbers import Real
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from checkers_env.checks import brief
from checkers_env.core.encoding import OBSERVATION_SHAPE

Info = dict[str, Any]
AnyEnv = gymnasium.Env[Any, Any]
AnyVectorEnv = VectorEnv[Any, Any, Any]


def amount(name: str, value: object, high: float = inf) -> float:
    if not (isinstance(value, Real) and isfinite(value) and 0 <= float(value) <= high):
        span = "of 0 or more" if high == inf else f"from 0 to {high}"
        raise ValueError(f"{name} must be a finite number {span}, not {brief(value)}")
    return float(value)


def require_planes(wrapper: object, env: object) -> None:
    """Refuse the wrong kind of environment, or one whose observations are already reshaped."""
    name, for_many = type(wrapper).__name__, isinstance(wrapper, VectorEnv)
    if isinstance(env, VectorEnv) and for_many:
        space = env.single_observation_space
    elif isinstance(env, gymnasium.Env) and not for_many:
        space = env.observation_space
    else:
        single = name.removeprefix("Vector")
        raise ValueError(
            f"{name} cannot wrap {brief(env)}: {single} is for the result of gymnasium.make, "
            f"and Vector{single} for that of gymnasium.make_vec"
        )
    if space.shape != OBSERVATION_SHAPE:
        raise ValueError(
            f"{name} needs observations of shape {OBSERVATION_SHAPE}, not {brief(space)}: "
            "apply it before any wrapper that changes them"
        )


class PlanesVectorWrapper(VectorWrapper):
    """A wrapper for many boards, in any autoreset mode."""

    def __init__(self, env: AnyVectorEnv) -> None:
        require_planes(self, env)
        super().__init__(env)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """TorchRL looks for this on the outermost wrapper."""
        # Gymnasium's own vector environments share one metadata dict, so ask the instance.
        mode: AutoresetMode = self.unwrapped.autoreset_mode  # type: ignore[attr-defined]
        return mode
