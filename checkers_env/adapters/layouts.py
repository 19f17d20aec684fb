"""How each library wants the observation and the action mask put together."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from checkers_env.checks import one_of
from checkers_env.core.encoding import OBSERVATION_SHAPE, Planes
from checkers_env.core.rules import ACTIONS


class Layout(NamedTuple):
    planes_key: str
    planes_shape: tuple[int, ...]
    mask_key: str
    mask_type: type[Any]

    def space(self) -> spaces.Dict:
        return spaces.Dict(
            {
                self.planes_key: spaces.Box(0, 1, self.planes_shape, np.float32),
                self.mask_key: spaces.Box(0, 1, (ACTIONS,), self.mask_type),
            }
        )

    def join(self, planes: Planes, mask: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """One board's observation, or a batch's."""
        return {
            self.planes_key: planes.reshape(*planes.shape[:-3], *self.planes_shape),
            self.mask_key: mask.astype(self.mask_type),
        }


LAYOUTS = {
    # MaskedCategorical takes nothing but booleans.
    "torchrl": Layout("observation", OBSERVATION_SHAPE, "action_mask", np.bool_),
    "tianshou": Layout("obs", OBSERVATION_SHAPE, "mask", np.bool_),
    # RLlib would read 7x8x8 as a picture with 8 channels, and takes the logarithm of the mask.
    "rllib": Layout("observations", (prod(OBSERVATION_SHAPE),), "action_mask", np.float32),
}


def layout_for(library: str) -> Layout:
    return LAYOUTS[one_of("layout", library, LAYOUTS)]
