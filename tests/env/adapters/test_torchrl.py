import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest

pytest.importorskip("torchrl")

import torch
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import (
    ActionMask,
    GymWrapper,
    ObservationNorm,
    PettingZooWrapper,
    StepCounter,
    TransformedEnv,
    VecNormV2,
    check_env_specs,
)
from torchrl.modules import MaskedCategorical, ProbabilisticActor, QValueActor

import checkers_env
from checkers_env.adapters import MaskInObservation, VectorMaterialShaping, torchrl
from tests.env.adapters.games import (
    WINNING_DOUBLE_JUMP,
    FirstLegal,
    assert_is_a_snapshot,
    positions,
)
from tests.playing import ENV_ID


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Flatten(-3), torch.nn.Linear(448, 128))


@pytest.mark.parametrize("count", [1, 3, 128])
def test_the_specs_hold_and_random_actions_are_legal(count):
    env = torchrl.vector_env(count, on_illegal="raise")
    check_env_specs(env)
    assert env.reset(TensorDict({}, [count]))["action_mask"].shape == (count, 128)


def test_a_rollout_across_games_is_that_of_the_gymnasium_environment():
    env = torchrl.vector_env(3, on_illegal="raise", max_episode_steps=35)
    env.set_seed(5)
    rollout = env.rollout(100, break_when_any_done=False)
    twin = gymnasium.make_vec(ENV_ID, 3, autoreset_mode="same-step", max_episode_steps=35)
    twin.reset(seed=5)  # set_seed() resets, and so does rollout()
    obs, info = twin.reset()
    for step in rollout.unbind(1):
        np.testing.assert_array_equal(step["observation"], obs)
        np.testing.assert_array_equal(step["action_mask"], info["action_mask"])
        obs, *signals, info = twin.step(step["action"].numpy())
        for key, values in zip(["reward", "terminated", "truncated"], signals, strict=True):
            np.testing.assert_array_equal(step["next", key][:, 0], values)
        for row in np.flatnonzero(info.get("_final_obs", [])):
            np.testing.assert_array_equal(step["next", "observation"][row], info["final_obs"][row])
    assert rollout["next", "terminated"].any()
    assert rollout["next", "truncated"].any()


@pytest.mark.parametrize(
    "wrapper", [None, RecordEpisodeStatistics, partial(VectorMaterialShaping, gamma=1)]
)
def test_a_rollout_until_all_are_done_plays_one_game_on_each_board(wrapper):
    options = {"on_illegal": "raise", "color": "black"}
    env = torchrl.vector_env(4, wrapper=wrapper, **options)
    env.set_seed(0)
    rollout = env.rollout(400, break_when_any_done=False, break_when_all_done=True)
    lengths = (~rollout["next", "done"]).sum((1, 2)) + 1
    assert lengths.min() < lengths.max() == rollout.shape[1]
    for row, length in enumerate(lengths.tolist()):
        twin, game = gymnasium.make(ENV_ID, **options), rollout[row, :length]
        twin.reset(seed=row)
        twin.reset()
        for step in game:
            obs, reward, terminated, *_ = twin.step(step["action"].item())
            np.testing.assert_array_equal(step["next", "observation"], obs)
        assert terminated
        assert game["next", "reward"].sum().item() == pytest.approx(reward, abs=1e-5)


def test_boards_left_out_of_a_step_stay_as_they_are():
    env = torchrl.vector_env(2, on_illegal="raise", opening=[WINNING_DOUBLE_JUMP])
    now = env.reset()
    for active, rewards, done in [
        ([True, False], [0, 0], [False, False]),
        ([True, False], [1, 0], [True, False]),
        ([False, True], [0, 0], [True, False]),
        ([False, True], [0, 1], [True, True]),
    ]:
        idle = ~torch.tensor(active)
        after = env.step(env.rand_action(now.clone()).set("_step", ~idle))["next"]
        assert after["reward"].flatten().tolist() == rewards
        assert after["done"].flatten().tolist() == done
        assert torch.equal(after["observation"][idle], now["observation"][idle])
        now = after.exclude("reward")


def test_a_reset_of_no_boards_works_under_gymnasiums_statistics():
    env = torchrl.vector_env(2, wrapper=RecordEpisodeStatistics)
    now = env.rand_step(env.reset())["next"].exclude("reward")
    after = env.reset(now.clone().set("_reset", torch.zeros(2, 1, dtype=torch.bool)))
    assert torch.equal(after["observation"], now["observation"])


def test_a_collector_plays_legally_with_rand_action_and_is_told_so_without():
    env, batches = torchrl.vector_env(4, on_illegal="raise"), {"frames_per_batch": 320}
    batch = next(iter(Collector(env, env.rand_action, **batches)))
    assert batch["action_mask"].gather(-1, batch["action"][..., None]).all()
    assert batch["next", "terminated"].any()
    with pytest.warns(checkers_env.IllegalActionWarning, match=r"env\.rand_action"):
        next(iter(Collector(torchrl.vector_env(4), None, frames_per_batch=40)))


def test_set_opponent():
    env, opponent = torchrl.vector_env(3, color="white"), FirstLegal()
    env.set_opponent(opponent)
    env.reset()
    assert opponent.asked == 3


def test_one_board_through_the_stock_wrapper():
    board = MaskInObservation(gymnasium.make(ENV_ID, on_illegal="raise"), layout="torchrl")
    env = TransformedEnv(GymWrapper(board, categorical_action_encoding=True), ActionMask())
    env.set_seed(0)
    assert env.rollout(1000)["next", "terminated"][-1]


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_two_players_through_the_stock_pettingzoo_wrapper():
    pytest.importorskip("pettingzoo")
    game = checkers_env.aec_env(on_illegal="raise", opening=["B:W14,23:B1,9"])
    env = PettingZooWrapper(game, use_mask=True, categorical_actions=True, seed=0)
    rollout = env.rollout(10)
    assert rollout["next", "black", "reward"].flatten().tolist() == [0, 1]
    assert rollout["next", "white", "reward"].flatten().tolist() == [0, -1]


@pytest.mark.parametrize("kind", ["probabilistic", "q-values"])
def test_actors_become_policies(kind):
    layers, (obs, masks) = network(), positions()
    if kind == "q-values":
        actor = QValueActor(layers, action_space="categorical", action_mask_key="action_mask")
    else:
        actor = ProbabilisticActor(
            TensorDictModule(layers, ["observation"], ["scores"]),
            in_keys={"logits": "scores", "mask": "action_mask"},
            distribution_class=MaskedCategorical,
        )
    expected = np.where(masks, layers(torch.tensor(obs)).detach(), -np.inf).argmax(axis=1)
    np.testing.assert_array_equal(torchrl.as_policy(actor)(obs, masks), expected)
    assert_is_a_snapshot(torchrl.as_policy(actor), actor)


def test_a_bare_network_is_refused():
    with pytest.raises(ValueError, match="ProbabilisticActor"):
        torchrl.as_policy(network())


@pytest.mark.parametrize("running", [False, True])
def test_a_policy_applies_its_environment_s_transforms_as_they_stood(running):
    env, layers = torchrl.vector_env(8), network()
    env.append_transform(StepCounter())
    if running:
        env.append_transform(VecNormV2(["observation", "reward"], reduce_batch_dims=True))
    else:
        env.append_transform(ObservationNorm(-0.5, 2.0, in_keys=["observation"]))
    actor = QValueActor(layers, action_space="categorical", action_mask_key="action_mask")
    env.set_seed(0)
    last = env.rollout(12, break_when_any_done=False)[:, -1]["next"]
    obs, info = env.base_env._env.unwrapped.reset(options={"reset_mask": np.zeros(8, bool)})
    policy, expected = torchrl.as_policy(actor, env=env), actor(last)["action"]
    assert (torchrl.as_policy(actor)(obs, info["action_mask"]) != expected.numpy()).any()
    env.rollout(30, break_when_any_done=False)
    for each in policy, policy, pickle.loads(pickle.dumps(policy)):
        np.testing.assert_array_equal(each(obs, info["action_mask"]), expected)


def test_the_tensordict_says_which_opponent_was_drawn():
    env = torchrl.vector_env(4, opponent=["random"] * 3, opponent_weights=[0, 0, 1])
    env.set_seed(0)
    first = env.reset()
    env.set_opponent(["random"] * 3, weights=[0, 1, 0])
    rollout = env.rollout(90, break_when_any_done=False, auto_reset=False, tensordict=first)
    done = rollout["next", "done"].squeeze(-1).long()
    assert done.any(1).all()
    expected = torch.where(done.cumsum(1) - done > 0, 1, 2)
    assert torch.equal(rollout["opponent"], expected)
    assert torch.equal(rollout["next", "opponent"], expected)
