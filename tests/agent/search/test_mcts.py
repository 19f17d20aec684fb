import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import agents
from agents.search.mcts import player as mcts
from agents.search.mcts import tree
from checkers_env import Board, IllegalMoveError, Rules
from checkers_env.variants import AMERICAN, VARIANTS
from tests.agent.search import plain_mcts

PAPER = tree.Gumbel(simulations=32, considered=16, gamma=1.0, value_scale=0.1, rescale=True)
NARROW = tree.Gumbel(simulations=21, considered=3, gamma=0.9, value_scale=0.05, rescale=False)
LONG = tree.Gumbel(simulations=256, considered=16, gamma=0.99, value_scale=0.3, rescale=False)
BRIEF = tree.Gumbel(simulations=3, considered=16, gamma=0.99, value_scale=1.0, rescale=False)


class Noise(torch.nn.Module):
    """Depends on every plane. Doubles give a row the same answer in any batch."""

    def __init__(self, variant=AMERICAN, scale=1.0):
        super().__init__()
        self.variant, self.batches = variant, []
        shape = np.prod(variant.observation_shape), variant.actions + 1
        weights = np.random.default_rng(0).normal(0, 0.2 * scale, shape)
        self.weights = torch.nn.Parameter(torch.from_numpy(weights))

    def forward(self, obs):
        self.batches.append(len(obs))
        out = (obs.flatten(1).double() @ self.weights).float()
        return out[:, :-1], (out[:, -1] / 2).sin()


def player(simulations, network=None, seconds=None):
    return agents.Agent(network or Noise(scale=0)).with_mcts(simulations, seconds=seconds)


def search(boards, network, settings, rng=None):
    games, history, rules = mcts.stacked(boards)
    options = {"variant": boards[0].variant, "rules": rules, "settings": settings, "rng": rng}
    return tree.search(network, games, history, **options)


def scattered(variant, count, rules=None):
    """Positions from all stages of random games, some of them in mid-jump."""
    rng, boards = np.random.default_rng(1), []
    while len(boards) < count:
        board = Board(variant=variant, rules=rules)
        while not board.outcome():
            if rng.random() < (0.2 if board.jumping else 0.04):
                boards.append(board.copy())
            board.step(rng.choice(plain_mcts.legal(board)))
    return boards[:count]


def shuffled(rules=None):
    """Black is a king ahead, and 1-5 would bring a position about for the third time."""
    board = Board("W:WK32:BK5,K4", rules=rules)
    for move in ["32-27", "5-1", "27-32", "1-5", "32-27", "5-1", "27-32"]:
        board.push(move)
    return board


def assert_agrees_with_the_reference(boards, settings):
    network = Noise(boards[0].variant)
    found, rng = (
        search(boards, network, settings, np.random.default_rng(2)),
        np.random.default_rng(2),
    )
    for row, board in enumerate(boards):
        count = len(plain_mcts.legal(board))
        root, action = plain_mcts.search(board, network, settings, rng.gumbel(size=count))
        policy = plain_mcts.softmax(root.scores())
        assert found.actions[row].tolist() == [*root.actions, *[-1] * (found.q.shape[1] - count)]
        assert found.visits[row, :count].tolist() == root.visits().tolist()
        assert found.q[row, :count] == pytest.approx(root.completed_q(), abs=1e-5)
        assert found.policy[row, :count] == pytest.approx(policy, abs=1e-4)
        assert found.value[row] == pytest.approx(policy @ root.completed_q(), abs=1e-4)
        assert found.action[row] == action


@pytest.mark.parametrize("settings", [PAPER, NARROW, BRIEF], ids=["paper", "narrow", "brief"])
def test_the_search_agrees_with_a_plain_one(settings):
    assert_agrees_with_the_reference([*scattered(AMERICAN, 30), shuffled()], settings)


def test_the_search_follows_house_rules():
    rules = Rules(forced_capture=False, repetitions=2, quiet_plies=3)
    assert_agrees_with_the_reference(scattered(AMERICAN, 20, rules), NARROW)


@pytest.mark.slow
@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "american"])
def test_the_search_agrees_with_a_plain_one_in_each_variant(variant):
    assert_agrees_with_the_reference(scattered(variant, 25), PAPER)


@pytest.mark.parametrize(
    ("fen", "win", "hops"),
    [
        ("B:W14,23:B9,1", "9x18x27", 2),  # the second hop is forced
        ("B:W6,15,24:B1,12", "1x10x19x28", 3),
        ("W:W24,32:B19,10", "24x15x6", 2),
    ],
)
def test_a_win_by_a_multi_jump_counts_for_the_jumper(fen, win, hops):
    found = player(32).analyze(Board(fen))
    assert (str(found.move), found.value) == (win, pytest.approx(0.99 ** (hops - 1)))


def test_a_choice_in_mid_jump_counts_for_the_jumper():
    board = Board("B:W6,14,15,22,23:BK1")  # only 1x10x17x26x19x10 and its reverse take all five
    found = search([board], Noise(scale=0), PAPER._replace(simulations=1))
    assert found.q[0, 0] == 0  # it stopped at the choice on 10
    assert len(player(32).choose(board).captures) == 5
    board.step(found.action[0])
    assert search([board], Noise(scale=0), PAPER).value[0] == pytest.approx(1)
    assert player(32).choose(board).path[0] == 10


def test_a_forced_first_hop_does_not_hide_the_rest_of_the_move():
    board = Board("B:W6,14,15,22,23:BK1")
    found = player(500, Noise()).analyze(board, lines=5)
    assert (len(found.move.captures), found.value) == (5, pytest.approx(0.99**4))
    assert {line.moves[0] for line in found.lines} == set(board.legal_moves)
    [first] = plain_mcts.legal(board)
    assert (found.visits[first], found.policy[first]) == (500, 1)
    assert found.values[first] == pytest.approx(found.value)


def test_a_move_with_no_choice_is_valued_by_a_search_but_played_at_once():
    board = Board("W:W29:BK18,K19")  # 29-25 is all that White has, and Black then wins
    network = Noise(scale=0)
    searcher = player(300, network)
    found = searcher.analyze(board)
    assert (str(found.move), found.nodes) == ("29-25", 300)
    assert found.value < -0.8
    network.batches.clear()
    assert (searcher.choose(board), network.batches) == (found.move, [])


@pytest.mark.parametrize("variant", ["american", pytest.param("russian", marks=pytest.mark.slow)])
def test_an_analysis_has_legal_lines_and_the_roots_figures(variant):
    searcher = player(100, Noise(VARIANTS[variant]))
    depths = []
    for board in scattered(variant, 16):
        found = searcher.analyze(board, lines=3)
        assert found.move == searcher.choose(board)
        assert len({line.moves[0] for line in found.lines}) == min(3, len(board.legal_moves))
        for line in found.lines:
            trial = board.copy()
            assert [trial.push(move) for move in line.moves] == list(line.moves)
            assert -1 <= line.value <= 1
        legal = board.action_mask() != 0
        assert np.array_equal(np.isfinite(found.values), legal)
        assert found.policy[legal].sum() == pytest.approx(1)
        assert found.visits[legal].sum() in (100, found.nodes)
        assert found.visits[board.actions(found.move)[0]] == found.visits.max()
        depths.append(found.depth)
    assert np.median(depths) >= 4


def test_the_main_line_is_the_win():
    found = player(400).analyze(Board("B:W29:BK18,K19"))
    board = Board("B:W29:BK18,K19")
    for move in found.lines[0].moves:
        board.push(move)
    assert board.outcome().winner == Board().turn
    assert found.value > 0.8


def test_one_board_puts_several_leaves_in_a_batch_and_wastes_few():
    network = Noise()
    searcher = player(256, network)
    network.batches.clear()
    [choice] = searcher._think(Board())[1]
    assert (max(network.batches), sum(network.batches)) == (16, 257)
    assert len(network.batches) < 24
    assert choice.search._trees.sizes["nodes"][0] > 240
    assert sorted(choice.found.visits[0]) == sorted(search([Board()], network, LONG).visits[0])


@pytest.mark.parametrize("fen", ["B:W21-32:B1-12", "B:W6,7,14,15,22,23:BK2"])
def test_a_limit_of_time_covers_the_whole_move(fen, monkeypatch):
    network = Noise()
    clock = SimpleNamespace(perf_counter=lambda: len(network.batches) / 100)
    monkeypatch.setattr(mcts, "time", clock)
    searcher = player(None, network, seconds=0.4)
    network.batches.clear()
    found = searcher.analyze(Board(fen))
    assert len(network.batches) <= 41
    if len(Board(fen).legal_moves) == 7:
        visits = sorted(found.visits[found.visits > 0])
        assert len(network.batches) == 40
        assert visits[0] * 3 < visits[-2] >= visits[-1] - 1  # it halved down to two
    assert player(20, network, seconds=10).analyze(Board()).nodes == 20
    assert player(None, network, seconds=1e-9).analyze(Board()).nodes == 1


def test_threads_and_a_tree_that_outgrows_its_room_change_nothing(monkeypatch):
    boards = scattered(AMERICAN, 40)
    alone = search(boards, Noise(), PAPER, np.random.default_rng(0))
    monkeypatch.setattr(tree, "_GAMES_FOR_A_THREAD", 1)
    monkeypatch.setattr(tree, "_USUAL_EDGES", 0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    shared = search(boards, Noise(), PAPER, np.random.default_rng(0))
    assert all(map(np.array_equal, alone, shared))


def test_a_network_may_mask_its_own_logits():
    class Masking(Noise):
        def forward(self, obs):
            logits, value = super().forward(obs)
            empty = obs[:, :2, 0, 1].sum(1) == 0  # action 0 starts from square 1
            logits[empty, 0] = -torch.inf
            return logits, value

    boards = [Board(), Board("B:W32:B11")]  # the second's row of actions is padded
    masked, plain = (search(boards, network, BRIEF) for network in (Masking(), Noise()))
    assert all(map(np.array_equal, masked, plain))


def test_a_loss_by_a_multi_jump_counts_against_the_mover():
    board = Board("W:W17,23:B9")  # 17-14 allows 9x18x27
    found = search([board], Noise(scale=0), PAPER)
    place = found.actions[0].tolist().index(board.actions("17-14")[0])
    assert (found.q[0, place], found.policy[0].argmin()) == (-1, place)


def test_the_search_sees_a_repetition_coming():
    def worth(board):
        found = search([board], Noise(), PAPER)
        return found.q[found.actions == board.actions("1-5")[0]].item()

    assert worth(shuffled()) == 0
    assert worth(shuffled(Rules(repetitions=None))) != 0


def test_forced_moves_that_never_end_do_not_hang_the_search():
    # The men are locked, and each king has one square to go to.
    board = Board("B:W17-24,27,K32:BK1,6,9-16", rules=Rules(repetitions=None, quiet_plies=None))
    assert str(player(8).choose(board)) == "1-5"
    for _ in range(4):
        (forced,) = board.legal_moves
        board.push(forced)
    assert board.key() == board.root().key()


@pytest.mark.parametrize(("simulations", "leaves"), [(12, 1), (45, 3)])
def test_many_boards_get_the_moves_that_each_would_alone(simulations, leaves, monkeypatch):
    boards = [*scattered(AMERICAN, 12), shuffled(), shuffled(Rules(repetitions=None))]
    network, before = Noise(), [board.key() for board in boards]
    searcher = player(simulations, network)
    alone = [searcher.choose(board) for board in boards]
    network.batches.clear()
    assert searcher.choose_many(boards) == alone
    assert max(network.batches) == leaves * sum(len(b.legal_moves) > 1 for b in boards[:-1])
    monkeypatch.setattr(mcts, "_NODES_AT_ONCE", 5 * simulations)
    assert pickle.loads(pickle.dumps(searcher)).choose_many(boards) == alone
    assert [board.key() for board in boards] == before
    assert searcher.choose_many([]) == []


def test_mistakes_are_named():
    for simulations in (0, 1.5, True, 10**6):
        with pytest.raises(ValueError, match="simulations must be"):
            player(simulations)
    with pytest.raises(ValueError, match="seconds must be"):
        player(None, seconds=0)
    assert repr(player(None)).endswith("with_mcts(simulations=256)")
    with pytest.raises(ValueError, match="lines must be"):
        player(4).analyze(Board(), lines=0)
    with pytest.raises(IllegalMoveError, match="the game is over"):
        player(4).choose(Board("B:W5:B"))
    with pytest.raises(ValueError, match="no legal action"):
        search([Board(), Board("B:W5:B")], Noise(), BRIEF)
    with pytest.raises(ValueError, match="plays american, but this game is russian"):
        player(4).choose(Board(variant="russian"))
    with pytest.raises(FloatingPointError, match="not finite"):
        player(4, Noise(scale=np.inf))
