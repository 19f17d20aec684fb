import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from checkers_env import Board
from checkers_env.adapters import MaskInObservation, VectorMaskInObservation
from tests.playing import ENV_ID, any_legal

LAYOUTS = [
    ("torchrl", "observation", (7, 8, 8), "action_mask", np.bool_),
    ("tianshou", "obs", (7, 8, 8), "mask", np.bool_),
    ("rllib", "observations", (448,), "action_mask", np.float32),
]


@pytest.mark.parametrize(("layout", "planes", "shape", "mask", "dtype"), LAYOUTS)
def test_each_library_gets_its_layout(layout, planes, shape, mask, dtype):
    env = MaskInObservation(gymnasium.make(ENV_ID), layout=layout)
    obs, _ = env.reset(seed=0)
    obs, *_ = env.step(obs[mask].argmax())
    assert obs in env.observation_space
    assert (obs.keys(), obs[planes].shape, obs[mask].dtype) == ({planes, mask}, shape, dtype)
    np.testing.assert_array_equal(obs[planes].ravel(), env.unwrapped.board.observation().ravel())
    np.testing.assert_array_equal(obs[mask], env.unwrapped.board.action_mask())

    envs = VectorMaskInObservation(gymnasium.make_vec(ENV_ID, 3), layout=layout)
    batch, _ = envs.reset(seed=0)
    batch, *_ = envs.step(batch[mask].argmax(axis=1))
    assert batch in envs.observation_space
    for key in obs:
        np.testing.assert_array_equal(batch[key][0], obs[key])


def test_final_observations_are_converted_too():
    boards = gymnasium.make_vec(ENV_ID, 2, autoreset_mode="same-step", max_episode_steps=1)
    envs = VectorMaskInObservation(boards, layout="tianshou")
    obs, _ = envs.reset(seed=0)
    *_, info = envs.step(obs["mask"].argmax(axis=1))
    for final, mask in zip(info["final_obs"], info["final_info"]["action_mask"], strict=True):
        assert final in envs.single_observation_space
        np.testing.assert_array_equal(final["mask"], mask)


def test_a_partial_reset_of_a_sync_environment_keeps_the_other_masks():
    mode = {"autoreset_mode": AutoresetMode.DISABLED}
    boards = gymnasium.make_vec(ENV_ID, 2, "sync", vector_kwargs=mode, opponent=None)
    envs = VectorMaskInObservation(boards, layout="torchrl")
    obs, _ = envs.reset(seed=0)
    before, *_ = envs.step(obs["action_mask"].argmax(axis=1))
    after, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    expected = [Board().action_mask(), before["action_mask"][1]]
    np.testing.assert_array_equal(after["action_mask"], expected)
    assert envs.autoreset_mode is AutoresetMode.DISABLED


def test_the_flat_id_plays_alike_natively_and_through_sync():
    options = {"opponent": "greedy", "on_illegal": "raise", "max_episode_steps": 20}
    native, sync = (
        gymnasium.make_vec("checkers_env:CheckersFlat-v0", 3, mode, **options)
        for mode in ("vector_entry_point", "sync")
    )
    (obs, _), (twin, _), rng = native.reset(seed=0), sync.reset(seed=0), np.random.default_rng(0)
    for _ in range(50):
        np.testing.assert_equal(obs, twin)
        actions = any_legal(rng, obs["action_mask"])
        obs, twin = native.step(actions)[0], sync.step(actions)[0]
    assert obs["observations"].shape == (3, 448)


def test_misuse_is_named():
    env, envs = gymnasium.make(ENV_ID), gymnasium.make_vec(ENV_ID, 2)
    with pytest.raises(ValueError, match="'torchrl', 'tianshou', 'rllib'"):
        MaskInObservation(env, layout="sb3")
    with pytest.raises(ValueError, match="VectorMaskInObservation for"):
        MaskInObservation(envs, layout="rllib")
    with pytest.raises(ValueError, match=" MaskInObservation is for"):
        VectorMaskInObservation(env, layout="rllib")
    with pytest.raises(ValueError, match="before any wrapper"):
        MaskInObservation(gymnasium.wrappers.FlattenObservation(env), layout="rllib")
