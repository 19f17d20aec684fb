from functools import partial

import gymnasium
import numpy as np
import pytest

pytest.importorskip("tianshou")

import torch
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net

from checkers_env import Board, IllegalMoveError
from checkers_env.adapters import (
    MaskInObservation,
    MaterialShaping,
    VectorMaterialShaping,
    tianshou,
)
from tests.env.adapters.games import (
    WINNING_DOUBLE_JUMP,
    FirstLegal,
    assert_is_a_snapshot,
    positions,
)
from tests.playing import ENV_ID, any_legal


def q_policy():
    torch.manual_seed(0)
    net = Net(state_shape=(7, 8, 8), action_shape=128)
    return DiscreteQLearningPolicy(model=net, action_space=gymnasium.spaces.Discrete(128))


def native_and_stock(count, **more):
    options = {"on_illegal": "raise", "max_episode_steps": 30}
    shaping = partial(VectorMaterialShaping, gamma=0.9)

    def single():
        env = MaterialShaping(gymnasium.make(ENV_ID, **options), gamma=0.9)
        return MaskInObservation(env, layout="tianshou")

    native = tianshou.vector_env(count, wrapper=shaping, **options, **more)
    stock = DummyVectorEnv([single] * count)
    stock.seed(7)  # which resets each board
    native.seed(7)
    native.reset()
    return native, stock


@pytest.mark.slow  # Tianshou compiles its buffers
@pytest.mark.parametrize("amount", [{"n_step": 150}, {"n_episode": 4}])
def test_a_collector_gathers_what_it_does_from_dummy_vector_env(amount):
    gathered = []
    for envs in native_and_stock(3):
        collector = Collector(q_policy(), envs, VectorReplayBuffer(600, 3))
        stats = collector.collect(**amount, reset_before_collect=True)
        assert stats.n_collected_episodes >= 3
        gathered.append(collector.buffer.sample(0)[0])
    ours, theirs = gathered
    for key in "act", "rew", "terminated", "truncated":
        np.testing.assert_allclose(ours[key], theirs[key], atol=1e-9)
    for key in "obs", "obs_next":
        np.testing.assert_equal(ours[key].to_dict(), theirs[key].to_dict())


def test_boards_left_out_of_a_step_stay_as_they_are():
    (native, stock), rng = native_and_stock(4, info=True), np.random.default_rng(0)
    masks, over = native.reset()[0].mask, np.zeros(4, bool)
    stock.reset()
    while not over.all():  # finished boards are left standing
        rows = rng.permutation(np.flatnonzero(~over))[:2]
        actions = any_legal(rng, masks[rows])
        (obs, *ours, infos), (twin, *theirs, expected) = (
            envs.step(actions, rows) for envs in (native, stock)
        )
        np.testing.assert_equal(obs.to_dict(), Batch(twin).to_dict())
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
        for info, full in zip(infos, expected, strict=True):
            assert info == {key: full[key] for key in full.keys() - {"action_mask"}}
        masks[rows], over[rows] = obs.mask, ours[1] | ours[2]


@pytest.mark.slow
def test_a_collector_of_whole_episodes_works_under_gymnasiums_statistics():
    envs = tianshou.vector_env(3, wrapper=RecordEpisodeStatistics, on_illegal="raise")
    envs.seed(0)
    stats = Collector(q_policy(), envs).collect(n_episode=5, reset_before_collect=True)
    assert envs.get_env_attr("episode_count", 0) == [5]
    assert sorted(envs.get_env_attr("return_queue", 0)[0]) == sorted(stats.returns)


def test_a_wrapper_sees_no_game_of_an_idle_board_and_adds_to_info():
    envs = tianshou.vector_env(3, wrapper=RecordEpisodeStatistics, info=True)
    envs.reset(options={"fen": WINNING_DOUBLE_JUMP})
    for action in Board(WINNING_DOUBLE_JUMP).actions("9x27"):
        _, reward, terminated, _, (info,) = envs.step([action], [1])
    assert (reward, terminated, info["env_id"]) == ([1], [True], 1)
    assert (info["episode"]["r"], info["episode"]["l"]) == (1, 2)
    assert envs.get_env_attr("episode_returns", 0)[0].tolist() == [0, 1, 0]
    assert envs.get_env_attr("episode_count", 0) == [1]
    obs, infos = envs.reset([])
    assert (obs.obs.shape, len(infos)) == ((0, 7, 8, 8), 0)


def test_a_refused_step_changes_no_board():
    envs = tianshou.vector_env(3, on_illegal="raise", opening="three-move")
    envs.reset(seed=0)
    before = [board.fen() for board in envs.get_env_attr("board")]
    with pytest.raises(IllegalMoveError):
        envs.step([127], [1])
    with pytest.raises(ValueError, match="each once"):
        envs.step([8, 8], [1, 1])
    assert [board.fen() for board in envs.get_env_attr("board")] == before


def test_set_opponent():
    envs, opponent = tianshou.vector_env(3, color="white"), FirstLegal()
    envs.set_opponent(opponent)
    envs.reset([0, 2])
    assert opponent.asked == 2


def c51_policy():
    torch.manual_seed(0)
    net = Net(state_shape=(7, 8, 8), action_shape=128, num_atoms=3, softmax=True)
    return C51Policy(model=net, action_space=gymnasium.spaces.Discrete(128), num_atoms=3)


@pytest.mark.parametrize("make_policy", [q_policy, c51_policy])
@pytest.mark.slow
def test_a_q_learner_becomes_a_policy(make_policy):
    policy, (obs, masks) = make_policy(), positions()
    expected = policy(Batch(obs=Batch(obs=obs, mask=masks), info=Batch())).act
    np.testing.assert_array_equal(tianshou.as_policy(policy)(obs, masks), expected)
    assert_is_a_snapshot(tianshou.as_policy(policy), policy)
    with pytest.raises(ValueError, match="DQN family"):
        tianshou.as_policy(policy.model)


def test_infos_say_which_opponent_was_drawn():
    envs = tianshou.vector_env(3, opponent=["random"] * 2, opponent_weights=[1, 0], info=True)
    envs.set_opponent(["random"] * 2, weights=[0, 1])
    obs, _ = envs.reset()
    for rows in [0], [1, 2]:  # the others sit out
        infos = envs.step(obs.mask.argmax(1)[rows], rows)[4]
        assert [info["opponent"] for info in infos] == [1] * len(rows)
