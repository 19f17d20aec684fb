import math
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest
import torch

import agents
from agents.evaluation.endgames import blunder_rate, conversion_rate
from agents.evaluator import new_evaluator
from agents.networks import ConvNet, dark_squares
from agents.search.engine import evaluator as integer
from agents.search.engine import player as engine_module
from agents.search.engine import search as selective
from agents.search.engine.table import BY_RULE, LAST_STAMP
from agents.search.exact import leaves
from agents.search.exact.table import FINE_SCALE
from agents.search.weights import float_weights, new_thread
from checkers_env import Board, IllegalMoveError, Rules, lowlevel
from tests.agent.search.plain_minimax import (
    NO_DRAWS,
    evaluator_of,
    every_game,
    minimax,
    positions,
    untrained,
)
from tests.playing import wander

SELECTIVE = "reductions", "pruning", "extensions"


@pytest.fixture(scope="module")
def agent():
    return agents.load("pretrained")


@pytest.fixture
def engine(agent, three_pieces):
    def make(**options):
        return agent.with_engine(**{"tablebase": three_pieces, "megabytes": 1} | options)

    return make


def played(fen, *moves, **rules):
    board = Board(fen, rules=Rules(**rules))
    for move in moves:
        board.push(move)
    return board


def without(player, *parts):
    for part in parts:
        player._search.thread["parts"] &= ~(1 << selective.PARTS.index(part))
    return player


@pytest.mark.parametrize(
    ("width", "phases", "gain"),
    [(512, 4, 1), pytest.param(192, 1, 1, marks=pytest.mark.slow), (256, 1, 40)],
)
def test_both_compiled_evaluators_agree_with_pytorch(width, phases, gain):
    torch.manual_seed(0)
    evaluator = new_evaluator(width=width, phases=phases)
    for name, weight in evaluator.state_dict().items():
        weight *= 3 * gain if "first" in name else 3 / gain if "last" in name else 3
        weight += 0.1 * torch.randn_like(weight) * ("material" in name)
    crowded = Board("B:WK17-32:BK1-16")  # every sum is near its bound
    for module, weights, scale, error in [
        (integer, integer.integer_weights(evaluator, crowded.variant), integer.SCALE, 0.01),
        (leaves, float_weights(evaluator, crowded.variant), FINE_SCALE, 0.002),
    ]:
        thread = new_thread(weights, crowded.variant, [])
        for ply, board in enumerate([crowded, *positions(40, Rules())]):
            position = lowlevel.arrays_of(board)[0][["own", "enemy", "kings"]][0].item()
            expected = evaluator(dark_squares(torch.from_numpy(board.observation()[None, :4])))
            score = module.evaluate(thread, weights, position, ply & 1) / scale
            assert score == pytest.approx(expected.item(), abs=error)


@pytest.mark.parametrize(
    ("forced", "depth"),
    [
        (True, 1),
        (True, 2),
        pytest.param(True, 4, marks=pytest.mark.slow),
        pytest.param(False, 2, marks=pytest.mark.slow),
    ],
)
def test_without_its_selective_parts_it_is_minimax(agent, engine, forced, depth):
    player = without(engine(depth=depth, tablebase=0), *SELECTIVE)
    for board in positions(6, Rules(forced_capture=forced, **NO_DRAWS)):
        player.new_game()
        expected = minimax(board, depth, evaluator_of(agent))
        assert player.analyze(board).value == pytest.approx(expected, abs=0.01)


@every_game
@pytest.mark.parametrize("forced", [True, False])
@pytest.mark.slow
def test_it_is_minimax_in_every_game_under_the_draw_rules(variant, forced):
    agent = untrained(variant)
    depth = 3 if forced else 1
    player = without(agent.with_engine(depth=depth, tablebase=0), *SELECTIVE)
    for board in positions(6, Rules(forced_capture=forced, quiet_plies=3), variant):
        player.new_game()
        expected = minimax(board, depth, evaluator_of(agent))
        assert player.analyze(board).value == pytest.approx(expected, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "fen", "limit"),
    [("international", "W:WK1,K2,K3:BK50", 32), ("russian", "W:WKb8,Kd8:BKg1", 10)],
)
def test_it_sees_the_limit_on_an_ending(variant, fen, limit):
    agent = untrained(variant)
    player = without(agent.with_engine(depth=2), *SELECTIVE)
    board = Board(fen, variant=variant)
    wander(board, limit - 4)
    assert player.analyze(board).value > 0.1
    wander(board, 2)
    assert player.analyze(board).value == minimax(board, 2, evaluator_of(agent)) == 0


@pytest.mark.slow
def test_it_copes_with_thousands_of_capture_paths():
    fen = "B:W7-10,17,20,21,23,27,30,37-41,46,48:BK1,K6,K12,K14,K25,K32,K34,K43,K50"
    board = Board(fen, variant="international")
    found = untrained("international").with_engine(depth=3).analyze(board, lines=1000)
    effects = {
        (move.path[0], move.path[-1], frozenset(move.captures)) for move in board.legal_moves
    }
    assert len(found.lines) == len(effects) < len(board.legal_moves)


def test_a_leaf_under_threat_gets_one_more_ply(engine):
    whole, plain = engine(depth=1, tablebase=0), without(engine(depth=1, tablebase=0), "extensions")
    board = Board("B:W18,21:B5,9,10")  # 10-14 attacks 18, which cannot take it
    lines = [
        {str(m[0]): len(m) for _, m in each.analyze(board, 9).lines} for each in (whole, plain)
    ]
    assert lines[0]["10-14"] > lines[1]["10-14"] == 1


def test_a_capture_that_is_the_only_move_costs_no_depth(engine):
    whole, plain = engine(depth=2, tablebase=0), without(engine(depth=2, tablebase=0), "extensions")
    board = Board("B:W21,23,32:B1,14")  # 14-18 leaves White only 23x14
    lines = [
        {str(m[0]): len(m) for _, m in each.analyze(board, 9).lines} for each in (whole, plain)
    ]
    assert [each["14-18"] for each in lines] == [3, 2]


def test_its_best_lines_are_those_of_the_exact_search(agent, engine):
    player = without(engine(depth=5, tablebase=0), *SELECTIVE)
    exact = agent.with_search(depth=4)
    for board in positions(6, Rules(**NO_DRAWS)):
        values = []
        for move in board.legal_moves:
            board.push(move)
            values.append(1 if board.outcome() else -exact.analyze(board).value)
            board.pop()
        player.new_game()
        found = [value for value, _ in player.analyze(board, lines=3).lines]
        assert found == pytest.approx(sorted(values, reverse=True)[:3], abs=0.01)


@pytest.mark.parametrize("nodes", [1, 700, 20_000])
def test_each_line_is_legal_and_ends_where_its_value_comes_from(agent, engine, three_pieces, nodes):
    player, leaf = engine(nodes=nodes), evaluator_of(agent)
    for board in positions(30, Rules()):
        found = player.analyze(board, lines=3)
        assert len({moves[0] for _, moves in found.lines}) == min(3, len(board.legal_moves))
        assert (found.value, found.move) == (max(dict(found.lines)), found.lines[0].moves[0])
        for value, moves in found.lines:
            end, seen = board.copy(), [board.key()]
            for move in moves:
                end.push(move)
                seen.append(end.key())
            if end.outcome() or seen[-1] in seen[:-1]:
                expected = 0 if end.action_mask().any() else -1
            elif len(end.pieces) <= 3:
                expected = three_pieces.probe(end).value
            else:
                expected = leaf(end)
            assert value == pytest.approx(expected * (-1) ** len(moves), abs=0.01)


@pytest.mark.parametrize(
    ("fen", "value"),
    [
        ("B:W11:B2,4", 1),  # in the tables, 61 plies away
        ("W:WK32:BK1,K2", -1),
        ("B:WK32:BK1", 0),
        ("B:W14,K32:B9,K1", 1),  # a capture wins a piece, and leads into them
        ("B:W14,23,K31:B9,K1", 0),  # two are taken, then one, which leaves king against king
    ],
)
def test_a_proven_result_is_reported_as_such(engine, fen, value):
    found = engine(nodes=20_000).analyze(Board(fen))
    assert (found.value, found.proven) == (value, True)


def test_a_proof_holds_for_the_game_as_it_stands(engine):
    moves = ["10-7", "16-19", "7-10", "19-16", "10-6", "16-11", "6-1", "11-7", "1-6", "7-2", "6-1"]
    board = played("W:WK10:BK16", *moves)
    player = engine(nodes=20_000)
    assert player.analyze(Board(board.fen())).value == -1
    assert player.analyze(board).value == 0


def test_every_proven_line_ends_the_game_that_way(engine):
    player = engine(nodes=3000)
    rng = random.Random(0)
    proofs = 0
    for _ in range(12):
        board = Board("W:WK10:BK16,K5")
        for _ in range(30):
            if board.outcome():
                break
            found = player.analyze(board)
            if found.proven and found.value:
                end = board.copy()
                for move in found.lines[0].moves:
                    end.push(move)
                assert (end.outcome().winner == board.turn) == (found.value == 1)
                assert end.outcome().winner is not None
                proofs += 1
            board.push(rng.choice(board.legal_moves[:2]))
    assert proofs > 50


def test_threads_that_share_it_take_turns(engine):
    player = engine(nodes=2000)
    boards = list(positions(40, Rules()))
    with ThreadPoolExecutor(4) as pool:
        moves = list(pool.map(player.choose, boards))
    assert all(move in board.legal_moves for move, board in zip(moves, boards, strict=True))


def test_another_thread_can_stop_it_and_each_depth_is_reported(engine):
    stop = threading.Event()
    depths = []

    def note(found):
        depths.append(found.depth)
        if found.depth == 5:
            stop.set()

    assert engine(depth=64).analyze(Board(), stop=stop, on_depth=note).depth == 5
    assert depths == [1, 2, 3, 4, 5]


def test_a_pickled_engine_plays_the_same(engine):
    player = engine(nodes=2000)
    assert pickle.loads(pickle.dumps(player)).analyze(Board()) == player.analyze(Board())


def test_an_estimate_is_not_called_proven(engine):
    assert not engine(nodes=5000).analyze(Board()).proven
    assert not engine(nodes=5000, tablebase=0).analyze(Board("B:WK32:BK1")).proven


def test_nodes_are_reproducible_and_a_new_game_forgets(engine):
    def game(player):
        board, found = Board(), []
        while len(found) < 30:
            found.append(player.analyze(board))
            board.push(found[-1].move)
        return found

    player = engine(nodes=3000)
    first = game(player)
    assert {analysis.nodes for analysis in first} == {3000}
    assert game(player) == first == game(engine(nodes=3000))
    player._search.thread["stamp"] = LAST_STAMP - 5
    assert game(player) == first


def test_the_table_lasts_until_a_new_game(engine):
    player, board = engine(depth=12), Board()
    first = player.analyze(board)
    assert player.analyze(board).nodes < first.nodes / 2
    player.new_game()
    assert player.analyze(board) == first


def test_the_weaker_side_takes_a_repetition_which_leaves_no_trace(engine):
    moves = ["3-8", "32-27", "8-3", "27-32", "3-8", "32-27", "8-3"]
    fen = "B:WK32,K29:BK1,K2,K3,K4"
    player = engine(depth=6)
    found = player.analyze(played(fen, *moves))
    assert (str(found.move), found.value) == ("27-32", 0)

    # Entries that rest on that draw are there, but the same position with another past is lost.
    player.analyze(played(fen, *moves[:5]))
    assert (player._search.table["bound"] & BY_RULE).any()
    fresh = Board(played(fen, *moves[:5]).fen())
    player._stage = math.inf, 0  # keep the table
    assert player.analyze(fresh).value < -0.3


def test_it_sees_the_limit_on_quiet_plies(engine):
    player = engine(depth=6)
    assert player.analyze(Board("B:WK32:BK1,K2")).value == 1
    for board in Board("B:WK32:BK1,K2:H76"), played("B:WK32:BK1,K2", quiet_plies=4):
        assert player.analyze(board).value == 0


def test_it_never_spoils_a_position_in_its_tables(engine, three_pieces):
    player = engine(nodes=1)
    assert blunder_rate(player, samples=500, tablebase=three_pieces).count == 0
    assert conversion_rate(player, samples=40, tablebase=three_pieces).count == 40


def test_it_makes_progress_in_a_won_ending_beyond_its_tables(engine):
    board, player = Board("B:WK29,K32:BK1,K2,K3,K4"), engine(nodes=5000)
    while not board.outcome():
        board.push(player.choose(board))
    assert board.outcome().result() == "1-0"


def test_it_finishes_a_jump(engine):
    board = Board("B:W14,22,23,32:B9")
    board.step(board.actions("9x18x25")[0])
    assert engine(depth=4).choose(board) in board.legal_moves


def test_it_stops_by_the_clock(engine, monkeypatch):
    player, thread = engine(seconds=1), threading.active_count()
    nodes = lambda: int(player._search.thread["nodes"])  # noqa: E731
    ticks = count()
    clock = SimpleNamespace(perf_counter=lambda: nodes() / 100_000 + next(ticks) * 1e-9)
    monkeypatch.setattr(engine_module, "time", clock)
    player._search.thread["nodes"] = 0
    player.choose(Board())
    assert 100_000 <= nodes() <= 101_000
    player._search.thread["nodes"] = 0
    assert 94_000 <= player.analyze(Board()).nodes <= 96_000  # it has its lines yet to write
    assert threading.active_count() == thread


def test_ctrl_c_stops_it_and_leaves_it_usable(engine, monkeypatch):
    player = engine(depth=64, nodes=300_000)

    def interrupt():
        if player._search.thread["nodes"] > 100_000:
            raise KeyboardInterrupt
        return next(ticks)

    ticks = count()
    with monkeypatch.context() as patch:
        patch.setattr(engine_module, "time", SimpleNamespace(perf_counter=interrupt))
        with pytest.raises(KeyboardInterrupt):
            player.choose(Board())
    assert player._search.thread["nodes"] < 200_000
    player.new_game()
    assert player.analyze(Board()) == engine(nodes=300_000).analyze(Board())


@pytest.mark.parametrize(
    ("megabytes", "size"),
    [(1, 2**20), (3, 2**21), (32, 2**25), pytest.param(2048, 2**31, marks=pytest.mark.slow)],
)
def test_the_table_is_no_larger_than_asked(engine, megabytes, size):
    assert engine(depth=1, megabytes=megabytes)._search.table.nbytes == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a limit"),
        ({"depth": 65}, "from 1 to 64"),
        ({"nodes": 0}, "nodes must be"),
        ({"seconds": math.nan}, "above 0"),
        ({"depth": 1, "megabytes": 0}, "megabytes must be"),
        ({"depth": 1, "tablebase": "four"}, "tablebase"),
    ],
)
def test_bad_settings_are_refused(engine, options, message):
    with pytest.raises(ValueError, match=message):
        engine(**options)


def test_what_it_cannot_play_is_refused(engine):
    with pytest.raises(ValueError, match="ConvNet has none"):
        agents.Agent(ConvNet()).with_engine(depth=1)
    with pytest.raises(IllegalMoveError, match="game is over"):
        engine(depth=1).choose(Board("B:WK32:B28"))
    with pytest.raises(ValueError, match="russian"):
        engine(depth=1).choose(Board(variant="russian"))
    with pytest.raises(ValueError, match="lines must be"):
        engine(depth=1).analyze(Board(), lines=0)
