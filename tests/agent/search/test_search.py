import math
import random
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import agents
from agents.networks import ConvNet, ExpertNet, dark_squares
from agents.search.engine.teacher import Teacher
from agents.search.exact import player
from agents.search.exact.table import new_table
from checkers_env import Board, IllegalMoveError, Rules, lowlevel

NO_DRAWS = {"repetitions": None, "quiet_plies": None}


@pytest.fixture(scope="module")
def agent():
    return agents.load("pretrained")


def positions(count, rules):
    rng = random.Random(0)
    while count:
        board = Board(rules=rules)
        for _ in range(rng.randrange(70)):
            if board.legal_moves:
                board.push(rng.choice(board.legal_moves))
        if board.legal_moves:
            count -= 1
            yield board


def evaluator_of(agent):
    def value(board):
        squares = dark_squares(torch.from_numpy(board.observation()[None, :4]))
        return agent.network.evaluator(squares).tanh().item()

    return value


def minimax(board, depth, leaf):
    """The search as its description has it, with nothing pruned or remembered."""
    moves, best = board.legal_moves, -1.0
    if moves and depth <= 0:
        moves = [move for move in moves if move.captures]
        if not (moves and board.rules.forced_capture):
            best = leaf(board)
    return max([best, *(after(board, move, depth, leaf) for move in moves)])


def after(board, move, depth, leaf):
    board = board.copy()
    board.push(move)
    return -minimax(board, depth - 1, leaf)


@pytest.mark.parametrize(("forced", "depth"), [(True, 1), (True, 2), (True, 4), (False, 2)])
def test_the_compiled_search_equals_minimax_over_the_pytorch_evaluator(agent, forced, depth):
    player, leaf = agent.with_search(depth=depth), evaluator_of(agent)
    for board in positions(6, Rules(forced_capture=forced, **NO_DRAWS)):
        found, best = player.analyze(board), minimax(board, depth, leaf)
        assert found.value == pytest.approx(best, abs=2e-3)
        assert after(board, found.move, depth, leaf) == pytest.approx(best, abs=2e-3)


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

    def stalling(search, position, quiet, depth, *rest):
        if depth == 6:
            reached.set()
            while not search.thread["stop"]:
                time.sleep(0.001)
        return score_moves(search, position, quiet, depth, *rest)

    timed, expected = agent.with_search(seconds=600), agent.with_search(depth=5).analyze(Board())
    monkeypatch.setattr(player, "score_moves", stalling)
    monkeypatch.setattr(
        player, "time", SimpleNamespace(perf_counter=lambda: 1e3 * reached.is_set())
    )
    assert timed.analyze(Board())[:3] == expected[:3]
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


@pytest.mark.parametrize(("integers", "error"), [(False, 2e-3), (True, 0.01)])
def test_the_teacher_values_each_first_hop_by_its_best_move(agent, integers, error):
    boards = [*positions(12, Rules(**NO_DRAWS)), Board("B:W14,22,23,32:B9")]
    games = np.concatenate([lowlevel.arrays_of(board)[0] for board in boards])
    results = []
    for threads in (1, 3):
        settings = {"depth": 2, "gamma": 1.0, "threads": threads, "integers": integers}
        with Teacher(agent.network.evaluator, **settings) as teacher:
            results.append(teacher.action_values(games))
    assert (results[0] == results[1]).all()
    for board, values in zip(boards, results[0], strict=True):
        assert (np.isfinite(values) == board.action_mask()).all()
        worth = {move: after(board, move, 2, evaluator_of(agent)) for move in board.legal_moves}
        best = max(worth, key=worth.get)
        assert values.max() == pytest.approx(worth[best], abs=error)
        assert values[board.actions(best)[0]] == pytest.approx(worth[best], abs=error)


def test_a_brief_search_gets_a_table_that_is_quick_to_clear():
    assert new_table(40, 0.004).nbytes == 128 * 1024
    assert new_table(40, 3600).nbytes == new_table(24, None).nbytes == 32 * 1024**2
