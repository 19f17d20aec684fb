"""Steps per second through Stable-Baselines3's DummyVecEnv and through the native VecEnv.

Both are monitored, play `random`, and fetch the masks at every step as MaskablePPO does. Seeded
alike they play the same games, so one recording of actions is replayed through each in turn.

    python benchmarks/sb3_vec_env.py
"""

import time
from statistics import median

import numpy as np
import tyro
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv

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


def replay(env: VecEnv, recording: list[np.ndarray]) -> float:
    """Steps per second of CPU time."""
    env.seed(0)
    env.reset()
    start = time.process_time()
    for actions in recording:
        get_action_masks(env)
        env.step(actions)
    return len(recording) * env.num_envs / (time.process_time() - start)


def main(boards: int = 256, steps: int = 100, rounds: int = 9) -> None:
    """Compare the two environments.

    Args:
        boards: Boards in each environment.
        steps: Steps of all boards in one round.
        rounds: The figures are medians over this many rounds.
    """
    options = {"opponent": "random", "on_illegal": "raise"}
    stock = make_vec_env("checkers_env:Checkers-v0", boards, env_kwargs=options)
    native = sb3.vector_env(boards, **options)
    recording = record(native, steps)
    speeds = [(replay(stock, recording), replay(native, recording)) for _ in range(rounds)]
    print(f"DummyVecEnv   {median(slow for slow, _ in speeds):>10,.0f} steps/s")
    print(f"native VecEnv {median(fast for _, fast in speeds):>10,.0f} steps/s")
    print(f"ratio         {median(fast / slow for slow, fast in speeds):>10.1f}")


if __name__ == "__main__":
    tyro.cli(main)
