"""Black steps, White steps, and Black wins by a double jump: the signs must follow the players."""

import numpy as np
import pytest
import torch

from agents.networks import ExpertNet
from agents.training.algorithms import PPO, ExpertIteration
from agents.training.expert import ExpertLearner, Rollout, value_targets
from agents.training.learner import Context
from agents.training.ppo import PPOLearner, advantages
from agents.training.run.config import TrainConfig
from agents.training.run.ranks import Ranks

SIGNS, REWARDS = [-1, -1, 1, 0, -1], [0, 0, 0, 1, 0]  # the last step is the next game's first
DOUBLE_JUMP = {"fen": "B:W14,23:B1,9"}
ALONE = Context(TrainConfig(out="unused"), Ranks(torch.device("cpu")), seed=0)


def rollout(best, played):
    values = np.full((5, 1, 128), -np.inf, np.float32)
    values[:, 0, 0], values[:, 0, 1] = best, played
    return Rollout(None, values, np.ones((5, 1), int), np.c_[REWARDS], np.c_[SIGNS])


def test_value_targets_flip_between_players_and_not_within_a_jump():
    targets = value_targets(rollout([0, 0, 0, 0, 0.5], [0, 0, 0, 0, 0.5]), 0.9, 1.0)
    assert targets[:, 0] == pytest.approx([0.81, -0.9, 1, 1, 0.5])


def test_an_exploring_move_does_not_count_against_its_position():
    best, played = [0.81, 0.3, 1, 1, 0], [-0.27, -0.9, 1, 1, 0]
    assert value_targets(rollout(best, played), 0.9, 0.7)[:, 0] == pytest.approx(best)


def test_advantages_flip_between_players_and_not_within_a_jump():
    rewards, signs = (torch.tensor(each, dtype=torch.float)[:, None] for each in (REWARDS, SIGNS))
    values = torch.tensor([0, 0, 0, 0.25, 0, 0.5])[:, None]
    gains = advantages(rewards, values, signs, gamma=0.5, lam=1.0)
    assert gains[:, 0].tolist() == pytest.approx([0.125, -0.25, 0.5, 0.75, -0.25])


def test_both_hops_of_a_real_winning_jump_are_worth_a_win_to_expert_iteration():
    settings = ExpertIteration(boards=16, endgame_share=0)
    learner = ExpertLearner(settings, ExpertNet(width=4), ALONE)
    learner.envs.reset(options=DOUBLE_JUMP)
    played = learner.play(3, 1, np.random.default_rng(0))
    assert played.next_sign[:2, 0].tolist() == [1, 0]
    assert value_targets(played, 0.9, 0.7)[:2, 0] == pytest.approx([1, 1])


def test_both_hops_of_a_real_winning_jump_return_a_win_to_ppo():
    settings = PPO(boards=1, rollout=2, gamma=1, gae_lambda=1)
    learner = PPOLearner(settings, ExpertNet(width=4), ALONE)
    learner.envs.reset(options=DOUBLE_JUMP)
    assert learner.play()[-1].tolist() == pytest.approx([1, 1])
