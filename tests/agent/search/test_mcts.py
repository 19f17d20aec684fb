import pickle

import numpy as np
import pytest
import torch

import agents
from agents.search.mcts import player as mcts
from agents.search.mcts import tree
from checkers_env import Board, IllegalMoveError, Rules
from checkers_env.variants import AMERICAN, VARIANTS
from tests.agent.search import plain_mcts

PAPER = tree.Settings(simulations=32, considered=16, gamma=1.0, value_scale=0.1, rescale=True)
NARROW = tree.Settings(simulations=21, considered=3, gamma=0.9, value_scale=0.05, rescale=False)
BRIEF = tree.Settings(simulations=3, considered=16, gamma=0.99, value_scale=1.0, rescale=False)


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


def player(simulations, network=None):
    return mcts.MctsPlayer(agents.Agent(network or Noise(scale=0)), simulations=simulations)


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


def test_many_boards_get_the_moves_that_each_would_alone(monkeypatch):
    boards = [*scattered(AMERICAN, 12), shuffled(), shuffled(Rules(repetitions=None))]
    network, before = Noise(), [board.key() for board in boards]
    searcher = player(12, network)
    alone = [searcher.choose(board) for board in boards]
    network.batches.clear()
    assert searcher.choose_many(boards) == alone
    assert max(network.batches) == 13
    monkeypatch.setattr(mcts, "_NODES_AT_ONCE", 5 * 12)
    assert pickle.loads(pickle.dumps(searcher)).choose_many(boards) == alone
    assert [board.key() for board in boards] == before
    assert searcher.choose_many([]) == []


def test_mistakes_are_named():
    for simulations in (0, 1.5, True, 10**6):
        with pytest.raises(ValueError, match="simulations must be"):
            player(simulations)
    with pytest.raises(IllegalMoveError, match="the game is over"):
        player(4).choose(Board("B:W5:B"))
    with pytest.raises(ValueError, match="no legal action"):
        search([Board(), Board("B:W5:B")], Noise(), BRIEF)
    with pytest.raises(ValueError, match="plays american, but this game is russian"):
        player(4).choose(Board(variant="russian"))
    with pytest.raises(FloatingPointError, match="not finite"):
        player(4, Noise(scale=np.inf))
