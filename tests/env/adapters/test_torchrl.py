import gymnasium
import numpy as np
import pytest

pytest.importorskip("torchrl")

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.envs import ActionMask, GymWrapper, PettingZooWrapper, TransformedEnv, check_env_specs
from torchrl.modules import MaskedCategorical, ProbabilisticActor, QValueActor

import checkers_env
from checkers_env.adapters import MaskInObservation, torchrl
from tests.env.adapters.games import FirstLegal, assert_is_a_snapshot, positions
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
