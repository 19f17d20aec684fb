"""Positions and helpers for the tests of the adapters."""

import pickle

import gymnasium
import numpy as np

from tests.playing import ENV_ID, any_legal

WINNING_DOUBLE_JUMP = "B:W14,23:B1,9"  # 9x18x27


def positions(count=32):
    """Observations and int8 masks from the middle of random games."""
    envs, rng = gymnasium.make_vec(ENV_ID, count, opponent=None), np.random.default_rng(0)
    obs, info = envs.reset(seed=0)
    for _ in range(14):
        obs, *_, info = envs.step(any_legal(rng, info["action_mask"]))
    return obs, info["action_mask"]


def assert_is_a_snapshot(policy, network):
    """The policy plays legally, pickles, and ignores later changes to the network."""
    obs, masks = positions()
    actions = policy(obs, masks)
    assert masks[np.arange(len(obs)), actions].all()
    for weights in network.parameters():
        weights.data.normal_()
    np.testing.assert_array_equal(policy(obs, masks.astype(bool)), actions)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(policy))(obs, masks), actions)


class FirstLegal:
    """A policy that counts the boards it is asked about."""

    asked = 0

    def __call__(self, obs, mask):
        self.asked += len(obs)
        return mask.argmax(axis=1)
