import numpy as np
import pytest
import torch

import agents
from agents.cli import main
from agents.networks import MLP
from agents.training import alphazero
from agents.training.learner import Context
from agents.training.run import curve
from agents.training.run.ranks import Ranks
from checkers_env import Board, Rules
from checkers_env.variants import VARIANTS
from tests.agent.training.runs import SMALL, Tiny, interrupted, rows_of, train, weights

ALGO = agents.AlphaZero(**SMALL, simulations=4)


def rollout(algo=ALGO, **settings):
    config = agents.TrainConfig(out="unused", algo=algo, **settings)
    network = MLP(width=4, blocks=0)
    for weight in network.parameters():
        torch.nn.init.zeros_(weight)  # so that all that is known comes from the search
    learner = algo.learner(network, Context(config, Ranks(torch.device("cpu")), seed=0))
    return learner.play(np.random.default_rng(0))


def one_game(**columns):
    legal = np.array([[[0, 1 if each else -1]] for each in columns.pop("has_choice")])
    arrays = {name: np.array(column, np.float32)[:, None] for name, column in columns.items()}
    return alphazero.Rollout(obs=None, actions=legal, policy=None, **arrays)


@pytest.mark.parametrize(
    ("followed", "td_lambda", "expected"),
    [
        ([1, 1, 1, 1], 1.0, [-0.81, 0.9, 1, 0.5]),
        ([1, 1, 1, 1], 0.5, [-0.405, 0.9, 1, 0.5]),  # a forced hop passes all of it on
        ([0, 1, 1, 1], 1.0, [0, 0.9, 1, 0.5]),  # an exploring move is not held against its position
    ],
)
def test_a_win_by_a_double_jump_flows_back_with_the_right_signs(followed, td_lambda, expected):
    """A move, the reply's two hops, which win, and the first move of the next game."""
    game = one_game(
        has_choice=[1, 0, 0, 1],
        values=[0, 0, 0, 0.5],
        played=[0, 0, 0, 0.5],
        rewards=[0, 0, 1, 0],
        signs=[-1, 1, 0, -1],
        followed=followed,
    )
    assert alphazero.value_targets(game, 0.9, td_lambda)[:, 0] == pytest.approx(expected)


def test_self_play_teaches_the_jump_that_wins():
    fen = "B:W6,15,24:B1,2"  # 1x10x19x28 takes all three, and 2x9 only one
    board, algo = Board(fen), agents.AlphaZero(boards=4, rollout=3, simulations=32, exploration=0)
    wins = [move for move in board.legal_moves if len(move.captures) == 3]
    assert 0 < len(wins) < len(board.legal_moves)
    played = rollout(algo, opening=fen)
    taught = played.actions[0, range(4), played.policy[0].argmax(1)]
    assert set(taught) <= {board.actions(move)[0] for move in wins}
    assert played.signs.T.tolist() == [[1, 1, 0]] * 4
    assert played.rewards.T.tolist() == [[0, 0, 1]] * 4
    assert (alphazero.value_targets(played, algo.gamma, algo.td_lambda) > 0.9).all()


def test_the_search_plays_by_the_rules_of_the_run():
    fen = "B:W14,32:B9,1"

    def choices(rules):
        return int((rollout(opening=fen, rules=rules).actions[0, 0] >= 0).sum())

    free = Rules(forced_capture=False)
    assert (choices(None), choices(free)) == (1, Board(fen, rules=free).action_mask().sum())
    assert choices(free) > 1


def test_a_resumed_run_ends_like_an_unbroken_one_with_batch_norm_and_dropout(tmp_path):
    unbroken = train(tmp_path / "a", algo=ALGO, network=Tiny)
    interrupted(tmp_path / "b", 3, algo=ALGO, network=Tiny)
    assert weights(agents.load(tmp_path / "b", network=Tiny)) != weights(unbroken)
    assert weights(train(tmp_path / "b", resume=True, network=Tiny)) == weights(unbroken)


def test_batch_norm_gets_two_rows_where_every_hop_is_forced():
    batches = alphazero._batches(np.ones(8, bool), 4, np.random.default_rng(0))
    assert [len(batch) for batch in batches] == [2] * 4


@pytest.mark.parametrize(
    "variant",
    [pytest.param(name, marks=[pytest.mark.slow] * each.flying) for name, each in VARIANTS.items()],
)
def test_each_game_is_trained_stored_and_searched(variant, tmp_path):
    trained = train(tmp_path, algo=ALGO, variant=variant, steps=256)
    loaded = agents.load(tmp_path)
    assert (loaded.variant.name, weights(loaded)) == (variant, weights(trained))
    assert rows_of(tmp_path)[-1]["policy_loss"] > 0
    board, player = Board(variant=variant), loaded.with_mcts(simulations=4)
    while not board.outcome():
        board.push(player.choose(board))


@pytest.mark.slow
def test_the_command_picks_it_for_another_game(tmp_path, capsys):
    sizes = [f"--alphazero.{name}={value}" for name, value in SMALL.items()]
    command = ["train", f"--out={tmp_path}", "--variant=american-6x6", "--steps=128", *sizes]
    assert main(command) == 0
    assert '"name": "alphazero"' in (tmp_path / "config.json").read_text()
    assert "@mcts" in capsys.readouterr().out


@pytest.mark.slow
def test_it_learns_to_play_and_the_search_adds_to_that(tmp_path):
    algo = agents.AlphaZero(width=64, blocks=1, boards=128, batch_size=128, simulations=8)
    agent = train(tmp_path, algo=algo, steps=80_000, opponents=[])
    assert curve.score_against(agent, "random", 400) > 0.85
    bare, searching = (
        agents.match(each, "alphabeta:2", openings="two-move").score
        for each in (agent, agent.with_mcts(simulations=32))
    )
    assert searching > bare + 0.15
