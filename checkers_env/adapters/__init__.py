"""Wrappers for any RL library. The modules `sb3`, `torchrl`, `tianshou` and `rllib` serve one each.

Those four load their library, so they are imported by name: `checkers_env.adapters.sb3`.
"""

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
