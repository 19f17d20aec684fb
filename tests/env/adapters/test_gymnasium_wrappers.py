"""Gymnasium's own wrappers and vector environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

from checkers_env.adapters import MaskInObservation, MaterialShaping
from tests.playing import ENV_ID, any_legal


def play_out(env):
    """Returns the number of steps and the last step's results."""
    rng, (_, info) = np.random.default_rng(0), env.reset(seed=0)
    for steps in range(1, 1000):
        obs, reward, terminated, truncated, info = env.step(any_legal(rng, info["action_mask"]))
        if terminated or truncated:
            return steps, obs, reward, info
    pytest.fail("the game did not end")


def test_record_episode_statistics():
    steps, _, reward, info = play_out(wrappers.RecordEpisodeStatistics(gymnasium.make(ENV_ID)))
    assert (info["episode"]["l"], info["episode"]["r"]) == (steps, reward)


def test_record_episode_statistics_of_the_native_vector_environment():
    steps, _, reward, _ = play_out(gymnasium.make(ENV_ID))
    envs = wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(ENV_ID, 1))
    *_, info = play_out(envs)
    assert (info["episode"]["l"][0], info["episode"]["r"][0]) == (steps, reward)


def test_flatten_observation():
    _, planes, *_ = play_out(gymnasium.make(ENV_ID))
    _, flat, *_ = play_out(wrappers.FlattenObservation(gymnasium.make(ENV_ID)))
    _, batch, *_ = play_out(wrappers.vector.FlattenObservation(gymnasium.make_vec(ENV_ID, 1)))
    np.testing.assert_array_equal(flat, planes.ravel())
    np.testing.assert_array_equal(batch, [flat])


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.slow
def test_record_video(tmp_path, vector):
    moviepy = pytest.importorskip("moviepy")
    options = {"render_mode": "rgb_array", "max_episode_steps": 3}
    if vector:
        env = wrappers.vector.RecordVideo(gymnasium.make_vec(ENV_ID, 1, **options), tmp_path / "a")
    else:
        env = wrappers.RecordVideo(gymnasium.make(ENV_ID, **options), tmp_path / "a")
    play_out(env)
    env.close()
    (video,) = tmp_path.glob("a/*.mp4")
    with moviepy.VideoFileClip(video) as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 4
    assert np.abs(frames[0].astype(int) - frames[-1]).max() > 100


@pytest.mark.parametrize(
    ("mode", "vector_kwargs"),
    [
        ("sync", {}),
        ("async", {}),
        pytest.param("async", {"context": "spawn"}, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_sync_and_async_play_as_the_native_environment_does(mode, vector_kwargs):
    native, rng = gymnasium.make_vec(ENV_ID, 2), np.random.default_rng(0)
    envs, games = gymnasium.make_vec(ENV_ID, 2, mode, vector_kwargs), 0
    try:
        np.testing.assert_equal(envs.reset(seed=0), native.reset(seed=0))
        for _ in range(100):
            actions = any_legal(rng, native.action_masks())
            results = envs.step(actions)
            np.testing.assert_equal(results, native.step(actions))
            games += results[2].sum()
    finally:
        envs.close()
    assert games >= 2


def test_our_wrappers_are_rebuilt_from_the_spec():
    env = MaskInObservation(MaterialShaping(gymnasium.make(ENV_ID), gamma=0.5), layout="rllib")
    np.testing.assert_equal(play_out(gymnasium.make(env.spec)), play_out(env))
