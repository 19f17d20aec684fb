"""Black steps, White steps, and Black wins by a double jump: the signs must follow the players."""

import numpy as np
import pytest
import torch

from agents.networks import ExpertNet
from agents.training.algorithms import PPO, ExpertIteration
from agents.training.expert import ExpertLearner
from agents.training.parts import targets
from agents.training.parts.samples import Samples
from agents.training.ppo import PPOLearner, advantages
from tests.agent.training.runs import context_of

SIGNS, REWARDS = [-1, -1, 1, 0, -1], [0, 0, 0, 1, 0]  # the last step is the next game's first
DOUBLE_JUMP = {"fen": "B:W14,23:B1,9"}
ALONE = context_of()


def value_targets(best, played, trace, abandoned=0):
    columns = {"best": best, "played": played, "reward": REWARDS}
    steps = Samples(
        **{name: np.array(each, np.float32) for name, each in columns.items()},
        abandoned=np.broadcast_to(np.array(abandoned, bool), 5),
        trace=np.full(5, trace),
    )
    return targets.td_targets(steps, 1, targets.per_ply(np.array(SIGNS), 0.9))


def test_value_targets_flip_between_players_and_not_within_a_jump():
    searched = [0, 0, 0, 0, 0.5]
    assert value_targets(searched, searched, 1) == pytest.approx([0.81, -0.9, 1, 1, 0.5])


def test_nothing_flows_back_into_an_abandoned_game():
    searched = [0, 0.2, 0, 0, 0.5]
    found = value_targets(searched, searched, 1, abandoned=[0, 1, 0, 0, 0])
    assert found == pytest.approx([-0.18, 0.2, 1, 1, 0.5])


def test_an_exploring_move_does_not_count_against_its_position():
    best, played = [0.81, 0.3, 1, 1, 0], [-0.27, -0.9, 1, 1, 0]
    assert value_targets(best, played, 0.7) == pytest.approx(best)


def test_results_and_plies_left_are_known_only_in_finished_games():
    results, plies = targets.outcomes(np.c_[REWARDS], np.c_[SIGNS])
    assert results[:, 0] == pytest.approx([1, -1, 1, 1, np.nan], nan_ok=True)
    assert plies[:, 0] == pytest.approx([3, 2, 1, 1, np.nan], nan_ok=True)
    results, _ = targets.outcomes(np.c_[REWARDS], np.c_[SIGNS], np.c_[[0, 1, 0, 0, 0]] == 1)
    assert np.isnan(results[:, 0]).tolist() == [True, True, False, False, True]


def test_advantages_flip_between_players_and_not_within_a_jump():
    values = np.c_[[0, 0, 0, 0.25, 0, 0.5]]
    gains = advantages(np.c_[REWARDS], values, np.c_[SIGNS], gamma=0.5, lam=np.ones((5, 1)))
    assert gains[:, 0].tolist() == pytest.approx([0.125, -0.25, 0.5, 0.75, -0.25])


def test_the_value_of_a_forced_hop_does_not_reach_earlier_advantages():
    lam = np.c_[[0.5, 1, 0.5, 0.5, 0.5]]

    def first_gain(step):
        values = np.zeros((6, 1))
        values[step] = 0.7
        return advantages(np.c_[REWARDS], values, np.c_[SIGNS], gamma=0.9, lam=lam)[0, 0]

    assert first_gain(1) == pytest.approx(first_gain(5))  # which lies beyond the game's end
    assert first_gain(2) != pytest.approx(first_gain(5))


def test_both_hops_of_a_real_winning_jump_are_worth_a_win_to_expert_iteration():
    settings = ExpertIteration(boards=16, endgame_share=0)
    learner = ExpertLearner(settings, ExpertNet(width=4), ALONE)
    learner.envs.reset(options=DOUBLE_JUMP)
    steps, _ = learner.play(3, 1, np.random.default_rng(0))
    assert steps.sign[:32:16].tolist() == [1, 0]
    found = targets.td_targets(steps, 16, targets.per_ply(steps.sign, 0.9))
    assert found[:32:16] == pytest.approx([1, 1])


def test_both_hops_of_a_real_winning_jump_return_a_win_to_ppo():
    settings = PPO(boards=1, rollout=2, gamma=1, gae_lambda=1)
    learner = PPOLearner(settings, ExpertNet(width=4), ALONE)
    learner.envs.reset(options=DOUBLE_JUMP)
    assert learner.play()["value"].tolist() == pytest.approx([1, 1])


def test_ppo_has_a_lambda_for_advantages_and_one_for_values():
    def played(**lambdas):
        torch.manual_seed(0)
        settings = PPO(boards=8, rollout=8, **lambdas)
        rollout = PPOLearner(settings, ExpertNet(width=4), ALONE).play()
        return rollout["advantage"].tolist(), rollout["value"].tolist()

    short = played(gae_lambda=0.5, value_lambda=0)
    long = played(gae_lambda=0.9, value_lambda=0)
    assert short[0] != long[0]
    assert short[1] != long[1]
    assert played(gae_lambda=0.5, value_lambda=0.9) == (short[0], long[1])


@pytest.mark.parametrize(("opponent", "most"), [(None, 3), ("random", 6)])
def test_ppo_calls_a_long_shuffle_a_draw_in_self_play_alone(opponent, most):
    context = context_of(opening="B:WK32:BK1")
    learner = PPOLearner(PPO(boards=4, rollout=4, shuffle=4), ExpertNet(width=4), context)
    options = {"opponent": opponent, "color": "black"} if opponent else {}
    learner.envs = context.make_envs(4, autoreset_mode="same-step", dtype=np.uint8, **options)
    rollout = learner.play()
    assert rollout["obs"][:, 5].max() == most
    assert opponent or (rollout["result"] == 0).all()
