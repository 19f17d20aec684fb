"""Steps per second through Stable-Baselines3's DummyVecEnv and through the native VecEnv.

Both are monitored and play `random`. Seeded alike they play the same games, so one recording of
actions is replayed through each in turn: with `step` alone, and fetching masks as MaskablePPO does.

    python benchmarks/sb3_vec_env.py
"""

import time
import warnings

import numpy as np
import tyro
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv

from checkers_env import IllegalActionWarning
from checkers_env.adapters import sb3


def record(env: VecEnv, steps: int) -> list[np.ndarray]:
    rng, recording = np.random.default_rng(0), []
    env.seed(0)
    env.reset()
    for _ in range(steps):
        masks = get_action_masks(env)
        recording.append((masks * (1 + rng.random(masks.shape))).argmax(axis=1))
        env.step(recording[-1])
    return recording


def replay(env: VecEnv, recording: list[np.ndarray], with_masks: bool) -> float:
    """Steps per second of CPU time."""
    env.seed(0)
    env.reset()
    start = time.process_time()
    for actions in recording:
        if with_masks:
            get_action_masks(env)
        env.step(actions)
    return len(recording) * env.num_envs / (time.process_time() - start)


def main(boards: int = 256, steps: int = 80, rounds: int = 11) -> None:
    """Compare the two environments.

    Args:
        boards: Boards in each environment.
        steps: Steps of all boards in one round.
        rounds: The figures are medians over this many rounds.
    """
    warnings.simplefilter("error", IllegalActionWarning)  # a replay that strays must not count
    stock = make_vec_env("checkers_env:Checkers-v0", boards)
    native = sb3.vector_env(boards)
    recording = record(native, steps)
    print(f"{'steps/s':16}{'DummyVecEnv':>12}{'native':>12}{'ratio':>8}")
    for name, with_masks in ("step", False), ("masks and step", True):
        speeds = np.array(
            [[replay(env, recording, with_masks) for env in (stock, native)] for _ in range(rounds)]
        )
        slow, fast = np.median(speeds, axis=0)
        print(f"{name:16}{slow:12,.0f}{fast:12,.0f}{np.median(speeds[:, 1] / speeds[:, 0]):8.1f}")


if __name__ == "__main__":
    tyro.cli(main)
