import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest

pytest.importorskip("sb3_contrib")

import torch
from gymnasium.wrappers.vector import RecordEpisodeStatistics, TransformObservation
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from checkers_env.adapters import (
    MaskInObservation,
    MaterialShaping,
    VectorMaskInObservation,
    VectorMaterialShaping,
    sb3,
)
from tests.env.adapters.games import FirstLegal, assert_is_a_snapshot, positions
from tests.playing import DOUBLE_JUMP, ENV_ID, any_legal

pytestmark = pytest.mark.filterwarnings("error::checkers_env.IllegalActionWarning")
BRIEFLY = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


def assert_learns(model):
    before = model.policy.parameters_to_vector()
    model.learn(64)
    assert not np.array_equal(model.policy.parameters_to_vector(), before)


@pytest.mark.parametrize("kind", [DummyVecEnv, pytest.param(SubprocVecEnv, marks=pytest.mark.slow)])
def test_the_stock_route_needs_no_adapter(kind):
    env = make_vec_env(ENV_ID, 2, vec_env_cls=kind)
    try:
        model = MaskablePPO("MlpPolicy", env, **BRIEFLY)
        assert_learns(model)
        env.env_method("set_opponent", [sb3.as_policy(model), "greedy"])
        assert_learns(model)
    finally:
        env.close()


def test_the_cnn_learns_on_the_native_environment_and_loads_again(tmp_path):
    env, network = sb3.vector_env(4), {"features_extractor_class": sb3.BoardCNN}
    model = MaskablePPO("CnnPolicy", env, policy_kwargs=network, **BRIEFLY)
    assert_learns(model)
    rewards, _ = evaluate_policy(model, env, n_eval_episodes=4, return_episode_rewards=True)
    assert len(rewards) == 4
    model.save(tmp_path / "model")
    obs, masks = positions()
    expected, _ = model.predict(obs, action_masks=masks, deterministic=True)
    loaded = MaskablePPO.load(tmp_path / "model")
    np.testing.assert_array_equal(sb3.as_policy(loaded)(obs, masks), expected)
    assert_is_a_snapshot(sb3.as_policy(model), model.policy)


class Noting(gymnasium.Wrapper):
    """Adds plain, nested and occasional keys to info, and cuts each episode off at a long lead."""

    def reset(self, **options):
        obs, info = self.env.reset(**options)
        return obs, info | {"fresh": True}

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        men = int(obs[0].sum())
        info = info | {"men": men, "last": {"action": int(action)}, "_own": "tag"}
        return (
            obs,
            reward,
            terminated,
            truncated or men == 3,
            info | ({"few": men} if men < 9 else {}),
        )


class VectorNoting(gymnasium.vector.VectorWrapper):
    def reset(self, **options):
        obs, info = self.env.reset(**options)
        return obs, info | {"fresh": np.ones(self.num_envs, bool)}

    def step(self, actions):
        obs, reward, terminated, truncated, info = self.env.step(actions)
        men = obs[:, 0].sum((1, 2)).astype(int)
        info = info | {"men": men, "last": {"action": np.array(actions)}, "_own": "tag"}
        return obs, reward, terminated, truncated | (men == 3), info | {"few": men, "_few": men < 9}


WRAPPERS = {
    "none": (None, None),
    "shaping": (partial(MaterialShaping, gamma=0.9), partial(VectorMaterialShaping, gamma=0.9)),
    "dict": (
        partial(MaskInObservation, layout="rllib"),
        partial(VectorMaskInObservation, layout="rllib"),
    ),
    "flat": (gymnasium.wrappers.FlattenObservation, gymnasium.wrappers.vector.FlattenObservation),
    "info": (Noting, VectorNoting),
}


@pytest.mark.parametrize(("single", "vector"), WRAPPERS.values(), ids=WRAPPERS)
def test_the_native_environment_steps_as_make_vec_env_does(single, vector):
    options = {"max_episode_steps": 35, "opening": "two-move"}
    native = sb3.vector_env(4, wrapper=vector, **options)
    stock = make_vec_env(ENV_ID, 4, wrapper_class=single, env_kwargs=options)
    for env in native, stock:
        env.seed(3)
        env.set_options([{}, {"fen": DOUBLE_JUMP}, {}, {"fen": "W:WK27:B5"}])
    np.testing.assert_equal(native.reset(), stock.reset())
    rng, endings = np.random.default_rng(0), set()
    for _ in range(120):
        masks = get_action_masks(native)
        np.testing.assert_array_equal(masks, get_action_masks(stock))
        actions = any_legal(rng, masks)
        ours, theirs = native.step(actions), stock.step(actions)
        for info in *ours[3], *theirs[3]:
            if "episode" in info:
                assert info["episode"].pop("t") >= 0
                assert info["episode"]["r"] in (-1, 0, 1)
                endings.add(info["TimeLimit.truncated"])
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(native.reset_infos, stock.reset_infos)
    assert endings == {True, False}


def test_a_model_learns_from_dict_observations():
    wrapper = partial(VectorMaskInObservation, layout="rllib")
    env = sb3.vector_env(4, wrapper=wrapper, max_episode_steps=5)
    assert_learns(MaskablePPO("MultiInputPolicy", env, **BRIEFLY))


def test_gymnasiums_own_statistics_agree_with_the_monitors():
    plain, recorded = sb3.vector_env(3), sb3.vector_env(3, wrapper=RecordEpisodeStatistics)
    for env in plain, recorded:
        env.seed(0)
        env.reset()
    episodes = [], []
    for _ in range(100):
        actions = get_action_masks(plain).argmax(axis=1)
        for env, ended in zip((plain, recorded), episodes, strict=True):
            infos = [info["episode"] for info in env.step(actions)[3] if "episode" in info]
            ended += [(info["r"], info["l"]) for info in infos]
    assert episodes[0] == episodes[1] != []
    assert recorded.get_attr("episode_count") == [len(episodes[0])] * 3


def test_a_wrappers_attributes_and_methods_come_first():
    class Narrowing(gymnasium.vector.VectorWrapper):
        lowest = 0

        def allow_from(self, lowest):
            self.lowest = lowest
            return "done"

        def action_masks(self):
            return self.env.action_masks() & (np.arange(128) >= self.lowest)

    env = sb3.vector_env(2, wrapper=Narrowing, color="black")
    env.reset()
    assert env.env_method("allow_from", 32) == ["done"] * 2
    assert get_action_masks(env).sum(axis=1).tolist() == [3, 3]
    env.set_attr("lowest", 0)
    assert get_action_masks(env).sum(axis=1).tolist() == [7, 7]
    assert env.has_attr("lowest")
    assert env.env_is_wrapped(Narrowing) == [True, True]
    with pytest.raises(AttributeError, match="that the wrapper adds"):
        env.env_method("reset")


def test_attributes_methods_and_frames():
    env, opponent = sb3.vector_env(4, color="white", render_mode="rgb_array"), FirstLegal()
    env.env_method("set_opponent", opponent)
    env.reset()
    assert opponent.asked == 4
    assert env.has_attr("action_masks")
    assert not env.has_attr("lives")
    (board,), (mask,) = env.get_attr("board", 2), env.env_method("action_masks", indices=[2])
    np.testing.assert_array_equal(board.action_mask(), mask)
    height, width, _ = env.get_images()[0].shape
    assert env.render().shape == (2 * height, 2 * width, 3)


def test_models_without_masks_become_legal_policies():
    env = gymnasium.make(ENV_ID, on_illegal="random")
    for model in (
        PPO("MlpPolicy", gymnasium.wrappers.FlattenObservation(env), seed=0),
        DQN("MlpPolicy", env, buffer_size=10, seed=0),
    ):
        assert_is_a_snapshot(sb3.as_policy(model), model.policy)


def test_misuse_is_named():
    env = sb3.vector_env(2)
    with pytest.raises(ValueError, match="all 2 boards"):
        env.env_method("set_opponent", "greedy", indices=0)
    with pytest.raises(ValueError, match="set_opponent"):
        env.set_attr("opponent", "greedy")
    with pytest.raises(ValueError, match="from 0 to 1"):
        env.get_attr("board", 2)
    with pytest.raises(ValueError, match="leave out autoreset_mode"):
        sb3.vector_env(2, autoreset_mode="next-step")
    with pytest.raises(ValueError, match="must return a Gymnasium VectorWrapper"):
        sb3.vector_env(2, wrapper=lambda envs: None)
    with pytest.warns(UserWarning, match="snapshots"):
        sb3.vector_env(2, opponent=None)
    with pytest.raises(ValueError, match="takes a MaskablePPO"):
        sb3.as_policy(torch.nn.Linear(1, 1))
    with pytest.raises(ValueError, match="not made for checkers"):
        sb3.as_policy(PPO("MlpPolicy", "CartPole-v1"))
    with pytest.raises(ValueError, match=r"\(7, 8, 8\)"):
        sb3.BoardCNN(gymnasium.spaces.Box(0, 1, (448,)))


def test_a_policy_normalises_as_its_model_s_environment_does(tmp_path):
    env, (obs, masks) = VecNormalize(sb3.vector_env(4)), positions(200)
    model = MaskablePPO("MlpPolicy", env, **BRIEFLY).learn(1)
    expected, _ = model.predict(env.normalize_obs(obs), action_masks=masks, deterministic=True)
    assert (expected != sb3.as_policy(model.policy)(obs, masks)).any()
    policy = sb3.as_policy(model)

    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    with pytest.raises(ValueError, match="VecNormalize, pass it as env="):
        sb3.as_policy(loaded)
    np.testing.assert_array_equal(sb3.as_policy(loaded, env=env)(obs, masks), expected)

    env.obs_rms.mean += 1
    for each in policy, pickle.loads(pickle.dumps(policy)):
        np.testing.assert_array_equal(each(obs, masks), expected)


def test_a_model_that_saw_other_changed_planes_is_refused():
    env = sb3.vector_env(4, wrapper=lambda envs: TransformObservation(envs, lambda obs: obs - 0.5))
    for each in env, VecNormalize(env):
        with pytest.raises(ValueError, match="a wrapper had changed"):
            sb3.as_policy(MaskablePPO("MlpPolicy", each, **BRIEFLY).learn(1))


def test_a_policy_reads_bytes_by_its_model_s_rules():
    options = {"rules": {"quiet_plies": 6}, "opening": ["B:WK32,K31:BK1,K2"]}
    model = MaskablePPO("MlpPolicy", sb3.vector_env(1, **options), seed=0)
    (floats, masks), (counts, _) = (positions(200, 5, dtype=kind, **options) for kind in "fB")
    expected, _ = model.predict(floats, action_masks=masks, deterministic=True)
    np.testing.assert_array_equal(sb3.as_policy(model)(counts, masks), expected)
    assert (sb3.as_policy(model.policy)(counts, masks) != expected).any()


@pytest.mark.parametrize("wrapper", [None, RecordEpisodeStatistics])
def test_infos_say_which_opponent_was_drawn(wrapper):
    env = sb3.vector_env(3, opponent=["random"] * 3, opponent_weights=[0, 0, 1], wrapper=wrapper)
    for drawn in 2, 0:
        env.reset()
        infos = env.step(get_action_masks(env).argmax(1))[3]
        assert [info["opponent"] for info in infos + env.reset_infos] == [drawn] * 6
        env.env_method("set_opponent", ["random"] * 3, weights=[1, 0, 0])
