from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

import agents
from agents.cli import main
from agents.networks import MLP
from checkers_env import Board, Rules
from checkers_env.variants import VARIANTS
from tests.agent.training.runs import SMALL, Tiny, context_of, interrupted, rows_of, train, weights

ALGO = agents.AlphaZero(**SMALL, simulations=4)


def first_batch(algo=ALGO, **settings):
    """What the loss is shown, when all that is known comes from the search."""
    batches = []

    class Watched(agents.AlphaZero):
        def loss(self, outputs, batch):
            batches.append(batch)
            return {}

    algo = Watched(**asdict(algo) | {"batch_size": 10**6})
    network = MLP(width=4, blocks=0)
    for weight in network.parameters():
        torch.nn.init.zeros_(weight)
    learner = algo.learner(network, context_of(algo=algo, **settings))
    learner.iterate(0, np.random.default_rng(0))
    return batches[0]


def test_self_play_teaches_the_jump_that_wins():
    fen = "B:W6,15,24:B1,2"  # 1x10x19x28 takes all three, and 2x9 only one
    board, algo = Board(fen), agents.AlphaZero(boards=4, rollout=3, simulations=32, exploration=0)
    wins = [move for move in board.legal_moves if len(move.captures) == 3]
    assert 0 < len(wins) < len(board.legal_moves)
    batch = first_batch(algo, opening=fen)
    taught = batch["actions"].gather(1, batch["policy"].argmax(1, True))[:, 0]
    at_start = (batch["obs"] == torch.from_numpy(board.observation())).flatten(1).all(1)
    assert set(taught[at_start].tolist()) == {board.actions(move)[0] for move in wins}
    assert (batch["value"] > 0.9).all()
    assert batch["result"].unique().tolist() == batch["plies_left"].unique().tolist() == [1]


def test_the_search_plays_by_the_rules_of_the_run():
    fen = "B:W14,32:B9,1"

    def choices(rules):
        return first_batch(replace(ALGO, rollout=1), opening=fen, rules=rules)["actions"].shape[1]

    free = Rules(forced_capture=False)
    assert (choices(None), choices(free)) == (1, Board(fen, rules=free).action_mask().sum())
    assert choices(free) > 1


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adamw"},
        {"optimizer": lambda weights: torch.optim.SGD(weights, momentum=0.9)},
        {"weight_decay": 5},
        {"schedule": "cosine"},
        {"schedule": lambda progress: 0.1},
        {"replay": 3},
    ],
    ids=["adamw", "factory", "weight_decay", "cosine", "function", "replay"],
)
@pytest.mark.slow
def test_each_setting_changes_the_run_and_resumes_exactly(settings, tmp_path):
    algo = replace(ALGO, **settings)
    unbroken = weights(train(tmp_path / "a", algo=algo, opponents=[]))
    assert unbroken != weights(train(tmp_path / "default", algo=ALGO, opponents=[]))
    interrupted(tmp_path / "b", 3, algo=algo, opponents=[])
    assert weights(train(tmp_path / "b", resume=True, algo=algo)) == unbroken


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(ValueError, match="optimizer must be"):
        agents.AlphaZero(optimizer="sgd")
    with pytest.raises(ValueError, match="optimizer must make"):
        train(tmp_path, algo=replace(ALGO, optimizer=lambda weights: None))


def test_a_resumed_run_ends_like_an_unbroken_one_with_batch_norm_and_dropout(tmp_path):
    unbroken = train(tmp_path / "a", algo=ALGO, network=Tiny)
    interrupted(tmp_path / "b", 3, algo=ALGO, network=Tiny)
    assert weights(agents.load(tmp_path / "b", network=Tiny)) != weights(unbroken)
    assert weights(train(tmp_path / "b", resume=True, network=Tiny)) == weights(unbroken)


def test_batch_norm_gets_two_rows_where_every_hop_is_forced(tmp_path):
    algo = agents.AlphaZero(boards=8, rollout=1, batch_size=2, simulations=2)
    train(tmp_path, algo=algo, network=Tiny, steps=8, opening="B:W14:B9", opponents=[])
    assert rows_of(tmp_path)[-1]["policy_loss"] == 0


@pytest.mark.parametrize(
    "variant",
    [pytest.param(name, marks=[pytest.mark.slow] * (name != "american")) for name in VARIANTS],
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
def test_the_command_runs_it_in_another_game(tmp_path, capsys):
    sizes = [f"--alphazero.{name}={value}" for name, value in SMALL.items()]
    command = ["train", f"--out={tmp_path}", "--variant=american-6x6", "--steps=128", *sizes]
    command.append("--algo=alphazero")
    assert main(command) == 0
    assert '"name": "alphazero"' in (tmp_path / "config.json").read_text()
    assert "@0.1s" in capsys.readouterr().out


@pytest.mark.slow
def test_it_learns_to_play_and_the_search_adds_to_that(tmp_path):
    algo = agents.AlphaZero(width=64, blocks=1, boards=128, batch_size=128, simulations=8)
    agent = train(tmp_path, algo=algo, steps=80_000, opponents=[])
    assert agents.match(agent, "random").score > 0.85
    searching = agent.with_mcts(simulations=32)
    assert agents.match(searching, agent, openings="two-move").score > 0.7
