import math
import threading
import time
from types import SimpleNamespace

import pytest
import torch

import agents
from agents.networks import ConvNet, ExpertNet
from agents.search.exact import player
from agents.search.exact.table import new_table
from checkers_env import Board, IllegalMoveError, Rules
from tests.agent.search.plain_minimax import (
    NO_DRAWS,
    after,
    evaluator_of,
    every_game,
    minimax,
    positions,
    untrained,
)


@pytest.fixture(scope="module")
def agent():
    return agents.load("pretrained")


@pytest.mark.parametrize(("forced", "depth"), [(True, 1), (True, 2), (True, 4), (False, 2)])
@pytest.mark.slow
def test_the_compiled_search_equals_minimax_over_the_pytorch_evaluator(agent, forced, depth):
    player, leaf = agent.with_search(depth=depth), evaluator_of(agent)
    for board in positions(6, Rules(forced_capture=forced, **NO_DRAWS)):
        found, best = player.analyze(board), minimax(board, depth, leaf)
        assert found.value == pytest.approx(best, abs=2e-3)
        assert after(board, found.move, depth, leaf) == pytest.approx(best, abs=2e-3)


@every_game
@pytest.mark.slow
def test_it_equals_minimax_in_every_game(variant):
    agent = untrained(variant)
    player = agent.with_search(depth=2)
    for board in positions(8, Rules(**NO_DRAWS), variant):
        found = player.analyze(board, lines=2)
        values = [after(board, line.moves[0], 2, evaluator_of(agent)) for line in found.lines]
        assert [line.value for line in found.lines] == pytest.approx(values, abs=2e-3)
        assert found.value == pytest.approx(minimax(board, 2, evaluator_of(agent)), abs=2e-3)


def test_any_other_network_is_searched_in_batches_to_the_same_result():
    torch.manual_seed(0)
    network = ConvNet(width=4, blocks=0)
    network.value[2].weight.data *= 30
    agent, batches = agents.Agent(network), []
    player = agent.with_search(depth=3)
    for board in positions(4, Rules(**NO_DRAWS)):
        hook = network.register_forward_hook(lambda _, args, out: batches.append(len(args[0])))
        found = player.analyze(board)
        hook.remove()
        best = minimax(board, 3, lambda leaf: float(agent.value(leaf.observation())))
        assert found.value == pytest.approx(best, abs=1e-3)
    assert sum(batches) > 3 * len(batches)


def test_it_takes_the_quickest_win(agent):
    found = agent.with_search(depth=9).analyze(Board("W:WK27:B28"))
    assert (str(found.move), found.value) == ("27-32", 1)


def test_it_finishes_a_jump(agent):
    board = Board("B:W14,22,23,32:B9")
    board.step(board.actions("9x18x25")[0])
    assert agent.with_search(depth=4).choose(board) in board.legal_moves


def test_it_sees_the_limit_on_quiet_plies(agent):
    fen = "B:WK32:BK1,K2,K3"
    assert agent.with_search(depth=4).analyze(Board(fen)).value > 0.3
    assert agent.with_search(depth=4).analyze(Board(fen, rules=Rules(quiet_plies=4))).value == 0


def test_the_weaker_side_takes_a_draw_by_repetition(agent):
    board = Board("B:WK32:BK1,K2,K3")
    for move in ["3-8", "32-27", "8-3", "27-32", "3-8", "32-27", "8-3"]:
        board.push(move)
    found = agent.with_search(depth=3).analyze(board)
    assert (str(found.move), found.value) == ("27-32", 0)


def test_a_search_by_the_clock_returns_its_deepest_result(agent, monkeypatch):
    # The clock runs out when the search sets out on depth 6, however busy the machine is.
    reached, score_moves = threading.Event(), player.score_moves

    def stalling(search, depth, *rest):
        if depth == 6:
            reached.set()
            while not search.thread["stop"]:
                time.sleep(0.001)
        return score_moves(search, depth, *rest)

    timed, expected = agent.with_search(seconds=600), agent.with_search(depth=5).analyze(Board())
    monkeypatch.setattr(player, "score_moves", stalling)
    monkeypatch.setattr(
        player, "time", SimpleNamespace(perf_counter=lambda: 1e3 * reached.is_set())
    )
    found = timed.analyze(Board())
    assert (*found, found.depth) == (*expected, 5)
    assert agent.with_search(depth=3, seconds=600).analyze(Board()).depth == 3


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({}, "needs a limit"),
        ({"depth": 0}, "from 1 to 24"),
        ({"depth": 25}, "from 1 to 24"),
        ({"depth": 2.5}, "whole number"),
        ({"seconds": 0}, "above 0"),
        ({"seconds": math.nan}, "above 0"),
    ],
)
def test_bad_limits_are_refused(agent, limits, message):
    with pytest.raises(ValueError, match=message):
        agent.with_search(**limits)


def test_a_finished_game_has_no_move(agent):
    with pytest.raises(IllegalMoveError, match="game is over"):
        agent.with_search(depth=2).choose(Board("B:WK32:B28"))


def test_a_network_that_is_not_finite_is_refused():
    network = ExpertNet(width=4, blocks=0)
    network.evaluator.last.bias.data.fill_(math.nan)
    with pytest.raises(FloatingPointError, match="not finite"):
        agents.Agent(network).with_search(depth=1)


def test_a_brief_search_gets_a_table_that_is_quick_to_clear():
    assert new_table(40, 0.004).nbytes == 128 * 1024
    assert new_table(40, 3600).nbytes == new_table(24, None).nbytes == 32 * 1024**2
