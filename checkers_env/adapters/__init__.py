"""Wrappers for any RL library. The modules `sb3`, `torchrl`, `tianshou` and `rllib` serve one each.

Those four load their library, so they are imported by name: `checkers_env.adapters.sb3`.
"""

import sys

from checkers_env.adapters import wrappers
from checkers_env.adapters.wrappers import (
    MaskInObservation,
    MaterialShaping,
    VectorMaskInObservation,
    VectorMaterialShaping,
)

__all__ = [
    "MaskInObservation",
    "MaterialShaping",
    "VectorMaskInObservation",
    "VectorMaterialShaping",
]

# The paths by which pickles and EnvSpecs of release 0.1 name the wrappers.
sys.modules.update({f"{__name__}.{old}": wrappers for old in ("layouts", "masking", "shaping")})
vars(wrappers)["Layout"] = wrappers.DictFormat
